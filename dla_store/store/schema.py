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


def _floats(dimensions: str, optional: bool = False, /, **meanings: str) -> dict[str, Variable]:
    return {
        name: Variable(dimensions, "float64", meaning, optional=optional)
        for name, meaning in meanings.items()
    }


_BY_TASK = "task known rivals"
_CURVE = {
    **_floats(_BY_TASK, accuracy="0 to 1; NaN where not asked for"),
    "trials": Variable("known rivals", "int64", "How many trials were run"),
    "exact": Variable("known rivals", "bool", "Whether they were all the possible trials"),
}
_INTERVAL = {"low": "The 95% interval's lower end", "high": "Its upper end"}
_TEST = {"null_mean": "The mean of the null scores", "p_value": "One-sided, from permutations"}
_DEGENERATE = {"degenerate": Variable("known rivals", "int64", "Replicates too small to score")}


def _by_group(by: str) -> dict[str, Variable]:
    gap = {"gap": "Less the mean of all words"} | {f"gap_{k}": v for k, v in _INTERVAL.items()}
    dimensions = f"known rivals {by}"
    variables = {
        **_floats(dimensions, True, mean="Its words' mean score", **_INTERVAL, **gap),
        **_floats(dimensions, True, p_value=_TEST["p_value"]),
        **_floats(f"{dimensions} replicate", True, replicates="The mean in each replicate"),
        **_floats(f"{dimensions} permutation", True, null="The mean after each shuffle"),
    }
    return {f"{by}_{name}": variable for name, variable in variables.items()}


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
            "centroid_distance": Variable(
                "word other_word", "float32", "Between the words' mean vectors"
            ),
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
        {**_CURVE, "k": Variable(_BY_TASK, "float64", "The k of PROXY or FOIL", optional=True)},
    ),
    "results/bootstrap-*": Group(
        "One condition's accuracy, with 95% intervals.",
        {
            **_CURVE,
            **_floats(_BY_TASK, **_INTERVAL, replicate_mean="The mean of the replicates"),
            **_floats(f"{_BY_TASK} replicate", replicates="NaN where degenerate"),
            **_DEGENERATE,
        },
    ),
    "results/permute-*": Group(
        "One condition's permutation test.",
        {
            **_CURVE,
            **_floats(_BY_TASK, **_TEST, null_sd="The deviation of the null scores"),
            **_floats(f"{_BY_TASK} permutation", null="The accuracy after each shuffle"),
        },
    ),
    "results/breakdown-*": Group(
        "One condition's scores by word, category and depth.",
        {
            **_CURVE,
            **_DEGENERATE,
            **_floats("known rivals word", word_score="The mean over all rivals and both tasks"),
            **_by_group("category"),
            **_by_group("depth"),
            **_floats(
                "known rivals predictor",
                True,
                slope="The change in score for one unit of the predictor",
                **{f"slope_{end}": meaning for end, meaning in _INTERVAL.items()},
            ),
            **_floats(
                "known rivals predictor replicate", True, slope_replicates="In each replicate"
            ),
        },
    ),
    "results/curriculum-*": Group(
        "The best of many random sets of known words.",
        {
            **_floats(
                _BY_TASK,
                accuracy="The best set's, on the test words that chose it",
                held_out_accuracy="The best set's, on the other test words",
                random_accuracy="The mean of all sets, on those other words",
            ),
            "best_words": Variable("place", "str", "The best set"),
            **_floats(
                f"{_BY_TASK} candidate",
                candidate_accuracy="Each set's, on the words that choose",
                candidate_held_out="Each set's, on the others",
            ),
        },
    ),
    "results/sweep-*": Group(
        "Accuracy with less data. `amount` is `tokens`, `images_per_word` or `candidate_images`.",
        {
            **_CURVE,
            **_floats(
                f"{_BY_TASK} amount", accuracy="The mean of the repeats", sd="Their deviation"
            ),
            **_floats(f"{_BY_TASK} amount repeat", repeats="The accuracy of each"),
            "unseen": Variable(
                "amount repeat", "int64", "Words that the sample lacks", optional=True
            ),
        },
    ),
    "results/align-*": Group(
        "How alike a measure's and a feature's distances are.",
        {
            **_floats("score", value="The score", **_INTERVAL, **_TEST),
            **_floats("score replicate", replicates="In each word bootstrap replicate"),
            **_floats("score permutation", null="After each shuffle"),
        },
    ),
}
# The dimensions that say which learner a result is of.
SYSTEM = ("measure", "features", "algorithm")
# The dimensions that stand for whichever amount was swept.
AMOUNTS = ("tokens", "images_per_word", "candidate_images")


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
        dimensions = ("amount" if name in AMOUNTS else str(name) for name in array.dims)
        found = (" ".join(dimensions), type_name(array.dtype))
        if found != (expected.dimensions, expected.dtype):
            raise TypeError(f"{name}/{key} is {found}, not {expected}")


def type_name(dtype: np.dtype) -> str:
    """Every kind of string is stored with variable length, so that no later save cuts it."""
    return "str" if dtype.kind in "OUT" else dtype.name
