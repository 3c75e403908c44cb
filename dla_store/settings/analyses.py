"""The settings of the commands that ask questions of a study."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from dla_store.settings.base import Settings
from dla_store.settings.kinds import (
    MAX_DRAWS,
    MAX_TRIALS,
    WORDNET_HELP,
    Amount,
    Comma,
    Count,
    Distinct,
    Known,
    MaybePath,
    Names,
    Permutations,
    Replicates,
    Rivals,
    Shown,
    Sizes,
    TableOrPath,
    WordsOrPath,
)

# What `sweep` can vary.
AMOUNTS = ("tokens", "images_per_word", "candidate_images")
USUAL_VOCABULARY, _LARGEST_VOCABULARY = 20_000, 100_000

Seed = Annotated[int, Field(ge=0, lt=2**63, description="The seed of every random draw.")]
Algorithms = Annotated[tuple[str | Callable[..., Any], ...], Comma, Distinct, Shown("LIST")]
_EVERY_MEASURE = "Word measures. By default, all that are stored."
_EVERY_FEATURE = "Image features. By default, all that are stored."
_KNOWN = "How many appearances the learner knows: numbers, max, or curve for 2, 4, 8, ... max."


class Measures(Settings):
    measure: Names = Field(
        (), description="Word measures, such as dst or pth; + combines them. By default, dst."
    )
    wordnet: MaybePath = Field(None, description=WORDNET_HELP)
    hit_counts: MaybePath = Field(None, description="A table of hit counts, for ngd.")

    @model_validator(mode="after")
    def _hit_counts_replace_the_corpus(self) -> Self:
        if not self.hit_counts:
            return self
        named = [
            ["ngd-hits" if part.strip() == "ngd" else part for part in name.split("+")]
            for name in self.measure
        ]
        if not any("ngd-hits" in parts for parts in named):
            raise ValueError("--hit-counts goes with --measure ngd")
        return self.model_copy(update={"measure": tuple(dict.fromkeys(map("+".join, named)))})


class Distances(Measures):
    features: Names = Field((), description=_EVERY_FEATURE)
    full_cube: bool = Field(False, description="Also give the distance between every two photos.")


class Neighbours(Measures):
    features: Names = Field((), description="Rank by appearance instead, with this feature.")
    count: PositiveInt = Field(10, description="How many neighbours to list.")


class Comparison(Measures):
    features: Names = Field(
        (), description="Image features; + combines them. By default, colour+texton."
    )
    seed: Seed = 0
    words: WordsOrPath = Field(None, description="Use only the words in this list.")


class Learning(Comparison):
    algorithm: Algorithms = Field(
        ("mirroring",), description="Learners: mirroring, proxy, foil, ridge or matching."
    )
    k: PositiveInt | None = Field(None, description="Fix the k of PROXY and FOIL, not tuning it.")


class TrialSettings(Learning):
    known: Known = Field(("max",), description=_KNOWN)
    rivals: Rivals = Field((1,), description="How many wrong answers a trial offers, or all.")
    trials: Amount = Field(100_000, le=MAX_TRIALS, description="Trials at each point.")
    known_words: WordsOrPath = Field(None, description="Draw the known words from this list.")
    test_words: WordsOrPath = Field(None, description="Draw the candidates from this list.")
    rivals_from: Literal["any", "same-category"] = Field(
        "any", description="Where rivals come from."
    )
    known_from: Literal["any", "other-categories"] = Field(
        "any", description="Where known words come from."
    )
    overlap: Annotated[float, Shown("SHARE")] = Field(
        1.0,
        gt=0,
        le=1,
        description="For matching: the share of unpaired words whose appearance it has seen.",
    )
    known_sets: Amount | None = Field(
        None,
        le=MAX_DRAWS,
        description="For matching: how many sets of known words the trials share. By default 100, "
        "or fewer above 245 words.",
    )


class Evaluate(TrialSettings):
    known: Known = Field(("curve",), description=_KNOWN)
    trial_table: MaybePath = Field(
        None, description="Also write a row for each trial, to this CSV or Parquet file."
    )


class Bootstrap(TrialSettings):
    replicates: Replicates = None
    resample: Annotated[
        tuple[Literal["halves", "words", "images", "trials"], ...], Comma, Distinct, Shown("LIST")
    ] = Field(
        ("halves",),
        description="halves splits the words in two. words,images,trials is the paper's bootstrap.",
    )

    @model_validator(mode="after")
    def _halves_stand_alone(self) -> Self:
        if "halves" in self.resample and len(self.resample) > 1:
            raise ValueError("--resample takes halves alone, or any of words, images and trials")
        return self


class Compare(Bootstrap):
    features: Names = Field((), description="By default colour+texton, and colour+sift if stored.")


class Permute(TrialSettings):
    permutations: Permutations = None
    within: Literal["category"] | None = Field(None, description="Shuffle only within categories.")


class Breakdown(TrialSettings):
    replicates: Replicates = None
    permutations: Permutations = None
    predictors: Names = Field(
        (), description="Fit scores on these numeric columns, or log_frequency. By default, depth."
    )


class Curriculum(TrialSettings):
    size: int = Field(4, ge=2, description="How many words are learnt first.")
    candidates: Amount = Field(1000, le=MAX_DRAWS, description="How many random sets are tried.")

    @model_validator(mode="after")
    def _one_point(self) -> Self:
        if "known" in self.model_fields_set or len(self.rivals) > 1 or "all" in self.rivals:
            raise ValueError("a curriculum takes --size in place of --known, and one --rivals N")
        return self


class Sweep(TrialSettings):
    tokens: Sizes = Field((), description="Corpus sizes, as in 1M,10M,max.")
    images_per_word: Sizes = Field((), description="Numbers of photos of every word.")
    candidate_images: Sizes = Field((), description="Numbers of photos of the candidates only.")
    repeats: int = Field(5, ge=1, le=1000, description="Samples of each size.")

    @model_validator(mode="after")
    def _something_to_sweep(self) -> Self:
        if not any(getattr(self, amount) for amount in AMOUNTS):
            raise ValueError("give --tokens, --images-per-word or --candidate-images")
        return self


class Align(Comparison):
    measure: Names = Field((), description=_EVERY_MEASURE)
    features: Names = Field((), description=_EVERY_FEATURE)
    scores: Names = Field((), description="Such as rsa_pearson or cka. By default, all five.")
    control: Names = Field((), description="Measures or features to control for: partial RSA.")
    replicates: Replicates = None
    permutations: Permutations = None


class Agree(Measures):
    measure: Names = Field((), description=_EVERY_MEASURE)
    features: Names = Field((), description=_EVERY_FEATURE)
    ratings: TableOrPath = Field(None, description="People's ratings: word, word, similarity.")
    triplets: TableOrPath = Field(None, description="People's answers: three words, the odd one.")
    replicates: Replicates = None
    seed: Seed = 0

    @model_validator(mode="after")
    def _something_to_agree_with(self) -> Self:
        if self.ratings is None and self.triplets is None:
            raise ValueError("give --ratings FILE, --triplets FILE or both")
        return self


class Ranking(Learning):
    algorithm: Algorithms = Field(("ridge",), description="ridge, mirroring, proxy or foil.")


class Rank(Ranking):
    among: Count = Field(
        USUAL_VOCABULARY,
        le=_LARGEST_VOCABULARY,
        description="How many of the commonest unlisted words compete with the right one.",
    )
    candidate_images: PositiveInt | None = Field(
        None, description="Show only this many of each held-out word's photos."
    )


class Identify(Ranking):
    @model_validator(mode="after")
    def _one_condition(self) -> Self:
        if max(map(len, (self.measure, self.features, self.algorithm))) > 1:
            raise ValueError("give one --measure, one --features and one --algorithm")
        return self


class Name(Identify):
    among: Names = Field(
        (), description="The words to rank. By default, the 20,000 commonest without photos."
    )
    count: PositiveInt = Field(20, description="How many to list, when there is no --among.")
