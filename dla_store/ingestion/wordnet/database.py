"""Finds WordNet, and opens it with NLTK."""

import io
import logging
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import xarray as xr

from dla_store.errors import InputError, some
from dla_store.ingestion.tables.word_list import tidied
from dla_store.labels import label
from dla_store.store.reader import Store

log = logging.getLogger(__name__)

SYNSET_ID = re.compile(r"n\d{8}")
HOW_TO_GET = (
    "Give --wordnet PATH, a folder or zip of WordNet 3.0, or run "
    "`python -m nltk.downloader wordnet`."
)
_SYSTEM_FOLDERS = ("/usr/share/wordnet", "/usr/local/WordNet-3.0")
_NOUNS = "data.noun"
# The lexicographer files by number. Debian leaves this list out.
_NOUN_FILES = (
    "Tops act animal artifact attribute body cognition communication event feeling food group "
    "location motive object person phenomenon plant possession process quantity relation shape "
    "state substance time"
)
_VERB_FILES = (
    "body change cognition communication competition consumption contact creation emotion motion "
    "perception possession social stative weather"
)
_LEXICOGRAPHER_FILES = (
    *("adj.all", "adj.pert", "adv.all"),
    *(f"noun.{name}" for name in _NOUN_FILES.split()),
    *(f"verb.{name}" for name in _VERB_FILES.split()),
    "adj.ppl",
)


def find_wordnet(path: str | None) -> str | None:
    """The given path, checked, or else wherever NLTK or the system keeps WordNet 3.0."""
    if path is not None:
        if _root(Path(path)) is None:
            cause = (
                f"holds no {_NOUNS}" if os.path.exists(path) else "does not exist on this machine"
            )
            raise InputError(f"{path} is not WordNet: it {cause}. {HOW_TO_GET}")
        if mismatch := _other_version(path):
            raise InputError(f"{mismatch} {HOW_TO_GET}")
        return path
    import nltk

    kept = [Path(f, "corpora", name) for f in nltk.data.path for name in ("wordnet", "wordnet.zip")]
    places = [*kept, *map(Path, filter(None, [os.environ.get("WNSEARCHDIR"), *_SYSTEM_FOLDERS]))]
    for place in (str(place) for place in places if _root(place) is not None):
        if not (mismatch := _other_version(place)):
            return place
        log.warning("%s It is not used.", mismatch)
    return None


def wordnet_for(store: Store, path: str | None) -> str | None:
    """As `find_wordnet`, but trying first the one that the store was ingested with."""
    remembered = store.index.ingest_settings.get("wordnet")
    is_there = remembered is not None and _root(Path(remembered)) is not None
    return find_wordnet(path or (remembered if is_there else None))


def required(found: str | None, purpose: str) -> str:
    if found is None:
        raise InputError(f"{purpose} needs WordNet, which was not found. {HOW_TO_GET}")
    return found


def edition(path: str) -> dict[str, int]:
    """Tells one WordNet from another, however each is packed."""
    return {"wordnet_noun_bytes": len(_read(path, _NOUNS))}


def _other_version(path: str) -> str:
    """A sentence on why this WordNet will not do, or nothing if it is 3.0."""
    stated = re.search(rb"(?i)WordNet (\S+) Copyright", _read(path, _NOUNS, 1 << 14))
    if stated and stated[1] == b"3.0":
        return ""
    version = stated[1].decode(errors="replace") if stated else "of an unknown version"
    return f"{path} is WordNet {version}, whose synset ids and senses are not those of 3.0."


def _read(path: str, name: str, size: int = -1) -> bytes:
    """One of the database's files, or its first bytes."""
    inner = str(_root(Path(path)))
    try:
        if os.path.isdir(path):
            with Path(path, inner, name).open("rb") as file:
                return file.read(size)
        with zipfile.ZipFile(path) as archive, archive.open(inner + name) as member:
            return member.read(size)
    except (OSError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole WordNet ({error}). {HOW_TO_GET}") from None


def _root(path: Path) -> str | None:
    """Where the database lies within a folder or zip."""
    if path.is_file() and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.rpartition("/")[2] == _NOUNS]
        return names[0].removesuffix(_NOUNS) if names else None
    folders = ("", "dict", "wordnet", "corpora/wordnet")
    return next((folder for folder in folders if os.path.isfile(path / folder / _NOUNS)), None)


@lru_cache(1)
def open_wordnet(path: str) -> Any:
    """NLTK's reader. It is not safe to share between threads."""
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader, WordNetError

    class Reader(WordNetCorpusReader):  # type: ignore[misc]
        def map_wn(self, version: str = "wordnet") -> None:
            """The mapping serves only the multilingual data, which is not needed."""

        def open(self, file: str) -> IO[str]:
            if file == "lexnames":
                rows = (f"{number} {name} 0" for number, name in enumerate(_LEXICOGRAPHER_FILES))
                return io.StringIO("\n".join(rows))
            return io.TextIOWrapper(io.BytesIO(_read(path, file)), "utf-8")

    # NLTK takes a root only from the folders on its path.
    nltk.data.path.append(folder := str(Path(path).resolve().parent))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual functions")
            return Reader(folder, None)
    except (WordNetError, UnicodeError) as error:
        raise InputError(f"{path} is damaged ({error}). {HOW_TO_GET}") from None
    finally:
        nltk.data.path.remove(folder)


def synset(wordnet: Any, name: str) -> Any:
    """The noun sense with an ImageNet id such as n01443537, or a name such as dog.n.01, or None."""
    from nltk.corpus.reader.wordnet import WordNetError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # NLTK warns of a bad offset, and returns None
            if digits := re.fullmatch(r"n?(\d{4,8})(-n)?", name.lower()):
                found = wordnet.synset_from_pos_and_offset("n", int(digits[1]))
            else:
                found = wordnet.synset(name.lower())
    except WordNetError, ValueError, KeyError:
        found = None
    return found if found is not None and found.pos() == "n" else None


def _unknown(names: Sequence[str]) -> str:
    return f"WordNet 3.0 has no noun synset {some(names)}. Write each as n02084071 or dog.n.01."


def synset_words(ids: Sequence[str], path: str | None) -> dict[str, str]:
    """The first word of each synset."""
    purpose = f"Without a word list that has a `synset` column, the folder {ids[0]}"
    wordnet = open_wordnet(required(find_wordnet(path), purpose))
    senses = {name: synset(wordnet, name) for name in ids}
    if unknown := [name for name, sense in senses.items() if sense is None]:
        raise InputError(_unknown(unknown))
    return {name: label(sense.lemma_names()[0]) for name, sense in senses.items()}


def senses_of(wordnet: Any, listed: xr.Dataset, words: Sequence[str]) -> list[list[Any]]:
    """Each word's listed synset, or else its noun senses, commonest first."""
    names = tidied(listed)["synset"].to_series() if "synset" in listed else {}
    given = {word: synset(wordnet, names[word]) for word in words if names.get(word)}
    if unknown := [f"{names[word]} ({word})" for word, sense in given.items() if sense is None]:
        # Published lists hold a few ids from other versions. Many mean that none can be trusted.
        if len(unknown) > len(given) / 10:
            raise InputError(_unknown(unknown))
        log.warning("%s Until then, those words count as having no synset.", _unknown(unknown))
    return [[given[word]] if given.get(word) else _noun_senses(wordnet, word) for word in words]


def _noun_senses(wordnet: Any, word: str) -> list[Any]:
    parts = word.replace("-", " ").split()
    spellings = ("_".join(parts), "-".join(parts), "".join(parts))
    return next((found for spelling in spellings if (found := wordnet.synsets(spelling, "n"))), [])
