"""One less the correlation of the COALS vectors, or the cosine of any other stored vectors."""

from functools import partial

from dla_store.distance.measures.base import Measure, Measured
from dla_store.distance.vectors import Cosines
from dla_store.settings import Measures
from dla_store.store.reader import Store


def _measure(dataset: str, store: Store, listed: list[str], _: Measures) -> Measured:
    vectors = store.open(dataset)
    positions = vectors.indexes["word"].get_indexer(listed)
    words = [word for word, position in zip(listed, positions, strict=True) if position >= 0]
    # The words that are missing were named when the vectors were made.
    return Measured(
        words, Cosines(vectors["vector"].variable, positions[positions >= 0], dataset == "coals")
    )


def of_word_vectors(name: str) -> Measure:
    dataset = f"word_vectors/{name}"
    return Measure(f"{name} vectors", (dataset,), partial(_measure, dataset))


MEASURE = Measure("distributional (COALS)", ("coals",), partial(_measure, "coals"))
