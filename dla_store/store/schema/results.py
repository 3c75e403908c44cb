"""The datasets of distances and results."""

from dla_store.store.schema.kinds import Group, Variable

_FEW_WORDS = {"word": 11}


def _floats(dimensions: str, optional: bool = False, /, **meanings: str) -> dict[str, Variable]:
    return {
        name: Variable(dimensions, "float64", meaning, optional=optional)
        for name, meaning in meanings.items()
    }


# Any result may record these.
USED_WORDS = {
    "used_word": Variable("member", "str", "The words that a result was made from", optional=True)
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
        **_floats(
            dimensions,
            True,
            p_value="Against chance: one-sided, from permutations, with Holm's correction",
            gap_p_value="Against all words: two-sided, with Holm's correction",
        ),
        **_floats(f"{dimensions} replicate", True, replicates="The mean in each replicate"),
        **_floats(f"{dimensions} permutation", True, null="The mean after each shuffle"),
    }
    return {f"{by}_{name}": variable for name, variable in variables.items()}


DATASETS = {
    "word_distance/*": Group(
        "Distances between the listed words.",
        {"distance": Variable("word other_word", "float32", "Smaller is closer", {"word": 1024})},
    ),
    "appearance/*": Group(
        "Distances between the words' sets of photos.",
        {
            "distance": Variable("word other_word", "float32", "Mean of `nearest`, both ways"),
            "centroid_distance": Variable(
                "word other_word", "float32", "Between the words' mean vectors"
            ),
            "nearest": Variable(
                "word image other_word",
                "float32",
                "To the other word's closest photo",
                _FEW_WORDS,
                optional=True,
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
            **_CURVE,
            **_floats(_BY_TASK, True, k="The median k of PROXY or FOIL"),
            **_floats(f"{_BY_TASK} fold", True, fold_k="The k for each fold of the words"),
        },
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
            **_floats(
                _BY_TASK, True, tested_accuracy="On the trials that each shuffle is scored on"
            ),
            **_floats(f"{_BY_TASK} permutation", null="The accuracy after each shuffle"),
        },
    ),
    "results/breakdown-*": Group(
        "One condition's scores by word, category and depth.",
        {
            **_CURVE,
            **_DEGENERATE,
            **_floats("known rivals word", word_score="The mean over all rivals and both tasks"),
            **_floats(f"{_BY_TASK} word", True, word_accuracy="The same for each task"),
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
            **_floats("score replicate", replicates="In each replicate"),
            **_floats("score permutation", null="After each shuffle"),
        },
    ),
    "results/rank-*": Group(
        "How high the right word comes in an open vocabulary.",
        {
            "among": Variable("", "int64", "How many unlisted words competed"),
            **_floats(
                "",
                **{f"top_{n}": f"The share of words within the first {n}" for n in (1, 10, 100)},
                median_rank="The median of `word_rank`",
            ),
            **_floats("word", word_rank="The word's place, given its photos"),
            **_floats("task", accuracy="Against one other held-out word"),
        },
    ),
    "results/agree-*": Group(
        "How well some measures and features predict people's judgements.",
        {
            **_floats(
                "model",
                value="Spearman's correlation, or the share of odd ones out predicted",
                **_INTERVAL,
                coverage="The share of the judgements that the model covers",
            ),
            **_floats("model replicate", replicates="In each replicate"),
            "n": Variable("", "int64", "The judgements that all the models cover"),
            **_floats("", ceiling="How well repeated answers predict each other"),
            "n_repeated": Variable("", "int64", "The answers that the ceiling rests on"),
        },
    ),
}
