"""Reads a command's CONDITION against a store: which words play which part, at which points."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import cached_property
from typing import Any

import numpy as np

from dla_store.errors import InputError
from dla_store.ingestion.wordnet.taxonomy import require_categories
from dla_store.settings import Condition
from dla_store.store.recipe import digest
from dla_store.store.workspace import Workspace
from dla_store.trials.algorithms import algorithm_named
from dla_store.trials.design import FEWEST_KNOWN, Design, Point
from dla_store.trials.material import Material


class Experiment(Material):
    settings: Condition

    def __init__(
        self, workspace: Workspace, settings: Condition, among: Sequence[str] | None = None
    ) -> None:
        algorithms = {name: algorithm_named(name) for name in settings.algorithm}
        super().__init__(workspace, settings, among)
        for name, algorithm in algorithms.items():
            if len(self.words) > algorithm.most_words:
                raise InputError(
                    f"{name} takes at most {algorithm.most_words:,} words, and there are "
                    f"{len(self.words):,}. Choose some with --words."
                )
        self.values["algorithm"] = list(settings.algorithm)
        self.design = self._design()
        self.points = [
            point for rivals in sorted(settings.rivals) for point in self._points(rivals)
        ]

    @cached_property
    def categories(self) -> np.ndarray:
        """A number for each word's category."""
        names = require_categories(self.workspace, self.words, self.settings.wordnet)
        return np.unique(names, return_inverse=True)[1].astype(np.int32)

    @property
    def is_tested(self) -> np.ndarray:
        return np.isin(np.arange(len(self.words)), self.design.test)

    @property
    def is_sampled(self) -> np.ndarray:
        """Known words that the user has named stay as they are."""
        return self.is_tested if self.settings.known_words else super().is_sampled

    @cached_property
    def described(self) -> dict[str, Any]:
        return super().described | {
            **self.settings.pick("trials", "rivals_from", "known_from", "k"),
            "known": sorted({point.known for point in self.points}),
            "rivals": sorted(self.settings.rivals),
            "known_words": self.settings.known_words is not None,
            "test_words": self.settings.test_words is not None,
            "design_digest": digest([self.points, [a.tolist() for a in astuple(self.design)]]),
        }

    def _design(self) -> Design:
        settings, design = self.settings, Design.open(len(self.words))
        pool = self.positions("known_words") if settings.known_words else design.pool
        if settings.test_words:
            test = self.positions("test_words")
        else:
            test = np.setdiff1d(design.test, pool) if settings.known_words else design.test
        group = self.categories if settings.rivals_from == "same-category" else design.group
        kin = self.categories if settings.known_from == "other-categories" else design.kin
        return Design(test, pool, group, kin)

    def _points(self, rivals: int) -> list[Point]:
        if not len(self.design.testable(rivals)):
            where = " in any one category" if self.settings.rivals_from == "same-category" else ""
            raise InputError(
                f"--rivals {rivals} needs {rivals + 1} candidate words{where}, of "
                f"{len(self.design.test)} in all. Ask for fewer rivals, or test more words."
            )
        most = self.design.capacity(rivals)
        if most < FEWEST_KNOWN:
            raise InputError(
                f"Some trials of {rivals + 1} candidates would leave {most} words that may be "
                f"known, and they need {FEWEST_KNOWN}. Use more words or categories, or fewer "
                "rivals."
            )
        named = {"max": [most], "curve": [*(2**n for n in range(1, most.bit_length())), most]}
        sizes = sorted(
            {size for one in self.settings.known for size in named.get(str(one)) or [int(one)]}
        )
        if impossible := [size for size in sizes if not FEWEST_KNOWN <= size <= most]:
            raise InputError(
                f"--known {impossible[-1]} is impossible with {len(self.words)} words and "
                f"{rivals + 1} candidates. Choose from {FEWEST_KNOWN} to {most}, or max."
            )
        trials, k = self.settings.trials, self.settings.k
        return [Point(size, rivals, trials, size == most, k) for size in sizes]
