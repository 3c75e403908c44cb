"""Has photos read and described, and keeps track of where each result lies."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from dla_store.ingestion.features import batches
from dla_store.ingestion.features.base import Feature
from dla_store.ingestion.features.batches import Origin, Summary
from dla_store.ingestion.files.ahead import ahead
from dla_store.ingestion.files.fetching import FetchError
from dla_store.ingestion.files.file import File
from dla_store.store.scratch import Scratch

_BYTES_A_PHOTO = 16 << 10  # decoding this much takes about as long as all the work on a small photo
_FEWEST_PHOTOS_A_TASK = 16  # however large they are, so that an encoder has full batches


class Descriptions:
    def __init__(self, settings: Mapping[str, Any], scratch: Scratch) -> None:
        self.signatures: dict[File, np.ndarray | str] = {}  # or why the file is unusable
        self.summaries: dict[File, Summary] = {}
        self.origins: dict[str, dict[File, Origin]] = defaultdict(dict)  # by feature or thumbnail
        self._settings, self.scratch, self._n_batches = settings, scratch, 0

    def read(self, files: Sequence[File]) -> None:
        """Find the files' signatures only."""
        self.describe({file: () for file in files if file not in self.signatures}, [])

    def describe(self, wanted: Mapping[File, Sequence[str]], features: Sequence[Feature]) -> None:
        """Read each file, and make its thumbnail or features if their names are among its own."""
        groups = dict(enumerate(_grouped(wanted, features), self._n_batches))
        jobs = [
            partial(batches.describe, number, group, features, self._settings, self.scratch)
            for number, group in groups.items()
        ]
        label = "Describing photos" if features else "Reading photos"
        reports = self.scratch.once(label, f"texton-histograms-{self._n_batches}", jobs)
        self._n_batches += len(groups)
        load, url = self.scratch.load, self.scratch.folder.url
        loaded = ahead(lambda number: load(f"batch-{number}", "signature"), groups, [url])
        for (number, group), report, [signatures] in zip(
            groups.items(), reports, loaded, strict=True
        ):
            self._record(number, list(group), report, signatures)

    def _record(
        self, number: int, files: list[File], report: batches.Report, signatures: np.ndarray
    ) -> None:
        rows = report["rows"]
        for file, found in zip(files, report["photos"], strict=True):
            if not isinstance(found, str):
                self.summaries[file] = Summary._make(found)
            elif file in self.summaries:
                raise FetchError(f"{file} changed while it was read. Run the command again.")
            else:
                self.signatures[file] = found
        self.signatures.update(
            zip((files[at] for at in rows["signature"]), signatures, strict=True)
        )
        for name in rows.keys() - {"signature"}:
            self.origins[name] |= {files[at]: (number, row) for row, at in enumerate(rows[name])}


def _grouped(
    wanted: Mapping[File, Sequence[str]], features: Sequence[Feature]
) -> list[dict[File, Sequence[str]]]:
    """The files in runs of a task's work."""
    names = set().union(*wanted.values())
    sizes = [feature.photos_a_task for feature in features if feature.dataset in names]
    size = min(sizes, default=Feature.photos_a_task)
    groups: list[dict[File, Sequence[str]]] = []
    room = 0
    for file, own in wanted.items():
        if room <= 0:
            groups.append({})
            room = size
        groups[-1][file] = own
        room -= max(1, min(file.size // _BYTES_A_PHOTO, size // _FEWEST_PHOTOS_A_TASK))
    return groups
