"""Word lists, as people and spreadsheets save them."""

import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dla_store import InputError
from dla_store.ingestion.tables.word_list import columns_of, read_word_list, words_of
from tests.helpers import read, write

ROWS = [
    ["Café", "Food", "4.5"],
    ["nan", "Food, baked", ""],
    ["null", "idea", "2"],
    ["TRUE", "idea", "11"],
]
EXPECTED = {
    "category": ["food", "food", "idea", "idea"],
    "all_categories": ["food", "food, baked", "idea", "idea"],
    "aoa": [4.5, None, 2, 11],
}


def assert_read(path, **options):
    words = read_word_list(str(path), **options)
    assert words_of(words) == ["café", "nan", "null", "true"]
    assert columns_of(words) == EXPECTED


@given(
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["My word list"]], [["Study 2", "", ""], []]]),
    pad=st.sampled_from(["{}", " {} "]),
    decimal=st.sampled_from(".,"),
    spare=st.integers(0, 2),
)
def test_any_way_of_saving_a_table(
    tmp_path_factory, separator, encoding, ending, quoting, title, pad, decimal, spare
):
    rows = [["Word", "CATEGORY", "AoA"], *ROWS[:2], ["", "", ""], *ROWS[2:], []]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows(
        title + [[pad.format(c.replace(".", decimal)) for c in row] + [""] * spare for row in rows]
    )
    assert_read(write(tmp_path_factory.mktemp("list") / "w.csv", text.getvalue().encode(encoding)))


def test_a_workbook_with_its_own_headers(tmp_path):
    book = openpyxl.Workbook()
    typed = [
        ["Café", "Food", 4.5],
        ["nan", "Food, baked", None],
        ["null", "idea", 2],
        [True, "idea", 11],
    ]
    for row in [["Norms, 2nd edition"], [], ["Concept", "Kind", "aoa"], *typed]:
        book.active.append(row)
    book.active.merge_cells("B6:B7")
    book.save(tmp_path / "w.xlsx")
    assert_read(tmp_path / "w.xlsx", headers={"word": "Concept", "category": "Kind"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cat\n\n Dog \nword\n", ["cat", "dog", "word"]),
        ("word\ncat\ndog", ["cat", "dog"]),
        ("```csv\r\nword\r\ncat\r\ndog\r\n```\r\n", ["cat", "dog"]),
        ("Ice_Cream\nice cream\nice-cream\ncat", ["cat", "ice cream"]),
    ],
)
def test_a_word_a_line(tmp_path, text, words):
    assert words_of(read_word_list(str(write(tmp_path / "w.txt", text)))) == words


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lists no words"),
        ("concept,kind\ncat,pet", "--columns word=HEADER"),
        ("word,depth\ncat,deep", "no number"),
        ("word,n\ncat,1\ncat,2", r"cat \(rows 2, 3\)"),
        ("word;n\ncat;1,234", "decimals or thousands"),
        ("word;a;n\ncat;4,25;1.200", "decimals or thousands"),
        ("word,n\ncat,1,5", "row 2, has more cells"),
        ("word,n\n,1", "row 2, has no word"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"w.csv.*{cause}"):
        read_word_list(str(write(tmp_path / "w.csv", text)))


def test_numbers_as_spreadsheets_show_them(tmp_path):
    path = write(tmp_path / "w.csv", "word;n\na;1\u00a0200,5\nb;#DIV/0!\nc;−2\nd;12'000")
    assert columns_of(read_word_list(str(path))) == {"n": [1200.5, None, -2, 12_000]}


def test_further_columns_are_word_coordinates(ingested):
    for group in ("coals", "images"):
        np.testing.assert_array_equal(read(ingested, group).coords["depth"], np.arange(20) % 5)


def test_a_slip_in_a_category_makes_no_new_one(tmp_path):
    typed = ["Hand tool", "hand tool", "hand-tool", "hand tool.", "\uff48and tool", "misc."]
    table = "word,category\n" + "\n".join(f"w{n},{cell}" for n, cell in enumerate(typed))
    words = read_word_list(str(write(tmp_path / "w.csv", table)))
    assert columns_of(words) == {"category": ["hand tool"] * 5 + ["misc."]}


def test_a_long_list_is_read_and_checked_to_its_end(tmp_path):
    words = [f"w{number:04}" for number in range(3000)]
    for header in ([], ["word"]):
        path = write(tmp_path / "w.txt", "\n".join(header + words))
        assert words_of(read_word_list(str(path))) == words
        with pytest.raises(InputError, match="more cells" if header else "no header"):
            read_word_list(str(write(path, "\n".join([*header, *words, "cat,animal"]))))
