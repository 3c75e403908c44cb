"""Every analysis, through the command line and the library, from 20 to 6,600 words."""

import shutil

import dla_store
from benchmarks import data
from benchmarks.measure import call, cli, row
from tests.helpers import REAL

SIZES = {20: 50, 170: 50, 1450: 3, 6600: 3}  # words, and photos of each
DRAWS = 20


def _store(n_words):
    def make(path):
        photos, wordnet = data.photos(n_words, SIZES[n_words]), REAL / "wordnet.zip"
        dla_store.ingest(path, corpus=data.corpus_store(), images=photos, wordnet=wordnet)

    return shutil.copytree(data.kept(f"size-{n_words}.zarr", make), data.fresh("sizes.zarr"))


def _analyses(n_words):
    first, second = sorted(data.photos(n_words, SIZES[n_words]).iterdir())[:2]
    both = {"replicates": DRAWS, "permutations": DRAWS}
    yield "evaluate", [], {}
    yield "evaluate", [], {"algorithm": "ridge", "known": "max"}
    if n_words <= 5000:
        yield "evaluate", [], {"algorithm": "matching", "known": 8, "known_sets": 4}
    yield "bootstrap", [], {"replicates": DRAWS}
    yield "permute", [], {"permutations": DRAWS}
    yield "breakdown", [], both
    yield "curriculum", [], {"candidates": DRAWS}
    yield "sweep", [], {"images_per_word": 1, "repeats": 2}
    yield "align", [], both | {"features": "texton"}
    yield "agree", [], {"ratings": REAL / "wordsim/MEN-TR-3k.tsv", "measure": "dst"}
    yield "rank", [], {}
    yield "neighbours", [first.name], {}
    yield "identify", [first.name, [first, second]], {}
    yield "name", [[first]], {}


def _opened(store, *arguments):
    return dla_store.Study.open(store), *arguments


def _each(n_words):
    store = _store(n_words)
    for verb, arguments, options in _analyses(n_words):
        typed = [item for own in arguments for item in (own if isinstance(own, list) else [own])]
        name = f"{n_words:,} words: {verb} {options.get('algorithm', '')}"
        yield row(name, cli(verb, store, *typed, **options))
        function = getattr(dla_store, verb)
        yield row("  on a Study", call(function, store, *arguments, prepare=_opened, **options))
        if verb == "evaluate" and not options:
            yield _stored_distances(store)


def _stored_distances(store):
    files = [*store.glob("appearance/**/*"), *store.glob("word_distance/**/*")]
    size = sum(file.stat().st_size for file in files if file.is_file())
    return f"  its stored distances: {size / 1e6:,.0f} MB"


def small():
    for n_words in (20, 170):
        yield from _each(n_words)


def medium():
    return _each(1450)


def large():
    return _each(6600)


def many_photos():
    store, inputs = data.fresh("many-photos.zarr"), {"corpus": data.corpus_store()}
    yield row(
        "6,600 words of 50 photos: ingest", cli("ingest", store, **inputs, images=data.photos(6600))
    )
    yield row("  evaluate at max, with its distances", cli("evaluate", store, known="max"))
    yield _stored_distances(store)


def run():
    for n_words in SIZES:
        yield from _each(n_words)
