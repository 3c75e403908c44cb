"""Decides what counts as corpus text. Whatever does not is left out by name, with the reason.

Files are judged by their names, then against each other, and last by how they start.
"""

import csv
import hashlib
import mimetypes
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import filterfalse, islice
from typing import NamedTuple

from rapidfuzz import fuzz, process

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File, plain_name
from dla_store.ingestion.files.listing import is_clutter
from dla_store.ingestion.text.formats import FORMATS
from dla_store.ingestion.text.formats.base import NotCorpusError
from dla_store.ingestion.text.formats.plain import TAG
from dla_store.ingestion.text.tokens import LEMMA_MARK
from dla_store.settings import Ingest
from dla_store.store.remarks import Remark

_NAMES = re.compile("|".join(f"(?P<{key}>{known.names})" for key, known in FORMATS.items()))
_OPENINGS = re.compile("|".join(f"(?P<{key}>{known.opening})" for key, known in FORMATS.items()))
_NEVER_TEXT = re.compile(r"(image|audio|video)/|application/(pdf|msword|vnd|zip)")
_README = re.compile(r"(readme|licen[cs]e|copying)(\.(txt|md))?")
_METADATA_WORDS = re.compile(r"(?<![a-z])(readme|licen[cs]e|metadata)(?![a-z])")
_METADATA_STEMS = {
    *("changelog", "contributing", "makefile", "requirements", "checksums", "md5sums"),
    *("sha256sums", "dataset_info", "dataset_infos", "dataset_dict", "vocab", "stopwords"),
    *("stop_words", "wordlist", "word_list"),
    # These could also be a text's title, so they count only in capitals.
    *("AUTHORS", "CHANGES", "CITATION", "CONTENTS", "COPYRIGHT", "INSTALL", "MANIFEST"),
    *("NOTICE", "TODO", "VERSION"),
}
_CODE = (".py", ".ipynb", ".sh", ".r", ".yaml", ".yml", ".toml", ".cff", ".bib", ".md5", ".dtd")
_COPY_MARK = re.compile(r"( -)? copy( \d+)?$| ?\(\d+\)$|^copy of ")

_OPENING_BYTES, _OPENING_LETTERS, _LEAST_LIKENESS = 4096, 1000, 90
_LEMMA_OR_GAP = re.compile(rf"{LEMMA_MARK}\S*|[\W_]")
_WEB_PAGE = re.compile(r"<(!doctype html|html)\b", re.IGNORECASE)
_CELL = re.compile(r"[^\s,;|\"]+")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(e[-+]?\d+)?%?")
_ID_AND_LABEL = re.compile(r"[\w./-]*\d[\w./-]* [^\W\d]+")
_NOUN_TAG = re.compile(r"(?i:nn(s|ps?|[012])?|nps?|np[01]|nc)|N|NOUN|PROPN|SUBST")
_TAGGED_WORD = re.compile(
    r"\S+?[/_|](([A-Za-z][\w$*+-]{0,15}|[^\w\s]{1,4}|-[A-Z]+-)([/|][^\s/|]+)?)"
)
_BETWEEN_FIELDS = re.compile(r"[/_|]")
_TREE = re.compile(r"\(\s*(\(|[A-Z]+\b).*?\((NNS?|NNPS?|N|NOUN) [^\s()]+\)", re.DOTALL)
_CSV_HEADER = re.compile(r'("?\w*"?[,;])+"?\w+"?')
_PATH = re.compile(r"[!-~]*\w[./]\w[!-~]*")  # of a file, or on the web
_NUMBERED_SENTENCE = re.compile(r"\d+\t[^\t ]+( +[^\t ]+){2,}")
_SENTENCE = re.compile(r"( [^\t ]+){5}| [^\t ]* ?[.!?](\t|$)")  # a cell of six words, or a stop
_ONE_WORD, _FEWEST_LISTED = re.compile(r"[\w'-]{1,30}"), 10


class Segment(NamedTuple):
    """A file that is to be read in a format, or its bytes from `start` to `stop`."""

    file: File
    format: str
    start: int
    stop: int

    @property
    def part(self) -> File:
        is_whole = self.stop - self.start == self.file.size
        return self.file if is_whole else self.file.part(self.start, self.stop)


def format_by_name(path: str, chosen: str | None) -> str | None:
    """The format that a file would be read in, given any --format, or None for a stray file."""
    name = plain_name(path)
    if is_clutter(path) or _README.fullmatch(name) or name.endswith(".zarr"):
        return None
    if not chosen:
        return _named_as(name)
    is_binary = _NEVER_TEXT.match(mimetypes.guess_type(name)[0] or "") and _named_as(name) != chosen
    return None if is_binary else chosen


def _named_as(name: str) -> str | None:
    return found.lastgroup if (found := _NAMES.fullmatch(name)) else None


def select(
    files: list[File], format_of: Callable[[str], str | None], settings: Ingest
) -> tuple[list[Segment], list[Remark]]:
    """The files to read, and those that are left out."""
    texts, skipped = [], []
    for file in files:
        if not (name := format_of(file.name)):
            skipped.append((file.name, "not a corpus file"))
        elif _is_metadata(file.name.rpartition("/")[2]) and not _is_named(file, settings):
            skipped.append((file.name, "about the corpus, by its name"))
        else:
            texts.append(Segment(file, name, 0, file.size))
    for rule in (_of_other_formats, _identical_copies, _copies_in_other_formats):
        if reasons := dict(rule(texts, settings)):
            skipped += [(text.file.name, reason) for text, reason in reasons.items()]
            texts = [text for text in texts if text not in reasons]
    return texts, skipped


def _is_metadata(name: str) -> bool:
    stem, lower = name.partition(".")[0], name.lower()
    is_listed = stem in _METADATA_STEMS or stem.lower() in _METADATA_STEMS
    return is_listed or lower.endswith(_CODE) or bool(_METADATA_WORDS.search(lower))


def _is_named(file: File, settings: Ingest) -> bool:
    """Whether the user gave this very file."""
    return not file.archive and file.url in settings.corpus


Reasons = Iterator[tuple[Segment, str]]


def _of_other_formats(texts: list[Segment], settings: Ingest) -> Reasons:
    """If some files are named as --format says, the others must at least start like them."""
    if not settings.format or all(_named_as(t.file.plain_name) != t.format for t in texts):
        return
    for text in texts:
        named_as = _named_as(text.file.plain_name)
        if named_as == text.format or _is_named(text.file, settings):
            continue
        starts_as = _starts_as(_opening(text.file, settings))
        if starts_as != text.format or named_as not in (None, "text"):
            yield text, f"not in --format {settings.format}"


def _identical_copies(texts: list[Segment], _: Ingest) -> Reasons:
    """Such as an archive beside its unpacked folder. Only files of like names are compared."""
    for namesakes in _groups(texts, _stem):
        is_packed_alike = len({text.file.compression for text in namesakes}) == 1
        for alike in _groups(namesakes, lambda t: t.file.size) if is_packed_alike else [namesakes]:
            for same in _groups(alike, _content_digest):
                first, *copies = sorted(same, key=lambda text: len(text.file.name))
                yield from ((copy, f"a second copy: of {first.file.name}") for copy in copies)


def _copies_in_other_formats(texts: list[Segment], settings: Ingest) -> Reasons:
    """Such as a treebank's raw text. The format that comes first in FORMATS is kept."""
    for namesakes in _groups(texts, _stem) if len({text.format for text in texts}) > 1 else ():
        if len({text.format for text in namesakes}) == 1:
            continue
        kept: dict[File, str] = {}
        for name in FORMATS:
            own = {t: _first_letters(t, settings) for t in namesakes if t.format == name}
            for text, letters in own.items():
                best = process.extractOne(
                    letters, kept, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS
                )
                # A much smaller file is only an excerpt, unless all the text was compared.
                is_short = len(letters) < _OPENING_LETTERS
                if letters and best and (is_short or 10 * best[2].size >= text.file.size):
                    yield text, f"a second copy: of {best[2].name}"
            kept |= {text.file: letters for text, letters in own.items()}


def _groups(texts: list[Segment], key: Callable[[Segment], Hashable]) -> list[list[Segment]]:
    """The sets of two or more files that share a key."""
    keys = list(map(key, texts))
    groups: dict[Hashable, list[Segment]] = {own: [] for own, n in Counter(keys).items() if n > 1}
    for own, text in zip(keys, texts, strict=True):
        if own in groups:
            groups[own].append(text)
    return list(groups.values())


def _stem(text: Segment) -> str:
    name = text.file.plain_name
    stem = name.rpartition(".")[0] or name
    return _COPY_MARK.sub("", stem) if " " in stem or "(" in stem else stem


def _content_digest(text: Segment) -> bytes:
    with text.file.open() as stream:
        return hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]


def _first_letters(text: Segment, settings: Ingest) -> str:
    """The start of the text, without the gaps and punctuation in which formats differ."""
    letters = ""
    try:
        for stretch in FORMATS[text.format].read(text.file, settings):
            letters += _LEMMA_OR_GAP.sub("", stretch[: 20 * _OPENING_LETTERS].lower())
            if len(letters) >= _OPENING_LETTERS:
                break
    except InputError, UnicodeError:
        return ""  # it is reported when the file is read
    return letters[:_OPENING_LETTERS]


def _opening(file: File, settings: Ingest) -> str:
    head = file.head(_OPENING_BYTES)
    return head.decode(settings.encoding, "ignore").removeprefix("\ufeff").strip()


def _starts_as(opening: str) -> str:
    return str(found.lastgroup) if (found := _OPENINGS.match(opening)) else "text"


def format_by_content(file: File, settings: Ingest) -> str:
    """The format of a file that is named as plain text. NotCorpusError says that it is no prose."""
    opening = _opening(file, settings)
    if _WEB_PAGE.match(opening) and not (settings.format and _is_named(file, settings)):
        raise NotCorpusError("a web page")
    if not settings.format and (other := _starts_as(opening)) != "text":
        raise InputError(
            f"{file} is named as plain text, but starts like {other}. Say which it is, with "
            f"--format {other} or --format text."
        )
    if tags := _tags(opening):
        if 2 * sum(map(bool, map(_BETWEEN_FIELDS.search, tags))) <= len(tags):
            return "tagged"
        if not settings.format:
            raise InputError(
                f"{file} is tagged text with three fields a word, as in otters/NNS/otter. Keep "
                "only the word and its tag, or give CoNLL-U."
            )
    if not settings.format and _TREE.match(opening):
        raise InputError(f"{file} holds parse trees. Keep only their words, or give CoNLL-U.")
    # The last line may be cut, and comments and XML's tags are no rows.
    lines = opening.splitlines()[: -1 if len(opening) > _OPENING_BYTES // 4 else None]
    rows = [line.strip() for line in lines if line.strip() and line[0] not in "#<"]
    name = _format_of_rows(file, rows, settings) if len(rows) > 1 else "text"
    return "markup" if name == "text" and not settings.format and TAG.match(opening) else name


def _tags(opening: str) -> list[str]:
    """What follows each word, if it runs `The/at otter/nn` or `The_DT otter_NN`."""
    if "/" not in opening and "_" not in opening and "|" not in opening:
        return []
    words = [word for word in opening.split() if word.strip("[]=")]  # these mark phrases
    tags = [found[1] for found in map(_TAGGED_WORD.fullmatch, words) if found]
    fields = (field for tag in tags for field in _BETWEEN_FIELDS.split(tag))
    is_tagged = len(tags) >= max(2, 0.8 * len(words)) and any(map(_NOUN_TAG.fullmatch, fields))
    return tags if is_tagged else []


def _format_of_rows(file: File, rows: list[str], settings: Ingest) -> str:
    """Tells lines of prose from the rows of a table."""
    n_tabs = 0 if ":\t" in rows[-1] else rows[-1].count("\t")  # a tab may follow a speaker's name
    has_tabs = n_tabs > 0 and _mostly(rows, lambda row: row.count("\t") == n_tabs)
    if has_tabs and _mostly(rows, _NUMBERED_SENTENCE.fullmatch):
        return "numbered"
    if settings.format and _is_named(file, settings):
        return "text"
    has_tags = False
    if has_tabs or _mostly(rows, lambda row: 1 < len(row.split(None, 5)) <= 4):
        cells = [row.split("\t" if has_tabs else None) for row in rows]
        has_tags = any(_NOUN_TAG.fullmatch(cell) for row in cells for cell in row[1:])
        has_tags = has_tags and _mostly(cells, lambda row: len(row) == len(cells[-1]))
        if has_tags and any(cell in (".", ",") for row in cells for cell in row[:2]):
            raise InputError(
                f"{file} is tagged text in columns, a word a line. If it is CoNLL-U, give --format "
                "conllu. Otherwise convert it to that, or keep only its column of words."
            )
    if (has_tabs or _is_csv(rows)) and 2 * sum(map(bool, map(_SENTENCE.search, rows))) >= len(rows):
        if settings.format:
            return "text"
        raise InputError(
            f"{file} has text in columns. Keep only the text's column, or give "
            "--format text to read every column as text."
        )
    is_labels = len(rows) > 2 and _mostly(rows, _ID_AND_LABEL.fullmatch)
    if has_tabs or has_tags or is_labels or _mostly(rows, _is_counts):
        raise NotCorpusError("a table, not prose")
    if len(set(rows)) == len(rows) >= _FEWEST_LISTED and _mostly(rows, _ONE_WORD.fullmatch):
        raise NotCorpusError("a list of words, not prose")
    if _PATH.fullmatch(rows[0]) and _mostly(rows, _PATH.fullmatch):
        raise NotCorpusError("a list of files or addresses, not prose")
    return "text"


def _is_csv(rows: list[str]) -> bool:
    if not _CSV_HEADER.fullmatch(rows[0]):
        return False
    records = list(csv.reader(rows, delimiter="," if "," in rows[0] else ";"))
    return _mostly(records, lambda record: len(record) == len(records[0]))


def _mostly[Row](rows: Sequence[Row], test: Callable[[Row], object]) -> bool:
    """Whether it holds for the rows below a possible header, with one exception in ten."""
    return next(islice(filterfalse(test, rows[1:]), len(rows) // 10, None), None) is None


def _is_counts(row: str) -> bool:
    """Whether it starts or ends with a number, and a third of it is numbers."""
    if not (row[0].isdigit() or row[-1].isdigit()) or row[-1] in ".!?":
        return False
    cells = _CELL.findall(row)
    return 3 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= len(cells)
