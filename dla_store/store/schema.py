"""The one table of what a store holds. It checks datasets, and writes the catalogs and docs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np
import xarray as xr

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Variable:
    """An array's dimensions, type and meaning, and the size of its chunks within a shard."""

    dimensions: str
    dtype: str
    meaning: str
    chunk: Mapping[str, int] = field(default_factory=dict)
    optional: bool = False


@dataclass(frozen=True)
class Group:
    """A kind of dataset."""

    meaning: str
    variables: Mapping[str, Variable]


# Any dataset may record these.
REMARKS = {
    "left_out": Variable("omission", "str", "A word or file that was left out", optional=True),
    "left_out_reason": Variable("omission", "str", "Why it was left out", optional=True),
    "noted": Variable(
        "note", "str", "A word or file that was kept but deserves a look", optional=True
    ),
    "noted_reason": Variable("note", "str", "Why it deserves a look", optional=True),
}

_STREAM = {"position": 1 << 19}
_FEW_WORDS = {"word": 11}
_ROWS = {"word": 32}

SCHEMA = {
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
    "images": Group(
        "The photos in use. Every feature uses these image slots.",
        {
            "file": Variable("word image", "str", "The photo's name within the source, or empty"),
            "stamp": Variable("word image", "str", "Its size and time, checksum or ETag"),
            "pixel_digest": Variable("word image", "int64", "A hash of its thumbnail"),
            "n_images": Variable("word", "int32", "How many photos the word has"),
            "folder_digest": Variable("word", "str", "A hash of the word's files, used or not"),
            "thumbnail": Variable(
                "word example y x channel",
                "uint8",
                "The first photos, padded with white",
                {"word": 1},
            ),
            "thumbnail_size": Variable("word example axis", "int32", "Their height and width"),
        },
    ),
    "histograms/*": Group(
        "One histogram of each photo.",
        {
            "histogram": Variable(
                "word image bin", "float32", "Unit sum; NaN in unused slots", _FEW_WORDS
            ),
            "codebook": Variable(
                "bin descriptor", "float32", "SIFT's k-means centres", optional=True
            ),
        },
    ),
    "embeddings/*": Group(
        "One embedding of each photo.",
        {"vector": Variable("word image dimension", "float32", "NaN in unused slots", _FEW_WORDS)},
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
    "word_distance/*": Group(
        "Distances between the listed words.",
        {"distance": Variable("word other_word", "float32", "Smaller is closer")},
    ),
    "appearance/*": Group(
        "Distances between the words' sets of photos.",
        {
            "distance": Variable("word other_word", "float32", "Mean of `nearest`, both ways"),
            "mean_distance": Variable("word other_word", "float32", "Mean over every two photos"),
            "nearest": Variable(
                "word image other_word", "float32", "To the other word's closest photo", _FEW_WORDS
            ),
            "cube": Variable(
                "word image other_word other_image",
                "float32",
                "Between every two photos",
                {"word": 11, "other_word": 11},
                optional=True,
            ),
        },
    ),
    "results/evaluate-*": Group(
        "The learning curve of one condition.",
        {
            "accuracy": Variable("task known rivals", "float64", "0 to 1; NaN where not asked for"),
            "trials": Variable("known rivals", "int64", "How many trials were run"),
            "exact": Variable("known rivals", "bool", "Whether they were all the possible trials"),
            "k": Variable(
                "task known rivals", "float64", "The tuned k of PROXY or FOIL", optional=True
            ),
        },
    ),
}


def group_of(name: str) -> Group:
    """The row of the schema that a dataset's name falls under."""
    return next(group for pattern, group in SCHEMA.items() if fnmatchcase(name, pattern))


def variables_of(name: str) -> dict[str, Variable]:
    return {**group_of(name).variables, **REMARKS}


def check(name: str, dataset: xr.Dataset) -> None:
    """Raise TypeError unless the dataset is what the schema says."""
    declared = variables_of(name)
    required = {key for key, variable in declared.items() if not variable.optional}
    if not required <= set(dataset.data_vars) <= set(declared):
        raise TypeError(f"{name} holds {list(dataset.data_vars)}, not {list(declared)}")
    for key, array in dataset.data_vars.items():
        expected = declared[str(key)]
        found = (" ".join(map(str, array.dims)), type_name(array.dtype))
        if found != (expected.dimensions, expected.dtype):
            raise TypeError(f"{name}/{key} is {found}, not {expected}")


def type_name(dtype: np.dtype) -> str:
    """Every kind of string is stored with variable length, so that no later save cuts it."""
    return "str" if dtype.kind in "OUT" else dtype.name
