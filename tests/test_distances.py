"""Appearance distances, and the word measures."""

import itertools
import tracemalloc
from functools import cache

import dask
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import dla_store
from dla_store import InputError, Study
from dla_store.core.distances import appearance, photos, tiles
from dla_store.ingestion.coals import counting
from dla_store.ingestion.coals.language import function_words
from dla_store.ingestion.tables import word_vectors
from dla_store.ingestion.text import graphs as text_graphs
from dla_store.ingestion.text.numbering import Part
from dla_store.ingestion.text.tokens import tokenise
from dla_store.ingestion.wordnet.database import open_wordnet
from dla_store.store.location import Location
from dla_store.store.scratch import Scratch
from dla_store.stored.measures import MEASURES, hypernyms, svd
from tests import literal, plain
from tests.helpers import photo_sets, read, remarks, write
from tests.worlds import world


def measured(tmp_path, words, measure, **options):
    dla_store.ingest(tmp_path / "s.zarr", words=write(tmp_path / "w.txt", "\n".join(words)))
    found = dla_store.distances(tmp_path / "s.zarr", measure=measure, **options)
    return found.leaves[0]["distance"].to_pandas()


@pytest.mark.parametrize(("block", "full_cube"), [(33, False), (3, False), (6, True)])
def test_appearance_matches_plain_in_any_blocks(inputs, tmp_path, monkeypatch, block, full_cube):
    monkeypatch.setattr(appearance, "WORDS_A_TILE", block)
    monkeypatch.setattr(appearance, "_MOST_WORDS_A_CUBE_TILE", block)
    monkeypatch.setattr(photos, "PHOTOS_A_PRODUCT", 3 * block)
    dla_store.ingest(store := tmp_path / "s.zarr", images=inputs["images"], min_images=4)
    dla_store.distances(store, full_cube=full_cube)
    ours, sets = read(store, "appearance/texton"), photo_sets(store, "texton")
    np.testing.assert_allclose(ours["distance"], plain.appearance(sets), atol=1e-5)
    for word, nearest in enumerate(plain.nearest(sets)):
        np.testing.assert_allclose(ours["nearest"][word, : len(nearest)], nearest, atol=1e-5)
        assert ours["nearest"][word, len(nearest) :].isnull().all()
    means = np.array([np.sqrt(own).mean(axis=0) for own in sets])
    np.testing.assert_allclose(
        ours["centroid_distance"], np.linalg.norm(means[:, None] - means, axis=2), atol=1e-5
    )
    assert ours.set_size == 4
    if full_cube:
        roots = np.sqrt(read(store, "histograms/texton")["histogram"].values)
        np.testing.assert_allclose(
            ours["cube"], 1 - np.einsum("aik,bjk->aibj", roots, roots), atol=1e-5
        )


def test_the_expected_nearest_is_the_mean_over_subsets(ingested):
    sets = photo_sets(ingested, "colour")
    distances = 1 - np.sqrt(sets[3]) @ np.sqrt(sets[0][0])
    expected = np.mean([min(subset) for subset in itertools.combinations(distances, 4)])
    assert read(ingested, "appearance/colour")["nearest"][0, 0, 3] == pytest.approx(
        expected, abs=1e-5
    )


def test_dst_in_tiles(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "WORDS_A_TILE", 7)
    dla_store.ingest(store := tmp_path / "s.zarr", corpus=inputs["corpus"], words=inputs["words"])
    ours = dla_store.distances(store)["word_distance/dst/distance"]
    np.testing.assert_allclose(ours, 1 - np.corrcoef(read(store, "coals")["vector"]), atol=1e-5)
    word = ours["word"].values[0]
    assert dla_store.neighbours(store, word.upper(), count=3)["other_word"].values.tolist() == (
        ours[0].to_series().nsmallest(4).index[1:].tolist()
    )


def test_building_a_graph_computes_nothing(ingested):
    def refuse(*_, **__):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        stream = text_graphs.corpus([Part("part", 9, True)], 3, Scratch(Location(str(ingested))))
        for array in (Study.open(ingested).word_distance("ngd"), *stream.values()):
            with pytest.raises(AssertionError, match="computed"):
                array.compute()


def test_analyses_store_no_nearest(inputs, tmp_path):
    dla_store.ingest(store := tmp_path / "s.zarr", **inputs)
    before = dla_store.evaluate(store, known="max")
    held = read(store, "appearance/texton")
    assert {"distance", "centroid_distance", "nearest"} & set(held) == {
        "distance",
        "centroid_distance",
    }
    again = dla_store.distances(store)["appearance/texton"]
    assert again["nearest"].shape == (20, 7, 20)
    np.testing.assert_allclose(again["distance"], held["distance"], atol=1e-6)
    assert dla_store.evaluate(store, known="max").equals(before)


def test_one_word_of_thousands_of_photos_among_small_ones():
    rng, sizes = np.random.default_rng(0), [5] * 7 + [3000] + [6] * 13
    sets = [rng.dirichlet(np.ones(12), size) for size in sizes]
    padded = np.array(
        [np.pad(own, ((0, 3000 - len(own)), (0, 0)), constant_values=np.nan) for own in sets]
    )
    lazy = Study(world(21).words, photo_histograms={"look": padded}).appearance()
    tracemalloc.start()
    found, peak = lazy.values, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # All the real photos against each other would take 39 MB, and all the slots 16 GB.
    assert peak < 150e6
    for a, b in ((0, 7), (7, 20), (0, 20)):
        assert found[a, b] == pytest.approx(literal.between(sets[a], sets[b], 5, 5), abs=1e-5)


@pytest.mark.parametrize("side", ["word_vectors", "photo_vectors"])
@pytest.mark.parametrize("name", ["mirroring", "ridge"])
def test_a_few_huge_dimensions_hide_nothing(side, name):
    made, rng = world(60), np.random.default_rng(1)
    ordinary = (made.use if side == "word_vectors" else made.photos) @ rng.normal(size=(8, 64))
    huge = ordinary.copy()
    huge[..., :3] = 500 + 200 * rng.normal(size=huge[..., :3].shape)
    label = "use" if side == "word_vectors" else "look"
    usual, found = (
        dla_store.evaluate(
            made.study().assign(**{side: {label: own}}), algorithm=name, known="max"
        )["accuracy"]
        for own in (ordinary, huge)
    )
    assert usual.min() > 0.8
    np.testing.assert_allclose(found, usual, atol=0.03)


def test_ordinary_embeddings_keep_their_plain_cosines():
    vectors = np.random.default_rng(0).normal(2, np.linspace(0.2, 3, 30), (9, 1, 30))
    found = Study(world(9).words, photo_vectors={"look": vectors}).appearance()
    np.testing.assert_allclose(found, cdist(vectors[:, 0], vectors[:, 0], "cosine"), atol=1e-5)


def test_ort(tmp_path):
    found = measured(tmp_path, ["pear", "bear", "kitten", "sitting", "cherry", "bridge"], "ort")
    for a, b, score in (("pear", "bear", 2), ("kitten", "sitting", 1), ("cherry", "bridge", -6)):
        assert found.loc[a, b] == (len(a) + len(b)) / 2 - score


@pytest.mark.parametrize("block", [1 << 22, 333])
def test_ngd_counts_pages(tmp_path, monkeypatch, block):
    monkeypatch.setattr(counting, "TOKENS_A_BLOCK", block)
    rng, words = np.random.default_rng(0), ["cat", "dog", "owl"]
    documents = [
        rng.choice([*words, "red", "blue"], n, p=[0.001, 0.002, 0.003, 0.5, 0.494]).tolist()
        for n in (1700, 30, 500, 2001, 999)
    ]
    text = write(tmp_path / "a.txt", "\n\n".join(map(" ".join, documents)))
    dla_store.ingest(tmp_path / "s.zarr", corpus=text, min_count=1)
    np.testing.assert_allclose(
        measured(tmp_path, words, "ngd"), literal.google_distances(documents, words), atol=1e-6
    )
    assert "corpus-based" in MEASURES["ngd"].title


def test_ngd_from_hit_counts(tmp_path):
    table = "word;other word;hits\n*;;1000\ncat;;100\nDog;dog;10\n"
    with pytest.raises(InputError, match="no row for cat with dog"):
        measured(
            tmp_path, ["cat", "dog", "owl"], "ngd", hit_counts=write(tmp_path / "h.csv", table)
        )
    found = measured(
        tmp_path,
        ["cat", "dog", "owl"],
        "ngd",
        hit_counts=write(tmp_path / "h.csv", table + "dog;cat;5"),
    )
    assert found.loc["cat", "dog"] == pytest.approx(np.log(100 / 5) / np.log(1000 / 10))
    assert remarks(tmp_path / "s.zarr") == {"owl": "no hit count"}


def test_svd_matches_a_full_decomposition(store, inputs, monkeypatch):
    monkeypatch.setattr(svd, "DIMENSIONS", 8)
    ours = dla_store.distances(store, measure="svd")["word_distance/svd/distance"].load()
    dla_store.ingest(store, top_words=1000, min_count=1, overwrite=True)
    vectors = read(store, "coals")["vector"]
    common = plain.text_to_coals(
        [inputs["corpus"].read_text()],
        vectors["context"].values.tolist(),
        lemmatise=False,
        stopwords={"the"},
    )
    _, values, right = np.linalg.svd(common["vectors"], full_matrices=False)
    right = right[:8] * np.sign(right[range(8), np.abs(right[:8]).argmax(axis=1)])[:, None]
    assert common["contexts"] == vectors["context"].values.tolist()
    np.testing.assert_allclose(
        ours.values, 1 - np.corrcoef(vectors.values[:20] @ right.T / values[:8]), atol=0.02
    )


def test_wordnet_check_values(tmp_path, wordnet):
    pairs = {
        "dog cat": 4,
        "apple pear": 2,
        "car automobile": 0,
        "cherry bridge": 8,
        "starfish house": 10,
    }
    found = measured(tmp_path, [*" ".join(pairs).split(), "blorft"], "pth", wordnet=wordnet)
    assert {pair: found.loc[*pair.split()] for pair in pairs} == pairs
    assert remarks(tmp_path / "s.zarr") == {"blorft": "no noun in WordNet"}
    reader = open_wordnet(wordnet)
    assert hypernyms.subtree_counts(reader, 0)[reader.synset("entity.n.01").offset()] == 128_767
    counts = hypernyms.subtree_counts(reader, 0)
    for pair, value in {
        "dog cat": 0.537382,
        "apple pear": 0.545678,
        "snake piano": 0.071491,
    }.items():
        senses = [
            [s for s in reader.synsets(word, "n") if counts[s.offset()]] for word in pair.split()
        ]
        distance = hypernyms.jiang_conrath(reader, senses, smoothing=0)(slice(0, 1), slice(1, 2))
        assert 1 / distance.item() == pytest.approx(value, abs=2e-6)


def test_pth_equals_nltk_on_random_words(tmp_path, wordnet):
    reader = open_wordnet(wordnet)
    nouns = [name for name in sorted(reader.all_lemma_names("n")) if name.isalpha()]
    found = measured(tmp_path, np.random.default_rng(0).choice(nouns, 40), "pth", wordnet=wordnet)
    for a, b in itertools.combinations(found.index, 2):
        senses = itertools.product(reader.synsets(a, "n"), reader.synsets(b, "n"))
        assert found.loc[a, b] == min(x.shortest_path_distance(y) for x, y in senses)


def test_vec_and_listed_synsets(tmp_path, wordnet):
    listed = ["word,synset", "adze,adz.n.01", "axe,ax.n.01", "bat,n02139199"]
    found, reader = measured(tmp_path, listed, "vec", wordnet=wordnet), open_wordnet(wordnet)

    @cache
    def content(sense):
        return set(tokenise(" ; ".join([sense.definition(), *sense.examples()]))) - function_words(
            "en"
        )

    def vector(name):
        sense, total = reader.synset(name), {}
        links = (
            sense.hypernyms() + sense.hyponyms() + sense.part_meronyms() + sense.member_holonyms()
        )
        text = set().union(*map(content, [sense, *links]))
        for gloss in map(content, everything):
            for word in gloss if (shared := len(gloss & text)) else ():
                total[word] = total.get(word, 0) + shared
        return total

    everything = list(reader.all_synsets())
    a, b = vector("adz.n.01"), vector("bat.n.01")
    cosine = (
        sum(a[w] * b.get(w, 0) for w in a)
        / np.linalg.norm(list(a.values()))
        / np.linalg.norm(list(b.values()))
    )
    assert found.loc["adze", "bat"] == pytest.approx(1 - cosine, abs=1e-3)
    assert found.loc["adze", "axe"] < found.loc["adze", "bat"]


VECTORS = {
    "Cat": [9, 9, 9],
    "cat": [1, 0, 0.5],
    "ice_cream": [0, 2, 0],
    "Paris": [1, 1, 0],
    ". . .": [1, 2, 3],
}


def vector_file(name):
    lines = [f"{word} {' '.join(map(str, values))} \n" for word, values in VECTORS.items()]
    binary = [
        f"{word} ".encode() + np.array(values, "<f4").tobytes() + b"\n"
        for word, values in VECTORS.items()
    ]
    return {
        "glove.txt": "".join(lines).encode(),
        "windows.vec": "".join(["\ufeff5 3\n", *lines]).replace("\n", "\r\n").encode(),
        "w2v.bin": b"".join([b"4 3\n", *binary[:4]]),
    }[name]


@pytest.mark.parametrize("name", ["glove.txt", "windows.vec", "w2v.bin"])
def test_own_word_vectors(tmp_path, monkeypatch, name):
    monkeypatch.setattr(word_vectors, "FIRST_WORDS", 0)
    store, words = tmp_path / "s.zarr", ["cat", "ice-cream", "paris", "owl"]
    listed = write(tmp_path / "w.txt", "\n".join(words))
    with pytest.raises(InputError, match=f"{name}.*(cut short|does not have 3 numbers)"):
        dla_store.ingest(
            store,
            words=listed,
            word_vectors={"own": write(tmp_path / name, vector_file(name)[:30])},
        )
    dla_store.ingest(
        store, words=listed, word_vectors={"own": write(tmp_path / name, vector_file(name))}
    )
    stored = read(store, "word_vectors/own")["vector"].to_pandas().T.to_dict("list")
    assert stored == {"cat": [1, 0, 0.5], "ice-cream": [0, 2, 0], "paris": [1, 1, 0]}
    expected = literal.cosine_distances(np.array(list(stored.values())))
    np.testing.assert_allclose(measured(tmp_path, words, "own"), expected, atol=1e-6)
    assert remarks(store) == {"owl": "not among the vectors"}
