"""Command-line options, made from the typed settings."""

from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from dla_store.settings import Settings, Shown, option


def options_of(model: type[Settings]) -> list[click.Parameter]:
    """Each passes on the text as typed, or None, and the settings do the checking."""
    return [_option(name, field) for name, field in model.model_fields.items()]


def _option(name: str, field: FieldInfo) -> click.Option:
    if field.annotation is bool:
        flags = f"{option(name)}/--no-{option(name)[2:]}"
        return click.Option([flags], default=None, help=field.description)
    shown = next((item for item in field.metadata if isinstance(item, Shown)), None)
    default = (
        ",".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
    )
    return click.Option(
        [option(name), *([shown.short] if shown and shown.short else [])],
        metavar=shown.metavar if shown else _metavar(field.annotation),
        multiple=bool(shown and shown.repeated),
        help=f"{field.description}  [default: {default}]" if default else field.description,
    )


def _metavar(annotation: Any) -> str:
    for part in (annotation, *get_args(annotation)):
        if get_origin(part) is Literal:
            return "|".join(get_args(part))
    return "NAME" if str in (annotation, *get_args(annotation)) else "N"
