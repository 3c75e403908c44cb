"""How `ingest` reads a corpus and counts its words."""

from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt

from dla_store.settings.base import Settings
from dla_store.settings.kinds import Comma, MaybePath, Shown, codec_name


def _once_each(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


class CorpusSettings(Settings):
    format: str | None = Field(None, description="The corpus format. By default, from file names.")
    encoding: Annotated[str, AfterValidator(codec_name)] = Field(
        "utf-8", description="The corpus files' encoding."
    )
    line_is_document: bool = Field(False, description="Let no window cross a line or sentence.")
    text_column: str = Field("text", description="The text's column in JSON and Parquet.")
    # A store may remember an empty list.
    speakers: Annotated[tuple[str, ...], Comma, AfterValidator(_once_each), Shown("LIST")] = Field(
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
