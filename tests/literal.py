"""The other learners and resamplers, one trial at a time. They share only constants with ours."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from dla_store.core.distances import points as constants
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


def blends(points, own, pool):
    """The weights that a ridge regression on the pool, with a penalty of 1, gives its words."""
    centred = points - points[pool].mean(axis=0)
    among = centred[pool] @ centred[pool].T
    weights = centred[own] @ centred[pool].T @ np.linalg.inv(among + np.eye(len(pool)))
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def ridge(words, looks, candidates, known):
    """From points, with regressions of its own for every trial."""
    scores = np.zeros((2, 1, *candidates.shape))
    for trial, (own, pool) in enumerate(zip(candidates, known, strict=True)):
        word, look = blends(words, own, pool), blends(looks[0], own, pool)
        scores[:, 0, trial] = look @ word[0], word @ look[0]
    return scores


def scorer(name, k=None):
    scorers = {"mirroring": plain.mirroring, "proxy": neighbours(k, 1), "foil": neighbours(k, -1)}
    return scorers.get(name, ridge)


def of_words(array, words, name="mirroring"):
    """What a learner is given of some words: their points, or the distances between them."""
    return array[words] if name == "ridge" else array[np.ix_(words, words)]


def cosine_distances(vectors, n_reference=None):
    """Between word vectors, centred and scaled as the first few are."""
    reference = vectors[:n_reference]
    divisor = reference.std(axis=0) + reference.std(axis=0).mean() / 10
    scaled = (vectors - reference.mean(axis=0)) / divisor
    return cdist(scaled, scaled, "cosine")


def embedding_distances(sets, others=None):
    """Between sets of embeddings that are all of one size."""
    blocks = [[cdist(a, b, "cosine") for b in (sets if others is None else others)] for a in sets]
    return (
        np.array([[d.min(axis=0).mean() + d.min(axis=1).mean() for d in row] for row in blocks]) / 2
    )


def whitened_means(features, drawn):
    """Each word's mean drawn photo, whitened as all the photos say. Both come by feature."""

    def joined(features):
        weights = [
            constants._WEIGHT_OF_FEW_BINS if own[0].shape[1] <= constants._FEW_BINS else 1
            for own in features
        ]
        return [
            np.hstack([weight * np.sqrt(own) for weight, own in zip(weights, sets, strict=True)])
            for sets in zip(*features, strict=True)
        ]

    sets = joined(features)
    within = np.cov(np.vstack([own - own.mean(axis=0) for own in sets]).T)
    values, axes = np.linalg.eigh(within)
    matrix, mean = (
        axes / np.sqrt(values + constants._SHRINKAGE * values.mean()),
        np.vstack(sets).mean(axis=0),
    )
    whitened = [(own - mean) @ matrix for own in joined(drawn)]
    return np.array(
        [(own / np.linalg.norm(own, axis=1, keepdims=True)).mean(axis=0) for own in whitened]
    )


def holm(p_values):
    order = np.argsort(p_values)
    steps = {i: min(1, p_values[i] * (len(order) - rank)) for rank, i in enumerate(order)}
    return [max(steps[j] for j in steps if p_values[j] <= p) for p in p_values]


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
