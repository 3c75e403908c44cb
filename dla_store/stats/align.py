"""The `align` stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from dla_store.distance.stages import stored_features
from dla_store.errors import require_one_of
from dla_store.settings import Align
from dla_store.stats import inference
from dla_store.stats.alignment import SCORES
from dla_store.stats.bootstrap import explain_degenerate, require_enough_words
from dla_store.stats.resampler import Resampler
from dla_store.stats.statistic import Sample
from dla_store.store.workspace import Workspace
from dla_store.trials.material import Material
from dla_store.trials.system import System


@dataclass(frozen=True)
class Alignment:
    """By system and score."""

    systems: Sequence[System]
    scores: Sequence[str]

    def __call__(self, sample: Sample) -> np.ndarray:
        copies, values = sample.copies[sample.copies > 0], []
        for system in self.systems:
            words, *looks = (sample.matrices[path] for path in system.paths)
            joined = looks[0] if len(looks) == 1 else sum(look / look.std() for look in looks)
            values.append([SCORES[name](words, np.asarray(joined), copies) for name in self.scores])
        return np.array(values)


def align(workspace: Workspace, settings: Align) -> xr.Dataset:
    for name in settings.scores:
        require_one_of("score", name, SCORES)
    workspace.attributes("images")
    stored = [*workspace.members("word_distance"), *workspace.members("word_vectors")]
    defaults = {
        "measure": tuple(dict.fromkeys(["dst"][: "coals" in workspace or not stored] + stored)),
        "features": tuple(stored_features(workspace)),
        "scores": tuple(SCORES),
    }
    settings = settings.model_copy(
        update={k: getattr(settings, k) or v for k, v in defaults.items()}
    )
    material = Material(workspace, settings)
    require_enough_words(len(material.words))
    more = settings.pick("scores", "replicates", "permutations")
    result = material.results("align", partial(_build, material, settings), more)
    explain_degenerate(
        int(result["replicates"].isnull().sum("replicate").max()), settings.replicates
    )
    return result


def _build(material: Material, settings: Align, systems: list[System]) -> list[xr.Dataset]:
    resampler = Resampler(material, systems, Alignment(systems, settings.scores))

    def dataset(estimate: np.ndarray, replicates: np.ndarray, null: np.ndarray) -> xr.Dataset:
        low, high = inference.interval(estimate, replicates, (-1, 1))
        values = {"value": estimate, "low": low, "high": high, "null_mean": inference.mean(null)}
        values["p_value"] = inference.p_value(estimate, null)
        return xr.Dataset(
            {name: ("score", array) for name, array in values.items()},
            {"score": np.array(settings.scores, object)},
        ).assign(
            replicates=(("score", "replicate"), replicates), null=(("score", "permutation"), null)
        )

    replicates = resampler.replicates(settings.replicates, ["words"])
    return list(
        map(dataset, resampler.estimate(), replicates, resampler.null(settings.permutations))
    )
