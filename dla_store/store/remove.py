"""Takes features, measures and results out of a store."""

from collections.abc import Sequence

from dla_store.errors import InputError, suggestion
from dla_store.store.schema import RESULTS, SUPERSEDED
from dla_store.store.workspace import Workspace

_FAMILIES = {
    "histograms": "feature",
    "embeddings": "feature",
    "appearance": "feature",
    "word_vectors": "measure",
    "word_distance": "measure",
    RESULTS.rstrip("/"): "result",
    SUPERSEDED.rstrip("/"): "superseded result",
}
# The options of `ingest` that name the members of each group.
_OPTIONS = {
    "embeddings": ("encoder", "image_vectors"),
    "word_vectors": ("word_vectors", "text_encoder"),
}


def remove(workspace: Workspace, names: Sequence[str]) -> list[str]:
    """Remove the named datasets, by short or full name, and return the full names of all that go.

    An encoder goes with its layers, and a feature or measure with its distances. The results that
    used it move to `superseded`, which is also a name that can be given.
    """
    going = sorted({dataset for name in names for dataset in _named(workspace, name.strip("/"))})
    for dataset in going:
        _forget(workspace, dataset)
    for dataset in going:
        workspace.remove(dataset)
    return going


def _named(workspace: Workspace, name: str) -> list[str]:
    removable = [d for d in workspace.index.datasets if d.partition("/")[0] in _FAMILIES]
    if f"{name}/" == SUPERSEDED:
        return [dataset for dataset in removable if dataset.startswith(SUPERSEDED)]
    group, _, short = name.rpartition("/")
    alike = [dataset for dataset in removable if short in _names_of(dataset)]
    found = [dataset for dataset in alike if dataset.partition("/")[0] == group or not group]
    if not found:
        if name in workspace and name != "taxonomy":
            raise InputError(f"{name} is not a feature, measure or result, so it stays.")
        if name in workspace:
            return [name]
        choices = [*removable, *(dataset.partition("/")[2] for dataset in removable)]
        raise InputError(
            f"{workspace.location} has no feature, measure or result {name!r}."
            f"{suggestion(name, choices) or ' `dla-store info` lists them.'}"
        )
    if len(kinds := {_kind(dataset) for dataset in found}) > 1:
        raise InputError(f"{name} could be any of {', '.join(sorted(found))}. Give the full name.")
    is_ingested = group in ("histograms", *_OPTIONS)
    return [dataset for dataset in alike if _kind(dataset) in kinds] if is_ingested else found


def _kind(dataset: str) -> str:
    return _FAMILIES[dataset.partition("/")[0]]


def _names_of(dataset: str) -> set[str]:
    """`appearance/dino@3.1f2e` is named by `dino@3.1f2e`, `dino@3` and `dino`."""
    short = dataset.partition("/")[2]
    if _kind(dataset).endswith("result"):
        return {short}
    plain = short.partition(".")[0]
    return {short, plain, plain.partition("@")[0]}


def _forget(workspace: Workspace, dataset: str) -> None:
    """Change the stored options so that a bare `ingest` does not make the dataset again."""
    group, _, short = dataset.partition("/")
    settings = workspace.index.ingest_settings
    if dataset == "histograms/sift":
        settings["sift"] = False
    elif group == "histograms":
        raise InputError(f"Every ingest makes {short}. Only appearance/{short} can be removed.")
    elif group in _OPTIONS:
        encoder = short.partition("@")[0]
        for option in _OPTIONS[group]:
            settings[option] = {n: v for n, v in settings.get(option, {}).items() if n != encoder}
