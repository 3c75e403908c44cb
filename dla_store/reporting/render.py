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
from dla_store.reporting.sections import Part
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
    results, parts, lacking = Results.saved(store), list[Part](), []
    paired = sections.paired_differences(results)
    following, headline = sections.tables(results, paired), sections.headline(results)
    shown = list(headline)
    for key, (title, _, command) in FIGURES.items():
        if plot := draw(key, results):
            shown += (rows := rows_of(plot.numbers))
            own = _as_files(plot.figure) | {"csv": as_csv(rows)}
            files |= {f"{prefix}{key}.{kind}": content for kind, content in own.items()}
            parts.append(Part(title, plot.caption, plot.table, own["svg"]))
        else:
            lacking.append((title, command))
        parts += [part for part in following.get(key, ()) if part.rows]
    shown += [row for part in parts for row in part.rows]
    names = {row[key] for row in shown for key in ("result", "interval_from") if row.get(key)}
    others = [row for key in ("alignment", "agreement") for row in following[key][0].rows]
    return {
        "headline": headline,
        "parts": parts,
        "lacking": lacking,
        "galleries": words.galleries(results),
        "differences": rows_of(paired, "sides") + others,
        "glossary": methods.glossary(
            store, [results.settings[n] for n in results.settings if n in names]
        ),
        "methods": methods.methods(store, results, names),
        "shown": names,
        **sections.provenance(store, results),
    }


def _as_files(figure: Figure) -> dict[str, bytes]:
    """An SVG keeps its text as text, so that it can be edited."""
    files = {}
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none"}):
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # it is drawn as a box
        for kind in ("svg", "png"):
            figure.savefig(content := io.BytesIO(), format=kind, dpi=200)
            figure.set_layout_engine(None)  # laying out takes most of the time, and once will do
            files[kind] = content.getvalue()
    return files
