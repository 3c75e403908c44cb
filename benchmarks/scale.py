"""Ten times the paper's size, on two workers of 1.5 GB each; and two workers beside one."""

import itertools
import shutil
from contextlib import ExitStack, contextmanager

from distributed import Client

from benchmarks import data
from benchmarks.measure import against, cli, row
from tests import servers

BILLION = 1_000_000_000


@contextmanager
def cluster(n_workers):
    """Yields a function that times a command there. The CPU time given is the client's alone."""
    with ExitStack() as stack:
        address, _ = stack.enter_context(servers.scheduler())
        workers = [
            stack.enter_context(servers.worker(address, "--memory-limit", "1.5GB"))
            for _ in range(n_workers)
        ]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(n_workers)
        first = set(client.nthreads())

        def timed(*arguments, **options):
            cost = cli(*arguments, scheduler=address, beside=workers, **options)
            assert set(client.nthreads()) == first, "a worker was restarted"
            return cost

        timed("demo", data.fresh("demo"))
        yield timed


def _size(store):
    sizes = [path.stat().st_size for path in store.rglob("*") if path.is_file()]
    return f"{len(sizes):,} files, {sum(sizes) / 1e9:.1f} GB"


def large():
    corpus, words, photos = data.corpus(BILLION), data.word_list(6600), data.photos(6600)
    with cluster(2) as timed:
        store = data.paper_store()
        yield row(
            "vectors for 100,000 words", timed("ingest", store, top_words=100_000), _size(store)
        )
        yield row("both full cubes", timed("distances", store, full_cube=True), _size(store))
        yield row("1,000 replicates from them", timed("bootstrap", store))
        shutil.rmtree(store)
        store = data.fresh("large.zarr")
        yield row(
            "a billion tokens, 6,600 words",
            timed("ingest", store, corpus=corpus, words=words),
            _size(store),
        )
        yield row("330,000 photos", timed("ingest", store, images=photos), _size(store))
        yield row("distances for 6,600 words", timed("distances", store), _size(store))
        yield row("their curve", timed("evaluate", store))
        shutil.rmtree(store)


def two_workers():
    stages = {
        "text, 400 M tokens": (
            "ingest",
            {"corpus": data.corpus(400_000_000), "words": data.word_list()},
        ),
        "33,000 photos": ("ingest", {"images": data.photos()}),
        "distances, 660 words": ("distances", {}),
        "the curve, 1 M trials a point": ("evaluate", {"trials": "1M"}),
        "400 permutations": ("permute", {"permutations": 400}),
        "100 replicates": ("bootstrap", {"replicates": 100, "features": "colour"}),
    }
    costs = []
    for n_workers in (1, 2):
        with cluster(n_workers) as timed:
            store = data.fresh("scaling.zarr")
            costs.append([timed(verb, store, **options) for verb, options in stages.values()])
    for name, one, two in zip(stages, *costs, strict=True):
        yield against(f"two workers: {name}", two, one, "1.7x", "wall")


def run():
    return itertools.chain(large(), two_workers())
