"""Windowed co-occurrence counts, and the COALS transform."""

from typing import NamedTuple

import numpy as np

from dla_store.jit import kernel

WINDOW = 4  # a neighbour at distance d weighs WINDOW + 1 - d
NO_CONTEXT = -1
_WEIGHTS = 8  # more than any weight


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


class Windows(NamedTuple):
    """Holds the counts of many rows in little room.

    A common word has a cell for each context. A rarer one, with fewer neighbours than there are
    contexts, has a cell for each neighbour, which holds its context and weight.
    """

    cells: np.ndarray
    starts: np.ndarray  # by row: where its cells start
    used: np.ndarray  # by row: how many neighbours it holds
    n_contexts: int


@kernel
def add_counts(
    tokens: np.ndarray,
    opens: np.ndarray,
    found: np.ndarray,
    context_of: np.ndarray,
    windows: Windows,
) -> None:
    """Add the windows on both sides of each word found."""
    cells, starts, used, n_contexts = windows
    for index in range(len(found)):
        first, last, row = found[index, 0], found[index, 1], found[index, 2]
        start, room = starts[row], starts[row + 1] - starts[row]
        for step in (-1, 1):
            at = first if step < 0 else last
            for weight in range(WINDOW, 0, -1):
                at += step
                if at < 0 or at == len(tokens) or opens[at + (step < 0)]:
                    break
                context = context_of[tokens[at]]
                if context == NO_CONTEXT:
                    continue
                if room == n_contexts:
                    cells[start + context] += weight
                elif used[row] < room:
                    cells[start + used[row]] = context * _WEIGHTS + weight
                    used[row] += 1
                else:
                    raise IndexError("the corpus holds a word more often than its vocabulary says")


@kernel
def fill_counts(windows: Windows, first_row: int, counts: np.ndarray) -> None:
    """Write some rows' counts into an array of zeros, by row and context."""
    cells, starts, used, n_contexts = windows
    for index in range(len(counts)):
        row = first_row + index
        if starts[row + 1] - starts[row] == n_contexts:
            for context in range(n_contexts):
                counts[index, context] = cells[starts[row] + context]
        for cell in cells[starts[row] : starts[row] + used[row]]:
            counts[index, cell // _WEIGHTS] += cell % _WEIGHTS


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
    vectors = np.zeros(counts.shape, np.float32)
    _coals(counts, total, rows, columns, vectors)
    return vectors


@kernel
def _coals(
    counts: np.ndarray, total: float, rows: np.ndarray, columns: np.ndarray, vectors: np.ndarray
) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            if counts[i, j] == 0:
                continue
            excess = total * counts[i, j] - rows[i] * columns[j]
            spread = rows[i] * (total - rows[i]) * columns[j] * (total - columns[j])
            if (excess > 0) & (spread > 0):
                vectors[i, j] = np.sqrt(excess / np.sqrt(spread))
