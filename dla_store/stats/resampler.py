"""Runs a statistic on the stored study, its replicates and its permutations."""

from collections.abc import Collection, Sequence

import numpy as np
from dask.delayed import Delayed

from dla_store.core.run import compute
from dla_store.core.tasks import spans
from dla_store.distance.stages import photo_sets
from dla_store.ingestion.tables.word_list import words_of
from dla_store.stats import graphs
from dla_store.stats.photos import Cube
from dla_store.stats.statistic import Statistic
from dla_store.trials.material import Material
from dla_store.trials.system import System

BYTES_A_PASS = 800_000_000
_MOST_A_PASS = 1024
_SHARE_DRAWN = 1 - np.exp(-1)


class Resampler:
    def __init__(self, material: Material, systems: Sequence[System], statistic: Statistic) -> None:
        self._material, self._systems, self._statistic = material, systems, statistic
        self._stored, self._seed = material.stored(systems), material.settings.seed

    def estimate(self) -> np.ndarray:
        estimate = graphs.observed(self._statistic, self._stored, self._seed)
        return _joined("Estimating", [estimate])[..., 0]

    def null(self, count: int, groups: np.ndarray | None = None) -> np.ndarray:
        """With appearances shuffled among all the words, or within each group."""
        groups = np.zeros(len(self._material.words), int) if groups is None else groups
        return _joined(
            "Permuting", graphs.permuted(self._statistic, self._stored, self._seed, count, groups)
        )

    def replicates(self, count: int, what: Collection[str]) -> np.ndarray:
        is_free = self._material.is_sampled & ("words" in what)
        cubes = self._cubes() if "images" in what else {}
        # A pass holds the upper half of each replicate's matrices, over the words drawn.
        n_drawn = np.where(is_free, _SHARE_DRAWN, 1).sum()
        size = 2 * n_drawn**2 * sum(len(cube.views) for cube in cubes.values())
        passes = -(-count // int(np.clip(BYTES_A_PASS // size, 1, _MOST_A_PASS))) if cubes else 1
        resampling = graphs.Resampling(self._seed, what, is_free)
        tasks = (
            graphs.bootstrapped(self._statistic, self._stored, cubes, resampling, part)
            for part in spans(count, -(-count // passes))
        )
        return np.concatenate([_joined("Bootstrapping", part) for part in tasks], axis=-1)

    def _cubes(self) -> dict[str, Cube]:
        workspace, cubes = self._material.workspace, {}
        for feature in dict.fromkeys(part for system in self._systems for part in system.parts):
            dataset = workspace.open(name := f"appearance/{feature}")
            views = (view for s in self._systems if feature in s.parts for view in s.views)
            cubes[name] = Cube(
                photo_sets(workspace, feature),
                dataset.variables.get("cube"),
                words_of(dataset),
                dataset.indexes["word"].get_indexer(self._material.words),
                tuple(dict.fromkeys(views)),
            )
        return cubes


def _joined(label: str, tasks: Sequence[Delayed]) -> np.ndarray:
    return np.concatenate(compute(label, tasks), axis=-1)
