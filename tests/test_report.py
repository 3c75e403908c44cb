"""The report, its rule for choosing among saved results, and the plots."""

import csv
import itertools
import re
import shutil
import tarfile
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import dla_store
from dla_store import InputError, plots
from dla_store.ingestion.tables.word_list import word_dataset
from dla_store.reporting import sections, words
from dla_store.reporting.figures import FIGURES, draw
from dla_store.reporting.results import Results, rows_of
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe
from dla_store.store.workspace import writing
from tests import servers
from tests.helpers import REPOSITORY, read, write, write_study

MARKUP = ["<b>", "=1+1", "$x^$", '"><img src=x>']
CATEGORIES = ["<i>$^$", "=a"] * 7 + ["pair"] * 2
LAYERS = ["net@1", "net@2", "net@10"]


def saved(store):
    return Results.saved(Store(Location.of(store)))


def table(path):
    return pd.read_csv(path, encoding="utf-8-sig")


def texts(svg):
    return [own.text for own in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


def curve(figure, label="naming"):
    (line,) = (own for own in figure.axes[0].lines if own.get_label() == label)
    return dict(zip(*line.get_data(), strict=True))


def add_layers(store):
    """Random word vectors, stored as an encoder's layers are."""
    listed, rng = read(store, "words")["word"].values.tolist(), np.random.default_rng(1)
    with writing(Location.of(store)) as workspace:
        for name in LAYERS:
            vectors = rng.normal(size=(len(listed), 6)).astype(np.float32)
            dataset = word_dataset(listed).assign(vector=(("word", "dimension"), vectors))
            workspace.ensure(Recipe(f"word_vectors/{name}", {}), dataset.copy)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """A store with every kind of result and names that are markup, its results and its report."""
    folder = tmp_path_factory.mktemp("report")
    inputs = write_study(folder, len(CATEGORIES))
    folders = sorted(path.name for path in inputs["images"].iterdir())
    names = [*MARKUP, *folders[len(MARKUP) :]]
    corpus = inputs["corpus"].read_text()
    with inputs["words"].open("w") as file:
        rows = zip(names, folders, CATEGORIES, range(len(names)), strict=True)
        csv.writer(file).writerows([["word", "folder", "category", "depth"], *rows])
    pairs = enumerate(itertools.combinations(folders[4:], 2))
    ratings = write(folder / "people.csv", "".join(f"{a},{b},{n % 7}\n" for n, (a, b) in pairs))
    dla_store.ingest(store := folder / "s.zarr", **inputs)
    add_layers(store)
    few = {"replicates": 20, "permutations": 120}
    asked = {
        "evaluate": {"trials": 1000, "algorithm": "mirroring,ridge", "rivals": "1,2"},
        "bootstrap": {"algorithm": "mirroring,ridge,matching", "known": "2,4", "trials": 1000}
        | {"replicates": 6},
        "permute": {"permutations": 150},
        "breakdown": {"measure": "ort", **few},
        "align": {"measure": "dst,ort", "features": "colour", "scores": "rsa_pearson", **few},
        "curriculum": {"size": 2, "candidates": 5},
        "sweep": {"images_per_word": "1,max", "repeats": 2},
        "rank": {"among": 50},
        "agree": {"ratings": ratings, "measure": "dst,ort", "replicates": 30},
    }
    results = {verb: getattr(dla_store, verb)(store, **own) for verb, own in asked.items()}
    dla_store.evaluate(store, known="max", test_words=folders[4:10])
    dla_store.evaluate(store, known="max", measure="net@all")
    files = dla_store.report(store, output=folder / "r.html").values
    return SimpleNamespace(
        store=store,
        page=folder / "r.html",
        figures=folder / "r-figures",
        files=files,
        n_tokens=len(re.findall(r"[\w-]+", corpus)),
        results=results,
    )


def test_the_page_is_self_contained_fits_a_phone_and_keeps_text_as_text(full):
    requests = []
    with servers.browser() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.goto(full.page.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("figure").count() == len(FIGURES)
        assert set(MARKUP) <= set(page.locator(".gallery b").all_inner_texts())
        accuracy = full.results["evaluate"]["accuracy"].sel(
            algorithm="mirroring", rivals=1, known=10
        )
        headline = page.locator(".headline b").all_inner_texts()
        assert headline == [f"{own:.1%}" for own in accuracy.values.ravel()]
        terms = set(page.locator("dt code").all_inner_texts())
        assert terms == {
            "dst",
            "ort",
            "net@N",
            "colour",
            "texton",
            "mirroring",
            "ridge",
            "matching",
        }
        for width in (1200, 360):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [url for url in requests if not url.startswith("data:")] == [full.page.as_uri()]
    assert len(full.files) == 3 + 3 * len(FIGURES)
    categories = table(full.figures / "categories_and_depths.csv")["category"].dropna()
    assert set(categories) == {"<i>$^$", "'=a", "pair"}


def test_svg_text_is_editable_and_p_values_are_rounded(full):
    p_value = full.results["permute"]["p_value"].sel(task="naming").item()
    assert f"Naming, p = {p_value:.3f}" in texts(full.figures / "permutation_test.svg")
    assert "66 ratings from people.csv" in texts(full.figures / "agreement.svg")


def test_the_differences_are_those_that_the_commands_give(full):
    found = table(full.figures / "differences.csv")
    result = full.results["bootstrap"].isel(pair=0).sel(known=4, task="naming").squeeze()
    chosen = "first == 'mirroring' and second == 'ridge' and known == 4 and task == 'naming'"
    cases = {
        chosen: result,
        "score == 'rsa_pearson'": full.results["align"],
        "file == 'people.csv'": full.results["agree"],
    }
    for query, own in cases.items():
        expected = [[own[f"difference{end}"].item() for end in ("", "_low", "_high")]]
        np.testing.assert_allclose(found.query(query)[["difference", "low", "high"]], expected)


def test_results_of_other_draws_are_not_paired(store):
    dla_store.bootstrap(store, replicates=5)
    dla_store.bootstrap(store, replicates=5, features="colour", seed=1)
    assert sections.paired_differences(saved(store)).empty
    dla_store.bootstrap(store, replicates=5, features="texton")
    assert set(sections.paired_differences(saved(store))["second"]) == {"texton"}


def test_the_methods_give_the_stored_settings_and_cite_what_they_list(full):
    text, _, references = (full.figures / "methods.md").read_text().partition("## References")
    for fact in (f"{full.n_tokens:,} tokens", "88 photos", "4 to 7 a word", "150 shuffles"):
        assert fact in text
    assert "6 random splits" in text
    assert str(full.store.parent) not in text + full.page.read_text()
    cited = set(re.findall(r"(?:\(|; )(\w+)[^();]*, (\d{4})(?=[;)])", text))
    assert cited == set(re.findall(r"^(\w+) .*?\((\d{4})\)", references, re.M))
    assert ("Rohde", "2009") in cited


def test_a_small_group_gets_its_mean_only_and_slopes_are_in_points(full):
    rows = table(full.figures / "categories_and_depths.csv").set_index("category")
    tests = rows[["low", "high", "p_value", "above_chance"]]
    assert (tests.loc["pair"].count(), tests.loc["'=a"].count()) == (0, 4)
    slope = full.results["breakdown"]["slope"].item()
    assert table(full.figures / "predictors.csv")["slope"].item() == pytest.approx(slope)
    assert f"{100 * slope:+.2f} points" in full.page.read_text()


def test_whatever_shows_matching_says_that_it_is_another_protocol(full):
    assert any("another protocol" in text for text in texts(full.figures / "matching.svg"))
    assert not any("protocol" in text for text in texts(full.figures / "components.svg"))
    for name in ("matching", "differences"):
        rows = table(full.figures / f"{name}.csv")
        has_matching = rows.isin(["matching"]).any(axis=1)
        assert has_matching.any()
        assert rows["protocol"].notna().equals(has_matching)
    cells = re.findall(r"<td[^>]*>(matching[^<]*)", full.page.read_text())
    assert set(cells) == {"matching (other protocol)"}


def test_the_matrices_are_ordered_by_category(full):
    plot = draw("distance_matrices", saved(full.store))
    order = plot.numbers["word"].tolist()
    assert plot.numbers["category"].tolist() == sorted(
        read(full.store, "words")["category"].sel(word=order).values
    )
    distances = read(full.store, "word_distance/dst")["distance"].sel(word=order, other_word=order)
    drawn = plot.figure.axes[0].images[0].get_array()
    np.testing.assert_array_equal(np.argsort(drawn), np.argsort(distances.values))


def test_the_best_and_worst_words_come_with_their_neighbours(store):
    scores = dla_store.breakdown(store, features="colour", replicates=2, permutations=2)
    entries = words.galleries(saved(store))["entries"]
    best, worst = entries["Best words"][0], entries["Worst words"][0]
    assert (best["score"], worst["score"]) == (
        scores["word_score"].max(),
        scores["word_score"].min(),
    )
    for domain, options in {"Used like": {}, "Looks like": {"features": "colour"}}.items():
        nearest = dla_store.neighbours(store, best["word"], count=4, **options)
        assert best["near"][domain] == nearest["other_word"].values.tolist()


def test_trying_things_out_leaves_the_figures_alone(store):
    def shown():
        results = saved(store)
        return sections.headline(results), rows_of(draw("learning_curve", results).numbers)

    dla_store.evaluate(store, trials=2000)
    interval = dla_store.bootstrap(store, trials=2000, replicates=20).squeeze()
    before = shown()
    assert [row["low"] for row in before[0]] == interval["low"].values.tolist()
    some = read(store, "words")["word"].values[:12]
    for verb, options in [
        ("bootstrap", {"resample": "trials", "replicates": 1000, "trials": 2000}),
        ("evaluate", {"trials": 10}),
        ("bootstrap", {"known": "curve", "trials": 10, "replicates": 20}),
        ("bootstrap", {"resample": "words,images,trials", "replicates": 30, "known": 4}),
        ("bootstrap", {"replicates": 3, "trials": 2000}),
        ("evaluate", {"known": 10, "trials": 3000}),
        ("evaluate", {"seed": 1, "trials": 3000}),
        ("evaluate", {"words": some, "trials": 3000}),
        ("evaluate", {"features": "colour", "trials": 3000}),
        ("evaluate", {"rivals_from": "same-category", "trials": 3000}),
    ]:
        getattr(dla_store, verb)(store, **options)
        assert shown() == before, options
    better = dla_store.evaluate(store, trials=4000)["accuracy"].sel(task="naming").squeeze()
    assert curve(plots.learning_curve(store)) == better.to_series().to_dict()


def test_a_bootstrap_of_trials_alone_gives_no_interval(store):
    dla_store.evaluate(store, known="max")
    dla_store.bootstrap(store, resample="trials", replicates=20)
    assert [row.get("low") for row in sections.headline(saved(store))] == [None, None]


def test_an_interval_goes_round_the_estimate_that_is_drawn(store):
    drawn = dla_store.evaluate(store, known=2, trials=9000)["accuracy"].values.ravel()
    own = dla_store.bootstrap(store, known=2, trials=1000, replicates=10).squeeze()
    rows = draw("learning_curve", saved(store)).numbers.dropna(subset="low")
    np.testing.assert_allclose(rows["high"] - drawn, own["high"] - own["accuracy"])


def test_the_best_layer_s_p_value_allows_for_the_choice(store):
    add_layers(store)
    accuracy = dla_store.evaluate(store, measure="net@all", known="max")["accuracy"].squeeze()
    plot = draw("layers", saved(store))
    assert list(curve(plot.figure).items()) == list(
        zip([1, 2, 10], accuracy.sel(task="naming").values, strict=True)
    )
    assert "permute STORE --measure net@1,net@2,net@10" in plot.caption
    tests = [dla_store.permute(store, measure=name, permutations=199) for name in LAYERS[:2]]
    dla_store.permute(store, measure=LAYERS[2], permutations=199, seed=1)
    assert not re.search("p [=<>]", draw("layers", saved(store)).caption)

    tests.append(dla_store.permute(store, measure=LAYERS[2], permutations=199))
    tests, best = (
        [own.sel(task="naming").squeeze() for own in tests],
        accuracy.mean("task").values.argmax(),
    )
    highest = np.max([own["null"] for own in tests], axis=0)
    expected = (1 + np.sum(highest >= tests[best]["accuracy"].item() - 1e-9)) / 200
    caption = draw("layers", saved(store)).caption
    assert f"The best is {LAYERS[best]}" in caption
    assert float(re.search(r"naming p = ([\d.]+\d)", caption)[1]) == pytest.approx(
        expected, abs=0.0051
    )
    assert expected > tests[best]["p_value"] + 0.02


@pytest.mark.parametrize(
    ("name", "verb"),
    [
        ("learning_curve", "evaluate"),
        ("rivals", "evaluate"),
        ("components", "evaluate"),
        ("matching", "bootstrap"),
        ("permutation_test", "permute"),
        ("categories_and_depths", "breakdown"),
        ("predictors", "breakdown"),
        ("sweeps", "sweep"),
        ("rank", "rank"),
        ("alignment", "align"),
        ("agreement", "agree"),
    ],
)
def test_a_plot_of_a_result_is_that_of_the_store(full, name, verb):
    def first_line(source):
        return getattr(plots, name)(source).axes[0].lines[0].get_xydata()

    np.testing.assert_array_equal(first_line(full.results[verb]), first_line(full.store))


def test_a_plot_takes_part_of_a_result_and_says_what_is_missing(full, ingested):
    ridge = full.results["evaluate"].sel(algorithm="ridge", rivals=1).squeeze()
    expected = ridge["accuracy"].sel(task="naming").to_series().dropna().to_dict()
    assert curve(plots.learning_curve(ridge)) == expected
    for source in (ingested, full.results["rank"]):
        with pytest.raises(InputError, match="Run `dla-store evaluate`"):
            plots.learning_curve(source)
    with pytest.raises(InputError, match="Give its path"):
        plots.encodings(ridge)


def test_the_manual_lists_every_figure_and_its_example_runs(store, monkeypatch):
    text = (REPOSITORY / "docs/report.md").read_text()
    assert re.findall(r"(?m)^\| `(\w+)` \|", text) == list(FIGURES)
    assert all(callable(getattr(plots, name)) for name in FIGURES)
    monkeypatch.chdir(store.parent)
    exec(re.search(r"(?s)```python\n(.*?)```", text)[1], {})
    assert (store.parent / "matrices.pdf").read_bytes().startswith(b"%PDF")


def test_format_1_results_are_reported_until_newer_ones_are_saved(tmp_path):
    with tarfile.open(REPOSITORY / "tests/stores/format-1.tar.xz") as packed:
        packed.extractall(store := tmp_path / "old.zarr", filter="data")
    dla_store.report(store, output=tmp_path / "r.html")
    assert "saved by an earlier method" in (tmp_path / "r-figures/methods.md").read_text()
    groups = table(tmp_path / "r-figures/categories_and_depths.csv")
    assert groups["low"].notna().equals(groups["n_words"] >= 5)
    new = dla_store.evaluate(store, trials=100)["accuracy"].sel(task="naming").squeeze()
    assert curve(plots.learning_curve(store)) == new.to_series().to_dict()


def test_a_report_is_written_again_only_after_a_change(inputs, tmp_path):
    store, page = tmp_path / "s.zarr", tmp_path / "r.html"
    dla_store.ingest(store, **inputs)
    dla_store.report(store, output=page)
    first = page.stat().st_mtime_ns
    dla_store.report(store, output=page)
    assert page.stat().st_mtime_ns == first
    other = shutil.copytree(store, tmp_path / "other.zarr")
    dla_store.report([store, other], output=page, replicates=5)
    assert "The stores compared" in page.read_text()
    assert table(tmp_path / "r-figures/differences.csv")["difference"].tolist() == [0, 0]
    assert not (tmp_path / "r-figures/encodings.png").exists()
    with pytest.raises(InputError, match=r"must end in \.html"):
        dla_store.report(store, output=store)
