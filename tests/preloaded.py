"""Loads the libraries and kernels once, for all the processes that `faults.start` forks."""

import dask
import numpy as np
import s3fs  # noqa: F401

import dla_store
import dla_store.ingestion.stages
import dla_store.stored.source
from tests import faults

_rng = np.random.default_rng(0)
_study = dla_store.Study(
    list("abcdefghijklmnop"),
    word_vectors={"dst": _rng.random((16, 9))},
    columns={"category": ["a", "b"] * 8},
    photo_histograms={name: _rng.dirichlet([1] * 5, (16, 3)) for name in ("colour", "texton")},
)
with dask.config.set(scheduler="sync"):  # a process that has threads must not fork
    faults.answers(_study, faults.STORMED)
