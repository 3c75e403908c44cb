"""How `ingest` reads word lists and word vectors."""

from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
)

from dla_store.settings.base import Settings
from dla_store.settings.kinds import (
    WORDNET_HELP,
    MaybePath,
    NamedFiles,
    Shown,
    pairs,
)


class WordSettings(Settings):
    word_vectors: NamedFiles = Field({}, description="Your own word vectors, as a measure.")
    columns: Annotated[dict[str, str], BeforeValidator(pairs), Shown("NAME=HEADER", True)] = Field(
        {}, description="The header of a word list's or photo CSV's column, as in word=Concept."
    )
    wordnet: MaybePath = Field(None, description=WORDNET_HELP)
