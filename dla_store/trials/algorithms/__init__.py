"""The trial algorithms."""

from dla_store.errors import require_one_of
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
    require_one_of("algorithm", name, ALGORITHMS)
    return ALGORITHMS[name]
