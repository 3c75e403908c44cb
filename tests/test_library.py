"""A Study of arrays: how they are taken, and that they give what a store gives."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dla_store
from dla_store import InputError, Study
from tests.helpers import files_of, read
from tests.worlds import PAPERS_PROTOCOL, world

FEATURES = ("colour", "texton")
QUICK = {"trials": 200, "algorithm": ["mirroring", "proxy", "ridge"]}
DRAWS = {"replicates": 3, "permutations": 3}


def analyses(words, photos):
    """Each analysis, as a function of a store or Study. `photos` stands for two new sets."""
    pairs = [(words[i], words[j], (7 * i + j) % 5) for i in range(8) for j in range(i)]
    trios = [(*words[i : i + 3], words[i + i % 3]) for i in range(12)]
    judgements = {"ratings": pd.DataFrame(pairs), "triplets": pd.DataFrame(trios)}
    calls = {
        "evaluate": {
            **QUICK,
            "algorithm": [*PAPERS_PROTOCOL, "matching"],
            "known": [4, "max"],
            "known_sets": 2,
        },
        "trial_table": {**QUICK, "known": 4},
        "bootstrap": {**QUICK, "replicates": 3},
        "bootstrap paper's": {**QUICK, "replicates": 3, "resample": "words,images,trials"},
        "permute": {**QUICK, "permutations": 3, "within": "category"},
        "breakdown": DRAWS,
        "curriculum": {**QUICK, "candidates": 3},
        "sweep": {**QUICK, "images_per_word": 2, "candidate_images": 2, "repeats": 1},
        "compare": {"replicates": 3},
        "align": {**DRAWS, "measure": "dst"},
        "agree": {**judgements, "replicates": 3},
        "rank": {"among": 0, "algorithm": "mirroring,ridge"},
        "neighbours": {"word": words[3]},
        "neighbours by look": {"word": words[3], "features": "texton"},
        "identify": {"word": words[0], "candidates": dict(zip("ab", photos, strict=True))},
        "name": {"photos": photos[0], "among": words[:3]},
        "distances": {},
    }
    return {
        name: lambda study, name=name, options=options: getattr(dla_store, name.split()[0])(
            {"one": study} if name == "compare" else study, **options
        )
        for name, options in calls.items()
    }


ANALYSES = list(analyses(list("abcdefghijklmn"), [None, None]))


def assert_alike(ours, theirs):
    if isinstance(ours, pd.DataFrame):
        pd.testing.assert_frame_equal(
            ours, theirs[list(ours)], atol=1e-4, check_dtype=False, check_categorical=False
        )
    elif isinstance(ours, xr.DataTree):
        assert ours.groups == theirs.groups
        for leaf in ours.leaves:
            own = leaf.to_dataset()
            labels = {name: own[name].values for name in ("word", "other_word") if name in own.dims}
            for name, array in own.data_vars.items():
                if array.dtype.kind in "fi":  # a store also keeps remarks
                    other = theirs[leaf.path][name]
                    np.testing.assert_allclose(
                        array,
                        other.sel({k: v for k, v in labels.items() if k in other.dims}),
                        atol=1e-4,
                    )
    else:
        xr.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.fixture(scope="module")
def held(ingested):
    """The store's arrays, as xarray reads them."""
    words = read(ingested, "words")
    labels = words["word"].values.tolist()
    histograms = {
        name: read(ingested, f"histograms/{name}")["histogram"].reset_coords(drop=True)
        for name in FEATURES
    }
    new = [{name: own.values[word, :3] for name, own in histograms.items()} for word in (0, 1)]
    columns = pd.DataFrame(
        {name: words[name].values.tolist() for name in ("category", "depth")}, labels
    )
    return (
        labels,
        read(ingested, "word_distance/dst")["distance"],
        histograms,
        columns,
        analyses(labels, new),
    )


def study_of(held, kind):
    """Every labelled axis is in an order of its own."""
    words, distance, histograms, columns, _ = held
    rng = np.random.default_rng(0)

    def mixed(array):
        array = array.isel(
            {name: rng.permutation(len(words)) for name in array.dims if name.endswith("word")}
        )
        return (array.chunk(7) if kind == "dask" else array).transpose(*array.dims[::-1])

    if kind == "numpy":
        order = rng.permutation(len(words))
        return Study(
            [words[i] for i in order],
            word_distances={"dst": distance.values[np.ix_(order, order)]},
            photo_histograms={name: own.values[order] for name, own in histograms.items()},
            columns=columns.iloc[order].to_dict("list"),
        )
    return Study(
        word_distances={
            "dst": mixed(distance).to_pandas() if kind == "pandas" else mixed(distance)
        },
        photo_histograms={name: mixed(own) for name, own in histograms.items()},
        columns=columns.sample(frac=1, random_state=0).astype({"category": "category"}),
    )


@pytest.fixture(scope="module")
def studies(held):
    return [study_of(held, kind) for kind in ("numpy", "pandas", "dask")]


@pytest.mark.parametrize("name", ANALYSES)
def test_arrays_give_the_store_s_numbers(store, held, studies, name):
    analysis = held[-1][name]
    expected = analysis(store)
    for study in studies:
        assert_alike(analysis(study), expected)
    if not isinstance(expected, pd.DataFrame):
        assert_alike(analysis(store), expected)  # as it was saved


def test_a_study_writes_nothing(inputs, held, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dla_store.ingest("s.zarr", **inputs)
    before, study = (
        {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")},
        Study.open("s.zarr"),
    )
    for analysis in held[-1].values():
        analysis(study)
    dla_store.name(study, inputs["images"] / study.words[0])
    dla_store.sweep(study, tokens=5000, repeats=1, measure="ngd")
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize(
    "name", [name for name in ANALYSES if not name.startswith(("agree", "neighbours", "distances"))]
)
def test_a_word_that_is_not_selected_changes_nothing(name):
    made = world(15)
    analysis = analyses(made.words[:14], list(made.photos[:2]))[name]
    photos, use = made.photos.copy(), made.use.copy()
    photos[14, 1:], photos[14, 0, 0], use[14] = np.nan, 1e4, 1e3
    columns = {"category": np.arange(15) % 2}
    whole = Study(
        made.words, word_vectors={"dst": use}, photo_vectors={"look": photos}, columns=columns
    )
    alone = Study(
        made.words[:14],
        word_vectors={"dst": use[:14]},
        photo_vectors={"look": photos[:14]},
        columns={"category": np.arange(14) % 2},
    )
    assert_alike(analysis(whole.sel(made.words[:14])), analysis(alone))


def test_a_stored_word_with_few_photos_sets_no_size_for_others(store, held):
    words, distance, histograms, *_ = held
    chosen = [word for number, word in enumerate(words) if number % 4 >= 2]
    alone = Study(
        word_distances={"dst": distance},
        photo_histograms={name: own.sel(word=chosen) for name, own in histograms.items()},
    )
    found = dla_store.trial_table(store, words=chosen, algorithm="mirroring,ridge")
    assert_alike(dla_store.trial_table(alone, algorithm="mirroring,ridge"), found)
    assert [
        dla_store.evaluate(store, known="max", words=own).set_size for own in (words, chosen)
    ] == [4, 6]


def test_a_redefined_measure_gives_new_results(store, held):
    words, distance, *_ = held
    before, study, order = files_of(store), Study.open(store), np.roll(range(20), 1)
    mine = study.assign(word_distances={"mine": (matrix := distance.values.copy())})
    matrix[:] = matrix[np.ix_(order, order)]
    first, second = (
        dla_store.evaluate(own, measure="mine", known="max")["accuracy"].values
        for own in (mine, mine.assign(word_distances={"mine": matrix}))
    )
    np.testing.assert_allclose(first, dla_store.evaluate(study, known="max")["accuracy"])
    assert second.max() < first.min() - 0.1
    assert (study.measures, study.words, files_of(store)) == (["dst"], words, before)


@pytest.mark.parametrize(
    ("use", "look"),
    [
        (("token", "dimension"), ("concept", "image", "unit")),
        (("token", "unit"), ("concept", "photo", "unit")),
    ],
)
def test_dimensions_may_have_any_names(use, look):
    made = world(8)
    study = Study(
        word_vectors={"use": xr.DataArray(made.use, {use[0]: made.words}, use)[::-1]},
        photo_vectors={"look": xr.DataArray(made.photos, {look[0]: made.words}, look)},
    )
    assert dla_store.trial_table(study).equals(dla_store.trial_table(made.study()))


def test_unused_slots_may_lie_anywhere():
    made = world(8)
    gapped = np.insert(made.photos, [0, 2], np.nan, axis=1)
    study = made.study().assign(photo_vectors={"look": gapped})
    assert dla_store.trial_table(study, algorithm="mirroring,ridge").equals(
        dla_store.trial_table(made.study(), algorithm="mirroring,ridge")
    )
    options = {"images_per_word": 2, "repeats": 2}
    assert_alike(dla_store.sweep(study, **options), dla_store.sweep(made.study(), **options))


@pytest.mark.parametrize("unit", [1e-26, 1e12])
def test_the_unit_of_the_distances_changes_nothing(unit):
    """Squared distances between brain recordings come in units as small as this."""
    study = world(12).study()
    use, look = study.word_distance().load(), study.appearance().load()
    usual, scaled = (
        Study(word_distances={"use": use * own}, appearance_distances={"look": look * own})
        for own in (1, unit)
    )
    for verb, options in (("evaluate", QUICK), ("align", DRAWS)):
        assert_alike(*(getattr(dla_store, verb)(own, **options) for own in (usual, scaled)))


def test_pandas_s_own_kinds_of_column():
    depth, is_alive = pd.array([None, *range(11)], "Int64"), np.arange(12) % 3 == 0
    category = pd.Categorical([None, *"ab" * 5, "a"])
    study = world(12).study(columns={"depth": depth, "alive": is_alive, "category": category})
    found = dla_store.breakdown(study, predictors="depth,alive", **DRAWS).squeeze()
    fit = np.linalg.lstsq(
        np.transpose([np.ones(11), range(11), is_alive[1:]]), found["word_score"][1:]
    )
    np.testing.assert_allclose(found["slope"], fit[0][1:])
    with pytest.raises(InputError, match="no category: w0000"):
        dla_store.permute(study, within="category")


def test_new_photos_may_be_padded_too():
    made = world(8, n_unlisted=4)
    padded = changed(made.photos[0], slice(2, None), np.nan)
    found, expected = (
        dla_store.name(made.study(), own, algorithm="mirroring") for own in (padded, padded[:2])
    )
    assert found.identical(expected)
    for photos in (padded[2:], np.zeros((1, 8)), np.zeros((0, 8))):
        with pytest.raises(InputError, match="no photo, or a photo of all zeros"):
            dla_store.name(made.study(), photos)


WORDS = list("abcde")
GOOD = np.abs(np.subtract.outer(range(5), range(5))).astype(float)
PHOTOS = world(5).photos


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("kind", "array", "cause"),
    [
        ("word_distances", GOOD[:, :4], r"not square.*\(5, 4\)"),
        ("word_distances", GOOD[0], r"shape \(5,\)"),
        ("word_distances", GOOD[:4, :4], "4 rows, and there are 5 words"),
        ("word_distances", changed(GOOD, (1, 2), np.nan), "not finite for 'b' and 'c'"),
        ("appearance_distances", changed(GOOD, (1, 2), np.inf), "not finite for 'b' and 'c'"),
        ("word_distances", changed(GOOD, (1, 2), 3), "not symmetric.*'b' and 'c'"),
        ("word_distances", 1 - GOOD / 4, "similarities"),
        ("word_distances", GOOD.astype(str), "does not hold numbers"),
        ("word_distances", pd.DataFrame(GOOD, list("abcdd"), WORDS), "repeated labels: d"),
        (
            "word_distances",
            pd.DataFrame(GOOD, WORDS, list("abcdx")),
            "other labels on its rows.*e, x",
        ),
        ("word_distances", pd.DataFrame(GOOD, list("abcdx"), list("abcdx")), "lacks e, and has x"),
        ("word_vectors", changed(GOOD, (3, 0), np.nan), "not finite for d"),
        ("word_vectors", PHOTOS, r"shape \(5, 4, 8\)"),
        ("photo_vectors", changed(PHOTOS, (2, 1, 0), np.nan), "not finite for c"),
        ("photo_vectors", changed(PHOTOS, 2, np.nan), "no photo, for c"),
        ("photo_vectors", changed(PHOTOS, (2, 1), 0), r"all zeros \(pad with NaN\) for c"),
        ("photo_histograms", changed(PHOTOS**2, (4, 0, 0), -1), "negative count for e"),
    ],
)
def test_a_bad_array_is_named_with_its_fault(kind, array, cause):
    with pytest.raises(InputError, match=f"array mine.*{cause}"):
        Study(WORDS, **{kind: {"mine": array}})


@pytest.mark.parametrize(
    ("kind", "array", "cause"),
    [
        ("word_distances", changed(GOOD, (1, 2), np.nan), "not finite"),
        ("appearance_distances", changed(GOOD, (1, 2), 3), "not symmetric"),
        ("word_vectors", changed(GOOD, (3, 0), np.inf), "not finite"),
        ("photo_vectors", changed(PHOTOS, (2, 1, 1), np.nan), "not finite"),
        ("photo_vectors", changed(PHOTOS, (2, 1, 0), np.nan), "not finite"),
        ("photo_vectors", changed(PHOTOS, 2, np.nan), "no photo"),
        ("photo_vectors", changed(PHOTOS, (2, 1), 0), "all zeros"),
        ("photo_histograms", changed(PHOTOS**2, (4, 0, 0), -0.01), "negative count"),
    ],
)
def test_a_bad_dask_array_is_refused_when_it_is_used(kind, array, cause):
    other = "appearance_distances" if kind.startswith("word") else "word_distances"
    study = Study(WORDS, **{kind: {"mine": da.from_array(array, 2)}, other: {"good": GOOD}})
    with pytest.raises(InputError, match=f"array mine.*{cause}"):
        dla_store.evaluate(study, known="max")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Study(word_distances={"mine": GOOD}), "mine has no labels"),
        (lambda: Study(WORDS, word_distances=GOOD), "takes arrays by name"),
        (lambda: Study(WORDS, word_distances={"a+b": GOOD}), "cannot name an array"),
        (lambda: Study(list("abcda")), "repeated labels: a"),
        (lambda: Study("abcde"), "list of words"),
        (lambda: Study(WORDS, columns={"category": [1, 2]}), "a row for each word"),
        (lambda: world().study().sel(["w0001", "w002"]), "lacks w002"),
        (lambda: dla_store.evaluate(GOOD), "a Study or a store's path"),
        (lambda: dla_store.evaluate(Study(WORDS, word_distances={"a": GOOD})), "no feature"),
        (lambda: dla_store.evaluate(Study(WORDS, appearance_distances={"a": GOOD})), "no measure"),
        (lambda: dla_store.evaluate(world().study(), rivals_from="same-category"), "no categories"),
        (
            lambda: Study(WORDS, appearance_distances={"a": GOOD}).cube(),
            "needs a vector for each photo",
        ),
    ],
)
def test_what_a_study_cannot_do(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
