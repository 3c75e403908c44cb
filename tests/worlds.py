"""Made-up studies in memory. A word has hidden traits, which its use and photos both reflect."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import dla_store
from dla_store.core.conditions import Conditions
from dla_store.core.learners import LEARNERS
from dla_store.settings import Evaluate

TRAITS = 8
# All but `matching`, which has a protocol of its own.
PAPERS_PROTOCOL = [name for name, kind in LEARNERS.items() if not kind.uses_unpaired]


@dataclass(frozen=True)
class World:
    # In alphabetical order, as analyses take them. The last words may have no photos.
    vocabulary: list[str]
    use: np.ndarray  # by word of the vocabulary and dimension
    photos: np.ndarray  # by word, photo and dimension

    @property
    def words(self):
        return self.vocabulary[: len(self.photos)]

    def study(self, **more):
        return dla_store.Study(
            self.words,
            word_vectors={"use": pd.DataFrame(self.use, self.vocabulary)},
            photo_vectors={"look": self.photos},
            **more,
        )

    def shuffled(self, order):
        """The world in which word i has the photos of word `order[i]`."""
        return replace(self, photos=self.photos[order])


def world(n_words=20, seed=0, *, noise=0.7, n_photos=4, n_unlisted=0, linked=True):
    rng, size = np.random.default_rng(seed), n_words + n_unlisted
    traits = rng.normal(size=(size, TRAITS))
    use = (traits if linked else rng.normal(size=traits.shape)) + noise * rng.normal(
        size=traits.shape
    )
    looks = traits[:n_words] + noise * rng.normal(size=(n_words, TRAITS))
    photos = looks[:, None] + rng.normal(size=(n_words, n_photos, TRAITS))
    return World([f"w{number:04}" for number in range(size)], use, photos)


def pearson(word_to_known, look_to_known, known_words, known_looks):
    """MIRRORING, as a user would write it."""
    size = len(word_to_known)
    return np.corrcoef(word_to_known, look_to_known)[:size, size:]


def observed(study, algorithm="mirroring", **options):
    """The words' array, and each feature's, as a learner is given them: distances or points."""
    conditions = Conditions(study, Evaluate.parse({"algorithm": algorithm, **options}))
    (condition,) = conditions.all
    seen = condition.observations(conditions.arrays(condition.keys).compute(scheduler="sync"))
    return seen.words[0], list(seen.looks)
