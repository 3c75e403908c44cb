"""The typed settings that the command line, pipeline files and the Python API share."""

import codecs
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from dla_store.errors import InputError, suggestion
from dla_store.urls import absolute, redacted

MAX_TRIALS, MAX_DRAWS = 100_000_000, 100_000


@dataclass(frozen=True)
class Shown:
    """How a setting is typed on the command line."""

    metavar: str
    repeated: bool = False
    short: str = ""


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _items(value: Any) -> list[Any]:
    if isinstance(value, str | os.PathLike) or not hasattr(value, "__iter__"):
        return [value]
    return list(value.tolist() if hasattr(value, "tolist") else value)


def _comma_list(value: Any) -> list[Any]:
    parts = [part.strip() for part in value.split(",")] if isinstance(value, str) else _items(value)
    return [part for part in parts if part != ""]


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("give at least one value")
    return tuple(dict.fromkeys(values))


def _path(value: Any, info: ValidationInfo) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError("give a path or URL")
    return absolute(value, (info.context or {}).get("base", ""))


def _model(value: Any, info: ValidationInfo) -> Any:
    """A local folder made absolute; a model's name as it is."""
    path = _path(value, info)
    return path if os.path.isdir(path) else value


def _pairs(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    if not all("=" in str(item) for item in _items(value)):
        raise ValueError("write it as NAME=VALUE")
    return dict(str(item).split("=", 1) for item in _items(value))


def _name(value: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", value):
        raise ValueError("a name is a lower-case letter, then up to 39 letters, digits, - or _")
    return value


def _encoding(value: str) -> str:
    try:
        "".encode(value)
        return codecs.lookup(value).name
    except LookupError:
        raise ValueError("use a Python codec name, such as latin-1, cp1252 or utf-16") from None


def _amount(value: Any) -> Any:
    """`2.5M` as a number."""
    if isinstance(value, str) and (found := re.fullmatch(r"([\d.]+)([kmb]|e\d+)", value.lower())):
        exponent = {"k": "e3", "m": "e6", "b": "e9"}.get(found[2], found[2])
        return round(float(found[1] + exponent))
    return value


def _amount_or_max(value: Any) -> Any:
    if value != "max" and not re.fullmatch(r"[1-9]\d*", str(_amount(value))):
        raise ValueError("give a positive whole number, or max")
    return _amount(value)


Comma = BeforeValidator(_comma_list)
Distinct = AfterValidator(_distinct)
Path = Annotated[str, BeforeValidator(_path)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_items), Shown("PATH", repeated=True)]
MaybePath = Annotated[Path | None, Shown("PATH")]
Names = Annotated[tuple[str, ...], Comma, Distinct, Shown("LIST")]
OwnName = Annotated[str, AfterValidator(_name)]
NamedFiles = Annotated[
    dict[OwnName, Path], BeforeValidator(_pairs), Shown("NAME=FILE", repeated=True)
]
Amount = Annotated[PositiveInt, BeforeValidator(_amount)]
Size = Annotated[int | Literal["max"], BeforeValidator(_amount_or_max)]
Sizes = Annotated[tuple[Size, ...], Comma, Distinct, Shown("LIST")]
Known = Annotated[
    tuple[
        Annotated[
            int | Literal["max", "curve"],
            BeforeValidator(lambda v: v if v == "curve" else _amount_or_max(v)),
        ],
        ...,
    ],
    Comma,
    Distinct,
    Shown("LIST"),
]
Replicates = Annotated[Amount, Field(ge=2, le=MAX_DRAWS, description="Bootstrap replicates.")]
Permutations = Annotated[Amount, Field(le=MAX_DRAWS, description="Shuffles of the appearances.")]

_WORDNET = "WordNet 3.0, as a folder or zip. By default, where NLTK or the system keeps it."


class Settings(BaseModel):
    """Rejects what it does not know, with a message meant for users."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], base: str = "") -> Self:
        """Check the values. Relative paths start from `base`, and None means "not given"."""
        given = {str(k).replace("-", "_"): v for k, v in values.items() if v is not None}
        for key in given.keys() - cls.model_fields.keys():
            raise InputError(f"There is no setting {key!r}.{suggestion(key, cls.model_fields)}")
        try:
            return cls.model_validate(given, context={"base": base})
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            if first["type"] == "string_pattern_mismatch":
                cause = "see --help for its form"
            if first["loc"]:
                cause = f"{option(str(first['loc'][0]))} cannot be {first['input']!r}: {cause}"
            raise InputError(redacted(f"{cause}.")) from None

    def pick(self, *names: str) -> dict[str, Any]:
        """Some settings, as JSON holds them."""
        return self.model_dump(mode="json", include=set(names))


class Cluster(Settings):
    scheduler: Annotated[str | None, Shown("ADDRESS")] = Field(
        None, description="An existing Dask scheduler's address or scheduler file."
    )
    workers: PositiveInt | None = Field(None, description="Start this many worker processes.")
    memory_limit: Annotated[str | None, Shown("SIZE")] = Field(
        None, pattern=r"(?i)^\d+(\.\d+)? ?([kmgt]i?b?|b)$", description="Of each worker, as in 2GB."
    )
    dashboard: Annotated[str, Shown("ADDRESS")] = Field(
        "127.0.0.1:8787", pattern=r"^(.*:)?\d{1,5}$", description="Where the dashboard listens."
    )
    performance_report: MaybePath = Field(None, description="Save Dask's report as this HTML file.")

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if self.scheduler and self.model_fields_set & {"workers", "memory_limit", "dashboard"}:
            raise ValueError(
                "--workers, --memory-limit and --dashboard do not apply with --scheduler"
            )
        if self.performance_report and not os.path.isdir(os.path.dirname(self.performance_report)):
            raise ValueError(f"the folder of {self.performance_report} does not exist")
        return self


class Ingest(Settings):
    corpus: Paths = Field(
        (), description="Text: a file, folder, glob, archive or another store. Repeatable."
    )
    images: MaybePath = Field(None, description="A folder a word, as a folder, archive or CSV.")
    words: MaybePath = Field(
        None, description="The word list. By default, the photo folders' names."
    )
    overwrite: bool = Field(False, description="Allow what was ingested before to be replaced.")
    strict: bool = Field(False, description="Make any skipped file or word an error.")

    format: str | None = Field(None, description="The corpus format. By default, from file names.")
    encoding: Annotated[str, AfterValidator(_encoding)] = Field(
        "utf-8", description="The corpus files' encoding."
    )
    line_is_document: bool = Field(False, description="Let no window cross a line or sentence.")
    text_column: str = Field("text", description="The text's column in JSON Lines and Parquet.")
    speakers: Names = Field(
        (), description="CHAT codes or roles. By default, all but the target child."
    )
    ages: Annotated[tuple[float, float] | None, Comma, Shown("FROM,TO")] = Field(
        None, description="Only CHAT transcripts of a target child of this age, in months."
    )

    min_count: PositiveInt = Field(10, description="Leave out words that occur less often.")
    contexts: int = Field(14_000, ge=2, le=200_000, description="The length of a COALS vector.")
    stopwords: MaybePath = Field(None, description="Words that are never contexts, one a line.")
    lemmatise: bool = Field(True, description="Count inflected forms under their lemma.")
    language: str = Field(
        "en", description="The ISO 639 code that picks lemmas and function words."
    )
    top_words: int = Field(0, ge=0, description="Also make vectors for this many common words.")
    word_vectors: NamedFiles = Field({}, description="Your own word vectors, as a measure.")
    columns: Annotated[dict[str, str], BeforeValidator(_pairs), Shown("NAME=HEADER", True)] = Field(
        {}, description="The header of a word list's or photo CSV's column, as in word=Concept."
    )
    wordnet: MaybePath = Field(None, description=_WORDNET)

    images_per_word: int = Field(50, ge=1, le=5000, description="Use at most this many photos.")
    min_images: PositiveInt = Field(10, description="Leave out words with fewer usable photos.")
    keep_duplicates: bool = Field(False, description="Keep a word's duplicate photos.")
    colour_only: bool = Field(False, description="Skip greyscale photos.")
    homonyms: Literal["drop", "first", "merge"] | None = Field(
        None, description="What to do with a word that has several folders, such as bat1 and bat2."
    )
    sigmas: Annotated[tuple[PositiveFloat, PositiveFloat], Comma, Shown("FINE,COARSE")] = Field(
        (1.0, 2.0), description="The oBIF scales, in pixels."
    )
    epsilon: float = Field(0.05, ge=0, description="The oBIF threshold of flatness.")
    sift: bool = Field(False, description="Also make histograms of SIFT textons.")
    encoder: Annotated[
        dict[OwnName, Annotated[str, BeforeValidator(_model)]],
        BeforeValidator(_pairs),
        Shown("NAME=MODEL", repeated=True),
    ] = Field({}, description="Embed the photos with a Hugging Face model or a local folder.")
    encoder_size: int | None = Field(None, ge=16, le=2048, description="Its input size, in pixels.")
    image_vectors: NamedFiles = Field({}, description="Your own photo vectors, as a feature.")

    @model_validator(mode="after")
    def _sigmas_in_order(self) -> Self:
        if not 0.2 <= self.sigmas[0] < self.sigmas[1] <= 32:
            raise ValueError("--sigmas takes a fine scale and then a coarser one, from 0.2 to 32")
        return self

    @model_validator(mode="after")
    def _features_differ(self) -> Self:
        names = ["colour", "texton", "sift", *self.encoder, *self.image_vectors]
        if taken := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"there is already a feature named {taken[0]}. Choose another name")
        return self


class Measures(Settings):
    measure: Names = Field(("dst",), description="Word measures, such as dst or pth.")
    wordnet: MaybePath = Field(None, description=_WORDNET)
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


class Report(Settings):
    output: Annotated[Path, Shown("FILE", short="-o")] = Field(
        "report.html", validate_default=True, description="The page. Its figures go beside it."
    )
    replicates: Replicates = 1000


class Run(Settings):
    store: MaybePath = Field(None, description="In place of the pipeline's store.")
    corpus: Paths = Field((), description="In place of its corpus. Repeatable.")
    images: MaybePath = Field(None, description="In place of its photos.")
    words: MaybePath = Field(None, description="In place of its word list.")
    wordnet: MaybePath = Field(None, description="In place of its WordNet.")
    output: Annotated[Path | None, Shown("FILE", short="-o")] = Field(
        None, description="In place of its report."
    )
    set: Annotated[dict[str, Any], BeforeValidator(_pairs), Shown("STEP.KEY=VALUE", True)] = Field(
        {}, description="Change any other setting, as in bootstrap.replicates=200."
    )
    overwrite: bool = Field(False, description="Allow what was ingested before to be replaced.")
    dry_run: bool = Field(False, description="Only list the steps, and the disk that they need.")


class Verify(Settings):
    repair: bool = Field(False, description="Drop what is faulty, so that it can be made again.")
