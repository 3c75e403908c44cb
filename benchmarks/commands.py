"""Every command, through the command line and the API, on a small study and at the paper's size."""

import shutil
import timeit

import xarray as xr

import dla_store
from benchmarks import baselines, data
from benchmarks.measure import against, call, cli, row
from tests.helpers import REPOSITORY, write_study

DRAWS = 100  # `analyses` times the full defaults


def _commands(store, photos):
    """Each verb, its arguments and options, and its baseline's cost if it has one."""
    first, second = sorted(photos.iterdir())[:2]
    both = {"replicates": DRAWS, "permutations": DRAWS}

    def plainly(name, times=1):
        return call(getattr(baselines, name), store, prepare=baselines.loaded) * times

    yield "info", [], {}, call(baselines.info, store)
    yield "neighbours", [first.name], {}, call(baselines.neighbours, store)
    yield "verify", [], {}, call(baselines.verify, store)
    yield "evaluate", [], {}, plainly("evaluate")
    yield "evaluate", [], {}, None
    yield "bootstrap", [], {"replicates": DRAWS}, (replicates := plainly("bootstrap", DRAWS))
    yield "compare", [], {"replicates": DRAWS, "seed": 1}, replicates
    yield "permute", [], {"permutations": DRAWS}, plainly("permute", DRAWS)
    yield "breakdown", [], both, plainly("breakdown", DRAWS)
    yield "curriculum", [], {"candidates": DRAWS}, plainly("curriculum", DRAWS)
    yield "sweep", [], {"images_per_word": "1,2", "repeats": 5}, plainly("sweep", 5)
    yield "align", [], both | {"scores": "rsa_pearson,rsa_spearman"}, plainly("align", DRAWS)
    yield (
        "identify",
        [first.name, [first, second]],
        {"algorithm": "mirroring"},
        call(baselines.ask, store, first, second),
    )
    among = {"among": f"{first.name},{second.name}", "algorithm": "mirroring"}
    yield "name", [[first]], among, call(baselines.ask, store, first)
    yield "report", [], {}, None


def _each(size, store, photos):
    other = shutil.copytree(store, data.fresh("api.zarr"))
    for verb, arguments, options, baseline in _commands(store, photos):
        typed = [item for own in arguments for item in (own if isinstance(own, list) else [own])]
        pages = [
            {"output": place.with_suffix(".html")} if verb == "report" else {}
            for place in (store, other)
        ]
        yield row(f"{size}: {verb}", cli(verb, store, *typed, **options, **pages[0]))
        api = call(getattr(dla_store, verb), other, *arguments, **options, **pages[1])
        yield (
            against("  through the API", api, baseline)
            if baseline
            else row("  through the API", api)
        )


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
    other = data.fresh("api.zarr")
    inputs = [small["corpus"], small["images"]]
    for verb, options, plainly in (("ingest", small, inputs), ("distances", {}, [store])):
        yield row(f"small: {verb}", cli(verb, store, **options))
        api = call(getattr(dla_store, verb), other, **options)
        yield against("  through the API", api, call(getattr(baselines, verb), *plainly))
    yield from _each("small", store, small["images"])
    yield from _each("paper", data.paper_store(), data.photos())


def run():
    yield from each()
    yield from second_run()
