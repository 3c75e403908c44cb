"""Draws the figures, and fills in the page."""

import base64
import io
import re
import warnings
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from dla_store.labels import printable
from dla_store.records import Record, as_csv
from dla_store.reporting import methods, sections, words
from dla_store.reporting.figures import FIGURES, draw
from dla_store.reporting.results import Results, rows_of
from dla_store.store.reader import Store
from dla_store.summaries import numbers
from dla_store.summaries.notebook import as_html
from dla_store.summaries.tables import tables

_DIFFERENCE_COLUMNS = ("kind", "first", "second", "task", "difference", "low", "high")


def render(
    stores: dict[str, Store], comparison: list[Record], stamp: str
) -> tuple[str, dict[str, bytes]]:
    """The page, and the files that go beside it."""
    files = {"comparison.csv": as_csv(comparison)} if comparison else {}
    studies = {
        name: _study(store, files, f"{number}-" if comparison else "")
        for number, (name, store) in enumerate(stores.items(), 1)
    }
    differences = [row for row in comparison if row["kind"] == "difference"]
    for name, own in studies.items():
        differences += [row | ({"store": name} if comparison else {}) for row in own["differences"]]
    files["differences.csv"] = as_csv(differences, _DIFFERENCE_COLUMNS)
    files["methods.md"] = methods.as_markdown({n: own["methods"] for n, own in studies.items()})
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
        "percent": "{:.1%}".format,
        "condition": numbers.condition,
        "tables": tables,
        "html": lambda table: Markup(as_html(table)),
        "code": lambda text: Markup(
            re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(printable(text)))
        ),
    }
    template = environment.get_template("report.html.jinja")
    page = template.render(
        studies=studies, comparison=comparison, stamp=stamp, matching=numbers.MATCHING
    )
    return page, files


def _study(store: Store, files: dict[str, bytes], prefix: str) -> dict[str, Any]:
    """What the page says of one store. Its figures are added to `files`."""
    results = Results.saved(store)
    paired, parts, lacking = sections.paired_differences(results), [], []
    following = sections.tables(results, paired)
    shown = [row for own in following.values() for *_, rows in own for row in rows]
    for key, (title, _, command) in FIGURES.items():
        if plot := draw(key, results):
            stem, shown = prefix + key, shown + (rows := rows_of(plot.numbers))
            files |= {f"{stem}.{kind}": _saved(plot.figure, kind) for kind in ("svg", "png")}
            files[f"{stem}.csv"] = as_csv(rows)
            parts.append((title, files[f"{stem}.svg"], plot.caption, plot.table))
        else:
            lacking.append((title, command))
        parts += [(title, None, note, rows) for title, note, rows in following.get(key, ()) if rows]
    headline, differences = sections.headline(results), rows_of(paired, "sides")
    names = {row.get(key) for row in shown + headline for key in ("result", "interval_from")}
    return {
        "headline": headline,
        "parts": parts,
        "lacking": lacking,
        "galleries": words.galleries(results),
        "differences": differences + following["alignment"][0][2] + following["agreement"][0][2],
        "glossary": methods.glossary(
            store, [own for n, own in results.settings.items() if n in names]
        ),
        "methods": methods.methods(store, results, names),
        "shown": names,
        **sections.provenance(store, results),
    }


def _saved(figure: Figure, kind: str) -> bytes:
    """An SVG keeps its text as text, so that it can be edited."""
    content = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none"}):
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # it is drawn as a box
        figure.savefig(content, format=kind, dpi=200)
    return content.getvalue()
