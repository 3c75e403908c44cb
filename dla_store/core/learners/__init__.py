"""Learners: each scores pairings of words with appearances, from the pairings that it knows."""

from dla_store.core.learners.base import Learner
from dla_store.core.learners.matching import Matching
from dla_store.core.learners.mirroring import Mirroring
from dla_store.core.learners.neighbours import Foil, Proxy
from dla_store.core.learners.ridge import Ridge

LEARNERS: dict[str, type[Learner]] = {
    "mirroring": Mirroring,
    "proxy": Proxy,
    "foil": Foil,
    "ridge": Ridge,
    "matching": Matching,
}
