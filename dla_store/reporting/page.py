"""The `report` stage: one self-contained page, and its figures as files."""

from collections.abc import Sequence
from contextlib import ExitStack
from importlib.metadata import version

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

_INDEX = "index.json"
# Raise this when the same results come to give another report.
_LAYOUT = 3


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
    stamp = digest([version("dla-store"), _LAYOUT, held, comparison])
    folder = Location(f"{page.url.rpartition('.')[0]}-figures")
    before = (folder / _INDEX).read_json() or {"stamp": "", "files": []}
    files = before["files"]
    is_current = before["stamp"] == stamp and set(files) <= set(folder.children())
    if not (is_current and page.exists() and stamp.encode() in page.read()):
        # Imported here, since a report that is up to date needs no drawing library.
        from dla_store.reporting.render import render

        html, contents = render(stores, comparison, stamp)
        folder.make_folder()
        for name in set(files) & set(folder.children()) - set(contents):
            (folder / name).remove()
        for name, content in contents.items():
            (folder / name).write(content)
        page.write(html.encode())
        (folder / _INDEX).write_json({"stamp": stamp, "files": (files := list(contents))})
    written = [str(page), *(str(folder / name) for name in files)]
    return xr.DataArray(np.array(written, object), dims="file", name="file")
