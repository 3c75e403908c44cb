"""Conditions with trials: which words play which part, at which points of the learning curve."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from dla_store.core import FEWEST_KNOWN
from dla_store.core.condition import Condition
from dla_store.core.conditions import Conditions
from dla_store.core.learners.base import Learner
from dla_store.core.learners.matching import Matching
from dla_store.core.study import Study
from dla_store.core.trials.design import Design, Point
from dla_store.errors import InputError, some
from dla_store.settings import TrialSettings


class Experiment(Conditions):
    settings: TrialSettings

    def __init__(self, study: Study, settings: TrialSettings) -> None:
        super().__init__(study, settings)
        # The word list's columns that results depend on.
        self.columns: list[str] = []
        self.design = self._design()
        kinds = dict.fromkeys(condition.kind for condition in self.all)
        has_matching = any(kind.uses_unpaired for kind in kinds)
        if (settings.overlap < 1 or settings.known_sets) and not has_matching:
            raise InputError("--overlap and --known-sets go with --algorithm matching.")
        if "all" in settings.rivals and {settings.rivals_from, settings.known_from} != {"any"}:
            raise InputError("With --rivals-from or --known-from, give --rivals a number, not all.")
        self._points = {
            kind: sorted(set(self._points_of(kind)), key=lambda p: (p.rivals, p.known))
            for kind in kinds
        }

    def points(self, condition: Condition) -> list[Point]:
        return self._points[condition.kind]

    def groups(self, conditions: list[Condition]) -> list[list[Condition]]:
        def protocol(condition: Condition) -> list[tuple[int, int, bool]]:
            return [(point.known, point.rivals, point.is_exact) for point in self.points(condition)]

        return [list(group) for _, group in groupby(sorted(conditions, key=protocol), protocol)]

    @cached_property
    def categories(self) -> np.ndarray:
        """A number for each word's category."""
        table = self.study.columns(self.words, self.settings.wordnet, with_taxonomy=True)
        names = table.get("category", pd.Series()).astype(object).fillna("").astype(str).tolist()
        if not any(names):
            raise InputError(
                f"The words have no categories. {self.study.source.how_to_give_categories}"
            )
        if lacking := [word for word, name in zip(self.words, names, strict=True) if not name]:
            raise InputError(
                f"Some words have no category: {some(lacking)}. Give them one in the word list, or "
                "leave them out with --words."
            )
        self.columns.append("category")
        return np.unique(names, return_inverse=True)[1].astype(np.int32)

    @property
    def is_tested(self) -> np.ndarray:
        return self.design.copies > 0

    @property
    def is_sampled(self) -> np.ndarray:
        """Known words that the user has named stay as they are."""
        return super().is_sampled if self.settings.known_words is None else self.is_tested

    def described(self, condition: Condition) -> dict[str, Any]:
        settings, points, design = self.settings, self.points(condition), self.design
        parts = (design.test, design.pool, design.rival_category, design.known_category)
        return super().described(condition) | {
            **settings.pick("trials", "rivals_from", "known_from", "k"),
            **(settings.pick("overlap", "known_sets") if condition.kind.uses_unpaired else {}),
            "known": sorted({point.known for point in points}),
            "rivals": ["all"] if "all" in settings.rivals else sorted(settings.rivals),
            "known_words": settings.known_words is not None,
            "test_words": settings.test_words is not None,
            "columns": self.columns,
            "design_digest": [points, [part.tolist() for part in parts]],
        }

    def _design(self) -> Design:
        settings, design = self.settings, Design.open(len(self.words))
        test = pool = design.pool
        if settings.known_words is not None:
            pool = self.positions("known_words")
            test = np.setdiff1d(test, pool)
        if settings.test_words is not None:
            test = self.positions("test_words")
        return Design(
            test,
            pool,
            self.categories if settings.rivals_from == "same-category" else design.rival_category,
            self.categories if settings.known_from == "other-categories" else design.known_category,
        )

    def _points_of(self, kind: type[Learner]) -> Iterator[Point]:
        settings, design = self.settings, self.design
        overlap, trials_a_set = 1.0, 1
        if kind.uses_unpaired:
            n_sets = settings.known_sets or Matching.default_sets(len(self.words))
            overlap = settings.overlap
            trials_a_set = max(2, -(-settings.trials // n_sets))
        for asked in settings.rivals:
            least = 1 if asked == "all" else asked
            for known in self._sizes(kind, least):
                rivals = design.all_rivals(known, overlap) if asked == "all" else asked
                is_max = known == design.capacity(least)
                point = Point(known, rivals, settings.trials, is_max, settings.k, trials_a_set)
                point = point._replace(overlap=overlap, has_all_rivals=asked == "all")
                yield kind.adapted(point, design)

    def _sizes(self, kind: type[Learner], rivals: int) -> list[int]:
        """The numbers known."""
        if not len(self.design.testable(rivals)):
            where = " in any one category" if self.settings.rivals_from == "same-category" else ""
            raise InputError(
                f"--rivals {rivals} needs {rivals + 1} candidate words{where}, of "
                f"{len(self.design.test)} in all. Ask for fewer rivals, or test more words."
            )
        fewest = 0 if kind.uses_unpaired else FEWEST_KNOWN
        most = kind.most_known(self.design, rivals)
        if most < FEWEST_KNOWN:
            raise InputError(
                f"Some trials of {rivals + 1} candidates would leave {most} words that may be "
                f"known, and they need {FEWEST_KNOWN}. Use more words or categories, or fewer "
                "rivals."
            )
        named = {"max": [most], "curve": [*(2**n for n in range(1, most.bit_length())), most]}
        sizes = [size for one in self.settings.known for size in named.get(str(one)) or [int(one)]]
        for size in (size for size in sizes if not fewest <= size <= most):
            why = " `matching` stops at half the words." if kind.uses_unpaired else ""
            raise InputError(
                f"--known {size} is impossible with {len(self.words)} words and {rivals + 1} "
                f"candidates. Choose from {fewest} to {most}, or max."
                f"{why if size else ' Only `matching` can start from none.'}"
            )
        return sizes
