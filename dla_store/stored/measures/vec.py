"""`vec`: one less the cosine of second-order gloss vectors."""

import itertools
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from dla_store.core.distances.tiles import Distances
from dla_store.core.tasks import spans
from dla_store.ingestion.coals.language import function_words
from dla_store.ingestion.text.tokens import tokenise
from dla_store.ingestion.wordnet import hierarchy
from dla_store.stored.measures.senses import ClosestSenses, WordNetMeasure

_LINKS = (
    *("hypernyms", "instance_hypernyms", "hyponyms", "instance_hyponyms"),
    *(
        f"{kind}_{link}"
        for kind in ("member", "part", "substance")
        for link in ("holonyms", "meronyms")
    ),
)
_COLUMNS_A_STEP = 4096


@dataclass(frozen=True)
class GlossCosines:
    texts: sparse.csr_array  # by sense and word
    glosses: sparse.csc_array  # by gloss and word

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        sides = [self.texts[rows]] if rows == columns else [self.texts[rows], self.texts[columns]]
        used = np.unique(np.concatenate([side.indices for side in sides]))
        together = (self.glosses[:, used].T @ self.glosses).tocsc()
        products = np.zeros((sides[0].shape[0], sides[-1].shape[0]))
        squares = [np.zeros(side.shape[0]) for side in sides]
        for part in spans(together.shape[1], _COLUMNS_A_STEP):
            vectors = [(side[:, used] @ together[:, part]).toarray() for side in sides]
            products += vectors[0] @ vectors[-1].T
            for total, own in zip(squares, vectors, strict=True):
                total += np.vecdot(own, own)
        lengths = np.sqrt(np.outer(squares[0], squares[-1]))
        return np.asarray(np.maximum(1 - products / np.where(lengths > 0, lengths, 1), 0))


def _content(text: str) -> set[str]:
    return set(tokenise(text)) - function_words("en")


def _incidence(texts: list[set[str]], columns: dict[str, int]) -> sparse.csr_array:
    rows = [[columns[word] for word in text if word in columns] for text in texts]
    cells = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
    edges = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return sparse.csr_array(
        (np.ones(len(cells), np.float32), cells, edges), (len(rows), len(columns))
    )


@cache
def _glosses(wordnet: Any) -> tuple[dict[str, int], sparse.csc_array]:
    texts = list(map(_content, hierarchy.glosses(wordnet)))
    columns = {word: column for column, word in enumerate(sorted(set().union(*texts)))}
    return columns, _incidence(texts, columns).tocsc()


def _extended_gloss(sense: Any) -> set[str]:
    related = [sense, *(other for link in _LINKS for other in getattr(sense, link)())]
    return _content(" ; ".join(text for s in related for text in (s.definition(), *s.examples())))


def _gloss_cosines(wordnet: Any, senses: list[list[Any]]) -> Distances:
    columns, glosses = _glosses(wordnet)
    texts = _incidence([_extended_gloss(sense) for own in senses for sense in own], columns)
    return ClosestSenses.of(senses, GlossCosines(texts, glosses))


class GlossVectors(WordNetMeasure):
    title, of_senses = "gloss vectors", staticmethod(_gloss_cosines)
