"""Of a data set as it is published, the text is read once, and the rest is named."""

import gzip
import json
import logging
import lzma
import shutil

import pytest

import dla_store
from dla_store import InputError
from dla_store.ingestion.files.listing import one_file
from dla_store.ingestion.text import pieces
from dla_store.ingestion.text.selection import format_by_content
from dla_store.settings import Ingest
from tests.helpers import documents_of, remarks, stored_documents, write
from tests.test_formats import as_conllu, as_parquet

PROSE = "The otter ate a crab. A crab hid from the otter."
WORDS = PROSE.lower().replace(".", "").split()
VERTICAL = "The\tDT\tthe\notter\tNN\totter\nate\tVBD\teat\n.\tSENT\t.\n"
SIDE_FILES = {
    "stats.xml": '<?xml version="1.0"?>\n<treebank><size/></treebank>',
    "info.json": json.dumps({"default": {"description": "A toy corpus."}}, indent=2),
    "splits.json": '["train", "test"]',
    "labels.jsonl": '{"id": 1, "label": "animal"}\n',
    "README.en.txt": "All about the corpus.",
    "CONTENTS": "What the files hold.",
    "frequencies.txt": "word\tcount\nthe\t2\nice cream\t1\n",
    "counts.txt": "   2 the\n   2 otter\n   1 ate\n",
    "unigrams.txt": "the,2\notter,2\n",
    "all.num.txt": "200 the at0 41\n20 otter nn1 3\n9 ate vvd 2\n",
    "cats.txt": "ca01 news\nca02 news\ncb01 editorial\n",
    "speakers.txt": "id\tsex\ttown\nann\tf\tNew York\nbob\tm\tLeeds\n",
    "types.txt": "\n".join([*sorted(set(WORDS)), "lamp", "piano", "bee"]),
    "vectors.txt": "otter 0.1 -0.2 0.3 1e-3 4\ncrab 0.4 0.5 0.6 0 1\n",
    "train.txt": "texts/a1.txt\ntexts/a2.txt\nhttp://example.org/b\n",
    "index": "<!DOCTYPE html>\n<html><body>Index of /texts</body></html>",
}


def ingested_folder(tmp_path, files, **options):
    """The documents, and the files that were left out."""
    for name, content in files.items():
        write(tmp_path / "set" / name, content)
    dla_store.ingest(store := tmp_path / "s.zarr", corpus=tmp_path / "set", **options)
    return stored_documents(store), remarks(store)


@pytest.mark.parametrize("options", [{}, {"format": "text"}])
def test_side_files_are_not_prose(tmp_path, options):
    documents, skipped = ingested_folder(tmp_path, {"a.txt": PROSE, **SIDE_FILES}, **options)
    assert (documents, set(skipped)) == ([WORDS], set(SIDE_FILES))
    with pytest.raises(InputError, match="--strict"):
        dla_store.ingest(tmp_path / "t.zarr", corpus=tmp_path / "set/[af]*.txt", strict=True)


@pytest.mark.parametrize(("chosen", "kept"), [(None, "conllu"), ("text", "txt")])
def test_a_treebank_is_read_once(tmp_path, caplog, chosen, kept):
    caplog.set_level(logging.INFO, "dla_store")
    files = {"x-train.conllu": as_conllu([WORDS]), "raw/x-train.txt": PROSE, "LICENSE.txt": "None"}
    files["stats.xml"] = SIDE_FILES["stats.xml"]
    documents, skipped = ingested_folder(tmp_path, files, format=chosen)
    assert documents == [WORDS]
    assert set(skipped) == {name for name in files if not name.endswith(f"train.{kept}")}
    assert f"Corpus files read: 1 {chosen or kept}." in caplog.text


@pytest.mark.parametrize("chosen", [None, "parquet"])
def test_a_hugging_face_folder(tmp_path, chosen):
    about = dict.fromkeys(["README.md", "dataset_infos.json", "sizes.json"], '{"rows": 1}')
    files = {"data/train-00000.parquet": as_parquet([WORDS]), **about}
    documents, skipped = ingested_folder(tmp_path, files, format=chosen)
    assert (documents, set(skipped)) == ([WORDS], set(about))


def test_copies_are_read_once_and_namesakes_each(tmp_path):
    shutil.make_archive(tmp_path / "set/all", "zip", write(tmp_path / "in/a.txt", PROSE).parent)
    files = {"a.txt": PROSE, "a.txt.gz": gzip.compress(PROSE.encode()), "a (1).txt": PROSE}
    files |= {"b/a.txt": PROSE.replace("hid", "ran"), "a.jsonl": '{"text": "Another story."}'}
    documents, skipped = ingested_folder(tmp_path, files)
    assert sorted(map(len, documents)) == [2, 11, 11]
    assert skipped == dict.fromkeys(
        ["a.txt.gz", "a (1).txt", "all/a.txt"], "a second copy: of a.txt"
    )


@pytest.mark.parametrize(
    "text",
    [
        "\n\tThe/at otter/nn ,/, ate/vbd ice/nn cream/nn-tl ./.",
        "[ The/DT otter/NN ] 's/POS -LRB-/-LRB- ate/VBD ice/NN cream/NN ./.",
        "The_DET otter_NOUN ate_VERB ice_NOUN cream_NOUN ._PUNCT",
        "1\tThe otter ate.\n2\tIce , cream .\n",
        "<w AT0>The <w NN1>otter <w VVD>ate<c PUN>. <w NN1>Ice <w NN1>cream",
        '<text id="a 1">\n<s>\nThe otter ate.\n</s>\n<s>Ice &amp; cream</s>\n</text>',
    ],
)
def test_tags_and_line_numbers_are_not_words(tmp_path, monkeypatch, text):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 20)
    assert documents_of(write(tmp_path / "ca01", text)) == [["the", "otter", "ate", "ice", "cream"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VERTICAL, "tagged text in columns"),
        (f'<text id="1">\n<s>\n{VERTICAL}</s>\n', "tagged text in columns"),
        (VERTICAL.replace("\t", " "), "tagged text in columns"),
        (as_conllu([WORDS]).partition("no\n")[2].replace("X", "NOUN").replace("!", "."), "conllu"),
        (f"id\ttext\nx1\t{PROSE}\nx2\t{PROSE}\n", "text in columns"),
        (f'id,text,label\n1,"{PROSE}",pos\n2,"So, {PROSE}",neg\n', "text in columns"),
        ("The/DT/the otters/NNS/otter ate/VBD/eat ././.", "three fields a word"),
        ("The|the|DT otters|otter|NNS ate|eat|VBD .|.|.", "three fields a word"),
        ("The_DT_the otters_NNS_otter ate_VBD_eat", "three fields a word"),
        ("( (S (NP-SBJ (DT The) (NN otter))\n  (VP (VBD ate)) (. .)))", "parse trees"),
        (SIDE_FILES["counts.txt"], "a table, not prose"),
    ],
)
def test_columns_are_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"a.txt.*{cause}"):
        documents_of(write(tmp_path / "a.txt", text))


def test_a_first_record_without_text_does_not_hide_the_others(tmp_path):
    with pytest.raises(InputError, match=r"a\.jsonl, line 1, has no text"):
        ingested_folder(tmp_path, {"a.jsonl": '{"id": 1}\n{"text": "So."}\n', "b.txt": PROSE})


def test_a_small_set_in_two_formats_is_read_once(tmp_path):
    files = {"train.jsonl": json.dumps({"text": PROSE}), "train.parquet": as_parquet([WORDS])}
    assert ingested_folder(tmp_path, files)[0] == [WORDS]


def test_a_file_can_be_read_as_it_is(tmp_path):
    path = write(tmp_path / "vocab.txt", "otter 2\ncrab 1\n")
    assert documents_of(path, format="text") == [["otter", "2", "crab", "1"]]


def test_a_large_file_is_not_passed_over_as_metadata(tmp_path):
    files = {"a.jsonl": (json.dumps({"body": PROSE}) + "\n") * 20_000, "notes.txt": PROSE}
    with pytest.raises(InputError, match=r"a\.jsonl.*--text-column text: it has body"):
        ingested_folder(tmp_path, files)


@pytest.mark.parametrize(
    "text",
    [
        "Chapter 1\n\nThe otter ate.\n\nChapter 2\n\nThe crab hid.\n",
        "\tAn indented paragraph.\n\tAnd another one.\n",
        "1 In the beginning was the otter\n2 And the otter ate a crab\n",
        "Roses are red,\nViolets are blue,\nSugar is sweet\n",
        "and/or his/her input/output",
        "ice_cream hot_dog new_york",
        "\n".join(WORDS),
        "the otter\na crab\nthe lamp\n",
        "MOT:\tlook at the otter .\nCHI:\totter .\nMOT:\tyes it is a big otter .\n",
    ],
)
def test_unusual_prose_is_still_prose(tmp_path, text):
    assert format_by_content(one_file(str(write(tmp_path / "a.txt", text))), Ingest()) == "text"


def test_no_real_document_is_taken_for_a_table(real):
    settings, file = Ingest(), one_file(str(real / "README.md"))
    for path in real.glob("corpus/*/part-000.txt.xz"):
        with lzma.open(path) as stream:
            for text in stream.read(4 << 20).split(b"\n\n"):
                own = file._replace(content=text, size=len(text))
                assert format_by_content(own, settings) == "text", text
