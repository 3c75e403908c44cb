"""The settings of `ingest`."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from dla_store.settings.base import Settings
from dla_store.settings.kinds import (
    WORDNET_HELP,
    Comma,
    MaybePath,
    NamedFiles,
    Names,
    OwnName,
    Paths,
    Shown,
    codec_name,
    model_or_folder,
    pairs,
)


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
    encoding: Annotated[str, AfterValidator(codec_name)] = Field(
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
    columns: Annotated[dict[str, str], BeforeValidator(pairs), Shown("NAME=HEADER", True)] = Field(
        {}, description="The header of a word list's or photo CSV's column, as in word=Concept."
    )
    wordnet: MaybePath = Field(None, description=WORDNET_HELP)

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
        dict[OwnName, Annotated[str, BeforeValidator(model_or_folder)]],
        BeforeValidator(pairs),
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
