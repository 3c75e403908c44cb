"""Are the intervals as wide as they should be, and do the tests hold their level?

Studies are drawn again and again from one population of words. The right width follows from how
their accuracies vary, and an interval covers if it holds the mean of those accuracies.
"""

from dataclasses import replace

import dask
import numpy as np
import xarray as xr

import dla_store
from benchmarks import data
from tests.helpers import REAL
from tests.worlds import world

LEARNERS = ["ridge", "mirroring"]
ROWS = [*LEARNERS, "difference"]
CASES = ((60, 0.7, "max"), (60, 1.0, "max"), (60, 0.7, 8))  # words, noise, known
THINGS_A_DRAW = 80
Z, LEVEL = 1.96, 0.05


def intervals(draw, n_studies, n_further, splits, share_drawn=0.0, **options):
    """By row and task: the mean accuracy, the width over the right width, and the coverage.

    `draw` makes a Study from a seed. Further studies get no interval, and only settle the truth.
    Draws that each take a share of a finite population vary less than independent ones would, by
    a known factor, so their deviations are scaled back up.
    """
    options |= {"algorithm": LEARNERS}

    def rows(accuracy):
        first, second = accuracy.values.reshape(len(LEARNERS), -1)
        return [first, second, first - second]

    estimates, reaches = [], []
    for seed in range(n_studies):
        found = dla_store.bootstrap(draw(seed), replicates=splits, seed=seed, **options)
        estimates.append(rows(found["accuracy"]))
        # The lower end, since the upper one stops at 100%.
        reach = rows(found["accuracy"] - found["low"])[:2]
        reaches.append([*reach, (found["difference"] - found["difference_low"]).values.ravel()])
    further = (
        dla_store.evaluate(draw(n), seed=n, **options)
        for n in range(n_studies, n_studies + n_further)
    )
    estimates += [rows(found["accuracy"]) for found in further]
    truth = np.mean(estimates, axis=0)
    errors = (estimates - truth) / np.sqrt(1 - share_drawn)
    return {
        "accuracy": truth,
        "width": np.mean(reaches, axis=0) / (Z * errors.std(axis=0, ddof=1)),
        "coverage": (np.abs(errors[:n_studies]) <= reaches).mean(axis=0),
    }


def simulated(n_words, noise):
    return lambda seed: world(n_words, seed, noise=noise, n_photos=10).study()


def things():
    """Draws of THINGS's words, and the share of them all that one draw takes."""

    def make(path):
        photos = {
            "images": REAL / "photos/things.zip",
            "homonyms": "drop",
            "wordnet": REAL / "wordnet.zip",
        }
        dla_store.ingest(path, corpus=REAL / "corpus", min_images=3, **photos)

    stored = dla_store.Study.open(path := data.kept("things.zarr", make))
    histograms = {
        name: xr.open_zarr(path, group=f"histograms/{name}")["histogram"]
        .load()
        .sel(word=stored.words)
        for name in ("colour", "texton")
    }
    study = dla_store.Study(
        word_distances={"dst": stored.word_distance("dst").load()}, photo_histograms=histograms
    )

    def draw(seed):
        return study.sel(
            np.random.default_rng(seed).choice(study.words, THINGS_A_DRAW, replace=False)
        )

    return draw, THINGS_A_DRAW / len(study.words)


def unlinked(n_words, seed, n_categories=4):
    """Categories are used in their own ways, and nothing about use foretells a look."""
    made, category = world(n_words, seed, linked=False), np.arange(n_words) % n_categories
    use = made.use + np.eye(made.use.shape[1])[category]
    return replace(made, use=use).study(columns={"category": category.astype(str)})


def permute_p_values(n_studies, n_words, permutations, **options):
    """By study, and then by learner and task."""
    found = (
        dla_store.permute(unlinked(n_words, n), permutations=permutations, seed=n, **options)
        for n in range(n_studies)
    )
    return np.array([own["p_value"].values.ravel() for own in found])


def breakdown_alarms(n_studies, n_words, permutations, splits):
    """How often any category is found above chance, and how often any differs from the whole."""
    counts = {"permutations": permutations, "replicates": splits}
    found = (dla_store.breakdown(unlinked(n_words, n), seed=n, **counts) for n in range(n_studies))
    smallest = [
        [own[name].min() for name in ("category_p_value", "category_gap_p_value")] for own in found
    ]
    return np.less_equal(smallest, LEVEL).mean(axis=0)


def _table(title, found):
    yield f"{title}\n{'':14}{'accuracy':>16}{'width ratio':>16}{'coverage':>16}"
    formats = {"accuracy": ".1%", "width": ".2f", "coverage": ".1%"}
    for row, name in enumerate(ROWS):
        cells = (
            " / ".join(format(v, spec) for v in found[key][row]) for key, spec in formats.items()
        )
        yield f"  {name:12}" + "".join(f"{cell:>16}" for cell in cells)


def run():
    """Each pair of figures is for identification and naming."""
    with dask.config.set(scheduler="sync"):
        draw, share = things()
        yield from _table(
            f"250 draws of {THINGS_A_DRAW} THINGS words",
            intervals(draw, 250, 350, 50, share, known="max"),
        )
        for n_words, noise, known in CASES:
            found = intervals(simulated(n_words, noise), 200, 400, 50, known=known, trials=2000)
            yield from _table(
                f"200 studies of {n_words} words, noise {noise}, {known} known", found
            )
        for n_studies, n_words in ((400, 40), (160, 320)):
            p_values = permute_p_values(n_studies, n_words, 19, algorithm=LEARNERS)
            rates = ", ".join(f"{rate:.1%}" for rate in (p_values <= LEVEL).mean(axis=0))
            yield f"permute, {n_studies} unlinked studies of {n_words} words"
            yield f"  false alarms by learner and task: {rates}"
        above, apart = breakdown_alarms(200, 40, 79, 30)
        yield "breakdown, 200 unlinked studies of 40 words in 4 categories"
        yield f"  any category above chance {above:.1%}, or apart from the whole {apart:.1%}"
