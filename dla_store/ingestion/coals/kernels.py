"""Windowed co-occurrence counts, and the COALS transform."""

from typing import NamedTuple

import numpy as np

from dla_store.jit import kernel

WINDOW = 4  # a neighbour at distance d weighs WINDOW + 1 - d
NO_CONTEXT = -1


class Patterns(NamedTuple):
    """The runs of entries that count as each row's word, grouped by their first entry."""

    offsets: np.ndarray  # by entry: where its patterns start
    rows: np.ndarray  # by pattern
    entries: np.ndarray  # by pattern and place, padded with -1


def index_patterns(rows: np.ndarray, entries: np.ndarray, n_entries: int) -> Patterns:
    order = np.argsort(entries[:, 0], kind="stable")
    offsets = np.searchsorted(entries[order, 0], np.arange(n_entries + 1)).astype(np.int32)
    return Patterns(offsets, rows[order].astype(np.int32), entries[order].astype(np.int32))


@kernel
def match_length(tokens: np.ndarray, opens: np.ndarray, at: int, entries: np.ndarray) -> int:
    """The pattern's length if it stands at this place, within one document, and otherwise 0."""
    length = 1
    while length < len(entries) and entries[length] >= 0:
        here = at + length
        if here == len(tokens) or opens[here] or tokens[here] != entries[length]:
            return 0
        length += 1
    return length


@kernel
def find_words(
    tokens: np.ndarray, opens: np.ndarray, start: int, stop: int, patterns: Patterns
) -> np.ndarray:
    """The first place, last place and row of each word that begins between `start` and `stop`."""
    offsets, rows, entries = patterns
    # Collected without a branch, since it is unpredictable which tokens start a pattern.
    places = np.empty(stop - start + 1, np.int32)
    n_places, n_tries = np.uint32(0), 0
    for at in range(start, stop):
        entry = np.uint32(tokens[np.uint32(at)])
        tries = offsets[entry + np.uint32(1)] - offsets[entry]
        places[n_places] = at
        n_places += np.uint32(tries > 0)
        n_tries += tries
    found = np.empty((n_tries, 3), np.int32)
    n_found = 0
    for at in places[:n_places]:
        for pattern in range(offsets[tokens[at]], offsets[tokens[at] + 1]):
            length = match_length(tokens, opens, at, entries[pattern])
            if length:
                found[n_found, 0], found[n_found, 1] = at, at + length - 1
                found[n_found, 2] = rows[pattern]
                n_found += 1
    return found[:n_found]


@kernel
def add_counts(
    tokens: np.ndarray,
    opens: np.ndarray,
    found: np.ndarray,
    context_of: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add the windows on both sides of each word found."""
    for index in range(len(found)):
        first, last, row = found[index, 0], found[index, 1], found[index, 2]
        for distance in range(1, WINDOW + 1):
            if first - distance < 0 or opens[first - distance + 1]:
                break
            context = context_of[tokens[first - distance]]
            if context != NO_CONTEXT:
                counts[row, context] += WINDOW + 1 - distance
        for distance in range(1, WINDOW + 1):
            if last + distance == len(tokens) or opens[last + distance]:
                break
            context = context_of[tokens[last + distance]]
            if context != NO_CONTEXT:
                counts[row, context] += WINDOW + 1 - distance


def add_window_weights(
    tokens: np.ndarray, opens: np.ndarray, start: int, stop: int, weights: np.ndarray
) -> None:
    """Add to each entry the weight of its window: its count as a context of every corpus word."""
    edges = np.concatenate([[0], np.flatnonzero(opens[1:]) + 1, [len(tokens)]])
    _add_window_weights(tokens, edges, start, stop, weights)


@kernel
def _add_window_weights(
    tokens: np.ndarray, edges: np.ndarray, start: int, stop: int, weights: np.ndarray
) -> None:
    for at in range(start, stop):
        weights[np.uint32(tokens[np.uint32(at)])] += WINDOW * (WINDOW + 1)
    # Take back what would cross a document's edge.
    for document in range(len(edges) - 1):
        first, end = edges[document], edges[document + 1]
        for inside in range(min(WINDOW, end - first)):
            lost = (WINDOW - inside) * (WINDOW - inside + 1) // 2
            for at in (first + inside, end - 1 - inside):
                if start <= at < stop:
                    weights[tokens[at]] -= lost


def coals(counts: np.ndarray, context_totals: np.ndarray) -> np.ndarray:
    """The root of each positive word-context correlation. Its products would overflow integers."""
    total, columns = float(context_totals.sum()), context_totals.astype(float)
    rows = counts.sum(axis=1).astype(float)
    vectors = np.empty(counts.shape, np.float32)
    _coals(counts, total, rows, columns, vectors)
    return vectors


@kernel
def _coals(
    counts: np.ndarray, total: float, rows: np.ndarray, columns: np.ndarray, vectors: np.ndarray
) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            excess = total * counts[i, j] - rows[i] * columns[j]
            spread = rows[i] * (total - rows[i]) * columns[j] * (total - columns[j])
            vectors[i, j] = np.sqrt(excess / np.sqrt(spread)) if (excess > 0) & (spread > 0) else 0
