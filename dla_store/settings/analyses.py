"""The settings of the commands that ask questions of a store."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    PositiveInt,
    model_validator,
)

from dla_store.settings.base import Settings
from dla_store.settings.kinds import (
    MAX_DRAWS,
    MAX_TRIALS,
    WORDNET_HELP,
    Amount,
    Comma,
    Distinct,
    Known,
    MaybePath,
    Names,
    Permutations,
    Replicates,
    Shown,
    Sizes,
)


class Measures(Settings):
    measure: Names = Field(("dst",), description="Word measures, such as dst or pth.")
    wordnet: MaybePath = Field(None, description=WORDNET_HELP)
    hit_counts: MaybePath = Field(None, description="A table of hit counts, for ngd.")

    @model_validator(mode="after")
    def _hit_counts_replace_the_corpus(self) -> Self:
        if not self.hit_counts:
            return self
        if not {"ngd", "ngd-hits"} & set(self.measure):
            raise ValueError("--hit-counts goes with --measure ngd")
        named = ("ngd-hits" if name == "ngd" else name for name in self.measure)
        return self.model_copy(update={"measure": tuple(dict.fromkeys(named))})


class Distances(Measures):
    features: Names = Field((), description="Image features. By default, all that are stored.")
    full_cube: bool = Field(False, description="Also store the distance between every two photos.")


class Neighbours(Measures):
    features: Names = Field((), description="Rank by appearance instead, with these features.")
    count: PositiveInt = Field(10, description="How many neighbours to list.")


class Comparison(Measures):
    features: Names = Field(("colour+texton",), description="Image features; + combines them.")
    seed: int = Field(0, ge=0, lt=2**63, description="The seed of every random draw.")
    words: MaybePath = Field(None, description="Use only the words in this list.")


class Learning(Comparison):
    algorithm: Names = Field(("mirroring",), description="mirroring, proxy, foil or ridge.")
    k: PositiveInt | None = Field(None, description="Fix the k of PROXY and FOIL, not tuning it.")


class Condition(Learning):
    known: Known = Field(("max",), description="Numbers known, max, or curve for 2, 4, 8, ... max.")
    rivals: Annotated[tuple[PositiveInt, ...], Comma, Distinct, Shown("LIST")] = Field(
        (1,), description="How many wrong answers a trial offers."
    )
    trials: Amount = Field(100_000, le=MAX_TRIALS, description="Trials at each point.")
    known_words: MaybePath = Field(None, description="Draw the known words from this list.")
    test_words: MaybePath = Field(None, description="Draw the candidates from this list.")
    rivals_from: Literal["any", "same-category"] = Field(
        "any", description="Where rivals come from."
    )
    known_from: Literal["any", "other-categories"] = Field(
        "any", description="Where known words come from."
    )


class Evaluate(Condition):
    known: Known = Field(("curve",), description=Condition.model_fields["known"].description)


class Bootstrap(Condition):
    replicates: Replicates = 1000
    resample: Annotated[
        tuple[Literal["words", "images", "trials"], ...], Comma, Distinct, Shown("LIST")
    ] = Field(("words", "images", "trials"), description="What is resampled.")


class Compare(Bootstrap):
    features: Names = Field((), description="By default colour+texton, and colour+sift if stored.")


class Permute(Condition):
    permutations: Permutations = 1000
    within: Literal["category"] | None = Field(None, description="Shuffle only within categories.")


class Breakdown(Condition):
    replicates: Replicates = 1000
    permutations: Permutations = 1000
    predictors: Names = Field(
        (), description="Fit scores on these numeric columns, or log_frequency. By default, depth."
    )


class Curriculum(Condition):
    size: int = Field(4, ge=2, description="How many words are learnt first.")
    candidates: Amount = Field(1000, le=MAX_DRAWS, description="How many random sets are tried.")

    @model_validator(mode="after")
    def _one_point(self) -> Self:
        if "known" in self.model_fields_set or len(self.rivals) > 1:
            raise ValueError("a curriculum takes --size in place of --known, and one --rivals")
        return self


class Sweep(Condition):
    tokens: Sizes = Field((), description="Corpus sizes, as in 1M,10M,max.")
    images_per_word: Sizes = Field((), description="Numbers of photos of every word.")
    candidate_images: Sizes = Field((), description="Numbers of photos of the candidates only.")
    repeats: int = Field(5, ge=1, le=1000, description="Samples of each size.")

    @model_validator(mode="after")
    def _something_to_sweep(self) -> Self:
        if not (self.tokens or self.images_per_word or self.candidate_images):
            raise ValueError("give --tokens, --images-per-word or --candidate-images")
        return self


class Align(Comparison):
    measure: Names = Field((), description="Word measures. By default, all that are stored.")
    features: Names = Field((), description="Image features. By default, all that are stored.")
    scores: Names = Field((), description="Such as rsa_pearson or cka. By default, all five.")
    replicates: Replicates = 1000
    permutations: Permutations = 1000


class Ask(Learning):
    @model_validator(mode="after")
    def _one_system(self) -> Self:
        if max(map(len, (self.measure, self.features, self.algorithm))) > 1:
            raise ValueError("give one --measure, one --features and one --algorithm")
        return self


class Name(Ask):
    among: Names = Field((), description="The words to rank. By default, those without pictures.")
    count: PositiveInt = Field(20, description="How many to list, when there is no --among.")
