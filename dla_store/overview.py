"""What a store holds. Only metadata and remarks are read."""

import numpy as np
import xarray as xr

from dla_store.store.index import members_of
from dla_store.store.reader import Store
from dla_store.store.remarks import KINDS, remarks_of


def overview(store: Store) -> xr.Dataset:
    """A row for each dataset, and one for each remark on them."""
    datasets = store.index.datasets
    arrays = {name: members_of(node) for name, node in sorted(datasets.items())}
    remarks = [
        (name, kind, item, reason)
        for name, members in arrays.items()
        for kind in KINDS
        if kind in members
        for item, reason in remarks_of(store.open(name), kind)
    ]
    sizes = [
        {
            dimension: length
            for array in members.values()
            for dimension, length in zip(
                array.get("dimension_names") or (), array["shape"], strict=True
            )
            if dimension not in KINDS.values()
        }
        for members in arrays.values()
    ]
    columns = np.array(remarks, object).reshape(-1, 4).T
    attributes = [store.attributes(name) for name in arrays]
    return xr.Dataset(
        {
            "dimensions": ("dataset", np.array(sizes, object)),
            "settings": ("dataset", np.array([a["settings"] for a in attributes], object)),
            "fingerprint": ("dataset", np.array([a["fingerprint"] for a in attributes], object)),
            **{
                n: ("remark", c)
                for n, c in zip(("about", "kind", "item", "reason"), columns, strict=True)
            },
        },
        coords={"dataset": np.array(list(arrays), object)},
        attrs={"ingest_settings": store.index.ingest_settings},
    )
