"""Plain text, however it is saved, gives the same tokens."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import textwrap
import unicodedata

import dask
import pytest
from fsspec.compression import compr
from hypothesis import given
from hypothesis import strategies as st

import dla_store
from dla_store import InputError
from dla_store.ingestion.files import file as files
from dla_store.ingestion.text import kernels, numbering, pieces, tokens
from dla_store.ingestion.text.formats import plain as plain_format
from dla_store.labels import natural_order
from tests import plain
from tests.helpers import documents_of, files_of, read, remarks, write

TEXT = "The café's cat isn't well-fed -- it ate 3 mice!\n\n'Naïve', said O'Neil's dog."
DOCUMENTS = [
    ["the", "café", "cat", "isn't", "well-fed", "it", "ate", "3", "mice"],
    ["naïve", "said", "o'neil", "dog"],
]
FRAGMENTS = [
    "a",
    "B",
    "é",
    "ß",
    "я",
    "9",
    "'",
    "’",
    "s",
    "-",
    "_",
    ".",
    "—",
    "“",
    " ",
    "\n",
    "\n\n",
    "\t",
    "abcdefgh",
]


def zstd(content, path):
    with path.open("wb") as raw, compr["zstd"](raw, mode="wb") as stream:
        stream.write(content)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (TEXT, {}),
        ("\ufeff" + TEXT, {}),
        (TEXT.replace("\n", "\r\n"), {}),
        (TEXT.replace("\n", "\r"), {}),
        (TEXT.replace("\n\n", "\n \t\n\n"), {}),
        (TEXT.replace("'", "’"), {}),
        (TEXT.replace(" ", "\u00a0"), {}),
        (TEXT.upper(), {}),
        (unicodedata.normalize("NFD", TEXT), {}),
        ("\n\n".join(textwrap.fill(p, 12, break_on_hyphens=False) for p in TEXT.split("\n\n")), {}),
        (TEXT.encode("cp1252"), {"encoding": "cp1252"}),
        (TEXT.encode("utf-16"), {"encoding": "utf-16"}),
        (TEXT.replace("\n\n", "\n"), {"line_is_document": True}),
    ],
)
def test_ways_of_saving_change_nothing(tmp_path, content, options):
    assert documents_of(write(tmp_path / "a.txt", content), **options) == DOCUMENTS


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=150), st.integers(8, 200), st.integers(4, 64))
def test_any_text_in_any_pieces_matches_the_plain_tokeniser(
    tmp_path_factory, fragments, piece, block
):
    text = "".join(fragments) + " end"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "PIECE_BYTES", piece)
        patch.setattr(plain_format, "BLOCK", block)
        patch.setattr(numbering, "_BLOCK", block)
        patch.setattr(numbering, "_RUNS_A_PART", block)
        found = documents_of(write(tmp_path_factory.mktemp("text") / "a.txt", text))
    assert found == list(plain.documents(text))


def test_numbering_tells_many_similar_runs_apart():
    runs = [f"{'x' * (n % 19)}{n}{'y' * (n % 11)}" for n in range(150_000)]
    table = kernels.Numbering()
    numbers = table.number(" ".join(runs + runs[::-1]).encode(), tokens.PROSE)
    assert table.spelled().tobytes().decode().split() == runs
    assert numbers.tolist() == [*range(len(runs)), *reversed(range(len(runs)))]


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_files_are_read_and_cut_ones_are_refused(tmp_path, suffix):
    path = tmp_path / f"a.txt.{suffix}"
    squeeze = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
    content = squeeze.get(suffix, lambda data: zstd(data, path))(TEXT.encode())
    assert documents_of(write(path, content)) == DOCUMENTS
    with pytest.raises(InputError, match=f"a.txt.{suffix} is damaged or cut short"):
        documents_of(write(path, content[:-12]))


@pytest.mark.parametrize("source", ["folder", "glob", "twice", "zip", "tar", "gztar", "xztar"])
def test_collections_of_files(tmp_path, source):
    folder, (first, second) = tmp_path / "texts", TEXT.split("\n\n")
    paths = [write(folder / "2.txt", first), write(folder / "10.TXT", second)]
    write(folder / ".DS_Store", b"\0\1")
    write(folder / "paper.pdf", b"%PDF\xff")
    simple = {"folder": folder, "glob": folder / "[0-9]*", "twice": [folder, paths[0], folder]}
    corpus = simple.get(source) or shutil.make_archive(tmp_path / "all", source, folder)
    assert documents_of(corpus) == DOCUMENTS
    if source != "glob":
        dla_store.ingest(tmp_path / "s.zarr", corpus=corpus)
        assert set(remarks(tmp_path / "s.zarr")) == {".DS_Store", "paper.pdf"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.encode("cp1252"), "a.txt is not utf-8 text.*--encoding"),
        (TEXT.encode("utf-16"), "a.txt is not utf-8 text.*--encoding"),
        (b"a\0b\0", "NUL bytes"),
        (b" ... \n", "is empty"),
        (b"", "is empty"),
        (b"x" * 70_000, "word of over"),
        (b'{"text": "a b"}', "starts like jsonl"),
    ],
)
def test_bad_text_is_refused_and_leaves_no_store(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        dla_store.ingest(tmp_path / "s.zarr", corpus=write(tmp_path / "a.txt", content))
    assert not (tmp_path / "s.zarr").exists()


@pytest.mark.parametrize("piece", [20, 1000])
def test_one_bad_byte_is_found_and_no_other_encoding_advised(tmp_path, monkeypatch, piece):
    monkeypatch.setattr(pieces, "PIECE_BYTES", piece)
    monkeypatch.setitem(dask.config.config, "scheduler", "sync")
    path = write(tmp_path / "a.txt", "déjà vu\r\n".encode() * 6 + b"caf\xe9 noir\n")
    with pytest.raises(InputError, match="line 7 has the byte 0xE9") as raised:
        documents_of(path)
    assert "cp1252" not in str(raised.value)


def test_the_order_of_sources_changes_nothing(tmp_path):
    paths = [write(tmp_path / f"{name}/1.txt", name) for name in ("otter", "crab")]
    for sources in (paths, [path.parent for path in paths]):
        assert documents_of(sources) == documents_of(sources[::-1]) == [["crab"], ["otter"]]


def test_the_same_text_in_other_files_is_no_change(tmp_path):
    dla_store.ingest(store := tmp_path / "s.zarr", corpus=write(tmp_path / "a.txt", TEXT))
    before = files_of(store / "corpus")
    os.utime(tmp_path / "a.txt", (0, 0))
    dla_store.ingest(store)
    dla_store.ingest(store, corpus=write(tmp_path / "b.txt.gz", gzip.compress(TEXT.encode())))
    assert files_of(store / "corpus") == before
    for changed in (TEXT.replace("cat", "rat"), TEXT.replace("\n\n", " ")):
        with pytest.raises(InputError, match="its files have changed"):
            dla_store.ingest(store, corpus=write(tmp_path / "a.txt", changed))


def test_a_store_with_another_s_corpus_can_be_added_to(ingested, inputs, tmp_path):
    dla_store.ingest(store := tmp_path / "s.zarr", corpus=ingested)
    dla_store.ingest(store, words=inputs["words"])
    dla_store.ingest(store)
    assert read(store, "coals")["vector"].equals(read(ingested, "coals")["vector"])


@pytest.mark.parametrize("packing", ["gz", "zip"])
def test_expansion_is_limited(tmp_path, monkeypatch, packing):
    monkeypatch.setattr(files, "ALWAYS_ALLOWED_BYTES", 1000)
    text = write(tmp_path / "in/a.txt", "a " * 1_000_000)
    packed = write(tmp_path / "a.txt.gz", gzip.compress(text.read_bytes()))
    with pytest.raises(InputError, match="expands to more than"):
        documents_of(
            packed if packing == "gz" else shutil.make_archive(tmp_path / "a", "zip", text.parent)
        )


@given(st.lists(st.text("aB.-/ é0019", max_size=7)))
def test_names_sort_by_their_text_and_the_value_of_their_numbers(names):
    def parts(name):
        pieces = re.split("([0-9]+)", name.lower())
        return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name

    names += ["a10", "a9", "a09", "a", "a0", "a00", "a.9", "A9b"]
    assert sorted(names, key=natural_order) == sorted(names, key=parts)
