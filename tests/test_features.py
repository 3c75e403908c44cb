"""Histograms and embeddings against plain versions."""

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
from tests.helpers import photo, read, saved, write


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
    files, texton = (
        read(store, "images")["file"].values,
        read(store, "histograms/texton")["histogram"].values,
    )
    order = np.random.default_rng(0).permutation((files != "").sum())
    names = [f"C:\\data\\{name.replace('/', chr(92))}" for name in files[files != ""][order]]
    np.save(tmp_path / "features.npy", 7 * np.sqrt(texton[files != ""])[order])
    write(tmp_path / listing, "\r\n".join(["other/0.png", *names[1:]]))
    with pytest.raises(InputError, match="is not listed in"):
        dla_store.ingest(store, image_vectors={"own": tmp_path / "features.npy"})
    write(tmp_path / listing, "\r\n".join(names))
    dla_store.ingest(store, image_vectors={"own": tmp_path / "features.npy"})
    (tmp_path / "features.npy").unlink()
    dla_store.ingest(store, top_words=30)
    found = dla_store.distances(store, features="own,texton")["appearance"]
    np.testing.assert_allclose(found["own/distance"], found["texton/distance"], atol=1e-5)
