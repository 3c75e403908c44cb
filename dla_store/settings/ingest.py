"""The settings of `ingest`."""

from typing import Self

from pydantic import Field, model_validator

from dla_store.settings.base import Settings
from dla_store.settings.corpus import CorpusSettings
from dla_store.settings.kinds import MaybePath, Paths
from dla_store.settings.models import ModelSettings
from dla_store.settings.photos import PhotoSettings
from dla_store.settings.word_list import WordSettings

BUILT_IN_MEASURES = ("dst", "svd", "pth", "jcs", "vec", "ngd", "ngd-hits", "ort")


class Sources(Settings):
    corpus: Paths = Field(
        (), description="Text: a file, folder, glob, archive or another store. Repeatable."
    )
    images: MaybePath = Field(None, description="A folder a word, as a folder, archive or CSV.")
    words: MaybePath = Field(
        None, description="The word list. By default, the photo folders' names."
    )
    overwrite: bool = Field(False, description="Allow what was ingested before to be replaced.")
    strict: bool = Field(False, description="Make any skipped file or word an error.")


# Options are listed from the last base class to the first.
class Ingest(ModelSettings, PhotoSettings, WordSettings, CorpusSettings, Sources):
    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        features = ["colour", "texton", "sift", *self.encoder, *self.image_vectors]
        measures = [*BUILT_IN_MEASURES, *self.word_vectors, *self.text_encoder]
        for kind, names in (("feature", features), ("measure", measures)):
            if taken := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"there is already a {kind} named {taken[0]}. Choose another name")
        return self
