"""Every command, through the command line and the API, on a small study and at the paper's size."""

import shutil
import timeit

import xarray as xr

import dla_store
from benchmarks import data
from benchmarks.measure import call, cli, row
from tests.helpers import REPOSITORY, write_study

FEW = {"replicates": 100, "permutations": 100}


def _each(size, store, photos):
    """Resamplers make 100 draws here. `analyses` times their full defaults."""
    word, (first, second) = min(photos.iterdir()).name, sorted(photos.iterdir())[:2]
    other = shutil.copytree(store, data.fresh("api.zarr"))
    for verb, arguments, options in [
        ("info", [], {}),
        ("neighbours", [word], {}),
        ("evaluate", [], {}),
        ("evaluate", [], {}),
        ("bootstrap", [], {"replicates": 100}),
        ("permute", [], {"permutations": 100}),
        ("breakdown", [], FEW),
        ("curriculum", [], {"candidates": 100}),
        ("sweep", [], {"images_per_word": "1,2", "repeats": 2}),
        ("compare", [], {"replicates": 100}),
        ("align", [], FEW),
        ("identify", [word, [first, second]], {}),
        ("name", [[first]], {"among": f"{word},{second.name}"}),
        ("report", [], {}),
        ("verify", [], {}),
    ]:
        typed = [item for own in arguments for item in (own if isinstance(own, list) else [own])]
        pages = [
            {"output": place.with_suffix(".html")} if verb == "report" else {}
            for place in (store, other)
        ]
        api = call(getattr(dla_store, verb), other, *arguments, **options, **pages[1])
        ours = cli(verb, store, *typed, **options, **pages[0])
        yield row(f"{size}: {verb}", ours, f"API {api.wall:.2f} s wall, {api.cpu:.2f} s CPU")


def analyst_reads(store):
    reads = {
        "coals": ("vector", ["word"]),
        "histograms/texton": ("histogram", ["word"]),
        "appearance/texton": ("nearest", ["word"]),
        "appearance/colour": ("cube", ["word", "other_word"]),
    }
    for group, (name, dimensions) in reads.items():
        array = xr.open_zarr(store, group=group)[name]
        labels = {key: array["word"].values[100 + 200 * n] for n, key in enumerate(dimensions)}
        seconds = max(timeit.repeat(lambda: array.sel(labels).values, number=1, repeat=3))  # noqa: B023
        yield f"xr.open_zarr: one {' and '.join(dimensions)} of {name}: {seconds:.3f} s; target 0.2"


def second_run():
    inputs = {"corpus": data.corpus(), "images": data.photos(), "store": data.paper_store()}
    inputs["output"] = data.fresh("run").with_suffix(".html")
    pipeline = REPOSITORY / "pipelines/paper.yaml"
    few = [
        "evaluate.trials",
        "bootstrap.replicates",
        "permute.permutations",
        "curriculum.candidates",
    ]
    few += ["breakdown.replicates", "breakdown.permutations"]
    quick = [f"--set={name}=20" for name in few]
    yield row("run paper.yaml, with few draws", cli("run", pipeline, *quick, **inputs))
    yield row("run it again", cli("run", pipeline, *quick, **inputs), "target 5 s")
    yield from analyst_reads(inputs["store"])


def each():
    yield row("--help", cli("--help"), "target 0.3 s")
    yield row("demo", cli("demo", data.fresh("demo")), "target 30 s")
    small, store = write_study(data.fresh("small")), data.fresh("small.zarr")
    yield row("small: ingest", cli("ingest", store, **small))
    yield row("small: distances", cli("distances", store))
    yield from _each("small", store, small["images"])
    yield from _each("paper", data.paper_store(), data.photos())


def run():
    yield from each()
    yield from second_run()
