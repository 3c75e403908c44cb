"""The lazy COALS dataset."""

import numpy as np
import xarray as xr

from dla_store.core.tasks import lengths, spans, stacked, task
from dla_store.ingestion.coals import kernels
from dla_store.ingestion.coals.tally import Tally

WORDS_A_SHARD = 256


def coals(tally: Tally, rows: np.ndarray, words: list[str], contexts: list[str]) -> xr.Dataset:
    """The counts and vectors of the chosen rows of a tally."""
    shards = spans(len(rows), WORDS_A_SHARD)
    totals = task("sum-context-totals", tally.context_total)
    counts = [task("sum-counts", tally.counts, rows[shard]) for shard in shards]
    vectors = [task("coals-vectors", kernels.coals, block, totals) for block in counts]
    dimensions, sizes, width = ("word", "context"), lengths(shards), [len(contexts)]
    return xr.Dataset(
        {
            "vector": (dimensions, stacked(vectors, sizes, width, np.float32)),
            "counts": (dimensions, stacked(counts, sizes, width, np.int64)),
            "context_total": ("context", stacked([totals], width, [], np.int64)),
        },
        coords={"word": np.array(words, object), "context": np.array(contexts, object)},
    )
