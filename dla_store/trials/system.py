"""One condition's parts, and the learner that they make."""

from dataclasses import dataclass

from dla_store.trials.algorithms import algorithm_named
from dla_store.trials.algorithms.base import Learner, Study
from dla_store.trials.matrices import Matrices


@dataclass(frozen=True)
class System:
    """One word measure, one combination of features and, for trials, one algorithm."""

    measure: str
    features: str
    algorithm: str = ""

    @property
    def names(self) -> dict[str, str]:
        return {key: name for key, name in vars(self).items() if name}

    @property
    def parts(self) -> list[str]:
        return self.features.split("+")

    @property
    def views(self) -> tuple[str, ...]:
        return algorithm_named(self.algorithm).views if self.algorithm else Learner.views

    @property
    def datasets(self) -> list[str]:
        return [f"word_distance/{self.measure}", *(f"appearance/{part}" for part in self.parts)]

    @property
    def paths(self) -> list[str]:
        """The matrices that it reads, that of the words first."""
        words, *looks = self.datasets
        return [f"{words}/distance", *(f"{look}/{view}" for look in looks for view in self.views)]

    def study(self, matrices: Matrices, known: Matrices | None = None) -> Study:
        looks = [
            {view: matrices[f"{dataset}/{view}"] for view in self.views}
            for dataset in self.datasets[1:]
        ]
        return Study(matrices[self.paths[0]], looks, (known and self.study(known)) or None)

    def learner(self, matrices: Matrices, known: Matrices | None = None) -> Learner:
        return algorithm_named(self.algorithm)(self.study(matrices, known))
