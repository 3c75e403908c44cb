"""How `ingest` reads word lists and word vectors."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from dla_store.settings.base import Settings
from dla_store.settings.kinds import WORDNET_HELP, MaybePath, NamedFiles, Shown, pairs


def _column_pairs(value: Any) -> Any:
    """`a=B,c=D` is two pairs. A comma that no `name=` follows belongs to a header."""
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list | tuple):
        items = [part for item in items for part in re.split(r",\s*(?=[\w -]+=)", str(item))]
    return pairs(items)


Columns = Annotated[dict[str, str], BeforeValidator(_column_pairs), Shown("NAME=HEADER", True)]


class WordSettings(Settings):
    word_vectors: NamedFiles = Field({}, description="Your own word vectors, as a measure.")
    columns: Columns = Field(
        {}, description="Your own headers for a table's columns, as in word=Concept,category=Kind."
    )
    wordnet: MaybePath = Field(None, description=WORDNET_HELP)
