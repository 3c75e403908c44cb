"""Reads a vocabulary as lemmas: which are contexts, and which entries count as a listed word."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dla_store.ingestion.coals import kernels, language
from dla_store.ingestion.text.tokens import tokenise
from dla_store.labels import identity
from dla_store.store.remarks import Remark


@dataclass(frozen=True)
class Rules:
    """The settings that decide what a lemma and a context are."""

    language: str
    lemmatise: bool
    stopwords: Sequence[str] | None
    contexts: int

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Rules:
        """The rules that the `coals` dataset with these settings was made by."""
        return cls(*(settings[field.name] for field in fields(cls)))


@dataclass(frozen=True)
class Rows:
    """Words, and the runs of entries that count as each."""

    words: list[str]
    rows: np.ndarray
    entries: np.ndarray

    @classmethod
    def of(cls, words: list[str], runs: list[list[tuple[int, ...]]]) -> Rows:
        flat = [run for word_runs in runs for run in word_runs]
        entries = np.full((len(flat), max(map(len, flat), default=1)), -1, np.int32)
        for place, run in enumerate(flat):
            entries[place, : len(run)] = run
        return cls(words, np.repeat(np.arange(len(runs)), [len(own) for own in runs]), entries)

    def patterns(self, chosen: slice, n_entries: int) -> kernels.Patterns:
        keep = (chosen.start <= self.rows) & (self.rows < chosen.stop)
        return kernels.index_patterns(self.rows[keep] - chosen.start, self.entries[keep], n_entries)


class _Groups:
    """Finds the positions at which codes stand for a name."""

    def __init__(self, codes: np.ndarray, names: pd.Index) -> None:
        self.codes, self.names = codes, names
        self._order = np.argsort(codes, kind="stable")
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(codes, minlength=len(names)))])

    def __getitem__(self, name: str) -> list[int]:
        if name not in self.names:
            return []
        code = self.names.get_loc(name)
        return list(self._order[self._starts[code] : self._starts[code + 1]].tolist())


def _grouped(forms: np.ndarray, lemmas: np.ndarray) -> tuple[_Groups, _Groups]:
    """Most forms are their own lemmas, so one table of names serves both."""
    inflected = np.flatnonzero(lemmas != forms)
    codes, distinct = pd.factorize(np.concatenate([forms, lemmas[inflected]]))
    names, lemma_codes = pd.Index(distinct, dtype=object), codes[: len(forms)].copy()
    lemma_codes[inflected] = codes[len(forms) :]
    return _Groups(codes[: len(forms)], names), _Groups(lemma_codes, names)


class Lexicon:
    def __init__(self, corpus: xr.Dataset, rules: Rules) -> None:
        self.rules = rules
        self.forms = corpus["form"].values.astype(object)
        self.occurrences = corpus["occurrences"].values
        given = corpus["lemma"].values
        self._is_tagged = (given != "") & rules.lemmatise
        self._lemmas = self.forms.copy()
        if rules.lemmatise:
            plain = ~self._is_tagged
            self._lemmas[plain] = list(map(language.lemmatiser(rules.language), self.forms[plain]))
            self._lemmas[self._is_tagged] = given[self._is_tagged]
        self._by_noun: _Groups | None = None
        if rules.lemmatise and rules.language in language.CAPITALISING:
            self._read_as_nouns()
        self._by_form, self._by_lemma = _grouped(self.forms, self._lemmas)

    def _read_as_nouns(self) -> None:
        """Where a form could also be a noun, its lemma is whichever word the corpus uses more."""
        nouns = np.array(
            list(map(language.noun_lemmatiser(self.rules.language), self.forms)), object
        )
        uses = pd.Series(self.occurrences).groupby(self.forms, sort=False).sum()
        as_noun, otherwise = (
            uses.reindex(own, fill_value=0).values for own in (nouns, self._lemmas)
        )
        is_noun = (as_noun >= otherwise) & ~self._is_tagged
        self._lemmas[is_noun] = nouns[is_noun]
        self._by_noun = _grouped(self.forms, nouns)[1]

    @cached_property
    def _is_content(self) -> np.ndarray:
        """By entry: neither a function word nor a token that begins with a digit."""
        is_content = np.array([not form[0].isdigit() for form in self.forms])
        stopwords = self.rules.stopwords
        for word in (
            language.function_words(self.rules.language) if stopwords is None else stopwords
        ):
            is_content[self._by_form[word] + self._by_lemma[word]] = False
        return is_content

    def commonest(self, count: int, occurrences: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The commonest content lemmas, ties alphabetical, and each entry's place there."""
        names, codes = self._by_lemma.names.to_numpy(), self._by_lemma.codes
        totals = np.bincount(codes, occurrences * self._is_content, len(names))
        threshold = max(1, np.sort(totals)[-min(max(count, 1), len(totals))])
        contenders = np.flatnonzero(totals >= threshold).tolist()
        chosen = sorted(contenders, key=lambda code: (-totals[code], names[code]))[:count]
        places = np.full(len(names), kernels.NO_CONTEXT, np.int32)
        places[chosen] = np.arange(len(chosen))
        entry_places = np.where(self._is_content, places[codes], np.int32(kernels.NO_CONTEXT))
        return names[chosen].tolist(), entry_places

    def rows(self, listed: Sequence[str], top_words: int = 0, among: Sequence[str] = ()) -> Rows:
        """The listed words, then the commonest others. The words `among` keep their spellings."""
        rivals = {identity(word) for word in (*listed, *among)}
        runs = [self._runs_of(word, rivals) for word in listed]
        common = self.commonest(top_words, self.occurrences)[0] if top_words else []
        others = [lemma for lemma in common if identity(lemma) not in rivals]
        runs += map(self._runs_of_lemma, others)
        return Rows.of([*listed, *others], runs)

    def common_rows(self, count: int, occurrences: np.ndarray) -> Rows:
        """The commonest content lemmas, whatever is listed."""
        return self.lemma_rows(self.commonest(count, occurrences)[0])

    def lemma_rows(self, lemmas: list[str]) -> Rows:
        return Rows.of(lemmas, list(map(self._runs_of_lemma, lemmas)))

    def _runs_of_lemma(self, lemma: str) -> list[tuple[int, ...]]:
        return [(entry,) for entry in self._by_lemma[lemma]]

    def homographs(self, listed: Sequence[str]) -> list[Remark]:
        """Listed words that also inflect another word, which only a tagged corpus tells apart."""
        return [
            (word, f"also counts its uses as a form of another word: {self._lemmas[entry]}")
            for word in listed
            for entry in self._by_form[word]
            if self._lemmas[entry] != word and not self._is_tagged[entry]
        ]

    def _runs_of(self, word: str, listed: set[str]) -> list[tuple[int, ...]]:
        """Each way to write a word as entries: `ice cream`, `ice-cream`, `ice creams`..."""
        parts = tokenise(identity(word))
        if not parts or (len(parts) == 1 and parts[0] != word.removesuffix("'s").strip(".'-")):
            return []  # `c++` is not the token `c`
        *leading, head = parts
        joints = (
            itertools.product(" -", repeat=len(leading))
            if len(leading) < 6
            else [" " * len(leading)]
        )
        spellings = {
            "".join(itertools.chain(*zip(leading, joint, strict=True))) for joint in joints
        }
        runs = set()
        for spelling in spellings:
            *before, prefix = spelling.split(" ")
            taken = partial(_is_listed, listed, spelling.replace("-", " "))
            choices = [self._by_form[form] for form in before]
            runs |= set(itertools.product(*choices, self._entries_of(prefix, head, taken)))
        return sorted(runs)

    def _entries_of(self, prefix: str, noun: str, is_listed: Callable[[str], bool]) -> list[int]:
        """The entries of a noun and its inflections, but for those that are listed themselves."""
        inflections = self._inflections(noun) if self.rules.lemmatise else ()
        forms = {noun, *itertools.filterfalse(is_listed, inflections)}
        spelled = [entry for form in forms for entry in self._by_form[prefix + form]]
        lemma = self._own_lemma(prefix + noun)
        tagged = [
            entry
            for entry in self._by_lemma[lemma]
            if self._is_tagged[entry] and self._goes_to(prefix + noun, entry, lemma, is_listed)
        ]
        return [entry for entry in spelled if not self._is_tagged[entry]] + tagged

    def _inflections(self, noun: str) -> set[str]:
        if self.rules.language == "en":
            return language.english_plurals(noun)
        forms = set(self.forms[self._by_lemma[noun]])
        if self._by_noun is not None:
            forms.update(self.forms[self._by_noun[noun]])
            if noun.endswith("e"):  # the dictionary takes `Fliegen` for flying, and not for flies
                forms.add(f"{noun}n")
        return forms

    def _own_lemma(self, word: str) -> str:
        """The word as a tagged corpus files it: `beans` under bean, but `saw` under saw."""
        filed = [self._lemmas[entry] for entry in self._by_form[word] if self._is_tagged[entry]]
        is_lemma = any(self._is_tagged[entry] for entry in self._by_lemma[word])
        if filed and (not is_lemma or word in self._inflections(filed[0])):
            return str(filed[0])
        return word

    def _goes_to(self, word: str, entry: int, lemma: str, is_listed: Callable[[str], bool]) -> bool:
        """Where listed words share a lemma, as glass and glasses do, each keeps its spelling."""
        form = self.forms[entry]
        if form == word:
            return True
        if is_listed(form) and self._own_lemma(form) == lemma:
            return False
        return word == lemma or not is_listed(lemma)


def _is_listed(listed: set[str], leading: str, form: str) -> bool:
    """Whether the form is listed, after the words that lead up to it in a phrase."""
    return leading + form in listed
