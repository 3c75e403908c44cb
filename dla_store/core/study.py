"""A study: some words, measures of how they are used, and features of how their things look."""

import copy
import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import pandas as pd
import xarray as xr

from dla_store.core import arrays
from dla_store.core.features import Feature
from dla_store.core.measures import Measure, Spelling, WordVectors
from dla_store.core.source import Source
from dla_store.errors import InputError, require_one_of, some, suggestion
from dla_store.labels import identity

log = logging.getLogger(__name__)

# NumPy, pandas, xarray or Dask arrays, by name.
Named = Mapping[str, Any]
PAPERS_FEATURES = ("colour", "texton")


class Study:
    """Words, with measures of their use and features of their appearance.

    Arrays may be NumPy, pandas, xarray or Dask, and are matched by their labels. A Study never
    changes: `assign` and `sel` return new ones.

    Parameters
    ----------
    words : list of str, optional
        Labels for the rows of arrays that bring none, and the words to study.
    word_distances : dict of arrays
        By (word, other word). Each becomes a measure.
    word_vectors : dict of arrays
        By (word, dimension). Each becomes a measure, and may cover other words too.
    appearance_distances : dict of arrays
        By (word, other word). Each becomes a feature.
    photo_vectors, photo_histograms : dict of arrays
        By (word, image, dimension or bin), with NaN in unused slots. Each becomes a feature.
    columns : DataFrame or dict of lists, optional
        Facts about the words, such as `category`, `depth` or any predictor.

    Examples
    --------
    >>> study = Study(words, word_distances={"mine": use}, appearance_distances={"rdm": look})
    >>> evaluate(study, known="max")
    """

    source = Source()
    _measures: Mapping[str, Measure] = {}
    _features: Mapping[str, Feature] = {}
    _columns: pd.DataFrame | None = None
    # The only words that analyses may use, if some were chosen.
    chosen: list[str] | None = None

    def __init__(
        self,
        words: Iterable[str] | None = None,
        *,
        word_distances: Named = {},
        word_vectors: Named = {},
        appearance_distances: Named = {},
        photo_vectors: Named = {},
        photo_histograms: Named = {},
        columns: Any = None,
    ) -> None:
        given = (
            word_distances,
            word_vectors,
            appearance_distances,
            photo_vectors,
            photo_histograms,
        )
        self.chosen = None if words is None else arrays.distinct_labels("`words`", words)
        # The arrays that the last analysis computed, which the next is likely to need.
        self.last_arrays: dict[Any, Any] = {}
        self._add(dict(zip(arrays.KINDS, given, strict=True)), columns, self.chosen, is_new=True)

    def assign(
        self,
        *,
        word_distances: Named = {},
        word_vectors: Named = {},
        appearance_distances: Named = {},
        photo_vectors: Named = {},
        photo_histograms: Named = {},
        columns: Any = None,
    ) -> Self:
        """A Study with these arrays too. One without labels has a row for each of `words`."""
        given = (
            word_distances,
            word_vectors,
            appearance_distances,
            photo_vectors,
            photo_histograms,
        )
        study = self._copy()
        study._add(dict(zip(arrays.KINDS, given, strict=True)), columns, self.words or None)
        return study

    def sel(self, words: Iterable[str]) -> Self:
        """A Study of these words alone."""
        names, available = arrays.distinct_labels("`words`", words), self.available()
        found, absent = match(names, available)
        if absent:
            raise InputError(
                f"{self.source.name} lacks {some(absent)}.{suggestion(absent[0], available)}"
            )
        study = self._copy()
        study.chosen = found
        return study

    @cached_property
    def words(self) -> list[str]:
        """The words that the default measures and features all cover."""
        measures = [self.measure(name) for name in self.measure_names(()) if name in self.measures]
        parts = [part for name in self.feature_names(()) for part in name.split("+")]
        return self.covered([*measures, *map(self.feature, parts)])

    @property
    def measures(self) -> list[str]:
        """The names of the word measures that it holds."""
        return list(dict.fromkeys([*self.source.measure_names, *self._measures]))

    @property
    def features(self) -> list[str]:
        """The names of the features that it holds."""
        return list(dict.fromkeys([*self.source.feature_names, *self._features]))

    def word_distance(
        self,
        measure: str | None = None,
        *,
        wordnet: str | None = None,
        hit_counts: str | None = None,
    ) -> xr.DataArray:
        """The lazy distances by (word, other_word), for the `words` that the measure covers."""
        found = self.measure(_only("measure", measure, self.measure_names(())), wordnet, hit_counts)
        words = _within(self.words, found.words)
        return found.matrix(words).dataset(words)["distance"]

    def appearance(self, feature: str | None = None) -> xr.DataArray:
        """The lazy distances between the words' sets of photos, by (word, other_word)."""
        found = self.feature(_only("feature", feature, self.features))
        words = _within(self.words, found.words)
        return found.matrix(words).dataset(words)["distance"]

    def cube(self, feature: str | None = None) -> xr.DataArray:
        """The lazy distance between every two photos, by (word, image, other_word, other_image)."""
        found = self.feature(_only("feature", feature, self.features))
        words = _within(self.words, found.words)
        found.photos(words, "The cube")
        return found.dataset(words, ["cube"])["cube"]

    def __repr__(self) -> str:
        lists = {
            f"{len(self.words):,} words": self.words,
            "measures": self.measures,
            "features": self.features,
        }
        lines = (f"\n  {key}: {some(names) or 'none'}" for key, names in lists.items())
        return "<dla_store.Study>" + "".join(lines)

    # What follows serves the analyses.

    def measure(
        self, name: str, wordnet: str | None = None, hit_counts: str | None = None
    ) -> Measure:
        if name in self._measures:
            return self._measures[name]
        stored = [*self.source.measure_names, *self.source.other_measure_names]
        if not (stored or self._measures or name == "ort"):
            raise InputError("The Study has no measure. Give it word_distances or word_vectors.")
        require_one_of("measure", name, dict.fromkeys([*stored, *self._measures, "ort"]))
        if name in stored:
            return self.source.measure(name, wordnet, hit_counts)
        return Spelling(self.available())

    def feature(self, name: str) -> Feature:
        if name in self._features:
            return self._features[name]
        if name in self.features or not self.features:
            return self.source.feature(name)  # which says how to get one, if there are none
        raise InputError(
            f"{self.source.name} has no feature {name!r}, only "
            f"{', '.join(self.features)}.{suggestion(name, self.features)}"
        )

    def measure_names(self, asked: Sequence[str]) -> list[str]:
        """Those asked for or, by default, `dst` where there is a corpus and otherwise all."""
        default = ["dst"] if "dst" in self.measures else self.measures
        return _expanded(asked, self.measures) or default

    def feature_names(self, asked: Sequence[str]) -> list[str]:
        """Those asked for or, by default, the paper's where there are both and otherwise all."""
        has_papers = set(PAPERS_FEATURES) <= set(self.features)
        default = ["+".join(PAPERS_FEATURES)] if has_papers else self.features
        return _expanded(asked, self.features) or default

    def available(self) -> list[str]:
        """The words that could be studied, given a measure and a feature that cover them."""
        if self.chosen is not None:
            return self.chosen
        held: Iterable[Any] = self._features.values() or self._measures.values()
        own_words = dict.fromkeys(word for own in held for word in own.words)
        return self.source.words() or list(own_words)

    def covered(self, parts: Iterable[Measure | Feature]) -> list[str]:
        words = self.available()
        for part in parts:
            words = _within(words, part.words)
        return words

    def columns(
        self, words: Sequence[str], wordnet: str | None, *, with_taxonomy: bool
    ) -> pd.DataFrame:
        """Facts about some words, a row for each."""
        table = self.source.columns(wordnet, with_taxonomy=with_taxonomy).reindex(words)
        if self._columns is not None:
            table[list(self._columns)] = self._columns.reindex(words)
        return table

    def _copy(self) -> Self:
        study = copy.copy(self)
        study.__dict__.pop("words", None)
        study.last_arrays = {}
        return study

    def _add(
        self,
        given: Mapping[str, Named],
        columns: Any,
        words: Sequence[str] | None,
        *,
        is_new: bool = False,
    ) -> None:
        for kind, named in given.items():
            if not isinstance(named, Mapping):
                raise InputError(f"{kind} takes arrays by name, as in {kind}={{'mine': array}}.")
        items = [(kind, *item) for kind, named in given.items() for item in named.items()]
        added = [arrays.checked(*item, words) for item in items]
        measures = {own.name: own for own in added if isinstance(own, Measure)}
        features = {own.name: own for own in added if isinstance(own, Feature)}
        if len(measures) + len(features) < len(added):
            raise InputError("Two measures, or two features, have one name. Rename one.")
        self._measures = {**self._measures, **measures}
        self._features = {**self._features, **features}
        reference = words or self.available()
        for own in added:
            _require_matching(own, reference, must_cover=is_new and words is not None)
        if columns is not None:
            table = arrays.word_table(columns, words)
            self._columns = table if self._columns is None else table.combine_first(self._columns)


def match(names: Iterable[str], words: Collection[str]) -> tuple[list[str], list[str]]:
    """The words that some names stand for, however they are typed, and the names that are none."""
    known = {identity(word): word for word in words} | {word: word for word in words}
    found = {name: known.get(name) or known.get(identity(name)) for name in names}
    return list(dict.fromkeys(filter(None, found.values()))), [n for n, w in found.items() if not w]


def _require_matching(array: Measure | Feature, words: Sequence[str], *, must_cover: bool) -> None:
    """An array may cover fewer words than the others, or more. Both at once suggests a slip."""
    own = set(array.words)
    if not (lacking := [word for word in words if word not in own]):
        return
    extra = sorted(own - set(words))
    is_vocabulary = (
        isinstance(array, WordVectors)
        and len(extra) > len(lacking)
        and len(lacking) < len(words) / 2
    )
    if must_cover or (extra and not is_vocabulary):
        has = f", and has {some(extra, 4)}" if extra else ""
        raise InputError(
            f"The labels of the array {array.name} do not match the Study's words: it lacks "
            f"{some(lacking, 4)}{has}. Correct them, or choose the words that all arrays share."
        )
    log.warning(
        "%s lacks %s, so conditions that use it leave those out.", array.name, some(lacking)
    )


def _within(words: Sequence[str], others: Iterable[str]) -> list[str]:
    return list(filter(set(others).__contains__, words))


def _expanded(asked: Sequence[str], held: Sequence[str]) -> list[str]:
    """Names without spaces or repeats, with `NAME@all` as each of an encoder's layers."""
    names = []
    for name in ("+".join(dict.fromkeys(map(str.strip, own.split("+")))) for own in asked):
        stem = name.removesuffix("all")
        layers = [own for own in held if name.endswith("@all") and own.startswith(stem)]
        names += sorted(layers, key=lambda own: (len(own), own)) or [name]
    return list(dict.fromkeys(names))


def _only(what: str, name: str | None, held: Sequence[str]) -> str:
    if name is None and len(held) != 1:
        raise InputError(f"Name a {what}. There are {', '.join(held) or 'none'}.")
    return name or held[0]
