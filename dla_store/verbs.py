"""The table of verbs, from which the Python API, the command line and pipelines are all made."""

import inspect
import textwrap
from annotationlib import Format
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, get_args, get_origin, get_type_hints

from dla_store.settings import Settings


@dataclass(frozen=True)
class Verb:
    call: Callable[..., Any]
    settings: type[Settings]
    # As `--help` shows them: NAME, [OPTIONAL] or SEVERAL... None if it is no command.
    arguments: str | None
    summary: str

    @property
    def is_step(self) -> bool:
        """Whether a pipeline can run it, on its store."""
        return self.arguments in ("STORE", "STORE...") and self.call.__name__ not in _NO_STEPS


_NO_STEPS = ("ingest", "compare", "info", "verify")
# In working order.
VERBS: dict[str, Verb] = {}


def verb[Result](arguments: str | None) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """List a function. Its `settings` parameter becomes a keyword for each of those settings."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        # Some annotations name modules that are imported only when a verb is called.
        signature = inspect.signature(function, annotation_format=Format.STRING)
        parameters, text = dict(signature.parameters), inspect.getdoc(function) or ""
        model = (
            function.__globals__[parameters.pop("settings").annotation]
            if "settings" in parameters
            else Settings
        )

        @wraps(function)
        def call(*positional: Any, **options: Any) -> Result:
            named = {name: options.pop(name) for name in parameters if name in options}
            settings = model.parse(options)
            result = function(
                *positional, **named, **({} if model is Settings else {"settings": settings})
            )
            from dla_store.summaries.notebook import displayed

            return displayed(function.__name__, result)

        call.__signature__ = signature.replace(parameters=[*parameters.values(), *_keywords(model)])  # type: ignore[attr-defined]
        description, _, examples = text.partition("\n\n>>>")
        call.__doc__ = "\n\n".join(
            filter(None, [description, _explained(model), examples and f">>>{examples}"])
        )
        VERBS[function.__name__] = Verb(call, model, arguments, text.partition("\n")[0])
        return call

    return decorate


def _keywords(model: type[Settings]) -> list[inspect.Parameter]:
    hints, kind = get_type_hints(model), inspect.Parameter.KEYWORD_ONLY
    return [
        inspect.Parameter(name, kind, default=field.default, annotation=_accepted(hints[name]))
        for name, field in model.model_fields.items()
    ]


def _accepted(hint: Any) -> Any:
    """A setting that holds several values also takes one, or a list."""
    if get_origin(hint) is tuple and get_args(hint)[-1] is ...:
        return get_args(hint)[0] | Sequence[get_args(hint)[0]]  # type: ignore[misc]
    return hint


def _explained(model: type[Settings]) -> str:
    lines = [
        f"{name}\n" + textwrap.indent(textwrap.fill(field.description or "", 88), "    ")
        for name, field in model.model_fields.items()
    ]
    return "\n".join(["Parameters", "----------", *lines]) if lines else ""
