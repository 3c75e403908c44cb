"""Finds WordNet, and opens it with NLTK."""

import os
import re
import warnings
import zipfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import xarray as xr

from dla_store.errors import InputError
from dla_store.labels import label
from dla_store.store.reader import Store

SYNSET_ID = re.compile(r"n\d{8}")
HOW_TO_GET = (
    "Give --wordnet PATH, a folder or zip of WordNet 3.0, or run "
    "`python -m nltk.downloader wordnet`."
)
_SYSTEM_FOLDERS = ("/usr/share/wordnet", "/usr/local/WordNet-3.0")
_NOUNS = "data.noun"


def find_wordnet(path: str | None) -> str | None:
    """The given path, checked, or else wherever NLTK or the system keeps WordNet."""
    if path is not None:
        if _root(Path(path)) is None:
            cause = (
                f"holds no {_NOUNS}" if os.path.exists(path) else "does not exist on this machine"
            )
            raise InputError(f"{path} is not WordNet: it {cause}. {HOW_TO_GET}")
        return path
    import nltk

    kept = [Path(f, "corpora", name) for f in nltk.data.path for name in ("wordnet", "wordnet.zip")]
    places = [*kept, *map(Path, filter(None, [os.environ.get("WNSEARCHDIR"), *_SYSTEM_FOLDERS]))]
    return next((str(place) for place in places if _root(place) is not None), None)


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
    inner = str(_root(Path(path)))
    if os.path.isdir(path):
        return {"wordnet_noun_bytes": Path(path, inner, _NOUNS).stat().st_size}
    with zipfile.ZipFile(path) as archive:
        return {"wordnet_noun_bytes": archive.getinfo(inner + _NOUNS).file_size}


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
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class Reader(WordNetCorpusReader):  # type: ignore[misc]
        def map_wn(self, version: str = "wordnet") -> None:
            """The mapping serves only the multilingual data, which is not needed."""

    inner, real = _root(Path(path)), Path(path).resolve()
    # NLTK opens files only below the folders on its path.
    nltk.data.path.append(str(real.parent if real.is_file() else real))
    root = (
        nltk.data.ZipFilePathPointer(str(real), inner) if real.is_file() else str(real / str(inner))
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual functions")
            return Reader(root, None)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a whole WordNet ({error}). {HOW_TO_GET}") from None


def synset(wordnet: Any, name: str) -> Any:
    """The noun sense with an ImageNet id such as n01443537, or an NLTK name such as dog.n.01."""
    from nltk.corpus.reader.wordnet import WordNetError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # NLTK warns of a bad offset, and returns None
            if digits := re.fullmatch(r"n?(\d{4,8})(-n)?", name.lower()):
                found = wordnet.synset_from_pos_and_offset("n", int(digits[1]))
            else:
                found = wordnet.synset(name.lower())
    except (WordNetError, ValueError, KeyError):
        found = None
    if found is None or found.pos() != "n":
        raise InputError(f"WordNet has no noun synset {name!r}. Write it as n02084071 or dog.n.01.")
    return found


def synset_words(ids: Sequence[str], path: str | None) -> dict[str, str]:
    """The first word of each synset."""
    purpose = f"Without a word list that has a `synset` column, the folder {ids[0]}"
    wordnet = open_wordnet(required(find_wordnet(path), purpose))
    return {name: label(synset(wordnet, name).lemma_names()[0]) for name in ids}


def senses_of(wordnet: Any, listed: xr.Dataset, words: Sequence[str]) -> list[list[Any]]:
    """Each word's listed synset, or else its noun senses, commonest first."""
    given = listed["synset"].to_series().to_dict() if "synset" in listed else {}
    return [
        [synset(wordnet, given[word])] if given.get(word) else _noun_senses(wordnet, word)
        for word in words
    ]


def _noun_senses(wordnet: Any, word: str) -> list[Any]:
    parts = word.replace("-", " ").split()
    spellings = ("_".join(parts), "-".join(parts), "".join(parts))
    return next((found for spelling in spellings if (found := wordnet.synsets(spelling, "n"))), [])
