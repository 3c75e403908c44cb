"""Word lists, as people and spreadsheets save them."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dla_store
from dla_store import InputError
from dla_store.ingestion.tables.word_list import (
    columns_of,
    read_word_list,
    require_headers,
    tidied,
    word_dataset,
    words_of,
)
from dla_store.settings import Evaluate, Ingest
from tests.helpers import photo, read, saved, write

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
        ('"x"\n"cat"\n"dog"', ["cat", "dog"]),
        ('"","x"\n"1","cat"\n"2","dog"', ["cat", "dog"]),
        (",0\n0,cat\n1,dog", ["cat", "dog"]),
        ("# My words\nConcept\ncat\ndog", ["cat", "dog"]),
        ("label\ncat", ["cat", "label"]),
        ("Label\nCat", ["cat", "label"]),
        ("x\ny", ["x", "y"]),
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
        ("word,depth\ncat,1\ndog,deep", "row 3, has 'deep'"),
        ("word,n\ncat,1\ndog,2\nTotal,3", "row 4, has 'total'"),
        ("word,n\ncat,1.5\ndog,2\nMean:,1.75", "row 4, has 'mean:'"),
        ("word,n\ncat,1\ndog,2\nTotal,3\nSource: ours,", "row 4, has 'total'"),
        ("word,folder,n\ncat,a,1\ncat,a,2", r"cat \(rows 2, 3\)"),
        ("id,word,kind\n1,cat,pet,small\n2,dog,pet,big", "row 2, has more cells"),
        ('word,note\notter,"big\ncrab,small\nlamp,tall\n', "row 2, opens a quote"),
        ('word,note\notter,"big\ncrab,small\nlamp,5"\nowl,x', "row 2, opens a quote"),
        ('word;note\ncat;a\notter;"big\ncrab\nlamp', "row 3, opens a quote"),
        ('cat\n"otter\ncrab"\nlamp', "row 2, opens a quote"),
        pytest.param('word,n\na,"1\n' + "b,2\n" * 50_000, "row 2, opens a quote", id="long"),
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


def listed(folder, text, **options):
    words = read_word_list(str(write(folder / "w.csv", text)), **options)
    return {"word": words_of(words)} | columns_of(words)


@pytest.mark.parametrize(
    "text",
    [
        '"","word","category","n"\n"1","NA","animal",NA\n"2","lamp",NA,2.5\n',
        '"";"word";"category";"n"\n"1";"NA";"animal";NA\n"2";"lamp";NA;2,5\n',
        '"word" "category" "n"\n"1" "NA" "animal" NA\n"2" "lamp" NA 2.5\n',
        '"word" "category" "n"\n"NA" "NA" "animal" NA\n"lamp" "lamp" NA 2.5\n',
        "word\tcategory\tn\n1\tNA\tanimal\tNA\n2\tlamp\tNA\t2.5\n",
        "word category n\nNA animal NA\nlamp NA 2.5\n",
        '"","category","n"\n"NA","animal",NA\n"lamp",NA,2.5\n',
        '"category" "n"\n"NA" "animal" NA\n"lamp" NA 2.5\n',
        "word,category,n\nNA,animal,\nword,category,n\nlamp,#N/A,2.5\n",
    ],
)
def test_tables_as_r_writes_them(tmp_path, text):
    expected = {"word": ["lamp", "na"], "category": ["", "animal"], "n": [2.5, None]}
    assert listed(tmp_path, text) == expected


def test_na_is_no_folder_or_synset(tmp_path):
    found = listed(tmp_path, '"word","folder","synset"\n"crab",NA,"n01976957"\n"naan","nan",NA\n')
    assert (found["folder"], found["synset"]) == (["", "nan"], ["n01976957", ""])


def test_a_cell_may_hold_a_line_break(tmp_path):
    assert listed(tmp_path, 'word,note\ncat,"a\nb"\ndog,5" tall')["note"] == ["a\nb", '5" tall']


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("words", [["é"], ["½", "€"], ["bär", "straße"], ["año", "œuf", "île"]])
def test_the_encoding_of_a_short_list(tmp_path, words, encoding):
    assert listed(tmp_path, "\r\n".join(words).encode(encoding))["word"] == sorted(words)


@pytest.mark.parametrize(
    ("rows", "counts"),
    [
        ('a;4.25;"1,520"\nb;3.5;870', [1520, 870]),
        ("a;4,25;1,520\nb;3,5;870", [1.52, 870]),
        ("a;4;1,520\nb;3;2,000,000", [1520, 2e6]),
        ("a;4;1.520\nb;3;870", [1.52, 870]),
    ],
)
def test_the_table_shows_what_a_comma_means(tmp_path, rows, counts):
    assert listed(tmp_path, f"word;rating;count\n{rows}")["count"] == counts


def test_one_bad_cell_among_numbers_is_named(tmp_path, caplog):
    found = listed(tmp_path, "word,aoa,note\nant,3,a\nbee,4..2,b\ncat,5,7")
    assert found["aoa"] == ["3", "4..2", "5"]
    assert "'aoa', in which row 3 has '4..2'" in caplog.text
    assert "'note'" not in caplog.text


def test_a_word_takes_the_first_of_its_categories(tmp_path):
    cells = ["animal, bird", "Animal", "food; animal", "tools (hand, power)"]
    found = listed(tmp_path, "word\tcategory\n" + "\n".join(f"w{c}\t{c}" for c in cells))
    assert found["category"] == ["animal", "animal", "food", "tools (hand, power)"]


def test_a_list_stored_with_untidy_cells_equals_one_read_now(tmp_path):
    stored = word_dataset(["ant", "emu"]).assign_coords(
        category=("word", np.array(["na", "animal, bird"], object)),
        folder=("word", np.array(["NA", "emus"], object)),
    )
    path = write(tmp_path / "w.csv", 'word,category,folder\nant,NA,NA\nemu,"Animal, bird",emus')
    now = read_word_list(str(path))
    assert columns_of(tidied(stored)) == columns_of(now) == columns_of(tidied(now))


def test_columns_take_a_comma_list_and_headers_with_commas(tmp_path):
    given = Ingest.parse({"columns": ["category=Kind (a, b),word=ID", "folder=ID"]}).columns
    found = listed(tmp_path, 'ID,"Kind (a, b)",Size (M)\ncrane,bird,2', headers=given)
    assert found == {"word": ["crane"], "folder": ["crane"], "category": ["bird"], "size_m": [2]}


@pytest.mark.parametrize(
    ("headers", "is_used"),
    [
        ({"category": "Kind", "path": "File"}, True),
        ({"word": "Label", "path": "File"}, True),
        ({"category": "Nope", "path": "File"}, False),
        ({"category": "Label", "path": "File"}, False),
        ({"word": "Nope", "path": "File"}, False),
    ],
)
def test_a_header_must_fit_the_word_list_or_the_photo_table(tmp_path, headers, is_used):
    words = str(write(tmp_path / "w.csv", "word,Kind\ncat,pet"))
    photos = str(write(tmp_path / "p.csv", "word,Label,File\ncat,cat,1.png"))
    if is_used:
        require_headers(headers, words, photos)
        assert words_of(read_word_list(words, headers)) == ["cat"]
    else:
        with pytest.raises(InputError, match=r"w.csv has word, Kind; .*p.csv has word, Label"):
            require_headers(headers, words, photos)


def test_ingest_refuses_a_header_that_is_not_there(tmp_path):
    words = write(tmp_path / "w.csv", "word,Kind\ncat,pet")
    with pytest.raises(InputError, match=r"category=Nope.*word, Kind"):
        dla_store.ingest(tmp_path / "s.zarr", words=words, columns="category=Nope")


@pytest.mark.parametrize(
    ("homonyms", "counts", "ratings"),
    [
        ("first", [1, 3], [4.9, 4.8]),
        ("drop", [3], [4.8]),
        (None, [3], [4.8]),
        ("merge", [3, 3], [np.nan, 4.8]),
    ],
)
def test_homonyms(tmp_path, caplog, homonyms, counts, ratings):
    for seed, folder in enumerate(["bat1", "bat2", "bat2", "otter", "otter", "otter"]):
        write(tmp_path / f"photos/{folder}/{seed}.png", saved(photo(seed)))
    rows = "Word\tID\tRating\nbat\tbat1\t4.9\nbat\tbat2\t4.7\notter\totter\t4.8"
    options = {"words": write(tmp_path / "w.tsv", rows), "images": tmp_path / "photos"}
    with pytest.raises(InputError, match=r"bat \(rows 2, 3\).*--homonyms first"):
        dla_store.ingest(tmp_path / "s.zarr", **options)
    options |= {"columns": "folder=ID", "min_images": 1, "homonyms": homonyms}
    dla_store.ingest(tmp_path / "s.zarr", **options)
    assert "bat (rows 2, 3)" in caplog.text
    assert read(tmp_path / "s.zarr", "images")["n_images"].values.tolist() == counts
    np.testing.assert_array_equal(read(tmp_path / "s.zarr", "words")["rating"], ratings)


def test_things_as_published(tmp_path, real):
    words, images = real / "photos/things-concepts.tsv", real / "photos/things.zip"
    columns = "folder=uniqueID,category=Bottom-up Category (Human Raters),synset=Wordnet ID4"
    dla_store.ingest(tmp_path / "s.zarr", images=images, words=words, columns=columns)
    published = pd.read_csv(words, sep="\t").drop_duplicates("Word", keep=False)
    stored = read(tmp_path / "s.zarr", "words").to_dataframe()
    assert sorted(stored["folder"]) == sorted(published["uniqueID"])
    assert stored.loc["aardvark", "concreteness_m"] == 4.68
    assert not stored["category"].str.contains(",").any()
    assert len(read(tmp_path / "s.zarr", "images")["word"]) > 0.99 * len(published)


@pytest.mark.parametrize("amount", ["1e999", "1e30", "9" * 400 + "k", "1.2.3k", float("inf")])
@pytest.mark.parametrize("option", ["trials", "known"])
def test_an_absurd_amount_is_refused(option, amount):
    with pytest.raises(InputError, match=f"--{option} cannot be"):
        Evaluate.parse({option: amount})


def test_a_name_given_two_values_is_refused():
    with pytest.raises(InputError, match="v is given two values"):
        Ingest.parse({"word_vectors": ["v=a.vec", "v=b.vec"]})
