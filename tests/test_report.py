"""The report, in a real browser, and the plots."""

import csv
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure

import dla_store
from dla_store import InputError, plots
from dla_store.reporting.figures import FIGURES
from tests import servers
from tests.helpers import write_study

HOSTILE = ["<b>", "=1+1", "$x^$", '"><img src=x>']


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """Words and a category that are markup or formulas, and every result."""
    folder = tmp_path_factory.mktemp("report")
    inputs = write_study(folder, 12)
    names = [*HOSTILE, *(path.name for path in sorted(inputs["images"].iterdir())[4:])]
    with inputs["words"].open("w") as table:
        rows = zip(
            names,
            sorted(p.name for p in inputs["images"].iterdir()),
            ["<i>$^$", "=a"] * 6,
            range(12),
            strict=True,
        )
        csv.writer(table).writerows([["word", "folder", "category", "depth"], *rows])
    dla_store.ingest(store := folder / "s.zarr", **inputs)
    few = {"measure": "ort", "replicates": 20, "permutations": 20}
    dla_store.evaluate(store, trials=500, algorithm="mirroring,proxy", rivals="1,2")
    dla_store.evaluate(store, known="max", rivals_from="same-category")
    dla_store.bootstrap(store, known="curve", trials=200, replicates=20)
    dla_store.permute(store, permutations=20)
    dla_store.breakdown(store, **few)
    dla_store.align(store, **few)
    dla_store.curriculum(store, measure="ort", size=2, candidates=5)
    dla_store.sweep(store, tokens="2k,max", images_per_word="1,max", repeats=2)
    return store


def test_the_page_is_self_contained_and_text_stays_text(full, tmp_path):
    written = dla_store.report(full, output=tmp_path / "r.html").values
    assert len(written) == 1 + 3 * len(FIGURES)
    requests = []
    with servers.browser() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "r.html").as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("figure").count() == len(FIGURES)
        assert set(HOSTILE) <= set(page.locator(".gallery b").all_inner_texts())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert [url for url in requests if not url.startswith("data:")] == [
        (tmp_path / "r.html").as_uri()
    ]
    with (tmp_path / "r-figures/categories_and_depths.csv").open(encoding="utf-8-sig") as table:
        assert {row["category"] for row in csv.DictReader(table)} == {"", "<i>$^$", "'=a"}


@pytest.mark.parametrize("name", FIGURES)
def test_each_plot_is_a_figure(full, name):
    assert isinstance(getattr(plots, name)(full), Figure)


def test_the_curve_plots_the_stored_numbers(store):
    with pytest.raises(InputError, match="Run `dla-store evaluate`"):
        plots.learning_curve(store)
    curve = dla_store.evaluate(store, trials=300)["accuracy"].squeeze()
    lines = {line.get_label(): line for line in plots.learning_curve(store).axes[0].lines}
    np.testing.assert_array_equal(
        lines["naming"].get_data(), [curve["known"], curve.sel(task="naming")]
    )


def test_a_report_is_written_again_only_after_a_change(store, tmp_path):
    page = tmp_path / "r.html"
    dla_store.report(store, output=page)
    first = page.stat().st_mtime_ns
    dla_store.report(store, output=page)
    assert page.stat().st_mtime_ns == first
    dla_store.report(
        [store, shutil.copytree(store, tmp_path / "other.zarr")], output=page, replicates=5
    )
    assert "The stores compared" in page.read_text()
    assert not (tmp_path / "r-figures/encodings.png").exists()
    with pytest.raises(InputError, match=r"must end in \.html"):
        dla_store.report(store, output=store)
