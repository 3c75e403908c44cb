"""The datasets made from word lists and text."""

from dla_store.store.schema.kinds import Group, Variable

_STREAM = {"position": 1 << 19}
_ROWS = {"word": 32}

DATASETS = {
    "words": Group(
        "The listed words. The word list's other columns are coordinates.",
        {},
    ),
    "corpus": Group(
        "The token stream and its vocabulary.",
        {
            "token": Variable("position", "int32", "Each token's entry in the vocabulary", _STREAM),
            "opens_document": Variable(
                "position", "bool", "Whether a document starts here", _STREAM
            ),
            "form": Variable("entry", "str", "The spelling, commonest first"),
            "lemma": Variable("entry", "str", "The lemma that the corpus format gave, or empty"),
            "occurrences": Variable("entry", "int64", "How often the entry occurs"),
        },
    ),
    "coals": Group(
        "COALS vectors and the counts behind them.",
        {
            "vector": Variable("word context", "float32", "The COALS vector", _ROWS),
            "counts": Variable("word context", "int64", "Weighted co-occurrence counts", _ROWS),
            "frequency": Variable("word", "int64", "How often the word occurs"),
            "context_total": Variable("context", "int64", "Counts summed over every corpus word"),
        },
    ),
    "word_vectors/*": Group(
        "Word vectors other than COALS.",
        {"vector": Variable("word dimension", "float32", "The word's vector")},
    ),
    "taxonomy": Group(
        "What WordNet says of the listed words.",
        {
            "category": Variable("word", "str", "The lexicographer file, or empty"),
            "depth": Variable("word", "float64", "Hypernym steps from `entity`"),
        },
    ),
}
