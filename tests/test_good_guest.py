"""The library inside someone else's program: lazy, self-describing, and leaving all else alone."""

import inspect
import pickle
import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest

import dla_store
from dla_store import Study
from dla_store.verbs import VERBS
from tests import literal
from tests.helpers import REPOSITORY
from tests.worlds import world


class CountingScheduler:
    computes = 0

    def __call__(self, graph, keys, **options):
        self.computes += 1
        return dask.get(graph, keys, **options)


def lazy_arrays(study, feature=None):
    return study.word_distance(), study.appearance(feature), study.cube(feature)


def names(study, feature=None):
    return [array.data.name for array in lazy_arrays(study, feature)]


@pytest.mark.parametrize("kind", ["numpy", "dask", "store", "store without distances"])
def test_distances_are_lazy_with_stable_keys(kind, ingested, inputs, tmp_path):
    made, feature = world(), "texton" if "store" in kind else None
    if kind == "store without distances":
        dla_store.ingest(ingested := tmp_path / "s.zarr", **inputs)

    def make():
        wrap = (lambda array: da.from_array(array, 7)) if kind == "dask" else np.copy
        arrays = {
            "word_vectors": {"use": wrap(made.use)},
            "photo_vectors": {"look": wrap(made.photos)},
        }
        return Study.open(ingested) if feature else Study(made.words, **arrays)

    with dask.config.set(scheduler=(scheduler := CountingScheduler())):
        first, second = lazy_arrays(study := make(), feature), lazy_arrays(make(), feature)
        dla_store.distances(study, full_cube=True)
        fewer = lazy_arrays(study.sel(study.words[:9]), feature)
        assert scheduler.computes == 0
        for ours, again, other in zip(first, second, fewer, strict=True):
            assert set(ours.data.dask) == set(again.data.dask)
            assert ours.data.name != other.data.name
        # Graphs that shared a key by mistake would mix up their results.
        together = dask.compute(*first, *fewer)
        assert scheduler.computes == 1
    for array, found in zip((*first, *fewer), together, strict=True):
        np.testing.assert_array_equal(array, found)


def test_the_lazy_arrays_hold_the_literal_values():
    made = world(9)
    word, look, cube = lazy_arrays(made.study())
    np.testing.assert_allclose(word, literal.cosine_distances(made.use), atol=1e-5)
    np.testing.assert_allclose(look, literal.embedding_distances(made.photos), atol=1e-5)
    nearest = cube.min("other_image").mean("image").values
    np.testing.assert_allclose((nearest + nearest.T) / 2, look, atol=1e-5)
    assert cube.dims == ("word", "image", "other_word", "other_image")
    assert cube["other_word"].values.tolist() == made.words


def test_other_values_get_other_keys():
    assert not set(names(world(seed=0).study())) & set(names(world(seed=1).study()))


GUEST = """
import logging, os, pickle, sys, warnings
import dask, numba, numpy as np, pandas, threadpoolctl, xarray, zarr
import scipy.linalg, scipy.optimize, scipy.spatial
from PIL import Image

def state():
    loggers = [logging.root, logging.getLogger("dla_store")]
    return {
        "logging": [(own.level, own.handlers[:], own.propagate) for own in loggers],
        "warnings": (warnings.filters[:], warnings.showwarning),
        "threads": {own["filepath"]: own["num_threads"] for own in threadpoolctl.threadpool_info()},
        "environment": dict(os.environ),
        "scheduler": dask.config.get("scheduler", None),
        "options": repr((zarr.config.config, xarray.get_options())),
        "numpy": (np.geterr(), np.random.get_state()[1].tolist()),
        "pillow": Image.MAX_IMAGE_PIXELS,
        "hooks": (sys.excepthook, sys.getswitchinterval()),
    }

before = state()
import dla_store
study = pickle.loads(sys.stdin.buffer.read())
for own in (study, dla_store.Study.open(sys.argv[1]), sys.argv[1]):
    dla_store.evaluate(own, algorithm="mirroring,proxy,ridge,matching", known=4, trials=4)
    dla_store.bootstrap(own, replicates=2)
    dla_store.breakdown(own, replicates=2, permutations=2)
    dla_store.align(own, replicates=2, permutations=2)
    dla_store.rank(own, among=5)
changed = {key: (before[key], value) for key, value in state().items() if value != before[key]}
assert not changed, changed
assert not {"torch", "transformers", "timm", "matplotlib"} & set(sys.modules)
print(*(array.data.name for array in (study.word_distance(), study.appearance(), study.cube())))
"""


def test_another_process_is_left_as_it_was_and_gets_the_same_keys(store):
    study = world().study()
    done = subprocess.run(
        [sys.executable, "-c", GUEST, store],
        input=pickle.dumps(study),
        capture_output=True,
        cwd=REPOSITORY,
    )
    assert done.returncode == 0, done.stderr.decode()
    assert done.stdout.decode().split() == names(study)


@pytest.mark.parametrize("name", VERBS)
def test_a_verb_names_types_and_explains_its_options(name):
    verb, fields = getattr(dla_store, name), VERBS[name].settings.model_fields
    parameters = inspect.signature(verb).parameters
    assert (verb.__name__, name in dla_store.__all__) == (name, True)
    assert set(fields) <= set(parameters)
    for parameter in parameters.values():
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert parameter.annotation is not parameter.empty
    text = " ".join(verb.__doc__.split())
    for option, field in fields.items():
        assert field.description
        assert f"{option} {field.description.split()[0]}" in text
        assert parameters[option].default == field.default
