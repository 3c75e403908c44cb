"""Reads a pipeline file, and checks all of it before anything is run."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from dla_store import settings
from dla_store.errors import InputError, suggestion
from dla_store.ingestion.files.listing import one_file
from dla_store.ingestion.tables.rows import read_text
from dla_store.settings.kinds import pipeline_path
from dla_store.store.location import Location
from dla_store.verbs import VERBS

STEPS = {name: verb.settings for name, verb in VERBS.items() if verb.is_step}
_KEYS = ("store", "cache", "ingest", "steps")
_NOTHING = ("", "~", "null")


@dataclass(frozen=True)
class Pipeline:
    store: Location
    cache: str
    steps: list[tuple[str, settings.Settings]]


class _Loader(yaml.BaseLoader):
    """Leaves every value as text for the settings to read, so that `language: no` is Norwegian."""

    def construct_scalar(self, node: Any) -> Any:
        if node.style == '"' and not node.value.isprintable():  # as from "photos\new"
            raise yaml.MarkedYAMLError(
                problem="a backslash in double quotes is an escape", problem_mark=node.start_mark
            )
        return None if not node.style and node.value in _NOTHING else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        names = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if names.count(key.value) > 1:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value} is given twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


def read_pipeline(file: Location, overrides: settings.Run) -> Pipeline:
    # YAML refuses the tabs that a spreadsheet pads lines with, and a web page's no-break spaces.
    text = re.sub(r"(?m)\t[ \t]*\r?$", "", read_text(one_file(file.url)).replace("\u00a0", " "))
    base = os.path.dirname(file.url) if file.is_local else os.getcwd()
    try:
        return _pipeline(yaml.load(text, _Loader), base, overrides)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}," if mark else ""
        raise InputError(
            f"{file}{where} is not valid YAML: {getattr(error, 'problem', error)}. Indent with "
            "spaces, and put Windows paths in single quotes or none."
        ) from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _pipeline(content: Any, base: str, overrides: settings.Run) -> Pipeline:
    content = _mapping(content, "a pipeline")
    _require_known(content, _KEYS, "key")
    if not isinstance(store := overrides.store or content.get("store"), str):
        raise InputError("it names no store. Add `store: PATH`, or give --store.")
    listed = content.get("steps") or []
    if not isinstance(listed, list):
        raise InputError("`steps` is a list: start each step with a dash.")
    steps = list(map(_step, listed))
    inputs = overrides.model_dump(
        include={"corpus", "images", "words", "wordnet", "overwrite"}, exclude_defaults=True
    )
    if "ingest" in content or inputs:
        steps.insert(0, ("ingest", {**_mapping(content.get("ingest"), "ingest"), **inputs}))
    changes: dict[str, dict[str, Any]] = {}
    for key, value in overrides.set.items():
        step, _, name = key.partition(".")
        changes.setdefault(step, {})[name.replace("-", "_")] = value
    if overrides.output:
        changes.setdefault("report", {})["output"] = overrides.output
    _require_known(changes, [name for name, _ in steps], "step to change named")
    parsed = [
        (name, _parsed(name, options, changes.get(name, {}), base)) for name, options in steps
    ]
    return Pipeline(
        Location(pipeline_path(store, base)),
        pipeline_path(str(content.get("cache") or "downloads"), base),
        parsed,
    )


def _step(item: Any) -> tuple[str, dict[str, Any]]:
    step = {item: None} if isinstance(item, str) else _mapping(item, "a step")
    if len(step) != 1:
        raise InputError(
            f"the step with {', '.join(step) or 'nothing'} must have one command, with its "
            "settings indented below it."
        )
    _require_known(step, STEPS, "step")
    ((name, options),) = step.items()
    return name, _mapping(options, name)


def _parsed(
    name: str, options: dict[str, Any], changes: dict[str, Any], base: str
) -> settings.Settings:
    """Paths in the file start from it, and those on the command line from the working folder."""
    model = STEPS.get(name, settings.Ingest)
    options = {str(key).replace("-", "_"): value for key, value in options.items()}
    try:
        typed = model.parse(options | changes).model_dump(include=set(changes))
        return model.parse(options | typed, base)
    except InputError as error:
        raise InputError(f"in {name}: {error}") from None


def _mapping(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise InputError(f"{what} takes `key: value` lines, with a space after each colon.")
    return value or {}


def _require_known(given: Mapping[str, Any], known: Any, what: str) -> None:
    for key in (str(key) for key in given if key not in known):
        hint = suggestion(key.lower(), known) or f" There are {', '.join(dict.fromkeys(known))}."
        raise InputError(f"there is no {what} {key!r}.{hint}")
