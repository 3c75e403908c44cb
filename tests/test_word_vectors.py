"""Files of word vectors."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

import dla_store
from dla_store import InputError
from dla_store.ingestion.tables import vector_formats, word_vectors
from tests.helpers import read, write

EXPECTED = {"otter": [0.5, -2, 0.25], "crab": [4, 1.5, -6]}
LINES = "otter 0.5 -2 0.25\ncrab 4 1.5 -6\n"
FRAME = pd.DataFrame(EXPECTED).T


def vectors(path, listed=EXPECTED):
    found = word_vectors.read(vector_formats.vector_files(str(path)), list(listed))
    return {word: vector.tolist() for word, vector in found.items()}


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("blank.vec", "3 3\n\t 9 9 9\n" + LINES),
        ("blank.txt", "  9 9 9\n\u00a0 9 9 9\n" + LINES),
        ("near.vec", "4 3\notter\u00a0 9 9 9\ncrab- 8 8 8\n" + LINES),
        ("odd.txt", b"Otter 9 9 9\n_crab 8 8 8\nemu nan 1 1\n\xc3 1 1 1\n" + LINES.encode()),
        ("tabs.tsv", LINES.replace(" ", "\t")),
        ("bare.csv", LINES.replace(" ", ";").replace(".", ",")),
        ("pandas.csv", FRAME.to_csv()),
        ("pandas.tsv", FRAME.to_csv(sep="\t")),
        ("named.csv.gz", gzip.compress(FRAME.rename_axis("word").to_csv().encode(), mtime=0)),
        ("last.csv", FRAME.add_prefix("d").assign(word=FRAME.index).to_csv(index=False)),
        ("extra.csv", FRAME.add_prefix("d").assign(kind="animal").to_csv()),
        ("more.csv", FRAME.add_prefix("d").assign(id=[1, 2], frequency=[70, 8]).to_csv()),
        ("own.csv", "concept,x,y,z\n" + LINES.replace(" ", ",")),
        ("r.csv", '"","word","V1","V2","V3"\n"1","otter",.5,-2,.25\n"2","crab",4,1.5,-6'),
        ("r.txt", '"V1" "V2" "V3"\n"otter" .5 -2 .25\n"crab" 4 1.5 -6'),
        ("unicode.txt", LINES.replace(" ", "\t").encode("utf-16")),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_forms_of_a_file(tmp_path, name, content):
    assert vectors(write(tmp_path / name, content)) == EXPECTED


def test_a_table_s_numbers_are_read_as_a_word_list_s(tmp_path):
    path = write(tmp_path / "v.csv", 'word,d1,d2\notter,"1,200",\u22122.5\ncrab,870,0.5')
    assert vectors(path) == {"otter": [1200, -2.5], "crab": [870, 0.5]}


def test_the_exact_spelling_wins(tmp_path):
    path = write(tmp_path / "v.txt", "Ice_Cream 1 1\nice-cream 2 2\nice_cream 3 3\nParis 4 4")
    assert vectors(path, ["ice cream"]) == {"ice cream": [3, 3], "paris": [4, 4]}
    assert vectors(path, ["ice-cream"])["ice-cream"] == [2, 2]


def test_a_binary_file_longer_than_a_block(tmp_path):
    rows = np.random.default_rng(0).normal(size=(2000, 300)).astype("<f4")
    body = b"".join(b"w%d %s\n" % (n, row.tobytes()) for n, row in enumerate(rows))
    found = vectors(write(tmp_path / "v.bin", b"2000 300\n" + body))
    assert found == {f"w{n}": row.tolist() for n, row in enumerate(rows)}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.bin", "2 3\n" + LINES, "is text"),
        ("v.bin", LINES, "is text"),
        ("v.vec", "3 3\n" + LINES + "emu 1 2\n", "line 4, does not have 3 numbers"),
        ("v.txt", LINES + "emu 1  2\n", "line 3, "),
        ("v.txt", LINES + "emu 1.0 2 3 4\n", "line 3, does not have 3 numbers"),
        ("v.txt", LINES.replace("1.5", "nan"), "line 2, has something other"),
        ("v.txt", LINES.replace("1.5", "1e99"), "line 2, has something other"),
        ("v.txt", LINES.replace("1.5", "one"), "line 2, has something other"),
        ("v.csv", FRAME.to_csv().replace("1.5", ""), "row 3, has something other"),
        ("v.txt", LINES.replace("\n", "\r"), "line ends"),
        ("v.npy", "", "no list of words"),
    ],
)
def test_a_fault_is_placed(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        vectors(write(tmp_path / name, content))


@pytest.mark.parametrize("words", ["otter\ncrab", "word\r\notter\r\ncrab\r\n\r\n"])
def test_an_array_with_its_words(tmp_path, words):
    store, array = tmp_path / "s.zarr", write(tmp_path / "v.npy", npy(FRAME.to_numpy()))
    options = {"words": write(tmp_path / "w.txt", "crab\notter"), "word_vectors": {"v": array}}
    for wrong in ("otter\n", "otter\ncrab\nemu"):
        write(tmp_path / "v.txt", wrong)
        with pytest.raises(InputError, match=r"has 2 rows, and .*v.txt lists [13] words"):
            vectors(array)
    write(tmp_path / "v.txt", words)
    dla_store.ingest(store, **options)
    assert read(store, "word_vectors/v")["vector"].to_pandas().T.to_dict("list") == EXPECTED
    write(tmp_path / "v.txt", "crab\notter\n")
    with pytest.raises(InputError, match="its file has changed"):
        dla_store.ingest(store, **options)
