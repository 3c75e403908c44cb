"""Histograms and embeddings against plain versions."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from scipy.cluster.vq import vq

import dla_store
from dla_store import InputError
from dla_store.ingestion.features import colour, kernels, sift
from tests import plain
from tests.helpers import photo, read, remarks, saved, write


@given(
    st.integers(3, 128), st.integers(3, 128), st.sampled_from([0.7, 1, 2, 4]), st.integers(0, 99)
)
def test_obifs_match_scipy(height, width, sigma, seed):
    noise = np.random.default_rng(seed).integers(-30, 30, (height, width))
    grey = (
        (np.asarray(photo(seed, (width, height)).convert("L")) + noise)
        .clip(0, 255)
        .astype(np.uint8)
    )
    ours = kernels.obifs(grey, kernels.gaussian_derivatives(sigma), 0.05)
    assert (ours == plain.obifs(grey / 255, sigma, 0.05).ravel()).mean() >= 0.999


def test_grey_is_pillow_s():
    pixels = np.random.default_rng(0).integers(0, 256, (99, 101, 3), np.uint8)
    np.testing.assert_array_equal(
        kernels.grey(pixels.ravel(), 101), Image.fromarray(pixels).convert("L")
    )


def test_perpendicular_lines_differ():
    across = np.full((21, 21), 255, np.uint8)
    across[10] = 0
    labels = [
        kernels.obifs(grey, kernels.gaussian_derivatives(1), 0.05)[21 * 10 + 10]
        for grey in (across, across.T.copy())
    ]
    assert labels == [13, 11]


def test_colour_regions_are_connected():
    table = colour.colour_table().reshape(32, 32, 32)
    np.testing.assert_array_equal(table, plain.colour_table())
    assert [ndimage.label(table == term, np.ones((3, 3, 3)))[1] for term in range(11)] == [1] * 11


def test_stored_histograms_match_plain(ingested, inputs):
    files, table = read(ingested, "images")["file"].values, plain.colour_table()
    stored = [
        read(ingested, f"histograms/{name}")["histogram"].values for name in ("colour", "texton")
    ]
    for slot in zip(*np.nonzero(files != ""), strict=True):
        for ours, theirs in zip(
            stored, plain.histograms(inputs["images"] / files[slot], table), strict=True
        ):
            assert np.abs(ours[slot] - theirs).sum() < 0.002
    assert np.isnan(stored[1][files == ""]).all()


def test_sift_counts_descriptors_over_the_stored_codebook(store, inputs):
    dla_store.ingest(store, sift=True)
    stored, name = read(store, "histograms/sift"), read(store, "images")["file"].values[3, 1]
    with Image.open(inputs["images"] / name) as image:
        codes = vq(sift.descriptors(np.asarray(image)), stored["codebook"].values)[0]
    np.testing.assert_allclose(
        stored["histogram"][3, 1], np.bincount(codes, minlength=1000) / len(codes), atol=1e-6
    )
    assert dla_store.evaluate(store, features="sift", known="max")["accuracy"].min() > 0.55


@pytest.mark.parametrize("listing", ["file_names.txt", "features.txt"])
def test_own_image_vectors_meet_photos_by_name(store, tmp_path, listing):
    files = read(store, "images")["file"].values
    vectors = np.random.default_rng(1).normal(size=((files != "").sum(), 5)).astype(np.float32)
    order = np.random.default_rng(0).permutation(len(vectors))
    names = [f"C:\\data\\{name.replace('/', chr(92))}" for name in files[files != ""][order]]
    np.save(tmp_path / "features.npy", vectors[order])
    write(tmp_path / listing, "\r\n".join(f"{name}.gif" for name in names))
    with pytest.raises(InputError, match="No word has all its photos"):
        dla_store.ingest(store, image_vectors={"own": tmp_path / "features.npy"})
    write(tmp_path / listing, "\r\n".join(names))
    dla_store.ingest(store, image_vectors={"own": tmp_path / "features.npy"})
    (tmp_path / "features.npy").unlink()
    dla_store.ingest(store, top_words=30)
    stored = read(store, "embeddings/own")["vector"].values
    np.testing.assert_array_equal(stored[files != ""], vectors)


def test_very_thin_photos_have_histograms(tmp_path):
    for number, size in enumerate([(300, 1), (1, 300), (3000, 2), (129, 1), (1, 1)]):
        write(tmp_path / f"p/cat/{number}.png", saved(photo(number, size)))
    dla_store.ingest(tmp_path / "s.zarr", images=tmp_path / "p", sift=True)
    for name in ("colour", "texton", "sift"):
        sums = read(tmp_path / "s.zarr", f"histograms/{name}")["histogram"].values.sum(axis=2)
        np.testing.assert_allclose(sums, np.ones((1, 5)), atol=1e-5)


def test_no_feature_stores_a_value_that_is_not_finite(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(colour, "shares", lambda counts: np.full(counts.shape, np.inf))
    with pytest.raises(InputError, match=r"histograms/colour is not finite for .*0\.png"):
        dla_store.ingest(tmp_path / "s.zarr", images=inputs["images"])


def test_image_vectors_may_cover_some_words_and_serve_several_stores(inputs, tmp_path):
    photos = shutil.copytree(inputs["images"], tmp_path / "photos")
    names = sorted(path.relative_to(photos).as_posix() for path in photos.glob("*/*"))
    words = sorted(path.name for path in photos.iterdir())
    listed = [name for name in names[1:] if not name.startswith(f"{words[5]}/")]
    np.save(
        path := tmp_path / "v.npy", vectors := np.random.default_rng(0).random((len(listed), 4))
    )
    write(tmp_path / "v.txt", "\n".join(listed))
    for store, source in (("a.zarr", photos), ("b.zarr", photos.parent)):
        if source != photos:
            source = shutil.make_archive(tmp_path / "z", "zip", source, "photos")
        dla_store.ingest(tmp_path / store, images=source, min_images=4, image_vectors={"v": path})
        stored = read(tmp_path / store, "embeddings/v")["vector"]
        assert stored["word"].values.tolist() == [*words[1:5], *words[6:]]
        assert remarks(tmp_path / store).keys() == {words[0], words[5]}
        expected = vectors[listed.index(f"{words[6]}/2.png")]
        np.testing.assert_allclose(stored.sel(word=words[6], image=2), expected, rtol=1e-6)
    write(photos / words[1] / "9.png", saved(photo(0)))
    with pytest.raises(InputError, match=r"no vector for .*9\.png.*--overwrite"):
        dla_store.ingest(tmp_path / "a.zarr")
