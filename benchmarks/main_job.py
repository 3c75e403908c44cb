"""Raw text and JPEG files to the learning curve, at the paper's size."""

import json
import sys
import time

import numpy as np

import dla_store
from benchmarks import data
from benchmarks.measure import Cost, against, call, cli, on_one_core, row, whole_process
from tests import plain


def plain_text(folder, words):
    return plain.text_to_coals((path.read_text() for path in folder.iterdir()), words)["vectors"]


def plain_photos(folder, step=1):
    """By feature, each word's histograms."""
    table = plain.colour_table()
    sets = [
        [plain.histograms(file, table) for file in own.iterdir()]
        for own in sorted(folder.iterdir())[::step]
    ]
    return [[np.array([both[n] for both in own], np.float32) for own in sets] for n in (0, 1)]


def plain_job():
    """Prints each stage's wall and CPU seconds."""
    marks = [(time.perf_counter(), time.process_time())]

    def timed(result):
        marks.append((time.perf_counter(), time.process_time()))
        return result

    words = 1 - np.corrcoef(timed(plain_text(data.corpus(), data.words())))
    looks = timed([plain.appearance(sets) for sets in timed(plain_photos(data.photos()))])
    timed(plain.curve(words, looks))
    print(json.dumps(np.diff(marks, axis=0).tolist()), file=sys.stderr)


def products(left, count):
    for _ in range(count):
        left @ left[::-1].copy().T


def our_job():
    corpus, photos = data.warm(data.corpus()), data.warm(data.photos())
    store = data.fresh("main.zarr")
    return cli("ingest", store, corpus=corpus, images=photos) + cli("evaluate", store)


def run():
    corpus, photos, words = data.warm(data.corpus()), data.warm(data.photos()), data.word_list()
    dla_store.demo(data.fresh("demo"))  # kernels compile once for an installation
    # It is serial but for BLAS, which may use every core.
    script = "from benchmarks.main_job import plain_job; plain_job()"
    whole = whole_process([sys.executable, "-c", script])
    stages = json.loads(whole.value.splitlines()[-1])
    text, histograms, _, curve = (Cost(wall, cpu, cores=whole.cores) for wall, cpu in stages)
    store, corpus, photos = data.fresh("main.zarr"), data.warm(corpus), data.warm(photos)
    yield against(
        "text to COALS", call(dla_store.ingest, store, corpus=corpus, words=words), text, "6x"
    )
    yield against(
        "photos to histograms", call(dla_store.ingest, store, images=photos), histograms, "6x"
    )
    yield row("colour distances", call(dla_store.distances, store, features="colour"))
    # Every pair of photos once is 200 products of this size.
    bare = call(products, np.random.default_rng(0).random((1650, 529), np.float32), 200)
    yield against(
        "texton distances", call(dla_store.distances, store, features="texton"), bare, "0.6x"
    )
    yield against("the curve", call(dla_store.evaluate, store), curve, "20x")
    yield against("the main job, as whole processes", our_job(), whole, "10x", "wall")
    with on_one_core():
        yield against("  with ours held to one core", our_job(), whole)
