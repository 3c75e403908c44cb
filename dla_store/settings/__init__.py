"""The typed settings that the command line, pipeline files and the Python API share."""

from dla_store.settings.analyses import (
    AMOUNTS,
    USUAL_VOCABULARY,
    Agree,
    Align,
    Bootstrap,
    Breakdown,
    Compare,
    Comparison,
    Curriculum,
    Distances,
    Evaluate,
    Identify,
    Measures,
    Name,
    Neighbours,
    Permute,
    Rank,
    Ranking,
    Sweep,
    TrialSettings,
)
from dla_store.settings.base import Settings
from dla_store.settings.ingest import Ingest
from dla_store.settings.kinds import Shown, option
from dla_store.settings.running import Cluster, Report, Run, Verify

__all__ = [
    "AMOUNTS",
    "USUAL_VOCABULARY",
    "Agree",
    "Align",
    "Bootstrap",
    "Breakdown",
    "Cluster",
    "Compare",
    "Comparison",
    "Curriculum",
    "Distances",
    "Evaluate",
    "Identify",
    "Ingest",
    "Measures",
    "Name",
    "Neighbours",
    "Permute",
    "Rank",
    "Ranking",
    "Report",
    "Run",
    "Settings",
    "Shown",
    "Sweep",
    "TrialSettings",
    "Verify",
    "option",
]
