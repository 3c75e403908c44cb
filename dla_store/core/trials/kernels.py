"""Draws trials, and gives credit for their answers."""

import numpy as np

from dla_store.jit import kernel

TIE = 1e-9  # scores closer than this differ only by rounding
_LANES = 512


@kernel
def _below(state: np.uint64, bound: np.uint64) -> tuple[np.uint64, np.uint64]:
    """SplitMix64's next state, and a number from 0 up to `bound`."""
    state += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, ((mixed >> np.uint64(32)) * bound) >> np.uint64(32)


def draw_candidates(
    slots: np.ndarray, groups: np.ndarray, n_trials: int, size: int, state: np.uint64
) -> np.ndarray:
    """For each trial, a word and then distinct rivals of its category. `groups` is sorted."""
    candidates = np.empty((n_trials, size), np.int32)
    starts, stops = np.searchsorted(groups, groups), np.searchsorted(groups, groups, "right")
    _draw_candidates(slots, starts, stops, state, _never(slots), candidates)
    return candidates


def _never(*words: np.ndarray) -> np.ndarray:
    """For each word, the last trial in which it was marked."""
    return np.full(max(some.max(initial=0) for some in words) + 1, -1, np.int32)


@kernel
def _draw_candidates(
    slots: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    state: np.uint64,
    last_drawn: np.ndarray,
    candidates: np.ndarray,
) -> None:
    for trial in range(len(candidates)):
        state, slot = _below(state, np.uint64(len(slots)))
        start, stop, word = starts[slot], stops[slot], slots[slot]
        for place in range(candidates.shape[1]):
            while last_drawn[word] == trial:
                state, slot = _below(state, np.uint64(stop - start))
                word = slots[start + np.int64(slot)]
            candidates[trial, place], last_drawn[word] = word, trial


def draw_known(
    pool: np.ndarray, categories: np.ndarray, candidates: np.ndarray, size: int, state: np.uint64
) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, up to `size` words of the pool, of no candidate's category, and how many."""
    known, sizes = _room(len(candidates), size)
    _draw_known(pool.copy(), categories, candidates, state, _never(categories), known, sizes)
    return known, sizes


def _room(n_trials: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty((n_trials, size), np.int32), np.empty(n_trials, np.int32)


@kernel
def _draw_known(
    deck: np.ndarray,
    categories: np.ndarray,
    candidates: np.ndarray,
    state: np.uint64,
    last_barred: np.ndarray,
    known: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """A partial shuffle is fair from any order, so one deck serves every trial."""
    one, size = np.uint64(1), np.uint64(known.shape[1])
    for trial in range(len(candidates)):
        for place in range(candidates.shape[1]):
            last_barred[categories[candidates[trial, place]]] = trial
        dealt, end = np.uint64(0), np.uint64(len(deck))
        while (dealt < size) & (dealt < end):
            state, step = _below(state, end - dealt)
            word = deck[dealt + step]
            if last_barred[np.uint32(categories[np.uint32(word)])] == trial:
                end -= one
                deck[dealt + step], deck[end] = deck[end], word
            else:
                deck[dealt + step], deck[dealt] = deck[dealt], word
                known[trial, dealt] = word
                dealt += one
        sizes[trial] = dealt


def without_candidates(pool: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, the pool less the trial's candidates, and how many that leaves."""
    known, sizes = _room(len(candidates), len(pool))
    _without_candidates(pool, candidates, _never(pool, candidates), known, sizes)
    return known, sizes


@kernel
def _without_candidates(
    pool: np.ndarray,
    candidates: np.ndarray,
    last_barred: np.ndarray,
    known: np.ndarray,
    sizes: np.ndarray,
) -> None:
    for trial in range(len(candidates)):
        for place in range(candidates.shape[1]):
            last_barred[candidates[trial, place]] = trial
        size = np.uint64(0)
        for word in pool:
            known[trial, size] = word
            size += np.uint64(last_barred[np.uint32(word)] != trial)
        sizes[trial] = size


def credit(scores: np.ndarray) -> np.ndarray:
    """By task and trial, the first candidate's share of the answer."""
    return _decide(scores)[0]


def deciding(scores: np.ndarray) -> np.ndarray:
    """By task and trial, the feature that gave the answer."""
    return _decide(scores)[1]


def followed(scores: np.ndarray) -> np.ndarray:
    """By task, candidate and trial, the scores of the feature that gave the answer."""
    chosen = deciding(np.ascontiguousarray(scores, float))
    return np.take_along_axis(scores, chosen[:, None, None], axis=1)[:, 0]


@kernel
def _decide(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From scores by task, feature, candidate and trial: the credit, and the deciding feature.

    The feature with the widest margin between its best two candidates decides. Ties, whether of
    candidates or of features, share equally.
    """
    n_tasks, n_features, n_candidates, n_trials = scores.shape
    earned, chosen = np.empty((n_tasks, n_trials)), np.empty((n_tasks, n_trials), np.int32)
    best, second, tied = np.empty(_LANES), np.empty(_LANES), np.empty(_LANES)
    widest, total, deciders = np.empty(_LANES), np.empty(_LANES), np.empty(_LANES)
    for task in range(n_tasks):
        for start in range(0, n_trials, _LANES):
            width = min(_LANES, n_trials - start)
            for lane in range(width):
                widest[lane], total[lane], deciders[lane] = -1, 0, 0
            for feature in range(n_features):
                for lane in range(width):
                    best[lane], second[lane], tied[lane] = -np.inf, -np.inf, 0
                for candidate in range(n_candidates):
                    row = scores[task, feature, candidate, start:]
                    for lane in range(width):
                        second[lane] = np.fmax(second[lane], min(best[lane], row[lane]))
                        best[lane] = np.fmax(best[lane], row[lane])
                for candidate in range(n_candidates):
                    row = scores[task, feature, candidate, start:]
                    for lane in range(width):
                        tied[lane] += 1.0 if row[lane] >= best[lane] - TIE else 0.0
                row = scores[task, feature, 0, start:]
                for lane in range(width):
                    tied[lane] = 1 / tied[lane] if row[lane] >= best[lane] - TIE else 0.0
                winner = chosen[task, start:]
                for lane in range(width):
                    margin = best[lane] - second[lane]
                    is_wider, counts = margin > widest[lane] + TIE, margin >= widest[lane] - TIE
                    kept, added = 0.0 if is_wider else 1.0, 1.0 if counts else 0.0
                    total[lane] = kept * total[lane] + added * tied[lane]
                    deciders[lane] = kept * deciders[lane] + added
                    widest[lane] = np.fmax(widest[lane], margin)
                    winner[lane] += np.int32(is_wider) * (feature - winner[lane])
            row = earned[task, start:]
            for lane in range(width):
                row[lane] = total[lane] / deciders[lane]
    return earned, chosen
