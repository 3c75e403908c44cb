"""Ridge: a word and an appearance are each a blend of the known ones, and the two should agree."""

from itertools import pairwise

import numpy as np

from dla_store.jit import kernel
from dla_store.trials.algorithms.base import Learner, Study
from dla_store.trials.algorithms.blends import Blends, Products, Side
from dla_store.trials.design import Point, Trials

# Fixed beforehand, on the Tiny ImageNet photos. Each kernel's mean eigenvalue is 1.
WORD_PENALTY, LOOK_PENALTY = 8.0, 1.0
NEAREST_SHARE = 0.2


class Ridge(Learner):
    views = ("distance", "centroid_distance")
    most_words = 3000

    def __init__(self, study: Study) -> None:
        known = study.known or study
        words = word_kernel(study.words)
        # For each domain: the candidates' kernel, the known words' kernel and the penalty.
        self._domains = [(words, words, WORD_PENALTY)]
        for ours, theirs in zip(study.looks, known.looks, strict=True):
            among_known = look_kernel(theirs, theirs)
            # Nearest-photo distances are not Euclidean, and a negative eigenvalue would cancel
            # the penalty.
            lowest = np.linalg.eigvalsh(_centred(among_known))[0]
            self._domains.append((look_kernel(ours, theirs), among_known, LOOK_PENALTY - lowest))

    def trials_a_set(self, point: Point) -> int:
        return max(64, 2 * point.known)

    def score(self, trials: Trials) -> np.ndarray:
        scores = np.zeros((2, 1, *trials.candidates.shape[::-1]))
        edges = np.searchsorted(trials.sets, np.arange(len(trials.known) + 1))
        for index, (start, stop) in enumerate(pairwise(edges)):
            known, copies = np.unique(
                trials.known[index, : trials.sizes[index]], return_counts=True
            )
            words, candidates = np.unique(trials.candidates[start:stop], return_inverse=True)
            rows, places = self._solve(known, copies, words)
            _score(rows, candidates, places, copies.astype(float), scores[:, 0], start)
        return scores

    def _score_all(self, correct: np.ndarray, rivals: np.ndarray, pool: np.ndarray) -> np.ndarray:
        known, copies = np.unique(pool, return_counts=True)
        words = np.union1d(correct, rivals)
        rows, places = self._solve(known, copies, words)
        sides = np.searchsorted(words, correct), np.searchsorted(words, rivals)
        gone = np.where(places >= 0, copies[places], 0)
        n_known = np.maximum(len(pool) - gone[sides[0], None] - gone[sides[1]], 1)
        is_square, shared = np.array_equal(correct, rivals), (n_known, Products())

        def blends(domain: np.ndarray) -> tuple[Blends, Blends]:
            ours, theirs = (Side(domain[0, side], domain[1, side], places[side]) for side in sides)
            theirs = ours if is_square else theirs
            return Blends.of(ours, theirs, 0, *shared), Blends.of(theirs, ours, 1, *shared)

        scores = np.zeros((2, 2, *n_known.shape))
        word, rival_word = blends(rows[0])
        for look, rival_look in map(blends, rows[1:]):
            crossed = word.cosines(rival_look)
            scores[:, 0] += word.cosines(look)
            scores[0, 1] += crossed
            scores[1, 1] += crossed.T if is_square else rival_word.cosines(look)
        return scores.reshape(2, 1, 2, -1)

    def _solve(
        self, known: np.ndarray, copies: np.ndarray, words: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each domain's `_solved`, and the words' places among the known, or -1."""
        places = np.searchsorted(known, words).clip(max=len(known) - 1)
        places[known[places] != words] = -1
        rows = [_solved(*domain, known, copies, words, places) for domain in self._domains]
        return np.array(rows), places


def _centred(matrix: np.ndarray) -> np.ndarray:
    matrix = matrix - matrix[: matrix.shape[1]].mean(axis=0)
    return np.asarray(matrix - matrix.mean(axis=1, keepdims=True))


def word_kernel(distances: np.ndarray) -> np.ndarray:
    """Centred, with unit diagonal and no negative eigenvalue. Rows past the columns are new words.

    A word's likeness to itself is mostly its own sampling noise, so it is first set to zero.
    """
    size = distances.shape[1]
    likeness = _centred(-distances.astype(float))
    np.fill_diagonal(likeness, 0)
    likeness = _centred(likeness)
    values, vectors = np.linalg.eigh(likeness[:size])
    kept = vectors[:, values > 1e-9]
    likeness = likeness @ kept @ kept.T
    lengths = np.sqrt(np.diagonal(likeness).clip(1e-12))
    row_lengths = np.append(lengths, np.full(len(likeness) - size, lengths.mean()))
    return np.asarray(likeness / lengths / row_lengths[:, None])


def look_kernel(views: dict[str, np.ndarray], known: dict[str, np.ndarray]) -> np.ndarray:
    """Negative distances. The intercept of the regression does the centring."""
    shares = {"distance": NEAREST_SHARE, "centroid_distance": 1 - NEAREST_SHARE}
    scaled = [views[v] * (share / (known[v].mean(dtype=float) or 1)) for v, share in shares.items()]
    return np.asarray(-(scaled[0] + scaled[1]), float)


def _solved(
    of_candidates: np.ndarray,
    of_known: np.ndarray,
    penalty: float,
    known: np.ndarray,
    copies: np.ndarray,
    words: np.ndarray,
    places: np.ndarray,
) -> np.ndarray:
    """Each word's weights and, if it is known too, the row of the inverse that takes it out."""
    size, inside = len(known), np.flatnonzero(places >= 0)
    system = np.ones((size + 1, size + 1))
    system[:size, :size] = of_known[known[:, None], known] + np.diag(penalty / copies)
    system[size, size] = 0
    sides = np.zeros((len(words) + len(inside), size + 1))
    sides[: len(words), :size], sides[: len(words), size] = of_candidates[words[:, None], known], 1
    sides[len(words) + np.arange(len(inside)), places[inside]] = 1
    solved = np.linalg.solve(system, sides.T)[:size].T / np.sqrt(copies)
    rows = np.zeros((2, len(words), size))
    rows[0], rows[1, inside] = solved[: len(words)], solved[len(words) :]
    return rows


@kernel
def _score(
    rows: np.ndarray,
    candidates: np.ndarray,
    places: np.ndarray,
    copies: np.ndarray,
    scores: np.ndarray,
    first: int,
) -> None:
    """Each trial's candidates are eliminated from the shared solution, as if never known."""
    n_domains, n_candidates, size = len(rows), candidates.shape[1], len(copies)
    blends, pivots = np.empty((n_domains, n_candidates, size)), np.empty((n_candidates, size))
    scales, roots, everyone = np.empty((n_domains, n_candidates)), np.empty(size), 0.0
    for at in range(size):
        roots[at], everyone = np.sqrt(copies[at]), everyone + copies[at]
    for trial in range(len(candidates)):
        words, n_known = candidates[trial], everyone
        for word in words:
            n_known -= copies[places[word]] if places[word] >= 0 else 0
        for domain in range(n_domains):
            for i, word in enumerate(words):
                for at in range(size):
                    blends[domain, i, at] = rows[domain, 0, word, at]
                for at in range(size if places[word] >= 0 else 0):
                    pivots[i, at] = rows[domain, 1, word, at]
            for i, word in enumerate(words):
                for j in range(n_candidates if places[word] >= 0 else 0):
                    _eliminate(blends[domain, j], pivots[i], places[word])
                    if j > i and places[words[j]] >= 0:
                        _eliminate(pivots[j], pivots[i], places[word])
            for i in range(n_candidates):
                blend, even = blends[domain, i], 1 / n_known
                for at in range(size):
                    blend[at] -= roots[at] * even
                for word in words:
                    if places[word] >= 0:
                        blend[places[word]] = 0
                squares = _dot(blend, blend)
                scales[domain, i] = 1 / np.sqrt(squares) if squares > 1e-18 else 0
        for look in range(1, n_domains):
            for i in range(n_candidates):
                identified = _dot(blends[0, 0], blends[look, i]) * scales[0, 0] * scales[look, i]
                named = _dot(blends[0, i], blends[look, 0]) * scales[0, i] * scales[look, 0]
                scores[0, i, first + trial] += identified
                scores[1, i, first + trial] += named


@kernel
def _eliminate(row: np.ndarray, pivot: np.ndarray, place: int) -> None:
    factor = row[place] / pivot[place]
    for at in range(len(row)):
        row[at] -= factor * pivot[at]


@kernel
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total
