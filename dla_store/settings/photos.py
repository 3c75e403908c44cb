"""How `ingest` chooses and describes photos."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from dla_store.settings.base import Settings
from dla_store.settings.kinds import Comma, NamedFiles, Shown


class PhotoSettings(Settings):
    images_per_word: int = Field(50, ge=1, le=5000, description="Use at most this many photos.")
    min_images: PositiveInt | None = Field(
        None,
        description="Leave out words with fewer usable photos. By default 10, or as many as the "
        "median word has if that is fewer.",
    )
    keep_duplicates: bool = Field(False, description="Keep duplicate photos within a word.")
    colour_only: bool = Field(False, description="Skip greyscale photos.")
    homonyms: Literal["drop", "first", "merge"] | None = Field(
        None, description="What to do with a word that has several folders or rows: bat1 and bat2."
    )
    sigmas: Annotated[tuple[PositiveFloat, PositiveFloat], Comma, Shown("FINE,COARSE")] = Field(
        (1.0, 2.0), description="The oBIF scales, in pixels."
    )
    epsilon: float = Field(0.05, ge=0, description="The oBIF threshold of flatness.")
    sift: bool = Field(False, description="Also make histograms of SIFT textons.")
    image_vectors: NamedFiles = Field({}, description="Your own photo vectors, as a feature.")

    @model_validator(mode="after")
    def _sigmas_in_order(self) -> Self:
        if not 0.2 <= self.sigmas[0] < self.sigmas[1] <= 32:
            raise ValueError("--sigmas takes a fine scale and then a coarser one, from 0.2 to 32")
        return self
