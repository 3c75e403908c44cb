"""The other learners and resamplers, one trial at a time. They share no code with the package."""

import math

import numpy as np

from tests import plain


def _first_k(distances, k):
    """The weight of each known word among the k smallest distances. Those tied for last share."""
    last = np.sort(distances)[k - 1]
    nearer, tied = distances < last, distances == last
    return (nearer + tied * (k - nearer.sum()) / tied.sum()) / k


def neighbours(k, sign):
    """PROXY for a sign of 1, and FOIL for -1."""

    def score(words, looks, candidates, known):
        def scaled(matrix):
            return matrix.astype(float) / matrix[~np.eye(len(matrix), dtype=bool)].std(dtype=float)

        def one(given, sought):
            return [
                -sign
                * scaled(sought)[np.ix_(own, pool)]
                @ _first_k(sign * given[own[0], pool], min(k, len(pool)))
                for own, pool in zip(candidates, known, strict=True)
            ]

        return np.array(
            [[one(words, look) for look in looks], [one(look, words) for look in looks]]
        )

    return score


def ridge(words, looks, candidates, known):
    """From kernels, with a regression of its own for every trial."""

    def blends(kernel, penalty, own, pool):
        centre = np.eye(len(pool)) - 1 / len(pool)
        among = kernel[np.ix_(pool, pool)]
        rows = (kernel[np.ix_(own, pool)] - among.mean(axis=0)) @ centre
        weights = rows @ np.linalg.inv(centre @ among @ centre + penalty * np.eye(len(pool)))
        return weights / np.linalg.norm(weights, axis=1, keepdims=True)

    scores = np.zeros((2, 1, *candidates.shape))
    for trial, (own, pool) in enumerate(zip(candidates, known, strict=True)):
        word = blends(*words, own, pool)
        for look in (blends(*each, own, pool) for each in looks):
            scores[:, 0, trial] += [look @ word[0], word @ look[0]]
    return scores


def word_scores(words, looks, copies=None, score=plain.mirroring):
    """At `max`: each slot's word, and its mean credit for each task."""
    slots = np.repeat(
        np.arange(len(words if copies is None else copies)), 1 if copies is None else copies
    )
    places, earned = map(
        np.array, zip(*plain.literal_credit(words, looks, slots, score), strict=True)
    )
    return slots, np.array([earned[places == place].mean(axis=0) for place in range(len(slots))])


def accuracy(words, looks, copies=None, score=plain.mirroring):
    return word_scores(words, looks, copies, score)[1].mean(axis=0)


def between(ours, theirs, our_size, their_size):
    """The appearance distance of two sets of histograms, taken as sets of the given sizes."""

    def one_way(distances, size):
        n = distances.shape[1]
        weights = [math.comb(n - j, size - 1) / math.comb(n, size) for j in range(1, n + 1)]
        return (np.sort(distances) @ weights).mean()

    distances = 1 - np.sqrt(ours) @ np.sqrt(theirs).T
    return (one_way(distances, their_size) + one_way(distances.T, our_size)) / 2


def google_distances(documents, words):
    pages = [set(d[start : start + 500]) for d in documents for start in range(0, len(d), 500)]
    holds = np.array([[word in page for page in pages] for word in words], float)
    own, both = np.log(holds.sum(axis=1)), np.log(np.maximum(holds @ holds.T, 0.5))
    return (np.maximum.outer(own, own) - both) / (np.log(len(pages)) - np.minimum.outer(own, own))
