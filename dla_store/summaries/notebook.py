"""Results that a notebook displays as a finding and a short table."""

from html import escape
from typing import Any

import xarray as xr

from dla_store import records
from dla_store.summaries.findings import FINDINGS, finding
from dla_store.summaries.tables import Table, tables


def as_html(table: Table) -> str:
    def line(tag: str, cells: list[str]) -> str:
        sides = ("right" if is_number else "left" for is_number in table.are_numbers)
        return "<tr>" + "".join(
            f'<{tag} style="text-align: {side}">{escape(text)}</{tag}>'
            for side, text in zip(sides, cells, strict=True)
        )

    body = line("th", table.headers) + "".join(line("td", row) for row in table.rows)
    rest = f" {table.n_omitted:,} more rows are not shown." * bool(table.n_omitted)
    return (
        f'<div style="overflow-x: auto"><table>{body}</table></div>'
        f"<p><small>{escape(table.note)}{rest}</small></p>"
    )


def _summary(result: Any, arrays: str) -> str:
    """Whatever is computed from a result has no `_verb`, and so displays as xarray's own."""
    if not (verb := getattr(result, "_verb", None)):
        return arrays
    rows = records.of(verb, result)
    parts = [f"<b>{escape(own.title)}</b>{as_html(own)}" for own in tables(rows, short=True)]
    return (
        f"<p>{escape(finding(verb, rows, result.attrs))}</p>{parts[0]}<details><summary>More"
        f"</summary>{''.join(parts[1:])}{arrays}</details>"
    )


class Dataset(xr.Dataset):
    __slots__ = ("_verb",)

    def _repr_html_(self) -> str:
        return _summary(self, super()._repr_html_())


class DataArray(xr.DataArray):
    __slots__ = ("_verb",)

    def _repr_html_(self) -> str:
        return _summary(self, super()._repr_html_())


class DataTree(xr.DataTree):
    __slots__ = ("_verb",)

    def _repr_html_(self) -> str:
        return _summary(self, super()._repr_html_())


def displayed(verb: str, result: Any) -> Any:
    """The same arrays, with a summary for notebooks if the verb has a finding."""
    if verb not in FINDINGS:
        return result
    own: Dataset | DataArray | DataTree
    if isinstance(result, xr.DataTree):
        own = DataTree(children=result.children)
    else:
        own = DataArray(result) if isinstance(result, xr.DataArray) else Dataset(result.variables)
        own = own.assign_coords(result.coords)
    own.attrs, own._verb = {"command": verb} | result.attrs, verb
    return own
