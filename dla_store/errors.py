"""The one exception that means "the request or its data is at fault"."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """Bad usage or input. The message names the file, the cause and the remedy."""


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence to append that offers the nearest spellings, or nothing."""
    near = difflib.get_close_matches(wrong, list(choices), n=3)
    return f" Did you mean {' or '.join(near)}?" if near else ""


def require_one_of(what: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise InputError(
            f"There is no {what} {name!r}, only {', '.join(choices)}.{suggestion(name, choices)}"
        )


def some(names: Sequence[str], limit: int = 8) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional library into advice."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {error.name}. Install dla-store with its `{extra}` extra, as in "
            f"`pip install '.[{extra}]'`."
        ) from None
