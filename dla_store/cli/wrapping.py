"""Fits sentences to the terminal."""

import shutil
import textwrap

from dla_store.labels import printable

_WIDEST = 100


def wrapped(text: str, indent: str = "", later_indent: str = "") -> str:
    """Paths and options stay whole, so that they can be copied."""
    return textwrap.fill(
        printable(text),
        min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST),
        initial_indent=indent,
        subsequent_indent=later_indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
