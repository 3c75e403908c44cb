"""The `run` stage."""

import logging
import time

import numpy as np
import xarray as xr

from dla_store.pipeline.definition import read_pipeline
from dla_store.pipeline.downloads import downloaded
from dla_store.pipeline.sizes import disk_needed
from dla_store.settings import Ingest, Run
from dla_store.store.index import Index
from dla_store.store.location import Location
from dla_store.verbs import VERBS

log = logging.getLogger(__name__)


def run(file: Location, overrides: Run) -> xr.Dataset:
    """A row for each step. Each is the API's verb, which reuses whatever is up to date."""
    pipeline = read_pipeline(file, overrides)
    steps = xr.Dataset(
        {"command": ("step", np.array([name for name, _ in pipeline.steps], object))}
    )
    if overrides.dry_run:
        return steps.assign(disk_gb=("step", np.round(np.array(disk_needed(pipeline)) / 1e9, 3)))
    written, seconds = [], []
    for number, (name, chosen) in enumerate(pipeline.steps, 1):
        log.info("Step %d of %d: %s", number, len(pipeline.steps), name)
        before, start = _fingerprints(pipeline.store), time.monotonic()
        if isinstance(chosen, Ingest):
            chosen = downloaded(chosen, pipeline.cache)
        given = chosen.model_dump(exclude_unset=name != "report")
        result = VERBS[name].call(pipeline.store.url, **given)
        if name == "report":
            log.info("The report is %s.", result.values[0])
        written.append(len(_fingerprints(pipeline.store) - before))
        seconds.append(round(time.monotonic() - start, 1))
    return steps.assign(new_datasets=("step", written), seconds=("step", seconds))


def _fingerprints(store: Location) -> set[tuple[str, int]]:
    datasets = (Index.read(store) or Index()).datasets.values()
    return {
        (node["attributes"]["fingerprint"], len(node["consolidated_metadata"]["metadata"]))
        for node in datasets
    }
