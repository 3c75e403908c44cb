"""Intake catalogs, written from the schema."""

from collections.abc import Iterable

import yaml

from dla_store.store.schema import group_of

FILE = "catalog.yaml"


def render(datasets: Iterable[str], store: str = "{{ CATALOG_DIR }}") -> str:
    """A catalog of the named datasets, in the form that Intake 1 and 2 both read."""
    sources = {
        name.translate(str.maketrans("/-+@.", "_____")): {
            "description": group_of(name).meaning,
            "driver": "zarr",
            "args": {"urlpath": f"{store}/{name}"},
        }
        for name in sorted(datasets)
    }
    return str(yaml.safe_dump({"sources": sources}, sort_keys=False, width=200))
