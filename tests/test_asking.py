"""`identify` and `name`."""

import numpy as np
import pytest
from PIL import Image

import dla_store
from dla_store import InputError
from tests import literal, plain
from tests.helpers import cli_json, matrices, photo_sets, read, write


@pytest.fixture(scope="module")
def names(ingested):
    return read(ingested, "images")["word"].values.tolist()


@pytest.fixture
def without_three(inputs, names, tmp_path):
    """A store that lists neither the first three words nor their photos."""
    dla_store.ingest(
        tmp_path / "s.zarr", **inputs | {"words": write(tmp_path / "w.txt", "\n".join(names[3:]))}
    )
    return tmp_path / "s.zarr"


def expected(ingested):
    """MIRRORING's scores for the first three words, by task, from the store that has them all."""
    words, looks = matrices(ingested, ["texton"])
    return plain.mirroring(words, looks, np.arange(3)[None], np.arange(3, 20)[None])[:, 0, 0]


def test_an_unlisted_word_is_identified(ingested, without_three, inputs, names):
    folders = [str(inputs["images"] / word) for word in names[:3]]
    rows = cli_json(
        "identify",
        without_three,
        names[0].upper(),
        *folders,
        features="texton",
        algorithm="mirroring",
    )
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    scores = {row["candidate"]: row["score"] for row in rows}
    np.testing.assert_allclose(
        [scores[folder] for folder in folders], expected(ingested)[0], atol=1e-4
    )


def test_a_candidate_s_stored_pictures_are_not_known(store, ingested, inputs, names, tmp_path):
    copies = [
        write(tmp_path / f"{n}.png", (inputs["images"] / f"{word}/0.png").read_bytes())
        for n, word in enumerate(names[:3])
    ]
    ours = dla_store.identify(
        store, names[0], copies, features="texton", algorithm="mirroring"
    ).sel(candidate=list(map(str, copies)))
    sets = photo_sets(store, "texton")
    looks = [[literal.between(own[:1], known, 1, 4) for known in sets[3:]] for own in sets[:3]]
    np.testing.assert_allclose(
        ours, np.corrcoef(matrices(store)[0][0, 3:], looks)[0, 1:], atol=1e-4
    )
    named = dla_store.name(
        store,
        inputs["images"] / names[0],
        among=names[:3],
        features="texton",
        algorithm="mirroring",
    )
    np.testing.assert_allclose(named.sel(candidate=names[:3]), expected(ingested)[1], atol=1e-4)


@pytest.mark.parametrize("algorithm", ["mirroring", "proxy", "ridge"])
def test_photos_are_named_among_words_without_pictures(without_three, inputs, names, algorithm):
    photos, options = inputs["images"] / names[0], {"algorithm": algorithm, "features": "texton"}
    ranked = dla_store.name(without_three, photos, count=400, **options)
    assert len(ranked) > 300
    dla_store.ingest(without_three, top_words=400)
    stored = dla_store.name(without_three, photos, count=400, **options)
    np.testing.assert_allclose(stored.sel(candidate=ranked["candidate"]), ranked, atol=1e-4)
    assert (len(stored), stored.attrs) == (len(ranked), ranked.attrs)
    assert not set(ranked["candidate"].values) & set(names[3:])
    few = dla_store.name(without_three, photos, among=names[:3], **options)
    np.testing.assert_allclose(ranked.sel(candidate=few["candidate"]), few, atol=1e-4)


def test_a_copy_that_was_saved_again_bars_its_word(store, inputs, names, tmp_path):
    original = Image.open(min((inputs["images"] / names[4]).iterdir())).convert("RGB")
    original.save(tmp_path / "copy.jpg", quality=90)
    assert names[4] in dla_store.name(store, tmp_path / "copy.jpg", count=10**5)["candidate"]
    original.transpose(Image.Transpose.ROTATE_180).save(tmp_path / "other.jpg")
    assert names[4] not in dla_store.name(store, tmp_path / "other.jpg", count=10**5)["candidate"]


def test_an_answer_says_how_reliable_it_is(store, inputs, names):
    named = dla_store.name(store, inputs["images"] / names[0] / "0.png")
    tested = dla_store.rank(store, candidate_images=1).squeeze()
    assert (len(named), named.among, named.top_10) == (20, tested["among"], tested["top_10"])
    assert f"in the first ten for {named.top_10:.0%}" in named.reliability


def test_what_cannot_be_asked(store, inputs, names, tmp_path):
    folders = [inputs["images"] / word for word in names[:2]]
    for word, candidates, cause in (
        ("adze", folders, "adze cannot be found in the corpus"),
        (names[0], folders[:1], "two or more"),
        (names[0], [folders[0], write(tmp_path / "a.jpg", "no")], "a.jpg holds no usable photo"),
        (names[0], [folders[0], tmp_path / "b.jpg"], "b.jpg does not exist"),
    ):
        with pytest.raises(InputError, match=cause):
            dla_store.identify(store, word, candidates)
