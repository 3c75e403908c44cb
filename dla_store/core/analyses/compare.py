"""The same conditions in several studies, side by side."""

from collections.abc import Mapping

import xarray as xr

from dla_store.core import FEWEST_WORDS
from dla_store.core.analyses.bootstrap import bootstrap, differences
from dla_store.core.condition import CONDITION
from dla_store.core.conditions import Conditions
from dla_store.core.study import Study
from dla_store.errors import InputError, some
from dla_store.settings import Compare

_OWN = ["accuracy", "low", "high", "replicate_mean", "replicates", "trials", "exact", "degenerate"]


def compare(studies: Mapping[str, Study], settings: Compare) -> xr.Dataset:
    first = next(iter(studies.values()))
    features = first.feature_names(settings.features)
    if not settings.features and all(
        {"colour", "sift"} <= {*own.features} for own in studies.values()
    ):
        features.append("colour+sift")
    shared_names = {
        "measure": tuple(first.measure_names(settings.measure)),
        "features": tuple(features),
    }
    settings = settings.model_copy(update=shared_names)
    lists = [set(Conditions(study, settings).words) for study in studies.values()]
    if len(common := sorted(set.intersection(*lists))) < FEWEST_WORDS:
        raise InputError(
            f"The studies have too few words in common: {some(common) or 'none'}. Run `bootstrap` "
            "on each instead."
        )

    def result(study: Study) -> xr.Dataset:
        found = bootstrap(study, settings)
        return found[_OWN].assign(n_words=found.attrs["n_words"])

    on_common = [result(study.sel(common)) for study in studies.values()]
    on_all = [
        same if len(words) == len(common) else result(study)
        for study, words, same in zip(studies.values(), lists, on_common, strict=True)
    ]
    shared, own = (_joined(results, "store", list(studies)) for results in (on_common, on_all))
    both = _joined([shared, own], "word_set", ["common", "all"])
    merged = both.merge(differences(shared, ("store", *CONDITION)), join="outer", compat="override")
    return merged.drop_attrs(deep=False).assign_attrs(command="compare", resample=shared.resample)


def _joined(results: list[xr.Dataset], dimension: str, labels: list[str]) -> xr.Dataset:
    blanks = {"trials": 0, "exact": False, "degenerate": 0}
    joined = xr.concat(
        results, dimension, "all", "minimal", "override", join="outer", fill_value=blanks
    )
    return joined.assign_coords({dimension: labels})
