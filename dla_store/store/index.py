"""The consolidated metadata at a store's root, which says what is published."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dla_store.errors import InputError
from dla_store.store.location import Location
from dla_store.store.schema import FORMAT_VERSION, SUPERSEDED, is_ingested

METADATA = "zarr.json"
_MARK = "dla_store_format"
_TABLES = ("settings", "inputs", "first_inputs", "ingest_settings", "unfinished_commit")

# The content of one zarr.json.
Node = dict[str, Any]


def group_node(attributes: Mapping[str, Any], members: Mapping[str, Node]) -> Node:
    """A group's metadata, consolidated with that of everything below it."""
    flat = {}
    for name, member in members.items():
        is_group = member["node_type"] == "group"
        flat[name] = group_node(member["attributes"], {}) if is_group else member
        flat |= {f"{name}/{path}": node for path, node in members_of(member).items()}
    return {
        "zarr_format": 3,
        "node_type": "group",
        "attributes": dict(attributes),
        "consolidated_metadata": {"kind": "inline", "must_understand": False, "metadata": flat},
    }


def members_of(node: Node) -> dict[str, Node]:
    return dict((node.get("consolidated_metadata") or {}).get("metadata", {}))


def tables_as_text(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes with each dict as JSON text, which is how netCDF can hold it."""
    return {key: json.dumps(v) if isinstance(v, dict) else v for key, v in attributes.items()}


def as_stored(node: Node) -> Node:
    """The node as its file holds it."""
    return _with_attributes(node, tables_as_text)


def as_read(node: Node) -> Node:
    """The node with its JSON attributes parsed. Format 1 held them parsed."""
    return _with_attributes(
        node,
        lambda attributes: {
            key: json.loads(value) if key in _TABLES and isinstance(value, str) else value
            for key, value in attributes.items()
        },
    )


def _with_attributes(node: Node, convert: Callable[[Mapping[str, Any]], dict[str, Any]]) -> Node:
    if node["node_type"] != "group":
        return node
    members = {path: _with_attributes(own, convert) for path, own in members_of(node).items()}
    return group_node(convert(node["attributes"]), members)


@dataclass
class Plan:
    """What a commit has yet to do to the store's files."""

    # For each new dataset, the draft that holds it and the files of that draft.
    drafts: dict[str, str] = field(default_factory=dict)
    files: dict[str, list[str]] = field(default_factory=dict)
    # The datasets whose old files must go, and those of which only the attributes change.
    cleared: list[str] = field(default_factory=list)
    relabelled: list[str] = field(default_factory=list)


@dataclass
class Index:
    """Each published dataset's metadata, and the settings that the store was ingested with."""

    datasets: dict[str, Node] = field(default_factory=dict)
    ingest_settings: dict[str, Any] = field(default_factory=dict)
    # Until a commit is finished, its new datasets are read from their drafts.
    unfinished: Plan | None = None

    @classmethod
    def read(cls, store: Location) -> Index | None:
        """None unless this is a store."""
        root = (store / METADATA).read_json()
        if not isinstance(root, dict) or _MARK not in root.get("attributes", {}):
            return None
        if (found := root["attributes"][_MARK]) > FORMAT_VERSION:
            raise InputError(
                f"{store} has format version {found}, and this dla-store reads up to "
                f"{FORMAT_VERSION}. Upgrade dla-store."
            )
        root = as_read(root)
        nodes, attributes = members_of(root), root["attributes"]
        arrays: dict[str, dict[str, Node]] = {}
        for path, node in nodes.items():
            parent, _, name = path.rpartition("/")
            arrays.setdefault(parent, {})[name] = node
        datasets = {
            name: group_node(node["attributes"], arrays.get(name, {}))
            for name, node in nodes.items()
            if "fingerprint" in node["attributes"]
        }
        settings = without_blanks(attributes["ingest_settings"])
        if commit := attributes.get("unfinished_commit"):
            return cls(datasets | commit["datasets"], settings, Plan(**commit["plan"]))
        return cls(datasets, settings)

    def copy(self) -> Index:
        return replace(
            self, datasets=dict(self.datasets), ingest_settings=dict(self.ingest_settings)
        )

    def folder(self, name: str) -> str:
        """Where the dataset's files are, within the store."""
        return self.unfinished.drafts.get(name, name) if self.unfinished else name

    def fingerprint(self, name: str) -> str | None:
        return self.datasets[name]["attributes"]["fingerprint"] if name in self.datasets else None

    def ingested(self) -> dict[str, str | None]:
        """The fingerprint of each dataset that `ingest` made."""
        return {name: self.fingerprint(name) for name in list(self.datasets) if is_ingested(name)}

    def groups(self) -> dict[str, Node]:
        """The top-level groups, with the datasets that are in their places."""
        top: dict[str, Node] = {}
        families: dict[str, dict[str, Node]] = {}
        for path, node in sorted(self.datasets.items()):
            parent, _, name = path.rpartition("/")
            if self.folder(path) == path:
                (families.setdefault(parent, {}) if parent else top)[name] = node
        return top | {parent: group_node({}, children) for parent, children in families.items()}

    def root(self) -> bytes:
        """The content of the store's own zarr.json."""
        attributes = {
            _MARK: FORMAT_VERSION,
            "ingest_settings": without_blanks(self.ingest_settings),
        }
        if plan := self.unfinished:
            new = {name: self.datasets[name] for name in plan.drafts}
            attributes["unfinished_commit"] = {"plan": vars(plan), "datasets": new}
        return json.dumps(as_stored(group_node(attributes, self.groups()))).encode()

    def has_inputs_of(self, node: Node) -> bool:
        """Whether the datasets that this one was made from are the published ones."""
        inputs = node["attributes"]["inputs"]
        return all(self.fingerprint(name) == inputs[name] for name in inputs)

    def stale(self) -> list[str]:
        """The datasets whose inputs are gone or replaced, apart from superseded results."""
        return [
            name
            for name, node in self.datasets.items()
            if not name.startswith(SUPERSEDED) and not self.has_inputs_of(node)
        ]


def without_blanks(settings: Mapping[str, Any]) -> dict[str, Any]:
    """An option that was not given is stored by leaving it out."""
    return {key: value for key, value in settings.items() if value not in (None, [], {})}
