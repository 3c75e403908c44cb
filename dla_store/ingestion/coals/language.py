"""What is known of a language: its lemmas, its function words and, for English, its plurals."""

import re
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files

import stop_words
from simplemma.strategies import DictionaryLookupStrategy
from simplemma.strategies.dictionaries.dictionary_factory import (
    DEFAULT_DICTIONARY_FACTORY,
    SUPPORTED_LANGUAGES,
)

from dla_store.errors import InputError
from dla_store.labels import fold

# Languages that write nouns with a capital, which tokens have lost.
CAPITALISING = ("de", "lb")
# A dictionary without word classes cannot be asked for these: it files `leaves` under `leave`.
_PLURALS = [
    (r"(?<![sxz])(?<!sh)$", "s"),
    (r"([sxzo]|[cs]h)$", r"\1es"),
    (r"(?<=[^aeiou])y$", "ies"),
    (r"(lea|loa|shea|thie|hoo|[ae]l|wol|ar)f$", r"\1ves"),
    (r"(kni|wi|li)fe$", r"\1ves"),
    (r"man$", "men"),
]
# These count only where the dictionary agrees.
_IRREGULAR_PLURALS = [
    *[("ouse$", "ice"), ("oo(?=(se|t|th)$)", "ee"), ("child$", "children"), ("ox$", "oxen")],
    *[("us$", "i"), ("(um|on)$", "a"), ("a$", "ae"), ("is$", "es"), ("[ei]x$", "ices")],
    *[("eau$", "eaux"), ("(?<=[sz])$", "ses"), ("z$", "zzes")],
    *[("^die$", "dice"), ("^penny$", "pence")],
]
_compiled = cache(re.compile)


def require_lemmas(language: str) -> None:
    if language not in SUPPORTED_LANGUAGES:
        raise InputError(
            f"There are no lemmas for --language {language}, only for "
            f"{', '.join(sorted(SUPPORTED_LANGUAGES))}. Choose one, or give --no-lemmatise."
        )


@cache
def lemmatiser(language: str) -> Callable[[str], str]:
    """Maps a form to its lemma. A form that the dictionary lacks is its own."""
    look_up = partial(DictionaryLookupStrategy().get_lemma, lang=language)
    known = frozenset(map(str.lower, DEFAULT_DICTIONARY_FACTORY.get_dictionary(language)))

    def lemma_of(form: str) -> str:
        # Most forms are names and slips, and a look-up is slow to miss. It respells only accents
        # and apostrophes.
        may_be_known = form.lower() in known or not form.isascii() or "'" in form
        return fold(found) if may_be_known and (found := look_up(form)) else form

    return lemma_of


def noun_lemmatiser(language: str) -> Callable[[str], str]:
    """Maps a form to the lemma that it has as a noun: `vögel` to vogel, and not to vögeln."""
    lemma_of = lemmatiser(language)
    return lambda form: fold(lemma_of(form.capitalize()))


@cache
def function_words(language: str) -> frozenset[str]:
    if language == "en":
        listed = files(__package__).joinpath("english_function_words.txt").read_text("utf-8")
        return frozenset(listed.split())
    try:
        return frozenset(map(fold, stop_words.get_stop_words(language)))
    except stop_words.StopWordError:
        raise InputError(
            f"There are no function words for --language {language}. List them with --stopwords."
        ) from None


def english_plurals(noun: str) -> set[str]:
    def by(rules: list[tuple[str, str]]) -> set[str]:
        return {_compiled(ending).sub(plural, noun, 1) for ending, plural in rules} - {noun}

    lemma_of = lemmatiser("en")
    irregular = {plural for plural in by(_IRREGULAR_PLURALS) if lemma_of(plural) == noun}
    return (by(_PLURALS) | irregular) - function_words("en")  # `does` are seldom deer
