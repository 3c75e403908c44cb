"""Raw text and JPEG files to the learning curve, at the paper's size."""

import subprocess
import sys
import time

import numpy as np

import dla_store
from benchmarks import data
from benchmarks.measure import Cost, against, call, cli, row, watching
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
    """Prints each stage's CPU seconds."""
    marks = [time.process_time()]

    def timed(result):
        marks.append(time.process_time())
        return result

    words = 1 - np.corrcoef(timed(plain_text(data.corpus(), data.words())))
    looks = timed([plain.appearance(sets) for sets in timed(plain_photos(data.photos()))])
    timed(plain.curve(words, looks))
    print(*np.diff(marks))


def products(left, count):
    for _ in range(count):
        left @ left[::-1].copy().T


def run():
    corpus, photos, words = data.warm(data.corpus()), data.warm(data.photos()), data.word_list()
    dla_store.demo(data.fresh("demo"))  # kernels compile once for an installation
    script = [sys.executable, "-c", "from benchmarks.main_job import plain_job; plain_job()"]
    with subprocess.Popen(script, stdout=subprocess.PIPE) as process, watching(process) as whole:
        text, histograms, _, curve = (Cost(cpu=float(s)) for s in process.communicate()[0].split())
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
    store = data.fresh("main.zarr")
    ours = cli("ingest", store, corpus=corpus, images=photos) + cli("evaluate", store)
    yield against("the main job, as whole processes", ours, whole, "10x", "wall")
