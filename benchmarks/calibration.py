"""Do the intervals cover, and do the tests hold their level? By simulation, on the real resamplers.

A word is a point in a space of traits. Its use and each of its photos are noisy copies of that.
"""

import dask
import numpy as np
import xarray as xr
from dla_store.distance.photos import PhotoSets, compare
from dla_store.distance.vectors import unit_rows
from dla_store.stats import graphs, inference
from dla_store.stats.breakdown import Scored
from dla_store.stats.photos import Cube
from dla_store.stats.statistic import Accuracy, Scores, accuracy_of
from dla_store.trials.design import Design, Point
from dla_store.trials.matrices import StoredMatrix
from dla_store.trials.system import System

TRAITS, PHOTOS = 8, 10
FEATURES = {"sharp": 1.0, "dull": 1.4}
CASES = ((60, 1.0, None), (60, 0.5, None), (60, 0.7, None), (60, 0.7, 8))  # words, noise, known
LINKED, POPULATION, UNLINKED = range(3)


def study(seed, n_words, noise, *, linked=True):
    """Its matrices and cubes. Half of the words form a category, apart in both domains."""
    rng, everyone = np.random.default_rng(seed), np.arange(n_words)

    def traits():
        return rng.normal(size=(n_words, TRAITS))

    def stored(matrix):
        return StoredMatrix(xr.Variable(("word", "other_word"), matrix), everyone)

    own = traits()
    use = unit_rows((own if linked else traits() + everyone[:, None] % 2) + noise * traits())
    matrices = {"word_distance/use/distance": stored((1 - use @ use.T) * (1 - np.eye(n_words)))}
    cubes, common = {}, own + noise * traits()
    for name, spread in FEATURES.items():
        photos = (common + (spread - 1) * traits())[:, None] + spread * rng.normal(
            size=(n_words, PHOTOS, TRAITS)
        )
        values = xr.Variable(("word", "image", "dimension"), photos.astype(np.float32))
        sets, whole = PhotoSets(values, np.full(n_words, PHOTOS), PHOTOS), slice(0, n_words)
        views = ("distance", "centroid_distance")
        blocks = compare(sets, None, whole, whole)
        matrices |= {f"appearance/{name}/{view}": stored(blocks[view]) for view in views}
        cubes[f"appearance/{name}"] = Cube(sets, None, list(map(str, everyone)), everyone, views)
    return matrices, cubes


def _computed(tasks):
    return np.concatenate(dask.compute(*tasks, scheduler="sync"), axis=-1)


def _with_difference(values):
    """By system and task, and then the first system less the second."""
    return np.concatenate([values[0, 0], values[1, 0], values[0, 0] - values[1, 0]])


def coverage(n_studies, n_words, replicates, noise, known=None, algorithm="mirroring"):
    """For each of two features and their difference, and each task."""
    point = Point(known or n_words - 2, 1, 5000, known is None)
    systems = [System("use", name, algorithm) for name in FEATURES]
    statistic = Accuracy(systems, Design.open(n_words), [point])

    def estimate(matrices, seed):
        return _with_difference(_computed([graphs.observed(statistic, matrices, seed)]))[:, 0]

    population = np.array(
        [estimate(study([POPULATION, n], n_words, noise)[0], n) for n in range(3 * n_studies)]
    )
    covered, deviations = [], []
    for seed in range(n_studies):
        matrices, cubes = study([LINKED, seed], n_words, noise)
        plan = graphs.Resampling(seed, {"words", "images", "trials"}, np.ones(n_words, bool))
        drawn = _with_difference(
            _computed(graphs.bootstrapped(statistic, matrices, cubes, plan, slice(0, replicates)))
        )
        low, high = inference.interval(estimate(matrices, seed), drawn, (-1, 1))
        covered.append((low <= population.mean(axis=0)) & (population.mean(axis=0) <= high))
        deviations.append(inference.deviation(drawn))
    return {
        "accuracy": population.mean(axis=0),
        "coverage": np.mean(covered, axis=0),
        "deviation_ratio": np.mean(deviations, axis=0) / population.std(axis=0),
    }


def false_alarms(n_studies, n_words, permutations):
    """How often p < 0.05 with no link: for each task, and for each of two categories."""
    statistic = Scores(
        [System("use", "sharp+dull", "mirroring")],
        Design.open(n_words),
        [Point(n_words - 2, 1, 0, True)],
    )
    members, alarms = (np.arange(n_words) % 2 == np.arange(2)[:, None]).astype(float), []
    for seed in range(n_studies):
        matrices, _ = study([UNLINKED, seed], n_words, 0.5, linked=False)
        tasks = [
            graphs.observed(statistic, matrices, seed),
            *graphs.permuted(statistic, matrices, seed, permutations, np.zeros(n_words)),
        ]
        scores = _computed(tasks)[0]
        values = np.vstack(
            [accuracy_of(np.moveaxis(scores, -1, 0))[:, 0].T, Scored.of(scores).means(members)[0]]
        )
        alarms.append(inference.p_value(values[:, 0], values[:, 1:]) < 0.05)
    return np.mean(alarms, axis=0)


def run():
    for n_words, noise, known in CASES:
        found = coverage(300, n_words, 100, noise, known)
        yield (
            f"300 studies of {n_words} words, {known or 'max'} known: accuracies "
            f"{found['accuracy'][:4].min():.0%} to {found['accuracy'][:4].max():.0%}, coverage "
            f"{found['coverage'][:4].min():.1%} or more ({found['coverage'][4:].min():.1%} for "
            "differences), "
            f"deviation at most {found['deviation_ratio'][:4].max():.2f}x the true one "
            f"({found['deviation_ratio'][4:].max():.2f}x)"
        )
    yield f"500 unlinked studies, p < 0.05 by task and category: {false_alarms(500, 40, 99)}"
