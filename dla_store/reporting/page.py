"""The `report` stage: one self-contained page, and its figures as files."""

import base64
import io
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from dla_store import records
from dla_store.core.analyses.compare import compare
from dla_store.errors import InputError
from dla_store.settings import Compare, Report
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.recipe import digest
from dla_store.stored.study import named, studying
from dla_store.summaries.numbers import shown

_INDEX = "index.json"


def report(locations: Sequence[Location], settings: Report) -> xr.DataArray:
    """The files written, the page first. Nothing is drawn if they are up to date."""
    page = Location(settings.output)
    if not page.url.lower().endswith((".html", ".htm")):
        raise InputError(f"--output {page} must end in .html.")
    if not locations:
        raise InputError("`report` needs a store.")
    urls, comparison = named([location.url for location in locations]), []
    if len(urls) > 1:
        with ExitStack() as stack:
            studies = {name: stack.enter_context(studying(url)) for name, url in urls.items()}
            asked = Compare.parse({"replicates": settings.replicates})
            comparison = records.bootstrap(compare(studies, asked))
    stores = {name: Store(Location(url)) for name, url in urls.items()}
    held = {name: store.fingerprints(*store.index.datasets) for name, store in stores.items()}
    stamp = digest([version("dla-store"), held, comparison])
    folder = Location(f"{page.url.rpartition('.')[0]}-figures")
    before = (folder / _INDEX).read_json() or {"stamp": "", "files": []}
    files = before["files"]
    is_current = before["stamp"] == stamp and set(files) <= set(folder.children())
    if not (is_current and page.exists() and stamp.encode() in page.read()):
        html, contents = _render(stores, comparison, stamp)
        folder.make_folder()
        for name in set(files) & set(folder.children()) - set(contents):
            (folder / name).remove()
        for name, content in contents.items():
            (folder / name).write(content)
        page.write(html.encode())
        (folder / _INDEX).write_json({"stamp": stamp, "files": (files := list(contents))})
    written = [str(page), *(str(folder / name) for name in files)]
    return xr.DataArray(np.array(written, object), dims="file", name="file")


def _render(
    stores: dict[str, Store], comparison: list[records.Record], stamp: str
) -> tuple[str, dict[str, bytes]]:
    # Imported here, since a report that is up to date needs none of them.
    import jinja2

    from dla_store.reporting import paper, sections
    from dla_store.reporting.figures import FIGURES
    from dla_store.reporting.held import Held

    files = {"comparison.csv": records.as_csv(comparison)} if comparison else {}
    studies = []
    for number, (name, store) in enumerate(stores.items(), 1):
        held, figures, lacking = Held(store), [], []
        for key, (title, draw, command) in FIGURES.items():
            if (plot := draw(held)) is None:
                lacking.append((title, command))
                continue
            stem = f"{number}-{key}" if comparison else key
            files |= {f"{stem}.{kind}": _saved(plot.figure, kind) for kind in ("svg", "png")}
            files[f"{stem}.csv"] = records.as_csv(sections.rows_of(plot.numbers))
            figures.append({"title": title, "caption": plot.caption, "svg": files[f"{stem}.svg"]})
        studies.append({"name": name, "figures": figures, "lacking": lacking, **sections.of(held)})
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
        "percent": "{:.1%}".format,
        "shown": shown,
    }
    html = environment.get_template("report.html.jinja").render(
        studies=studies,
        comparison=comparison,
        stamp=stamp,
        paper=paper,
        versions=sections.versions(),
    )
    return html, files


def _saved(figure: Any, kind: str) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # it is drawn as a box
        figure.savefig(content, format=kind, dpi=200)
    return content.getvalue()
