"""Photos as they are saved and laid out."""

import io
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps

import dla_store
from dla_store import InputError
from dla_store.ingestion.files import fetching
from dla_store.ingestion.files.fetching import FetchError
from dla_store.ingestion.photos import decode as decoding
from dla_store.ingestion.photos.decode import UnreadableError, decode
from dla_store.ingestion.photos.kernels import signature
from tests.helpers import cli, files_of, library, photo, read, remarks, saved, write

WORDS = ("cat", "ice cream", "owl")


def lay_out(folder, pattern, words=WORDS, count=3):
    for index, word in enumerate(words):
        for number in range(count):
            write(folder / pattern.format(word=word, n=number), saved(photo([index, number])))
    return folder


def ingested(tmp_path, images, **options):
    dla_store.ingest(tmp_path / "s.zarr", images=images, **{"min_images": 1, **options})
    return read(tmp_path / "s.zarr", "histograms/colour")["histogram"]


def error(content, expected):
    return np.abs(np.asarray(decode(content), float) - np.asarray(expected.convert("RGB"))).mean()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return ingested(folder, lay_out(folder / "photos", "{word}/{n}.png"))


@pytest.mark.parametrize("packing", [None, "zip", "tar", "gztar"])
@pytest.mark.parametrize(
    "pattern", ["{word}/{n}.PNG", "all/set/{word}/{n}.png", "{word}/images/{n}.png"]
)
def test_layouts_give_the_same_histograms(tmp_path, clean, pattern, packing):
    folder = lay_out(tmp_path / "photos", pattern, ["Cat", "Ice_Cream", "owl"])
    for clutter in ("__MACOSX/Cat/._0.png", pattern.format(word="owl", n="._0"), "Thumbs.db"):
        write(folder / clutter, b"\0")
    source = shutil.make_archive(tmp_path / "p", packing, folder) if packing else folder
    assert ingested(tmp_path, source, strict=True).equals(clean)


@pytest.mark.parametrize(
    ("separator", "slash", "encoding"), [(",", "/", "utf-8"), (";", "\\", "utf-16")]
)
def test_a_table_of_photos(tmp_path, clean, separator, slash, encoding):
    lay_out(tmp_path, "f/{word}{n}.png")
    rows = [
        ("Word", "Path"),
        *((w.title(), f"f{slash}{w}{n}.png") for w in WORDS for n in (2, 0, 1)),
        ("owl", "gone.png"),
    ]
    table = write(tmp_path / "p.csv", "\r\n".join(map(separator.join, rows)).encode(encoding))
    assert ingested(tmp_path, table).equals(clean)
    assert remarks(tmp_path / "s.zarr") == {"gone.png": "no such file"}


def test_a_table_finds_files_whose_accents_are_composed_otherwise(tmp_path):
    write(tmp_path / "caf\u00e9.png", saved(photo(0)))
    assert (
        ingested(tmp_path, write(tmp_path / "p.csv", "word,path\ncat,cafe\u0301.png"), strict=True)
        .notnull()
        .all()
    )


def test_a_table_s_words_are_whole_and_slips_join_them(tmp_path):
    typed = ["cup/mug", "mug", "ice cream", "Ice-cream", "ice cream.", "ice cream"]
    rows = [
        f"{word},{write(tmp_path / f'{n}.png', saved(photo(n)))}" for n, word in enumerate(typed)
    ]
    histograms = ingested(tmp_path, write(tmp_path / "p.csv", "\n".join(["word,path", *rows])))
    counts = histograms.isel(bin=0).count("image").to_series().to_dict()
    assert counts == {"cup/mug": 1, "ice cream": 4, "mug": 1}


def test_imagenet_folders_through_the_word_list(tmp_path, clean):
    ids = ["n02121620", "n07614500", "n01621127"]
    folder = lay_out(tmp_path / "p", "train/{word}/images/{n}.png", ids)
    listed = write(
        tmp_path / "w.csv", "word,synset\n" + "\n".join(map(",".join, zip(WORDS, ids, strict=True)))
    )
    assert ingested(tmp_path, folder, words=listed).equals(clean)


def test_two_folders_for_a_word_are_never_merged_in_silence(tmp_path):
    folder = lay_out(tmp_path / "p", "{word}/{n}.png", ["bat1", "bat2", "owl"])
    with pytest.raises(InputError, match=r"bat \(bat1, bat2\).*--homonyms"):
        ingested(tmp_path, folder)
    for rule, counts in {"merge": [6, 3], "first": [3, 3], "drop": [3]}.items():
        histograms = ingested(tmp_path, folder, homonyms=rule, overwrite=True)
        assert histograms.isel(bin=0).count("image").values.tolist() == counts


def test_mismatched_words_and_folders_are_listed(tmp_path):
    folder = lay_out(tmp_path / "p", "{word}/{n}.png", ["cat", "elefant"])
    ingested(tmp_path, folder, words=write(tmp_path / "w.txt", "cat\nelephant"))
    assert remarks(tmp_path / "s.zarr") == {
        "elefant": "a folder without a listed word: near elephant",
        "elephant": "a word without photos: near elefant",
    }


def test_the_next_photo_replaces_one_that_is_skipped(tmp_path):
    folder, grey = tmp_path / "p", photo(5).convert("L")
    contents = [
        saved(photo(0)),
        saved(photo(1), "JPEG")[:-200],
        saved(photo(0), "JPEG", quality=95),
        saved(grey),
        saved(photo(2)),
        saved(photo(3)),
    ]
    for number, content in zip((1, 2, 3, 4, 10, 11), contents, strict=True):
        write(folder / f"cat/{number}.jpg", content)
    write(folder / "owl/1.png", saved(photo(4)))
    with pytest.raises(InputError, match=r"--strict.*cat/2\.jpg"):
        ingested(tmp_path, folder, strict=True)
    ingested(tmp_path, folder, images_per_word=2, colour_only=True)
    store = tmp_path / "s.zarr"
    assert read(store, "images")["file"].values.tolist() == [
        ["cat/1.jpg", "cat/10.jpg"],
        ["owl/1.png", ""],
    ]
    causes = {name: reason.partition(":")[0] for name, reason in remarks(store).items()}
    assert causes == {"cat/2.jpg": "unreadable", "cat/3.jpg": "duplicate", "cat/4.jpg": "greyscale"}


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *(("JPEG", mode, {"quality": 95, "progressive": True}) for mode in ("RGB", "CMYK", "L")),
        ("JPEG", "RGB", {"quality": 95, "exif": b"Exif\0\0II*\0\xff\xff\xff\x7f broken"}),
        *(("PNG", mode, {}) for mode in ("RGBA", "P", "LA", "1")),
        ("WEBP", "RGB", {"lossless": True}),
        *((kind, "P", {}) for kind in ("TIFF", "GIF", "BMP")),
    ],
)
def test_formats_and_modes(kind, mode, options):
    image = photo(0, (100, 80)).convert(mode)
    assert error(saved(image, kind, **options), image) < 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP"])
def test_orientation(orientation, kind):
    image = photo(0, (100, 80))
    image.getexif()[0x0112] = orientation
    options = {} if kind == "TIFF" else {"quality": 95}
    assert (
        error(saved(image, kind, exif=image.getexif(), **options), ImageOps.exif_transpose(image))
        < 3
    )


def test_deep_grey_is_scaled_and_transparency_is_white():
    deep = Image.fromarray(np.array([[0, 0x4000, 0xFFFF]], np.uint16))
    assert np.asarray(decode(saved(deep)))[0, :, 0].tolist() == [0, 64, 255]
    assert decode(saved(Image.new("RGBA", (2, 2), (9, 9, 9, 0)))).getpixel((0, 0)) == (255,) * 3


def test_a_large_photo_is_shrunk_and_a_huge_one_refused(monkeypatch):
    content = saved(photo(0, (3000, 2000)), "JPEG", quality=95)
    assert error(content, photo(0, (128, 85))) < 2
    monkeypatch.setattr(decoding, "MAX_PIXELS", 5_000_000)
    with pytest.raises(UnreadableError, match="over the limit"):
        decode(content)


def test_real_samples_match_pillow_s_own_reading(real):
    unreadable, compared = set(), 0
    for path in (real / "samples/images").rglob("*"):
        if not path.name.lower().endswith(decoding.SUFFIXES):
            continue
        try:
            decode(content := path.read_bytes())
        except UnreadableError:
            unreadable.add(path.name)
            continue
        with Image.open(path) as opened:
            theirs = ImageOps.exif_transpose(opened)
        if theirs.mode.startswith("I"):
            theirs = Image.fromarray((np.asarray(theirs) // 256).astype(np.uint8))
        theirs = Image.alpha_composite(
            Image.new("RGBA", theirs.size, "white"), theirs.convert("RGBA")
        )
        theirs.thumbnail((128, 128))
        # Pillow leaves out colour profiles, so those differ a little.
        assert error(content, theirs) < (25 if "icc_profile" in opened.info else 1.5), path
        compared += 1
    assert compared > 20
    assert all(name.startswith("x") or "trunc" in name for name in unreadable), unreadable


def test_signatures_are_box_averages_at_every_size():
    rng = np.random.default_rng(0)
    for width, height in enumerate(rng.permutation(128) + 1, 1):
        pixels = rng.integers(0, 256, (height, width, 3), np.uint8)
        ours = signature(np.frombuffer(pixels.tobytes(), np.uint8), width)
        pillows = Image.fromarray(pixels).resize((16, 16), Image.Resampling.BOX)
        np.testing.assert_allclose(ours.astype(int), np.ravel(pillows), atol=1)


MANY = ("crab", "lamp", "otter", "piano", "train")


def counts_in(store):
    return read(store, "images")["n_images"].to_series().to_dict()


@pytest.mark.parametrize("has_list", [False, True])
@pytest.mark.parametrize(
    ("pattern", "splits"),
    [
        ("{split}/{word}/0.png", ["train", "val", "test"]),
        ("data/{split}/images/{word}/0.png", ["Training", "valid_set", "test2017"]),
        ("{split}/{word[0]}/{word}/0.png", ["train", "val", "extra"]),
        ("{word[0]}/{word}/{split}.png", "123"),
        ("object_images_{word[0]}-z/{word}/{split}.png", "123"),
        ("{split}/{word}/0.png", ["studio", "street", "web"]),
        ("{split}/{index:03}.{word}/0.png", ["part_1", "part_2", "part_3"]),
        ("n0000000{index}-{word}/{split}.png", "123"),
        ("{word}/{split}/0.png", ["train", "val", "test"]),
        ("{word}/{split}/0.png", ["front", "side", "top"]),
    ],
)
def test_splits_indexes_and_serial_numbers_are_not_words(tmp_path, pattern, splits, has_list):
    for index, word in enumerate(MANY):
        for number, split in enumerate(splits):
            name = pattern.format(word=word, split=split, index=index)
            write(tmp_path / "p" / name, saved(photo([index, number])))
    listed = write(tmp_path / "w.txt", "\n".join(MANY)) if has_list else None
    dla_store.ingest(tmp_path / "s.zarr", images=tmp_path / "p", words=listed, strict=True)
    assert counts_in(tmp_path / "s.zarr") == dict.fromkeys(MANY, 3)


@pytest.mark.parametrize("words", [("a", "b", "c"), ("8 ball", "test", "train")])
def test_words_that_look_like_divisions_stay_words(tmp_path, words):
    assert tuple(ingested(tmp_path, lay_out(tmp_path / "p", "{word}/{n}.png", words)).word) == words


@pytest.mark.parametrize(
    ("photos", "derived"),
    [
        ("images/{word}/{n}.png", "masks/{word}/{n}.png"),
        ("rgb/{word}/{n}.png", "Segmentations/{word}/{n}.png"),
        ("{word}/{n}.png", "{word}/_thumbs/{n}.png"),
    ],
)
def test_masks_and_thumbnails_are_not_photos(tmp_path, photos, derived):
    words = (*MANY, "masks")
    for pattern in (photos, derived):
        for seed, word in enumerate(words):
            write(
                tmp_path / "p" / pattern.format(word=word, n=0), saved(photo([seed, len(pattern)]))
            )
    dla_store.ingest(tmp_path / "s.zarr", images=tmp_path / "p")
    files = read(tmp_path / "s.zarr", "images")["file"].values.tolist()
    assert files == [[photos.format(word=word, n=0)] for word in sorted(words)]
    assert set(remarks(tmp_path / "s.zarr")) == {derived.format(word=w, n=0) for w in words}


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_word_s_senses_may_have_gaps(tmp_path, is_listed):
    names = ["baton1", "baton4", "bow1", "bow2", "bow3", "mp3", "mp4"]
    folder, words = lay_out(tmp_path / "p", "{word}/{n}.png", names), ["baton", "bow", "mp3", "mp4"]
    options = {"words": write(tmp_path / "w.txt", "\n".join(words))} if is_listed else {}
    with pytest.raises(InputError, match=r"baton \(baton1, baton4\), bow \(bow1, bow2, bow3\)\."):
        ingested(tmp_path, folder, **options)
    assert list(ingested(tmp_path, folder, homonyms="first", **options).word) == words


def test_a_file_server_s_thumbnails_are_not_photos(tmp_path, clean):
    folder = lay_out(tmp_path / "p", "{word}/{n}.png")
    lay_out(folder, "{word}/@eaDir/{n}.png/SYNOPHOTO_THUMB_S.png", WORDS[::-1])
    lay_out(folder, "#recycle/{word}/{n}.png", ["dog"])
    assert ingested(tmp_path, folder, strict=True).equals(clean)


@pytest.mark.parametrize(
    ("rule", "folders"), [("first", {"bat1"}), ("merge", {"bat1", "bat2"}), ("drop", set())]
)
def test_homonyms_in_the_word_list_pick_their_folders(tmp_path, rule, folders):
    folder = lay_out(tmp_path / "p", "{word}/{n}.png", ["bat1", "bat2", "otter"], 1)
    listed = write(tmp_path / "w.tsv", "Word\tuniqueID\nbat\tbat1\nbat\tbat2\notter\totter")
    ingested(tmp_path, folder, words=listed, columns={"folder": "uniqueID"}, homonyms=rule)
    used = {name.partition("/")[0] for name in read(tmp_path / "s.zarr", "images").file.values.flat}
    assert used - {""} == {*folders, "otter"}
    if rule == "drop":
        assert remarks(tmp_path / "s.zarr")["bat2"] == "a folder without a listed word: for bat"


def test_the_word_list_tells_folders_of_one_name_apart_by_path(tmp_path):
    folder = lay_out(tmp_path / "p", "{word}/{n}.png", ["animal/bat", "animal/owl", "toy/bat"], 1)
    listed = write(tmp_path / "w.csv", "word,folder\nbat,C:\\p\\animal\\bat\nclub,toy/bat\nowl,")
    ingested(tmp_path, folder, words=listed)
    files = read(tmp_path / "s.zarr", "images")["file"].values.ravel().tolist()
    assert files == ["animal/bat/0.png", "toy/bat/0.png", "animal/owl/0.png"]


@pytest.mark.parametrize("place", ["p.csv", "tables/p.csv", "photos/p.csv"])
@pytest.mark.parametrize("root", ["C:\\Users\\Ann", "\\\\server\\share", "file:///D:"])
def test_a_table_that_was_made_on_windows(tmp_path, clean, root, place):
    lay_out(tmp_path / "photos", "{word}/{n}.png")
    write(tmp_path / "9.png", saved(photo(9)))
    rows = [f"{word},{root}\\photos\\{word}\\{n}.png" for word in WORDS for n in (0, 1, 2, 9)]
    table = write(tmp_path / place, "\r\n".join(["word,path", *rows]))
    assert ingested(tmp_path, table).equals(clean)


def test_the_default_minimum_follows_the_usual_word(tmp_path):
    folder, store = lay_out(tmp_path / "p", "{word}/{n}.png"), tmp_path / "s.zarr"
    write(folder / "emu/0.png", saved(photo(99)))
    dla_store.ingest(store, images=folder)
    assert counts_in(store) == dict.fromkeys(WORDS, 3)
    assert remarks(store) == {"emu": "too few photos for --min-images 3: 1"}
    lay_out(folder, "{word}/{n}.png", [*WORDS[:2], "ant", "bee"], 12)
    with pytest.raises(InputError, match=r"--min-images 10: owl.*--overwrite"):
        dla_store.ingest(store)


@pytest.mark.parametrize("options", [{"min_images": 4}, {"min_images": 2, "strict": True}])
def test_too_few_listed_photos_are_refused_before_any_is_read(tmp_path, monkeypatch, options):
    write(lay_out(tmp_path / "p", "{word}/{n}.png") / "emu/0.png", saved(photo(99)))
    monkeypatch.delattr(decoding, "_decode")
    with pytest.raises(InputError, match=r"too few photos for --min-images \d: (cat \(3|emu \(1)"):
        ingested(tmp_path, tmp_path / "p", **options)


def test_a_damaged_avif_is_unreadable():
    content, refused = saved(photo(0, (64, 64)), "AVIF"), 0
    assert error(content, photo(0, (64, 64))) < 4
    for start in range(20, len(content), 16):
        try:
            decode(content[:start] + b"\xff" * 16 + content[start + 16 :])
        except UnreadableError:
            refused += 1
    assert refused > 5


def test_heic_is_read_upright_or_asks_for_its_extra(tmp_path, monkeypatch):
    library("pillow_heif")
    import pillow_heif

    image, content = photo(0, (100, 80)), io.BytesIO()
    image.getexif()[0x0112] = 6
    pillow_heif.from_pillow(image.copy()).save(content, quality=95, exif=image.getexif().tobytes())
    assert error(content.getvalue(), ImageOps.exif_transpose(image)) < 3
    assert "HEIF" not in Image.OPEN
    with pytest.raises(UnreadableError):
        decode(content.getvalue()[:-300])
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"IMG_1\.HEIC.*`heic` extra"):
        ingested(tmp_path, write(tmp_path / "p/cat/IMG_1.HEIC", content.getvalue()).parents[1])


def test_damaged_exif_costs_no_photo_and_makes_no_noise(tmp_path):
    cut_short = b"Exif\0\0II*\0\x08\0\0\0\x05\0"  # it promises five tags
    content = saved(photo(0), "JPEG", exif=cut_short)
    with pytest.warns(UserWarning, match="Corrupt EXIF"):
        assert error(content, photo(0)) < 8
    folder = write(tmp_path / "p/cat/0.jpg", content).parents[1]
    assert "Warning" not in cli("ingest", tmp_path / "s.zarr", images=folder, strict=True).stderr


def test_reading_and_describing_change_nothing_process_wide():
    library("cv2")
    program = """
import warnings, cv2, numpy
cv2.setNumThreads(3)
from dla_store.ingestion.features import sift
sift.descriptors(numpy.zeros((20, 20, 3), 'uint8'))
assert cv2.getNumThreads() == 3 and 'PIL' not in str(warnings.filters)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("sift", [False, True])
def test_a_failed_read_fails_the_command_and_a_rerun_has_the_photo(
    tmp_path, clean, web, monkeypatch, sift
):
    monkeypatch.setattr(fetching, "PAUSES", (0,))
    lay_out(web.folder, "{word}{n}.png", ["cat", "ice", "owl"])
    rows = [f"{word},{web.url}/{word[:3]}{n}.png" for word in WORDS for n in range(3)]
    table = write(tmp_path / "p.csv", "\n".join(["word,path", *rows]))
    with monkeypatch.context() as patch:
        handler = web.RequestHandlerClass.func
        serve = handler.do_GET
        patch.setattr(
            handler, "do_GET", lambda own: own.send_error(403) if "owl1" in own.path else serve(own)
        )
        with pytest.raises(FetchError, match=r"owl1\.png"):
            ingested(tmp_path, table, sift=sift)
    (web.folder / "cat2.png").rename(tmp_path / "away")
    with pytest.raises(FetchError, match=r"cat2\.png"):
        ingested(tmp_path, table)
    (tmp_path / "away").rename(web.folder / "cat2.png")
    assert ingested(tmp_path, table).equals(clean)


def test_a_table_s_missing_file_is_taken_once_it_is_back(tmp_path, clean):
    lay_out(tmp_path, "{word}{n}.png")
    rows = [f"{word},{word}{n}.png" for word in WORDS for n in range(3)]
    (tmp_path / "owl0.png").rename(tmp_path / "away")
    ingested(tmp_path, write(tmp_path / "p.csv", "\n".join(["word,path", *rows])))
    (tmp_path / "away").rename(tmp_path / "owl0.png")
    dla_store.ingest(tmp_path / "s.zarr")
    assert read(tmp_path / "s.zarr", "histograms/colour")["histogram"].equals(clean)


def test_only_other_pixels_are_a_change(tmp_path, clean):
    folder = lay_out(tmp_path / "p", "{word}/{n}.png")
    ingested(tmp_path, folder)
    os.utime(folder / "cat/0.png", (1e9, 1e9))
    write(folder / "cat/1.png", saved(photo([0, 1]), compress_level=0))
    (folder / "owl/2.png").rename(folder / "owl/7.png")
    assert ingested(tmp_path, folder).equals(clean)
    assert ingested(tmp_path, shutil.make_archive(tmp_path / "z", "zip", tmp_path, "p")).equals(
        clean
    )
    before, pixels = files_of(tmp_path / "s.zarr"), np.array(photo([0, 1]))
    pixels[5, 5, 0] ^= 1
    write(folder / "cat/1.png", saved(Image.fromarray(pixels)))
    with pytest.raises(InputError, match=r"changed or missing: p/cat/1\.png\. Add --overwrite"):
        ingested(tmp_path, folder)
    assert files_of(tmp_path / "s.zarr") == before
