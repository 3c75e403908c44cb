"""Decides what outlives a change to its inputs, by comparing their values word by word."""

from collections.abc import Callable, Collection
from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core.run import compute
from dla_store.core.tasks import spans, task
from dla_store.store.arrays import StoreError
from dla_store.store.index import Node
from dla_store.store.reader import Store
from dla_store.store.schema import RESULTS, SUPERSEDED, is_cache

_BYTES_A_TASK = 32 << 20
# Of `images`, only this bears on a result. The photos' content reaches it through the features.
_COMPARED = {"images": ["n_images"]}
# Words that are not listed get such vectors when an analysis needs them, and those are not stored.
_EXTENDED = ("coals", "word_vectors/")
# None stands for every word.
Words = Collection[str] | None
# The words that were used of each dataset.
Usage = Callable[[str], Words]


class Comparison:
    """The store before and after a commit. What has been compared once is remembered."""

    def __init__(self, new: Store) -> None:
        self._new = new
        self._changes: dict[tuple[str, str | None], set[str] | None] = {}

    def survivors(self, old: Store, rebuilt: Collection[str]) -> dict[str, Node | None]:
        """For each dataset of `old` whose inputs change, its new metadata, or None if it is stale.

        `rebuilt` names the datasets that the commit replaces or removes.
        """

        def is_kept(name: str) -> bool:
            return name in old and name not in rebuilt and updated(name) is not None

        @cache
        def updated(name: str) -> Node | None:
            node, attributes = old.index.datasets[name], old.attributes(name)
            # A result may have used the list's columns, whichever inputs it names.
            has_new_list = name.startswith(RESULTS) and "words" in old and not is_unchanged("words")
            is_current = old.index.has_inputs_of(node) and all(
                map(is_unchanged, attributes["inputs"])
            )
            if is_current and not has_new_list:
                return node
            try:
                words, columns = (
                    partial(_words_used, old, self._new, name),
                    _columns_used(old, name),
                )
                if has_new_list and not self._is_same(old, "words", words("words"), columns):
                    return None
                inputs = carried(name, words, columns)
            except StoreError:  # what cannot be read cannot be shown to be the same
                return None
            if inputs is None:
                return None
            first = {"first_inputs": attributes["inputs"]}
            now = {"inputs": inputs, "used_columns": sorted(columns)}
            return node | {"attributes": first | attributes | now}

        def is_unchanged(name: str) -> bool:
            if name in rebuilt:
                return self._new.index.fingerprint(name) == old.index.fingerprint(name)
            return is_kept(name)

        def carried(name: str, words: Usage, columns: set[str]) -> dict[str, str] | None:
            """The dataset's inputs after the commit, or None if they differ for these words."""
            if not old.index.has_inputs_of(old.index.datasets[name]):
                return None
            inputs: dict[str, str] = {}
            found: dict[str, str] | None
            for source, fingerprint in old.attributes(name)["inputs"].items():
                if is_unchanged(source):
                    found = {source: fingerprint}
                elif source in rebuilt and source in self._new:
                    is_same = self._is_same(old, source, words(source), columns)
                    found = self._new.fingerprints(source) if is_same else None
                elif is_cache(source):  # it goes, so what counts is what it was made from
                    columns |= _columns_used(old, source)
                    found = carried(source, words, columns)
                else:
                    found = None
                if found is None:
                    return None
                inputs |= found
            return inputs

        return {
            name: updated(name)
            for name, node in old.index.datasets.items()
            if name not in rebuilt and not name.startswith(SUPERSEDED) and updated(name) is not node
        }

    def _is_same(self, old: Store, name: str, words: Words, columns: set[str]) -> bool:
        if name not in self._new:
            return False
        if name == "words":
            before, after = (_rows(store.open(name), sorted(columns)) for store in (old, self._new))
            changed = {w for w in before.keys() | after.keys() if before.get(w) != after.get(w)}
            return changed.isdisjoint(before.keys() | after.keys() if words is None else words)
        key = (name, old.index.fingerprint(name))
        if key not in self._changes:
            self._changes[key] = _changed_words(name, old.open(name), self._new.open(name))
        found = self._changes[key]
        return found is not None and (not found if words is None else found.isdisjoint(words))


def _words_used(store: Store, new: Store, name: str, source: str) -> Words:
    """A result's own words. Any other dataset is made for all the listed words, new ones too."""
    if not name.startswith(RESULTS):
        if "words" not in store or "words" not in new:
            return None
        covering = [store.open("words"), new.open("words"), store.open(name)]
        return {word for dataset in covering for word in dataset.indexes.get("word", ())}
    if "used_word" in (result := store.open(name)):
        used, listed = (
            set(result["used_word"].values.tolist()),
            set(store.open("words").indexes["word"]),
        )
        return listed if source.startswith(_EXTENDED) and used - listed else used & listed
    # Format 1 did not record them, so take all that it could have used.
    inputs = [store.open(own) for own in store.attributes(name)["inputs"] if own in store]
    covered = [set(dataset.indexes["word"]) for dataset in inputs if "word" in dataset.dims]
    return set.intersection(*covered) if covered else None


def _columns_used(store: Store, name: str) -> set[str]:
    """The columns of the word list that a dataset depends on."""
    attributes = store.attributes(name)
    settings = attributes["settings"]
    columns = {*settings.get("columns", ()), *attributes.get("used_columns", ())}
    # WordNet supplies these if the list lacks them.
    looked_up = any(own not in store.open("words") for own in columns & {"category", "depth"})
    if looked_up or any(key.startswith("wordnet") and value for key, value in settings.items()):
        columns.add("synset")
    says_nothing = "columns" not in settings and "used_columns" not in attributes
    if name.startswith(RESULTS) and says_nothing and "used_word" not in store.open(name):
        columns |= set(map(str, store.open("words").coords)) - {"word"}
    return columns


def _rows(words: xr.Dataset, columns: list[str]) -> dict[str, dict[str, Any]]:
    """Each word's filled cells."""
    cells = {name: words[name].values.tolist() for name in columns if name in words.coords}
    return {
        word: {n: own[row] for n, own in cells.items() if own[row] == own[row] and own[row] != ""}
        for row, word in enumerate(words.indexes["word"])
    }


def _changed_words(name: str, old: xr.Dataset, new: xr.Dataset) -> set[str] | None:
    """The words whose values differ or are on one side only. None if a wordless dataset differs."""
    keys = _COMPARED.get(name) or [str(key) for key in old.data_vars if key in new]
    if "word" not in old.dims:
        return set() if all(compute("Comparing", _whole_comparisons(old, new, keys))) else None
    before, after = old.indexes["word"], new.indexes["word"]
    common = before[before.isin(after)].tolist()
    tasks, parts = [], []
    for key in (key for key in keys if old[key].dims[:1] == ("word",)):
        size = max(1, _BYTES_A_TASK * len(before) // max(1, old[key].nbytes))
        for span in spans(len(common), size):
            labels = {"word": common[span], "other_word": common}
            chosen = {d: own for d, own in labels.items() if d in old[key].dims}
            pair = (dataset[key].sel(chosen).variable for dataset in (old, new))
            tasks.append(task("compare-words", _rows_differ, *pair))
            parts.append(np.array(common[span], object))
    differing = zip(parts, compute(f"Comparing {name}", tasks), strict=True)
    return set(before).symmetric_difference(after).union(*(own[d] for own, d in differing))


def _whole_comparisons(old: xr.Dataset, new: xr.Dataset, keys: list[str]) -> list[Delayed]:
    tasks = []
    for key in keys:
        length = max(len(old[key]), len(new[key]))
        for span in spans(length, _BYTES_A_TASK // 8):
            pair = (dataset[key].variable[span] for dataset in (old, new))
            tasks.append(task("compare-values", xr.Variable.equals, *pair))
    return tasks


def _rows_differ(old: xr.Variable[Any, Any], new: xr.Variable[Any, Any]) -> np.ndarray:
    """Whether each word's values differ. Unused photo slots do not count."""
    old, new = old.compute(), new.compute()
    for slots in {"image", "other_image"} & set(old.dims):
        most = max(old.sizes[slots], new.sizes[slots])
        old, new = (side.pad({slots: (0, most - side.sizes[slots])}) for side in (old, new))
    if old.shape != new.shape:
        return np.ones(len(old), bool)
    differs = (old != new) & (old.notnull() | new.notnull())
    return differs.values.reshape(len(old), -1).any(axis=1)
