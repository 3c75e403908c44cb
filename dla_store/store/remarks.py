"""What was left out of a dataset, or kept with a doubt, and why."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import xarray as xr

from dla_store.errors import some

log = logging.getLogger(__name__)

# A word or file, and a reason in the form "cause" or "cause: detail".
Remark = tuple[str, str]
KINDS = {"left_out": "omission", "noted": "note"}
OPENINGS = {"left_out": "Left out of", "noted": "Kept in"}
_LONGEST = 240  # characters of one example


def remark_variables(
    left_out: Sequence[Remark] = (), noted: Sequence[Remark] = ()
) -> dict[str, Any]:
    """The arrays that record remarks in a dataset."""
    variables = {}
    for (kind, dimension), remarks in zip(KINDS.items(), (left_out, noted), strict=True):
        if remarks:
            names, reasons = np.array(remarks, object).T
            variables[kind] = xr.Variable(dimension, names)
            variables[f"{kind}_reason"] = xr.Variable(dimension, reasons)
    return variables


def remarks_of(dataset: xr.Dataset, kind: str = "left_out") -> list[Remark]:
    if kind not in dataset:
        return []
    names, reasons = dataset[kind].values.tolist(), dataset[f"{kind}_reason"].values.tolist()
    return list(zip(names, reasons, strict=True))


def summarise(remarks: Iterable[Remark], room: int = 110) -> list[str]:
    """One line for each cause, with the examples that fit in `room` characters."""
    by_cause = defaultdict(list)
    for name, reason in remarks:
        cause, _, detail = reason.partition(": ")
        example = f"{name} ({detail})" if detail else name
        by_cause[cause].append(example[:_LONGEST] + "..." * (len(example) > _LONGEST))
    return [
        f"{cause}: {some(names, max(1, sum(end <= room for end in ends)))}"
        for cause, names in by_cause.items()
        for ends in [accumulate(len(name) + 2 for name in names)]
    ]


def announce(name: str, dataset: xr.Dataset, said: set[str]) -> None:
    """Log the remarks, but for those already `said` of another dataset."""
    for kind, opening in OPENINGS.items():
        for line in summarise(remarks_of(dataset, kind)):
            if kind == "left_out" or line not in said:
                rest = " (`dla-store info --json` lists all)" * line.endswith(" more")
                log.warning("%s %s: %s%s", opening, name, line, rest)
            said.add(line)
