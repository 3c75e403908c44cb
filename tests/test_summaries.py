"""Results in words and short tables, and as a notebook displays them."""

import pickle

import numpy as np
import pytest
import xarray as xr

import dla_store
from dla_store.store.remarks import summarise
from dla_store.summaries.numbers import p_value


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    places = rng.normal(size=(12, 4))
    return dla_store.Study(
        ["<b>", *(f"word{n}" for n in range(11))],
        word_vectors={"use": places},
        photo_vectors={"look": places[:, None] + rng.normal(size=(12, 3, 4))},
    )


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1 / 1001, "< 0.001"),
        (0.001, "= 0.001"),
        (0.04321, "= 0.043"),
        (0.4321, "= 0.43"),
        (1, "> 0.99"),
    ],
)
def test_p_values_are_as_journals_print_them(value, text):
    assert p_value(value) == text


def test_a_notice_is_short_however_many_or_long_its_names():
    (line,) = summarise([(f"word{n}", "ambiguous: a tool or a bird") for n in range(500)])
    assert line.startswith("ambiguous: word0 (a tool or a bird), word1")
    assert line.endswith(" and 496 more")
    assert len(summarise([("x" * 5000, "too rare")])[0]) < 300


def test_a_notebook_shows_the_finding_and_hides_the_rest(study):
    assert "12 words: &lt;b&gt;, word0" in study._repr_html_()
    result = dla_store.breakdown(study, replicates=2, permutations=2)
    shown, _, hidden = result._repr_html_().partition("<details>")
    assert f"naming in {result['accuracy'].sel(task='naming').item():.1%}" in shown
    assert len(shown) < 1500
    assert "word_accuracy" in hidden
    assert (
        "&lt;b&gt;"
        in dla_store.neighbours(study, "word0", count=11)._repr_html_().partition("<details>")[0]
    )
    # A finding would be untrue of anything that is computed from a result.
    assert "was right in" not in (1 - result[["accuracy"]])._repr_html_()


@pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:numpy.ndarray size changed")
@pytest.mark.parametrize(
    ("verb", "options", "load"),
    [
        ("bootstrap", {"algorithm": "mirroring,ridge", "replicates": 3}, xr.load_dataset),
        ("breakdown", {"replicates": 2, "permutations": 2}, xr.load_dataset),
        ("neighbours", {"word": "word0"}, xr.load_dataarray),
        ("sweep", {"images_per_word": "1,max", "repeats": 2}, xr.load_datatree),
    ],
)
def test_a_result_pickles_compares_and_saves(study, tmp_path, verb, options, load):
    result = getattr(dla_store, verb)(study, **options)
    again = pickle.loads(pickle.dumps(result))
    xr.testing.assert_identical(again, result)
    assert (
        again._repr_html_().partition("<details>")[0]
        == result._repr_html_().partition("<details>")[0]
    )
    result.to_netcdf(tmp_path / "r.nc")
    result.to_zarr(tmp_path / "r.zarr")
    assert load(tmp_path / "r.nc").identical(result)
    assert load(tmp_path / "r.zarr", engine="zarr").identical(result)
