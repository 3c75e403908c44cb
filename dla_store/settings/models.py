"""Which pretrained models `ingest` runs, and how."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from dla_store.settings.base import Settings
from dla_store.settings.kinds import Comma, Distinct, OwnName, Shown, model_or_folder, pairs


def _layer(value: Any) -> Any:
    if value != "all" and not str(value).isdecimal():
        raise ValueError("give layer numbers, counting from 0, or all")
    return value


def _template(text: str) -> str:
    if text.count("{}") != 1:
        raise ValueError("put one {} where the word goes")
    return text


NamedModels = Annotated[
    dict[OwnName, Annotated[str, BeforeValidator(model_or_folder)]],
    BeforeValidator(pairs),
    Shown("NAME=MODEL", repeated=True),
]
Layer = Annotated[int | Literal["all"], BeforeValidator(_layer)]


class ModelSettings(Settings):
    encoder: NamedModels = Field(
        {}, description="Embed the photos with a Hugging Face model or a local folder."
    )
    encoder_size: int | None = Field(
        None, ge=16, le=2048, description="The photo encoder's input size, in pixels."
    )
    text_encoder: NamedModels = Field(
        {}, description="Embed the words with a Hugging Face model or a local folder, as a measure."
    )
    template: Annotated[str, AfterValidator(_template), Shown("TEXT")] = Field(
        "a photo of a {}", description="The text encoder's input, with {} where the word goes."
    )
    layers: Annotated[tuple[Layer, ...], Comma, Distinct, Shown("LIST|all")] = Field(
        (), description="Also store these layers of the encoders, each as NAME@LAYER."
    )
    device: Annotated[str, Shown("auto|cpu|cuda|mps")] = Field(
        "auto",
        pattern=r"^(auto|cpu|cuda(:\d+)?|mps)$",
        description="Where the encoders run. auto takes a GPU if there is one.",
    )
    precision: Literal["auto", "float32"] = Field(
        "auto",
        description="auto runs the encoders in 16 bits if that is faster and changes little.",
    )
