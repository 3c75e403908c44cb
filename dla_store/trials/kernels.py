"""Draws trials, and gives credit for their answers."""

import numpy as np

from dla_store.jit import kernel

TIE = 1e-9  # scores closer than this differ only by rounding
_LANES = 512


@kernel
def _below(state: np.uint64, bound: int) -> tuple[np.uint64, np.uint64]:
    """SplitMix64's next state, and a number from 0 up to `bound`."""
    state += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, ((mixed >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)


@kernel
def draw_candidates(
    slots: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    n_trials: int,
    size: int,
    state: np.uint64,
) -> np.ndarray:
    """For each trial, a slot's word and then distinct rivals from that slot's range of slots."""
    candidates = np.empty((n_trials, size), np.int32)
    last_drawn = np.full(slots.max() + 1, -1)
    for trial in range(n_trials):
        state, slot = _below(state, len(slots))
        start, stop, word = starts[slot], stops[slot], slots[slot]
        for place in range(size):
            while last_drawn[word] == trial:
                state, slot = _below(state, stop - start)
                word = slots[start + np.int64(slot)]
            candidates[trial, place], last_drawn[word] = word, trial
    return candidates


@kernel
def draw_known(
    pool: np.ndarray, kin: np.ndarray, candidates: np.ndarray, size: int, state: np.uint64
) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, up to `size` slots of the pool that are no kin of a candidate, and how many."""
    known = np.empty((len(candidates), size), np.int32)
    sizes = np.empty(len(candidates), np.int32)
    # A partial shuffle is fair from any order, so one deck serves every trial.
    deck, last_barred = pool.copy(), np.full(kin.max() + 1, -1, np.int32)
    one = np.uint64(1)
    for trial in range(len(candidates)):
        for word in candidates[trial]:
            last_barred[kin[word]] = trial
        dealt, end = np.uint64(0), np.uint64(len(deck))
        while dealt < min(np.uint64(size), end):
            state, step = _below(state, end - dealt)
            word = deck[dealt + step]
            if last_barred[np.uint32(kin[np.uint32(word)])] == trial:
                end -= one
                deck[dealt + step], deck[end] = deck[end], word
            else:
                deck[dealt + step], deck[dealt] = deck[dealt], word
                known[trial, dealt] = word
                dealt += one
        sizes[trial] = dealt
    return known, sizes


@kernel
def without_candidates(pool: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, the pool less the trial's candidates, and how many that leaves."""
    known = np.empty((len(candidates), len(pool)), np.int32)
    sizes = np.empty(len(candidates), np.int32)
    last_barred = np.full(max(pool.max(), candidates.max()) + 1, -1)
    for trial in range(len(candidates)):
        last_barred[candidates[trial]] = trial
        size = np.uint32(0)
        for word in pool:
            known[trial, size] = word
            size += np.uint32(last_barred[np.uint32(word)] != trial)
        sizes[trial] = size
    return known, sizes


@kernel
def credit(scores: np.ndarray) -> np.ndarray:
    """From scores by task, feature, candidate and trial, the first candidate's share of the answer.

    The feature with the largest margin between its best two candidates decides. Ties, whether of
    candidates or of features, share equally.
    """
    n_tasks, n_features, n_candidates, n_trials = scores.shape
    earned = np.empty((n_tasks, n_trials))
    best, second, tied = np.empty(_LANES), np.empty(_LANES), np.empty(_LANES)
    widest, total, deciders = np.empty(_LANES), np.empty(_LANES), np.empty(_LANES)
    for task in range(n_tasks):
        for start in range(0, n_trials, _LANES):
            width = min(_LANES, n_trials - start)
            widest[:] = -1
            for feature in range(n_features):
                best[:], second[:], tied[:] = -np.inf, -np.inf, 0
                for candidate in range(n_candidates):
                    row = scores[task, feature, candidate, start:]
                    for lane in range(width):
                        second[lane] = max(second[lane], min(best[lane], row[lane]))
                        best[lane] = max(best[lane], row[lane])
                for candidate in range(n_candidates):
                    row = scores[task, feature, candidate, start:]
                    for lane in range(width):
                        tied[lane] += 1.0 if row[lane] >= best[lane] - TIE else 0.0
                row = scores[task, feature, 0, start:]
                for lane in range(width):
                    tied[lane] = 1 / tied[lane] if row[lane] >= best[lane] - TIE else 0.0
                for lane in range(width):
                    margin = best[lane] - second[lane]
                    is_wider, counts = margin > widest[lane] + TIE, margin >= widest[lane] - TIE
                    total[lane] = (0.0 if is_wider else total[lane]) + (
                        tied[lane] if counts else 0.0
                    )
                    deciders[lane] = (0.0 if is_wider else deciders[lane]) + (
                        1.0 if counts else 0.0
                    )
                    widest[lane] = max(widest[lane], margin)
            row = earned[task, start:]
            for lane in range(width):
                row[lane] = total[lane] / deciders[lane]
    return earned


@kernel
def pair_counts(
    correct: np.ndarray, rivals: np.ndarray, copies: np.ndarray, group: np.ndarray
) -> np.ndarray:
    """How many trials set each correct word against each rival."""
    counts = np.empty((len(correct), len(rivals)))
    rival_copies, rival_groups = copies[rivals], group[rivals]
    for row, word in enumerate(correct):
        for at in range(len(rivals)):
            meets = (rivals[at] != word) & (rival_groups[at] == group[word])
            counts[row, at] = copies[word] * rival_copies[at] if meets else 0
    return counts


@kernel
def weighted_sums(earned: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each task's credit summed along the rows of `counts`. A pair that never meets adds nothing."""
    sums = np.empty((len(earned), len(counts)))
    for task in range(len(earned)):
        for row in range(len(counts)):
            values, total = earned[task, row * counts.shape[1] :], 0.0
            for at in range(counts.shape[1]):
                total += counts[row, at] * values[at] if counts[row, at] > 0 else 0.0
            sums[task, row] = total
    return sums
