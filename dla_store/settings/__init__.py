"""The typed settings that the command line, pipeline files and the Python API share."""

from dla_store.settings.analyses import (
    Align,
    Ask,
    Bootstrap,
    Breakdown,
    Compare,
    Comparison,
    Condition,
    Curriculum,
    Distances,
    Evaluate,
    Measures,
    Name,
    Neighbours,
    Permute,
    Sweep,
)
from dla_store.settings.base import Settings
from dla_store.settings.ingest import Ingest
from dla_store.settings.kinds import Shown, option
from dla_store.settings.running import Cluster, Report, Run, Verify

__all__ = [
    "Align",
    "Ask",
    "Bootstrap",
    "Breakdown",
    "Cluster",
    "Compare",
    "Comparison",
    "Condition",
    "Curriculum",
    "Distances",
    "Evaluate",
    "Ingest",
    "Measures",
    "Name",
    "Neighbours",
    "Permute",
    "Report",
    "Run",
    "Settings",
    "Shown",
    "Sweep",
    "Verify",
    "option",
]
