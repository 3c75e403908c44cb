"""The kinds of value that settings take, and how each is read from text."""

import codecs
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from dla_store.errors import InputError
from dla_store.urls import absolute

MAX_TRIALS, MAX_DRAWS = 100_000_000, 100_000
_MAX_AMOUNT = 10**18  # within what a 64-bit integer holds
_SHORT_NUMBER = r"(\d+\.?\d*|\.\d+)([kmb]|e\+?\d+)"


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
    base = (info.context or {}).get("base", "")
    return pipeline_path(os.fspath(value), base) if base else absolute(value)


def pipeline_path(text: str, base: str) -> str:
    """A path from a pipeline file in the folder `base`. It may have been written on Windows."""
    if "://" in text or os.path.exists(absolute(text, base)):
        return absolute(text, base)
    if os.name != "nt" and re.match(r"[A-Za-z]:[\\/]|\\\\", text):
        raise InputError(
            f"{text} is on a Windows drive, which this machine lacks. Give a path that starts "
            "from the pipeline's folder"
        )
    return absolute(text.replace("\\", "/"), base)


def model_or_folder(value: Any, info: ValidationInfo) -> Any:
    """A local folder made absolute; a model's name as it is."""
    path = _path(value, info)
    return path if os.path.isdir(path) else value


def pairs(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    if not all("=" in str(item) for item in _items(value)):
        raise ValueError("write it as NAME=VALUE")
    found: dict[str, str] = {}
    for name, text in (str(item).split("=", 1) for item in _items(value)):
        if found.setdefault(name, text) != text:
            raise ValueError(f"{name} is given two values")
    return found


def _name(value: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", value):
        raise ValueError("a name is a lower-case letter, then up to 39 letters, digits, - or _")
    return value


def codec_name(value: str) -> str:
    try:
        "".encode(value)
        return codecs.lookup(value).name
    except LookupError:
        raise ValueError("use a Python codec name, such as latin-1, cp1252 or utf-16") from None


def _amount(value: Any) -> Any:
    """`2.5M` as a number."""
    if isinstance(value, str) and (found := re.fullmatch(_SHORT_NUMBER, value.lower())):
        exponent = {"k": "e3", "m": "e6", "b": "e9"}.get(found[2], found[2])
        if (number := float(found[1] + exponent)) > _MAX_AMOUNT:
            raise ValueError("that is too large")
        return round(number)
    return value


def _number_or(*names: str, least: int = 1) -> BeforeValidator:
    def read(value: Any) -> Any:
        if value in names:
            return value
        if not re.fullmatch(r"\d{1,18}", text := str(_amount(value))) or int(text) < least:
            raise ValueError(f"give a whole number from {least} up, or {' or '.join(names)}")
        return int(text)

    return BeforeValidator(read)


def _words_or_path(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str | os.PathLike):
        return _path(value, info)
    return tuple(map(str, _items(value.values if hasattr(value, "dims") else value)))


def _table_or_path(value: Any, info: ValidationInfo) -> Any:
    return _path(value, info) if isinstance(value, str | os.PathLike) else value


Comma = BeforeValidator(_comma_list)
Distinct = AfterValidator(_distinct)
Path = Annotated[str, BeforeValidator(_path)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_items), Shown("PATH", repeated=True)]
MaybePath = Annotated[Path | None, Shown("PATH")]
Names = Annotated[tuple[str, ...], Comma, Distinct, Shown("LIST")]
OwnName = Annotated[str, AfterValidator(_name)]
NamedFiles = Annotated[
    dict[OwnName, Path], BeforeValidator(pairs), Shown("NAME=FILE", repeated=True)
]
Amount = Annotated[int, Field(gt=0, lt=_MAX_AMOUNT), BeforeValidator(_amount)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_amount)]
Size = Annotated[int | Literal["max"], _number_or("max")]
Sizes = Annotated[tuple[Size, ...], Comma, Distinct, Shown("LIST")]
Known = Annotated[
    tuple[Annotated[int | Literal["max", "curve"], _number_or("max", "curve", least=0)], ...],
    Comma,
    Distinct,
    Shown("LIST"),
]
Rivals = Annotated[
    tuple[Annotated[int | Literal["all"], _number_or("all")], ...], Comma, Distinct, Shown("LIST")
]
Replicates = Annotated[
    Amount | None,
    Field(
        ge=2,
        le=MAX_DRAWS,
        description="Draws behind each interval. By default 250 splits, or 1,000 replicates.",
    ),
]
Permutations = Annotated[
    Amount | None, Field(le=MAX_DRAWS, description="Shuffles of the appearances. By default 1,000.")
]
WordsOrPath = Annotated[
    str | tuple[str, ...] | None, BeforeValidator(_words_or_path), Shown("PATH")
]
TableOrPath = Annotated[Any, BeforeValidator(_table_or_path), Shown("PATH")]

WORDNET_HELP = "WordNet 3.0, as a folder or zip. By default, where NLTK or the system keeps it."
