"""The settings of clusters, reports, pipelines and checks."""

import os
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveInt,
    model_validator,
)

from dla_store.settings.base import Settings
from dla_store.settings.kinds import MaybePath, Path, Paths, Replicates, Shown, pairs


class Cluster(Settings):
    scheduler: Annotated[str | None, Shown("ADDRESS")] = Field(
        None, description="An existing Dask scheduler's address or scheduler file."
    )
    workers: PositiveInt | None = Field(None, description="Start this many worker processes.")
    memory_limit: Annotated[str | None, Shown("SIZE")] = Field(
        None, pattern=r"(?i)^\d+(\.\d+)? ?([kmgt]i?b?|b)$", description="Of each worker, as in 2GB."
    )
    dashboard: Annotated[str, Shown("ADDRESS")] = Field(
        "127.0.0.1:8787", pattern=r"^(.*:)?\d{1,5}$", description="Where the dashboard listens."
    )
    performance_report: MaybePath = Field(None, description="Save Dask's report as this HTML file.")

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if self.scheduler and self.model_fields_set & {"workers", "memory_limit", "dashboard"}:
            raise ValueError(
                "--workers, --memory-limit and --dashboard do not apply with --scheduler"
            )
        if self.performance_report and not os.path.isdir(os.path.dirname(self.performance_report)):
            raise ValueError(f"the folder of {self.performance_report} does not exist")
        return self


class Report(Settings):
    output: Annotated[Path, Shown("FILE", short="-o")] = Field(
        "report.html", validate_default=True, description="The page. Its figures go beside it."
    )
    replicates: Replicates = None


class Run(Settings):
    store: MaybePath = Field(None, description="In place of the pipeline's store.")
    corpus: Paths = Field((), description="In place of its corpus. Repeatable.")
    images: MaybePath = Field(None, description="In place of its photos.")
    words: MaybePath = Field(None, description="In place of its word list.")
    wordnet: MaybePath = Field(None, description="In place of its WordNet.")
    output: Annotated[Path | None, Shown("FILE", short="-o")] = Field(
        None, description="In place of its report."
    )
    set: Annotated[dict[str, Any], BeforeValidator(pairs), Shown("STEP.KEY=VALUE", True)] = Field(
        {}, description="Change any other setting, as in bootstrap.replicates=200."
    )
    overwrite: bool = Field(False, description="Allow what was ingested before to be replaced.")
    dry_run: bool = Field(False, description="Only list the steps, and the disk that they need.")


class Verify(Settings):
    repair: bool = Field(False, description="Rebuild what is faulty, wherever that can be done.")
    drop: bool = Field(False, description="With --repair, remove what cannot be made again.")
