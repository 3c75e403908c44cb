"""Each photo, and its near duplicates, counts for one word only."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import dla_store
from dla_store import InputError
from dla_store.ingestion.features import graphs
from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos import kernels
from dla_store.ingestion.photos.selection import Dealer
from tests.helpers import assert_same, contents, photo, read, remarks, saved, write

SETTINGS = {"images_per_word": 50, "keep_duplicates": False, "colour_only": False}


def dealt(signatures, lists, **settings):
    """The numbers of each word's photos, and how often more had to be read."""
    files = {word: [File(str(n), "", 0, "") for n in own] for word, own in lists.items()}
    dealer, known, rounds = Dealer(files, SETTINGS | settings), {}, []

    def read_more(unread):
        rounds.append(len(unread))
        known.update({file: signatures[int(file.name)] for file in unread})

    dealer.deal(known, read_more)
    return {word: [int(f.name) for f in own] for word, own in dealer.chosen.items()}, len(rounds)


def signature(image):
    return kernels.signature(np.frombuffer(image.tobytes(), np.uint8), image.width)


def plainly_dealt(signatures, lists, most):
    """The definition, with every pair tried."""
    values = np.array(signatures, float)
    deviations = values.reshape(len(values), -1, 3).std(axis=1).mean(axis=1)
    queues = {word: list(lists[word]) for word in sorted(lists, key=lambda w: len(lists[w]))}
    chosen, taken = {word: [] for word in queues}, []
    while waiting := [word for word in queues if queues[word] and len(chosen[word]) < most]:
        word = min(waiting, key=lambda word: len(chosen[word]))
        own = queues[word].pop(0)
        gaps = np.sqrt(((values[taken] - values[own]) ** 2).mean(axis=1))
        if not (gaps <= 0.15 * np.minimum(deviations[taken], deviations[own])).any():
            chosen[word].append(own)
            taken.append(own)
    return chosen


def test_dealing_matches_the_definition():
    rng = np.random.default_rng(0)
    originals = np.array([signature(photo(seed)) for seed in range(150)])
    noise = rng.normal(size=(3, *originals.shape)) * rng.uniform(0, 12, (3, 150, 1))
    signatures = np.vstack((originals + noise).clip(0, 255).astype(np.uint8))
    lists = {f"w{n}": rng.permutation(450)[: rng.integers(1, 90)].tolist() for n in range(20)}
    expected = plainly_dealt(signatures, lists, 15)
    assert 160 < sum(map(len, expected.values())) < 300  # some copies are near, and some are not
    assert dealt(signatures, lists, images_per_word=15)[0] == expected


def test_keep_duplicates_keeps_them_within_a_word_only():
    signatures = [signature(photo(seed)) for seed in (0, 0, 0, 1, 2)]
    chosen, _ = dealt(signatures, {"cat": [0, 1], "owl": [3, 2, 4]}, keep_duplicates=True)
    assert chosen == {"cat": [0, 1], "owl": [3, 4]}


def test_a_long_run_of_copies_is_read_in_few_rounds():
    signatures = [signature(photo(0))] * 2000 + [signature(photo(1))]
    chosen, rounds = dealt(signatures, {"cat": range(2001)}, images_per_word=2)
    assert chosen == {"cat": [0, 2000]}
    assert rounds < 15


def test_distinct_things_on_white_are_all_kept_and_their_copies_found():
    rng, signatures = np.random.default_rng(0), []
    for _ in range(400):
        image, (x, y) = Image.new("RGB", (64, 64), "white"), rng.integers(8, 20, 2)
        mask = Image.new("1", (64, 64))
        ImageDraw.Draw(mask).ellipse((32 - x, 32 - y, 32 + x, 32 + y), 1)
        image.paste(photo(rng.integers(1 << 30), (64, 64)), mask=mask)
        signatures.append(signature(image))
    lists = {f"w{n}": list(range(n, 400, 20)) for n in range(20)}
    assert dealt(signatures, lists)[0] == lists
    copies = np.array(signatures) - rng.integers(0, 4, (400, 768)).clip(max=signatures)
    signatures += list(copies.astype(np.uint8))
    lists = {"originals": range(400), "copies": range(799, 399, -1)}
    assert sum(map(len, dealt(signatures, lists, images_per_word=400)[0].values())) == 400


def test_few_pairs_of_many_photos_share_a_hash():
    index = kernels.Index.with_room_for(count := 4000)
    for number in range(1, count + 1):
        index.signatures[number] = signature(photo(number))
        assert not kernels.find_duplicate(index, number, -1)
        kernels.file_photo(index, number, number)
    sizes = np.concatenate([np.unique(h, return_counts=True)[1] for h in index.hashes[:, 1:-1]])
    assert (sizes * (sizes - 1)).sum() < 1e-4 * count**2


@pytest.fixture(scope="module")
def tagged(ingested):
    """Photos that show nothing, each tagged with a word and with some that are used like it."""
    distances = read(ingested, "word_distance/dst")["distance"]
    words, nearest = distances["word"].values, np.argsort(distances.values, axis=1)
    return [words[nearest[n % len(words), : 3 + n % 4]].tolist() for n in range(12 * len(words))]


def lay_out(folder, tagged, layout, seed=0):
    rows = ["word,path"]
    for number, words in enumerate(tagged):
        image = photo([seed, number])
        rows += [f"{word},{number}.png" for word in words]
        if layout == "table":
            write(folder / f"{number}.png", saved(image))
        for copy, word in enumerate(words if layout == "copies" else []):
            content = saved(image, "JPEG", quality=100 - copy, subsampling=0) if copy else None
            write(folder / f"{word}/{number}.jpg", content or saved(image))
    return write(folder / "p.csv", "\n".join(rows)) if layout == "table" else folder


@pytest.mark.parametrize("layout", ["table", "copies"])
def test_meaningless_photos_that_words_share_score_chance(ingested, tagged, tmp_path, layout):
    scores = []
    for seed in range(2):
        source, store = (
            lay_out(tmp_path / str(seed), tagged, layout, seed),
            tmp_path / f"{seed}.zarr",
        )
        dla_store.ingest(store, corpus=ingested, images=source, min_images=3)
        names = [name for name in read(store, "images")["file"].values.flat if name]
        assert sorted(int(n[:-4].rpartition("/")[2]) for n in names) == list(range(len(tagged)))
        assert all(
            why.startswith("under several words: dealt to") for why in remarks(store).values()
        )
        scores.append(dla_store.evaluate(store, known="max")["accuracy"].mean())
    assert abs(np.mean(scores) - 0.5) < 0.09


@pytest.mark.parametrize("layout", ["table", "copies"])
def test_adding_shared_photos_equals_a_fresh_ingest(tagged, tmp_path, layout):
    options = {"images_per_word": 5, "min_images": 1}
    first = [words[: n % 3] for n, words in enumerate(tagged[:90])]
    dla_store.ingest(tmp_path / "s.zarr", images=lay_out(tmp_path / "p", first, layout), **options)
    source = lay_out(tmp_path / "p", tagged[:120], layout)
    for name in ("s.zarr", "fresh.zarr"):
        dla_store.ingest(tmp_path / name, images=source, **options)
    assert_same(contents(tmp_path / "s.zarr"), contents(tmp_path / "fresh.zarr"))


def test_photos_with_equal_vectors_count_for_one_word(tmp_path):
    names = [f"{word}/{n}.png" for word in ("cat", "owl") for n in range(3)]
    for seed, name in enumerate(names):
        write(tmp_path / "p" / name, saved(photo(seed)))
    dla_store.ingest(store := tmp_path / "s.zarr", images=tmp_path / "p", min_images=1)
    np.save(tmp_path / "v.npy", np.eye(6)[[0, 1, 2, 3, 0, 3]])
    write(tmp_path / "v.txt", "\n".join(names))
    for options in ({"image_vectors": {"v": tmp_path / "v.npy"}}, {"sigmas": "2,4"}):
        dla_store.ingest(store, **options, overwrite="sigmas" in options)
        (tmp_path / "v.npy").unlink(missing_ok=True)
        assert remarks(store) == {
            "owl/1.png": "under several words: dealt to cat, since it has the vector of cat/0.png"
        }
        for name, variable in (("embeddings/v", "vector"), ("histograms/colour", "histogram")):
            assert read(store, name)[variable][..., 0].count("image").values.tolist() == [3, 2]


def test_a_plain_ingest_puts_a_format_1_store_right(tagged, tmp_path, monkeypatch):
    options = {"images": lay_out(tmp_path / "p", tagged[:30], "table"), "min_images": 1}
    images, read_file = graphs.images, File.read

    def read_most(file, limit):
        if file.name == "7.png":
            raise InputError("cannot be read: Permission denied.")
        return read_file(file, limit)

    with monkeypatch.context() as patch:  # format 1 kept every copy, and no signatures
        patch.setattr(kernels, "find_duplicate", lambda *_: 0)
        patch.setattr(kernels, "file_photo", lambda *_: None)
        patch.setattr(graphs, "images", lambda *a: images(*a).drop_vars(["signature", "checksum"]))
        patch.setattr(File, "read", read_most)
        dla_store.ingest(tmp_path / "old.zarr", **options)
    assert read(tmp_path / "old.zarr", "images")["n_images"].sum() > 100
    assert remarks(tmp_path / "old.zarr").keys() == {"7.png"}
    dla_store.ingest(tmp_path / "old.zarr")
    dla_store.ingest(tmp_path / "fresh.zarr", **options)
    assert_same(contents(tmp_path / "old.zarr"), contents(tmp_path / "fresh.zarr"))
