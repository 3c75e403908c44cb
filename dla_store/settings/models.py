"""Which pretrained models `ingest` runs, and how."""

from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
)

from dla_store.settings.base import Settings
from dla_store.settings.kinds import (
    OwnName,
    Shown,
    model_or_folder,
    pairs,
)


class ModelSettings(Settings):
    encoder: Annotated[
        dict[OwnName, Annotated[str, BeforeValidator(model_or_folder)]],
        BeforeValidator(pairs),
        Shown("NAME=MODEL", repeated=True),
    ] = Field({}, description="Embed the photos with a Hugging Face model or a local folder.")
    encoder_size: int | None = Field(None, ge=16, le=2048, description="Its input size, in pixels.")
