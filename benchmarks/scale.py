"""Ten times the paper's size, on two workers of 1.5 GB each; and two workers beside one."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import attrgetter

import dask
from distributed import Client

import dla_store
from benchmarks import data
from benchmarks.measure import against, call, cli, row
from tests import servers

BILLION = 1_000_000_000


@contextmanager
def cluster(n_workers):
    """Yields its address, and a function that times a command there. CPU time is the client's."""
    with ExitStack() as stack:
        address, _ = stack.enter_context(servers.scheduler())
        workers = [
            stack.enter_context(servers.worker(address, "--nanny", "--memory-limit", "1.5GB"))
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
        yield address, timed


def _size(store):
    sizes = [path.stat().st_size for path in store.rglob("*") if path.is_file()]
    return f"{len(sizes):,} files, {sum(sizes) / 1e9:.1f} GB"


def large():
    corpus, words, photos = data.corpus(BILLION), data.word_list(6600), data.photos(6600)
    with cluster(2) as (_, timed):
        store = data.paper_store()
        yield row(
            "vectors for 100,000 words", timed("ingest", store, top_words=100_000), _size(store)
        )
        yield row("both full cubes", timed("distances", store, full_cube=True), _size(store))
        yield row(
            "1,000 replicates from them", timed("bootstrap", store, resample="words,images,trials")
        )
        shutil.rmtree(store)
        store = data.fresh("large.zarr")
        yield row(
            "a billion tokens, 6,600 words",
            timed("ingest", store, corpus=corpus, words=words),
            _size(store),
        )
        yield row("330,000 photos", timed("ingest", store, images=data.warm(photos)), _size(store))
        yield row("distances and the curve for 6,600 words", timed("evaluate", store), _size(store))
        shutil.rmtree(store)


def _connected(address, store):
    Client(address)
    return (store,)


def two_workers():
    yield from two_cores()
    yield from _scaling(400_000_000, data.PAPER_WORDS, 400)
    yield from _scaling(BILLION, 1500, 200)


def on_one_thread(verb, store, options):
    with dask.config.set(scheduler="synchronous"):
        getattr(dla_store, verb)(store, **options)


def two_cores():
    """What a second core is worth on this machine, with no cluster and nothing shared."""
    for verb, options in {"evaluate": {"trials": "1M"}, "permute": {"permutations": 200}}.items():
        original = data.paper_store()
        copies = [shutil.copytree(original, data.fresh(f"{n}.zarr")) for n in range(2)]
        job = partial(call, on_one_thread, verb, options=options)
        with ThreadPoolExecutor() as pool:
            both = max(pool.map(job, copies), key=attrgetter("wall"))
        yield against(f"{verb} in two separate processes", both, job(original) * 2, clock="wall")


def _scaling(n_tokens, n_words, n_permutations):
    """Through the API, since starting the client's process is no part of a stage."""
    text = {"corpus": data.corpus(n_tokens), "words": data.word_list(n_words)}
    stages = {
        f"{n_tokens:,} tokens": (dla_store.ingest, text),
        "photos": (dla_store.ingest, {"images": data.photos(n_words)}),
        "distances": (dla_store.distances, {}),
        "1 M trials a point": (dla_store.evaluate, {"trials": "1M"}),
        f"{n_permutations} permutations": (dla_store.permute, {"permutations": n_permutations}),
        "100 replicates": (dla_store.bootstrap, {"replicates": 100, "features": "colour"}),
    }
    with cluster(1) as (one, _), cluster(2) as (two, _):
        stores = {address: data.fresh(f"{n}.zarr") for n, address in enumerate((one, two))}
        for name, (verb, options) in stages.items():
            for source in options.keys() & {"corpus", "images"}:
                data.warm(options[source])
            alone, both = (call(verb, *at, prepare=_connected, **options) for at in stores.items())
            yield against(f"two workers, {n_words} words: {name}", both, alone, "1.7x", "wall")


def run():
    return itertools.chain(large(), two_workers())
