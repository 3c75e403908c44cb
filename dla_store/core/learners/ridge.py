"""Ridge: a word and an appearance are each a blend of the known ones, and the two should agree.

A blend is the weights that ridge regression puts on the known words, less their mean. A pairing
scores the cosine of its two blends. Points come scaled so that the penalty is 1.
"""

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from dla_store.core.learners.base import Learner, Observations
from dla_store.core.tasks import spans
from dla_store.core.trials.design import Design, Point, Trials
from dla_store.jit import kernel

_MOST_IN_DOUBLE_PRECISION = 200  # known words; with few, exact ties are common
_NO_BLEND = 1e-14
_CELLS_A_STEP = 2_000_000


@dataclass(frozen=True)
class _Fit:
    """One domain's regression on some known words. Each array has a row for every word."""

    # The product of word i's row and a known word's is that word's weight in i's blend.
    rows: np.ndarray
    # The product of word i's row here and word j's in `rows` is that of their blends.
    summed: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, copies: np.ndarray) -> Self:
        known = np.flatnonzero(copies)
        dtype = np.float64 if len(known) <= _MOST_IN_DOUBLE_PRECISION else np.float32
        roots = np.sqrt(copies[known, None], dtype=dtype)
        points = points.astype(dtype, copy=False)
        mean = (roots[:, 0] ** 2 / int(copies.sum())) @ points[known]
        weighted = (points[known] - mean) * roots
        # With few known words, only their own span matters.
        span, weighted = np.linalg.qr(weighted.T) if len(known) < len(mean) else (None, weighted.T)
        identity: np.ndarray = np.eye(len(weighted), dtype=dtype)
        whitening = np.linalg.inv(np.linalg.cholesky(weighted @ weighted.T + identity))
        axes = whitening.T if span is None else span @ whitening.T
        rows = points @ axes
        rows -= mean @ axes
        return cls(rows, rows @ (identity - whitening @ whitening.T))


@dataclass(frozen=True)
class _Fits:
    """Both domains' regressions on the same known words."""

    word: _Fit
    look: _Fit
    # The product of a word's row here and an appearance's in `look.rows` is that of their blends.
    crossed: np.ndarray
    copies: np.ndarray

    @classmethod
    def of(cls, word: _Fit, look: _Fit, copies: np.ndarray) -> Self:
        known = np.flatnonzero(copies)
        weighted = word.rows[known] * copies[known, None].astype(word.rows.dtype)
        return cls(word, look, word.rows @ (weighted.T @ look.rows[known]), copies)

    def cosine_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """For words and appearances that are not known, rows whose products are their scores."""
        squares = (np.vecdot(fit.rows, fit.summed) for fit in (self.word, self.look))
        word, look = (1 / np.sqrt(np.where(own > _NO_BLEND, own, np.inf)) for own in squares)
        return self.crossed * word[:, None], self.look.rows * look[:, None]

    def factors(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The five pairs of arrays whose products tell what leaving words out does."""
        word, look = self.word, self.look
        return [
            *((own, fit.rows) for fit in (word, look) for own in (fit.rows, fit.summed)),
            (self.crossed, look.rows),
        ]


class Ridge(Learner):
    needs = "points"
    version = 2
    most_words = 20_000

    def __init__(self, seen: Observations) -> None:
        # Where candidates have other photos, their own rows follow those of the known words.
        self._words, self._looks = seen.words[0], seen.looks[0]
        if known := seen.known:
            self._words = np.vstack([known.words[0], self._words])
            self._looks = np.vstack([known.looks[0], self._looks])
        self._offset = len(self._words) - len(seen.words[0])
        self._last: list[_Fits] = []

    @classmethod
    def adapted(cls, point: Point, design: Design) -> Point:
        return point._replace(trials_a_set=max(256, 6 * point.known))

    @classmethod
    def words_a_tile(cls, n_words: int) -> int:
        return 1024

    def prepare_to_shuffle(self, design: Design) -> None:
        self._fitted_once(design.pool)

    def shuffled(self, order: np.ndarray) -> Self:
        learner = copy.copy(self)
        learner._looks, learner._last = self._looks[order], []
        if self._last and (fits := self._last[0]).copies.min() == fits.copies.max():
            look = _Fit(fits.look.rows[order], fits.look.summed[order])
            learner._last = [_Fits.of(fits.word, look, fits.copies)]
        return learner

    def _fitted(self, pool: np.ndarray, words: np.ndarray | slice = slice(None)) -> _Fits:
        copies = np.bincount(pool, minlength=len(self._words))[words]
        fits = (_Fit.of(points[words], copies) for points in (self._words, self._looks))
        return _Fits.of(*fits, copies)  # type: ignore[call-arg, arg-type]

    def _fitted_once(self, pool: np.ndarray) -> _Fits:
        copies = np.bincount(pool, minlength=len(self._words))
        fits = next((fits for fits in self._last if np.array_equal(fits.copies, copies)), None)
        self._last[:] = [fits := fits or self._fitted(pool)]
        return fits

    def score(self, trials: Trials) -> np.ndarray:
        scores = np.empty((2, 1, *trials.candidates.shape[::-1]))
        for known, run in trials.by_set():
            candidates = trials.candidates[run]
            if np.isin(candidates, known).any():
                fits = self._fitted_once(known)
                for part in spans(
                    len(candidates), -(-_CELLS_A_STEP // (512 * candidates.shape[1]))
                ):
                    scores[:, 0, :, run][..., part] = _left_out(
                        fits, candidates[part], self._offset
                    )
            else:
                words = np.union1d(candidates + self._offset, known)
                places = np.searchsorted(words, candidates + self._offset)
                scores[:, 0, :, run] = _products(
                    *self._fitted(known, words).cosine_factors(), places
                )
        return scores

    def _score_all(self, correct: np.ndarray, rivals: np.ndarray, pool: np.ndarray) -> np.ndarray:
        if self._offset:
            return super()._score_all(correct, rivals, pool)
        fits, is_square = self._fitted_once(pool), np.array_equal(correct, rivals)
        between = np.empty((6, len(correct), len(rivals)), fits.crossed.dtype)
        own, theirs = np.empty((6, len(correct))), np.empty((6, len(rivals)))
        for index, (left, right) in enumerate(fits.factors()):
            left_rows, right_rows = left[correct], right[rivals]
            np.matmul(left_rows, right_rows.T, out=between[index])
            own[index] = np.vecdot(left_rows, right_rows if is_square else right[correct])
            theirs[index] = own[index] if is_square else np.vecdot(left[rivals], right_rows)
        between[5] = between[4].T if is_square else right[correct] @ left[rivals].T
        own[5], theirs[5] = fits.copies[correct], fits.copies[rivals]
        scores = np.empty((2, 2, len(correct), len(rivals)))
        _pairs_left_out(between, own, theirs, float(len(pool)), scores)
        return scores.reshape(2, 1, 2, -1)

    def score_new(self, words: np.ndarray, looks: np.ndarray, known: np.ndarray) -> np.ndarray:
        left, right = self._fitted(known).cosine_factors()
        scores = left[words + self._offset] @ right[looks + self._offset].T
        return np.broadcast_to(scores, (2, 1, *scores.shape))


@kernel
def _products(words: np.ndarray, looks: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """By task, candidate and trial."""
    scores = np.empty((2, candidates.shape[1], len(candidates)))
    for trial in range(len(candidates)):
        correct = candidates[trial, 0]
        for place, other in enumerate(candidates[trial]):
            identified = named = words.dtype.type(0)
            for at in range(words.shape[1]):
                identified += words[correct, at] * looks[other, at]
                named += words[other, at] * looks[correct, at]
            scores[0, place, trial], scores[1, place, trial] = identified, named
    return scores


def _left_out(fits: _Fits, candidates: np.ndarray, offset: int) -> np.ndarray:
    """Scores with each trial's candidates left out of the fit, by Woodbury's identity."""
    members = np.hstack([candidates + offset, candidates]) if offset else candidates
    copies, total = fits.copies[members][..., None], fits.copies.sum()
    even = 1 / (total - copies.sum(axis=1, keepdims=True))
    word, word_sums, look, look_sums, crossed = (
        (left[members] @ right[members].mT).astype(float) + 1 / total
        for left, right in fits.factors()
    )

    def updated(hat: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mix = np.linalg.inv(np.eye(members.shape[1]) - copies * hat)
        squares = (mix * ((sums - hat @ (copies * hat)) @ mix)).sum(axis=1) - even[:, 0]
        return mix, 1 / np.sqrt(np.where(squares > _NO_BLEND, squares, np.inf))

    (word_mix, word_scale) = updated(word, word_sums)
    (look_mix, look_scale) = updated(look, look_sums)
    products = word_mix.mT @ (crossed - word @ (copies * look)) @ look_mix - even
    cosines = (products * word_scale[..., None] * look_scale[:, None]).T
    return np.array([cosines[:, 0], cosines[0]])[:, : candidates.shape[1]]


@kernel
def _pair_update(
    h: tuple[float, float, float], g: tuple[float, float, float], m: float, n: float, even: float
) -> tuple[float, float, float, float, float, float]:
    """`_left_out`'s mix (a b; c d) and scales for two words.

    Symmetric matrices come as their cells 00, 01 and 11.
    """
    scale = 1 / ((1 - m * h[0]) * (1 - n * h[2]) - m * n * h[1] * h[1])
    a, b, c, d = (1 - n * h[2]) * scale, m * h[1] * scale, n * h[1] * scale, (1 - m * h[0]) * scale
    p = g[0] - m * h[0] * h[0] - n * h[1] * h[1]
    q = g[1] - m * h[0] * h[1] - n * h[1] * h[2]
    r = g[2] - m * h[1] * h[1] - n * h[2] * h[2]
    first = a * a * p + 2 * a * c * q + c * c * r - even
    second = b * b * p + 2 * b * d * q + d * d * r - even
    first = 1 / np.sqrt(first) if first > _NO_BLEND else 0.0
    return a, b, c, d, first, 1 / np.sqrt(second) if second > _NO_BLEND else 0.0


@kernel
def _pairs_left_out(
    between: np.ndarray, own: np.ndarray, theirs: np.ndarray, total: float, scores: np.ndarray
) -> None:
    """`_left_out`, written out for every correct word i with one rival j."""
    base = 1 / total
    for i in range(between.shape[1]):
        for j in range(between.shape[2]):
            m, n = own[5, i], theirs[5, j]
            even = 1 / (total - m - n)
            w = own[0, i] + base, between[0, i, j] + base, theirs[0, j] + base
            v = own[2, i] + base, between[2, i, j] + base, theirs[2, j] + base
            w_sums = own[1, i] + base, between[1, i, j] + base, theirs[1, j] + base
            v_sums = own[3, i] + base, between[3, i, j] + base, theirs[3, j] + base
            a, b, c, d, word, rival_word = _pair_update(w, w_sums, m, n, even)
            e, f, g, h, look, rival_look = _pair_update(v, v_sums, m, n, even)
            x00 = own[4, i] + base - m * w[0] * v[0] - n * w[1] * v[1]
            x01 = between[4, i, j] + base - m * w[0] * v[1] - n * w[1] * v[2]
            x10 = between[5, i, j] + base - m * w[1] * v[0] - n * w[2] * v[1]
            x11 = theirs[4, j] + base - m * w[1] * v[1] - n * w[2] * v[2]
            top, bottom = x00 * e + x01 * g, x10 * e + x11 * g
            scores[0, 0, i, j] = scores[1, 0, i, j] = (a * top + c * bottom - even) * word * look
            scores[1, 1, i, j] = (b * top + d * bottom - even) * rival_word * look
            across = a * (x00 * f + x01 * h) + c * (x10 * f + x11 * h)
            scores[0, 1, i, j] = (across - even) * word * rival_look
