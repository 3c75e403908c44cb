"""Ratings and odd-one-out answers, as they are published."""

import pytest

from dla_store import InputError
from dla_store.ingestion.tables.judgements import read_ratings, read_triplets
from tests.helpers import write


@pytest.mark.parametrize(
    "text",
    [
        "Car\tice_cream\t3.5\ncar\tice cream\t1\n",
        "car;ice cream;3,5\r\ncar;ice cream;1\r\n",
        "rating,word,other_word\n3.5,car,ice cream\n1,car,ice cream",
        "word1\tword2\tPOS\tSimLex999\tconc\ncar\tice cream\tN\t3.5\t4\ncar\tice cream\tN\t1\t4",
        "Word 1,Word 2,Human (mean),1,2\ncar,ice cream,3.5,3,4\ncar,ice cream,1,1,1",
        "# A test set\n# Word 1\tWord 2\tHuman (mean)\ncar\tice cream\t3.5\ncar\tice cream\t1",
        "car-n ice_cream-n 3.500000\ncar-v ice_cream-j 1.000000\n",
        "car\tice cream\tV\t3.5\tNONE\ncar\tice cream\tV\t1\tNONE",
    ],
)
def test_forms_of_ratings(tmp_path, text):
    assert read_ratings(str(write(tmp_path / "r.txt", text))).to_dict("list") == {
        "word": ["car", "car"],
        "other_word": ["ice cream", "ice cream"],
        "rating": [3.5, 1],
    }


@pytest.mark.parametrize("header", ["", "first,second,third,odd,subject\n"])
def test_triplets(tmp_path, header):
    path = write(tmp_path / "t.csv", header + "owl,Bat1,ice_cream,ice cream,7\n" * 2)
    row = {"first": "owl", "second": "bat1", "third": "ice cream", "odd": "ice cream"}
    assert read_triplets(str(path)).to_dict("records") == [row, row]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_ratings, "a,b,high\nc,d,2", "row 1, has 'high'"),
        (read_ratings, "a b 1\nc d\ne f 2", "row 2, has no rating"),
        (read_ratings, "a,b,1\nc,,2", "row 2, lacks a word"),
        (read_ratings, "a,b,1\nc,d,2,5", "row 2, has more cells"),
        (read_ratings, "a,b,1,2", "row 1, does not have the columns"),
        (read_ratings, "", "does not have the columns"),
        (read_triplets, "a,b,c,a\na,b,c,d", "row 2, has a, b, c and then d"),
        (read_triplets, "a,a,c,c", "row 1, has a, a, c"),
    ],
)
def test_a_bad_row_is_named(tmp_path, read, text, cause):
    with pytest.raises(InputError, match=f"j.csv.*{cause}"):
        read(str(write(tmp_path / "j.csv", text)))


def test_every_published_row_is_read(real):
    for path in (real / "wordsim").glob("*.tsv"):
        expected = [float(line.split("\t")[2]) for line in path.read_text().splitlines()]
        assert read_ratings(str(path))["rating"].tolist() == expected
    assert len(read_triplets(str(real / "wordsim/things-triplets.csv"))) == 10_000
