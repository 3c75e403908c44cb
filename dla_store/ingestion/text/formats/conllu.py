"""CoNLL-U. Blank lines end sentences, and only `# newdoc` ends a document."""

from collections.abc import Iterator

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.ingestion.text.formats.base import (
    END_OF_DOCUMENT,
    END_OF_SENTENCE,
    Format,
    numbered_lines,
)
from dla_store.ingestion.text.tokens import tagged
from dla_store.settings import Ingest

_COLUMNS = 10


def read(file: File, settings: Ingest) -> Iterator[str]:
    for number, line in numbered_lines(file, settings):
        if line.isspace():
            yield END_OF_SENTENCE
        elif line.startswith("#"):
            if line[1:].split()[:1] == ["newdoc"]:
                yield END_OF_DOCUMENT
        elif len(columns := line.rstrip().split("\t")) != _COLUMNS:
            raise InputError(
                f"{file}, line {number}, has {len(columns)} columns, where CoNLL-U has {_COLUMNS} "
                "between tabs. Repair it, or name another --format."
            )
        else:
            index, form, lemma, tag = columns[:4]
            is_possessive = tag == "PART" and lemma in ("'s", "’s")
            # Ranges such as 3-4, and empty nodes such as 8.1, repeat other words.
            if index.isdigit() and tag != "PUNCT" and not is_possessive:
                yield tagged(form, lemma)


FORMAT = Format(
    read, names=r".*\.conllu", opening=r"# *(newdoc|sent_id|global\.columns)\b", has_lemmas=True
)
