"""The `compare` stage: the same conditions in several stores, side by side."""

from collections.abc import Sequence

import xarray as xr

from dla_store.errors import InputError, some
from dla_store.settings import Compare
from dla_store.stats.bootstrap import bootstrap, differences
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.schema import SYSTEM
from dla_store.store.workspace import writing
from dla_store.trials.design import FEWEST_WORDS
from dla_store.trials.material import Material

_OWN = ["accuracy", "low", "high", "replicate_mean", "replicates", "trials", "exact", "degenerate"]


def store_names(stores: Sequence[Location]) -> list[str]:
    """Their last parts, if those tell them apart."""
    short = [str(store).rpartition("/")[2].removesuffix(".zarr") for store in stores]
    return short if len(set(short)) == len(short) else list(map(str, stores))


def compare(stores: Sequence[Location], settings: Compare) -> xr.Dataset:
    """Stores are held one at a time, so that two comparisons cannot wait for each other."""
    if not stores or len(set(stores)) < len(stores):
        raise InputError("`compare` takes one or more stores, each named once.")
    if not settings.features:
        have_sift = all(["histograms/sift" in Store(store) for store in stores])  # noqa: C419
        features = ("colour+texton", "colour+sift")[: 1 + have_sift]
        settings = settings.model_copy(update={"features": features})
    lists = []
    for store in stores:
        with writing(store) as workspace:
            lists.append(set(Material(workspace, settings).words))
    if len(common := sorted(set.intersection(*lists))) < FEWEST_WORDS:
        raise InputError(
            f"The stores have too few words in common: {some(common) or 'none'}. Run `bootstrap` "
            "on each instead."
        )

    def over(words: list[str] | None) -> xr.Dataset:
        results = []
        for store in stores:
            with writing(store) as workspace:
                result = bootstrap(workspace, settings, words)
            results.append(result[_OWN].assign(n_words=result.attrs["n_words"]))
        return _joined(results, "store", store_names(stores))

    shared = over(common)
    both = _joined([shared, over(None)], "word_set", ["common", "all"])
    paired = differences(shared, ("store", *SYSTEM))
    return both.merge(paired, join="outer", compat="override").drop_attrs(deep=False)


def _joined(results: list[xr.Dataset], dimension: str, labels: list[str]) -> xr.Dataset:
    blanks = {"trials": 0, "exact": False, "degenerate": 0}
    joined = xr.concat(
        results, dimension, "all", "minimal", "override", join="outer", fill_value=blanks
    )
    return joined.assign_coords({dimension: labels})
