"""Each corpus format gives its words, and none of its markup."""

import html
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dla_store
from dla_store import InputError
from tests import plain
from tests.helpers import documents_of, remarks, stored_documents, write

BNC = """<bncDoc xml:id="A00"><teiHeader><title>Never counted</title></teiHeader><wtext><s n="1">
<w c5="NN2" hw="mouse" pos="SUBST">Mice</w><w c5="POS" hw="'s" pos="UNC">'s </w><c c5="PUN">,</c>
<unclear><w hw="mumble">mumble</w></unclear>
<mw c5="AV0"><w hw="of">of </w><w hw="course">course </w></mw>
<w c5="VVD" hw="see" pos="VERB">saw</w></s></wtext></bncDoc>"""
CHAT = """@UTF8
@Begin
@Languages:\teng
@Participants:\tCHI Eve Target_Child, MOT Sue Mother, FAT Father
@ID:\teng|X|CHI|1;06.00|female|||Target_Child|||
@ID:\teng|X|MOT|||||Mother|||
@ID:\teng|X|FAT|||||Father|||
*CHI:\tmore cookie .
*MOT:\tyou want &-um more cookies [!] ?
%com:\tnever counted
*FAT:\tno xxx .
@End
"""


def as_conllu(documents):
    def sentence(words):
        rows = [[n, word, word, "X"] for n, word in enumerate(words, 1)] + [[99, "!", "!", "PUNCT"]]
        return "".join("\t".join(map(str, row + ["_"] * 6)) + "\n" for row in rows) + "\n"

    return "".join(
        f"# newdoc id = d\n# text = no\n{sentence(d[:1])}{sentence(d[1:])}" for d in documents
    )


def as_parquet(documents):
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table({"id": ["no"] * len(documents), "text": list(map(" ".join, documents))}), sink
    )
    return sink.getvalue().to_pybytes()


WRITERS = {
    "a.conllu": as_conllu,
    "a.parquet": as_parquet,
    "a.jsonl": lambda documents: "".join(
        json.dumps({"id": "no", "text": " ".join(d)}) + "\n" for d in documents
    ),
    "a.json": lambda documents: json.dumps(
        [{"text": " ".join(d)} for d in documents], indent=len(documents) % 2 or None
    ),
    "wiki_00": lambda documents: "".join(
        f'<doc id="1" title="no">\n{d[0]}\n\n&lt;a '
        f'href="no"&gt;{html.escape(" ".join(d[1:]))}&lt;/a&gt;\n</doc>\n'
        for d in documents
    ),
}
WORDS = st.lists(
    st.sampled_from(["cat", "café", "isn't", "well-fed", "3", "null", "doc"]),
    min_size=1,
    max_size=6,
)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(documents=st.lists(WORDS, min_size=1, max_size=4), as_windows=st.booleans())
def test_documents_survive_each_format(tmp_path_factory, name, documents, as_windows):
    content = WRITERS[name](documents)
    if as_windows and isinstance(content, str):
        content = "\ufeff" + content.replace("\n", "\r\n")
    assert documents_of(write(tmp_path_factory.mktemp("f") / name, content)) == documents


@settings(max_examples=8)
@given(WORDS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_words_survive_the_bnc_format(tmp_path_factory, words, encoding):
    text = "".join(f'<w hw="{word}">{html.escape(word)} </w><c>,</c>' for word in words)
    path = write(
        tmp_path_factory.mktemp("f") / "a.xml", f"<bncDoc><s>{text}</s></bncDoc>".encode(encoding)
    )
    assert documents_of(path) == documents_of(path, "lemma") == [words]


def test_bnc_gives_headwords_and_no_header_or_unclear_speech(tmp_path):
    path = write(tmp_path / "A00.xml", BNC)
    assert documents_of(path) == [["mice", "of", "course", "saw"]]
    assert documents_of(path, "lemma") == [["mouse", "of", "course", "see"]]


def test_chat_leaves_out_the_child_unless_asked(tmp_path):
    path = write(tmp_path / "a.cha", CHAT)
    assert documents_of(path) == [["you", "want", "more", "cookies", "no"]]
    assert documents_of(path, speakers="CHI,father") == [["more", "cookie", "no"]]
    assert documents_of(
        write(path, "\ufeff" + CHAT.replace("\n", "\r\n")), ages="12,24", speakers="FAT"
    ) == [["no"]]
    with pytest.raises(InputError, match="--ages"):
        documents_of(path, ages="24,36")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", '<!DOCTYPE b [<!ENTITY e "x">]><bncDoc><w>&e;</w></bncDoc>', "entities"),
        ("a.xml", "<html><p>words</p></html>", "no BNC text"),
        ("a.xml", BNC[:-20], "not well-formed"),
        ("a.conllu", "1 cat cat\n", "line 1, has 1 columns"),
        ("a.jsonl", '{"body": "cat"}\n', "--text-column"),
        ("a.jsonl", '{"text": "cat"}\n{"te', "line 2, is not JSON"),
        ("a.json", '[{"text": "cat"},\n{"id": 1}]', "record 2, has no text"),
        ("a.json", '[\n{"text": "cat"}\n{"text": "dog"}]', "line 3, is not JSON"),
        ("a.parquet", "PAR1 nothing", "cannot be read as Parquet"),
        ("a.cha", "cat", "no CHAT transcript"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        documents_of(write(tmp_path / name, content))


def test_ages_are_the_target_child_s_whatever_its_code(tmp_path):
    write(tmp_path / "c/ann.cha", CHAT.replace("CHI", "ANN").replace("cookies", "otters"))
    write(tmp_path / "c/ageless.cha", CHAT.replace("1;06.00", ""))
    write(tmp_path / "c/older.cha", CHAT.replace("1;06.00", "4;00.00"))
    dla_store.ingest(store := tmp_path / "s.zarr", corpus=tmp_path / "c", ages="12,36")
    assert stored_documents(store) == [["you", "want", "more", "otters", "no"]]
    assert remarks(store) == {"ageless.cha": "without the target child's age, which --ages needs"}


def test_chat_s_marks_leave_words_whole(tmp_path):
    said = "rhi^noceros ba:nana ˈkitty ca↓t ↫b-b↫boy doggie [: dog] piece [:: peach] ice+cream ."
    path = write(tmp_path / "a.cha", CHAT.replace("no xxx .", said))
    expected = "rhinoceros banana kitty cat boy dog peach ice cream"
    assert documents_of(path, speakers="FAT") == [expected.split()]


def test_only_inline_tags_lie_inside_a_wiki_s_words(tmp_path):
    text = html.escape('eats<br>crab<li>and</li>fish H<sub>2</sub>O <a href="x">otter</a>s')
    path = write(tmp_path / "wiki_00", f'<doc id="1">\n{text}\n</doc>\n')
    assert documents_of(path) == [["eats", "crab", "and", "fish", "h2o", "otters"]]


def test_the_format_and_column_can_be_named(tmp_path):
    path = write(tmp_path / "a.data", '{"body": "a cat"}\n{"body": null}\n')
    assert documents_of(path, format="jsonl", text_column="body") == [["a", "cat"]]


def test_real_conllu(real):
    path = real / "samples/text/ud-ewt-dev-first40docs.conllu"
    documents, lemmas = documents_of(path), documents_of(path, "lemma")
    assert len(documents) == path.read_text().count("# newdoc") == 40
    assert " ".join(documents[0][:7]) == "from the ap comes this story president"
    assert lemmas[0][3] == "come"


def test_real_bnc_matches_nltk(real):
    import nltk
    from nltk.corpus.reader.bnc import BNCCorpusReader

    nltk.data.path.append(str(folder := (real / "samples/text").resolve()))
    theirs = BNCCorpusReader(str(folder), "bnc-shaped.xml", lazy=False).tagged_words(c5=True)
    words = " ".join(word for word, tag in theirs if not tag.startswith(("PU", "POS")))
    assert documents_of(folder / "bnc-shaped.xml") == list(plain.documents(words))


def test_real_wikiextractor(real):
    path = real / "samples/text/wikiextractor-simplewiki-wiki_00"
    articles = re.findall(r"<doc [^\n]*\n(.*?)</doc>", path.read_text(), re.DOTALL)
    documents = documents_of(path)
    assert len(documents) == len(articles)
    assert documents[0] == next(plain.documents(" ".join(articles[0].split())))
    assert not {"href", "lt", "curid"} & {word for document in documents for word in document}


def test_real_chat(real):
    path = real / "samples/text/childes-brown-eve.cha"
    (adults,), (child,) = documents_of(path), documents_of(path, speakers="CHI")
    assert child[:2] == ["more", "cookie"]
    assert adults[:3] == ["you", "more", "cookies"]
    assert not {"xxx", "mot", "mor", "0v"} & {*adults, *child}
