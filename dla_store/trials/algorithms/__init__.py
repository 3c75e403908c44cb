"""The trial algorithms."""

from dla_store.errors import InputError, suggestion
from dla_store.trials.algorithms.base import Learner
from dla_store.trials.algorithms.mirroring import Mirroring
from dla_store.trials.algorithms.neighbours import Foil, Proxy
from dla_store.trials.algorithms.ridge import Ridge

ALGORITHMS: dict[str, type[Learner]] = {
    "mirroring": Mirroring,
    "proxy": Proxy,
    "foil": Foil,
    "ridge": Ridge,
}


def algorithm_named(name: str) -> type[Learner]:
    if name not in ALGORITHMS:
        raise InputError(
            f"There is no algorithm {name!r}, only {', '.join(ALGORITHMS)}.{suggestion(name, ALGORITHMS)}"
        )
    return ALGORITHMS[name]
