"""Measures how far the way words are used predicts how things look."""

from typing import TYPE_CHECKING, Any

from dla_store.api import (
    agree,
    align,
    bootstrap,
    breakdown,
    compare,
    curriculum,
    demo,
    distances,
    evaluate,
    identify,
    info,
    ingest,
    name,
    neighbours,
    permute,
    rank,
    remove,
    report,
    run,
    sweep,
    trial_table,
    verify,
)
from dla_store.errors import InputError

if TYPE_CHECKING:
    from dla_store.stored.study import Study

__all__ = [
    "InputError",
    "Study",
    "agree",
    "align",
    "bootstrap",
    "breakdown",
    "compare",
    "curriculum",
    "demo",
    "distances",
    "evaluate",
    "identify",
    "info",
    "ingest",
    "name",
    "neighbours",
    "permute",
    "rank",
    "remove",
    "report",
    "run",
    "sweep",
    "trial_table",
    "verify",
]


def __getattr__(attribute: str) -> Any:
    """Study is imported on first use, so that `--help` loads no NumPy."""
    if attribute != "Study":
        raise AttributeError(f"module 'dla_store' has no attribute {attribute!r}")
    from dla_store.stored.study import Study

    return Study
