"""THINGS, a study of the size that the field uses, beside the same commands in release 0.1."""

import contextlib
import itertools
import shutil
import timeit

import numpy as np
from scipy.spatial.distance import cdist

import dla_store
from benchmarks import baselines, data
from benchmarks.measure import Cost, against, call, cli, under_release
from tests.helpers import REAL, write_study

_DEFAULT_DRAWS = 1000


def _things(name):
    """A copy of the store, as whichever version is in force ingests it."""
    inputs = {"corpus": REAL / "corpus", "images": REAL / "photos/things.zip"}
    options = {"homonyms": "drop", "min_images": 3, "wordnet": REAL / "wordnet.zip"}
    store = data.kept(name, lambda path: cli("ingest", path, **inputs, **options))
    return shutil.copytree(store, data.fresh(name))


def _scaled_up(verb, store, counts, few, **options):
    """The release's cost at its defaults, from few draws. Its wall time assumes perfect scaling."""
    with under_release():
        least, more = (
            cli(verb, store, **dict.fromkeys(counts, n), **options) for n in (2, 2 + few)
        )
    extra = (more.cpu - least.cpu) * _DEFAULT_DRAWS / few
    return Cost(least.wall + extra / more.cores, least.cpu + extra, more.peak, more.cores)


def _files(store):
    return sum(path.is_file() for path in store.glob("appearance/**/*"))


def things():
    ours = _things("things.zarr")
    cli("demo", data.fresh("demo"))  # kernels compile once for an installation
    with under_release():
        theirs = _things("things-release.zarr")
        cli("demo", data.fresh("demo"))
        in_python = call(dla_store.distances, shutil.copytree(theirs, data.fresh("copy.zarr")))
        before = cli("distances", theirs)
    copy = shutil.copytree(ours, data.fresh("copy.zarr"))
    yield against("distances", cli("distances", ours), before, "5x")
    yield against("  through the API", call(dla_store.distances, copy), in_python)
    yield f"  files of appearance distances: {_files(ours)}, beside {_files(theirs):,}"
    for side in (ours, theirs):
        with under_release() if side is theirs else contextlib.nullcontext():
            cli("evaluate", side, algorithm="proxy,ridge", known="4,max", trials=10, k=1)
            cli("breakdown", side, replicates=2, permutations=2, seed=1)
    with under_release():
        before = cli("evaluate", theirs, algorithm="ridge")
    yield against("ridge's curve", cli("evaluate", ours, algorithm="ridge"), before, "4x")
    for name, few, target in (
        ("mirroring", 10, "20x"),
        ("ridge", 2, "200x"),
        ("proxy", 4, "20x"),
        ("foil", 4, "20x"),
    ):
        before = _scaled_up("permute", theirs, ["permutations"], few, algorithm=name)
        yield against(f"permute, {name}", cli("permute", ours, algorithm=name), before, target)
    both = ["replicates", "permutations"]
    for verb, counts, few in (
        ("bootstrap", both[:1], 30),
        ("breakdown", both, 10),
        ("align", both, 20),
    ):
        yield against(verb, cli(verb, ours), _scaled_up(verb, theirs, counts, few), "10x")


def uneven_photos():
    """The same 5,100 photos, nearly all of one word or spread evenly."""
    costs, words = [], data.words(21)
    files = sorted(data.photos(102).glob("*/*.jpg"))
    for counts in ([5000] + [5] * 20, [242] * 21):
        folder, store, rest = data.fresh("uneven"), data.fresh("uneven.zarr"), iter(files)
        for word, count in zip(words, counts, strict=True):
            (folder / word).mkdir(parents=True)
            for number, file in enumerate(itertools.islice(rest, count)):
                (folder / word / f"{number}.jpg").hardlink_to(file)
        options = {"images_per_word": 5000, "min_images": 1, "keep_duplicates": True}
        dla_store.ingest(store, corpus=data.corpus_store(), images=folder, **options)
        costs.append(cli("evaluate", store, known="max"))
    yield against("one word of 5,000 photos, beside even sets", *costs, "1x")


def in_a_loop():
    words, looks = np.random.default_rng(0).normal(size=(2, 100, 10))
    study = dla_store.Study(
        map(str, range(100)),
        word_distances={"use": cdist(words, words)},
        appearance_distances={"look": cdist(words + looks, words + looks)},
    )
    for options in ({"known": "max"}, {"known": "max", "algorithm": "ridge"}, {}):
        times = timeit.repeat(lambda: dla_store.evaluate(study, **options), number=1, repeat=20)  # noqa: B023
        yield f"evaluate, 100 words, {options}: {1000 * np.median(times):.1f} ms; target 20"


def small_sweep():
    """Both sides read the store, in a process that has done so before."""
    dla_store.ingest(store := data.fresh("small.zarr"), **write_study(data.fresh("small")))
    dla_store.distances(store)

    def ours():
        dla_store.sweep(dla_store.Study.open(store), images_per_word="1,2", repeats=5)

    def plainly():
        arrays = baselines.loaded(store, features=())
        for _ in range(5):
            baselines.sweep(*arrays)

    times = [np.median(timeit.repeat(side, number=1, repeat=9)) for side in (ours, plainly)]
    yield f"sweep, 20 words: {1000 * times[0]:.0f} ms, {times[1] / times[0]:.2f}x plain; target 1"


def run():
    return itertools.chain(things(), uneven_photos(), in_a_loop(), small_sweep())
