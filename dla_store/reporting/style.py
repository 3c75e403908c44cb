"""What the figures have in common."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from dla_store.labels import printable
from dla_store.records import Record

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
MARKERS = "osD^vP<X"
WIDTH = 9.0


@dataclass(frozen=True)
class Plot:
    figure: Figure
    numbers: pd.DataFrame
    caption: str
    # Records that the page prints below the figure.
    table: Sequence[Record] = ()


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, np.ndarray]:
    figure = Figure((WIDTH, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    for panel in axes.flat:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def literal(text: object) -> str:
    """Users' text, which matplotlib must not take for a formula."""
    return printable(str(text)).replace("$", r"\$")


def percent(value: float, _position: float) -> str:
    return f"{round(100 * value, 6):g}%"


def title(panel: Axes, text: str) -> None:
    panel.set_title(textwrap.fill(literal(text), 48), loc="left", fontsize=10)


def look(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def line(panel: Axes, rows: pd.DataFrame, x: str, index: int, label: str) -> None:
    """Accuracy against `x`, with a band wherever there is an interval."""
    rows = rows.sort_values(x)
    panel.plot(rows[x], rows["accuracy"], label=literal(label), markersize=4, **look(index))
    if "low" in rows and len(banded := rows.dropna(subset="low")):
        limits = banded[x], banded["low"], banded["high"]
        draw = panel.fill_between if len(banded) > 1 else panel.vlines
        draw(*limits, color=look(index)["color"], alpha=0.18 if len(banded) > 1 else 1)


def dots(
    panel: Axes, places: np.ndarray, rows: pd.DataFrame, value: str, index: int, label: str = ""
) -> None:
    """A value for each place down the side, with its interval if it has one."""
    if "low" in rows:
        low, high = rows["low"].astype(float), rows["high"].astype(float)
        panel.hlines(places, low, high, color=look(index)["color"], alpha=0.6)
    panel.plot(rows[value], places, linestyle="", markersize=5, label=literal(label), **look(index))


def down_the_side(panel: Axes, labels: Iterable[object]) -> None:
    names = list(map(literal, labels))
    panel.set_yticks(range(len(names)), names)
    panel.set_ylim(len(names) - 0.5, -0.5)


def accuracy_against(
    panel: Axes, label: str, values: Iterable[int], chance: float | None = 0.5
) -> None:
    """A logarithmic axis, with ticks at those of its values that have room."""
    ordered, ticks = sorted(set(values)), list[int]()
    # A tick is at least this many times the one before it. Longer numbers need more room.
    step = (ordered[-1] / max(ordered[0], 1)) ** (1 / (10 if ordered[-1] < 1000 else 7))
    for value in ordered:
        if not ticks or value >= step * ticks[-1]:
            ticks.append(value)
    panel.set(xscale="log" if ordered[0] else "symlog", xlabel=label, xticks=ticks)
    panel.xaxis.set_minor_locator(NullLocator())
    panel.xaxis.set_major_formatter(
        EngFormatter(sep="", places=0) if ordered[-1] > 9999 else "{x:,.0f}"
    )
    accuracy_up(panel, chance)


def accuracy_up(panel: Axes, chance: float | None = 0.5) -> None:
    panel.yaxis.set_major_formatter(percent)
    panel.yaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10]))
    panel.grid(axis="y", alpha=0.25)
    if chance:
        panel.axhline(chance, color="grey", linestyle=":")
