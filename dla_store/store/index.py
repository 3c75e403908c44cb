"""The consolidated metadata at a store's root, which says what is published."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dla_store.errors import InputError
from dla_store.store.location import Location
from dla_store.store.schema import FORMAT_VERSION

METADATA = "zarr.json"
_MARK = "dla_store_format"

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


@dataclass
class Index:
    """Each published dataset's metadata, and the settings that the store was ingested with."""

    datasets: dict[str, Node] = field(default_factory=dict)
    ingest_settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, store: Location) -> "Index | None":
        """None unless this is a store."""
        root = (store / METADATA).read_json()
        if root is None or _MARK not in root.get("attributes", {}):
            return None
        if (found := root["attributes"][_MARK]) > FORMAT_VERSION:
            raise InputError(
                f"{store} has format version {found}, and this dla-store reads up to "
                f"{FORMAT_VERSION}. Upgrade dla-store."
            )
        nodes = members_of(root)
        arrays: dict[str, dict[str, Node]] = {}
        for path, node in nodes.items():
            parent, _, name = path.rpartition("/")
            arrays.setdefault(parent, {})[name] = node
        datasets = {
            name: group_node(node["attributes"], arrays.get(name, {}))
            for name, node in nodes.items()
            if "fingerprint" in node["attributes"]
        }
        return cls(datasets, root["attributes"]["ingest_settings"])

    def write(self, store: Location, changed: list[str]) -> None:
        """Rewrite the parents of the changed datasets, then the root."""
        top: dict[str, Node] = {}
        families: dict[str, dict[str, Node]] = {}
        for path, node in sorted(self.datasets.items()):
            parent, _, name = path.rpartition("/")
            (families.setdefault(parent, {}) if parent else top)[name] = node
        top |= {parent: group_node({}, children) for parent, children in families.items()}
        for parent in {path.rpartition("/")[0] for path in changed} - {""}:
            if parent in families:
                (store / parent / METADATA).write_json(top[parent])
            else:
                (store / parent / METADATA).remove()
        attributes = {_MARK: FORMAT_VERSION, "ingest_settings": self.ingest_settings}
        (store / METADATA).write_json(group_node(attributes, top))

    def stale(self) -> list[str]:
        """The datasets made, directly or not, from inputs that are gone or replaced."""
        valid = {name: node["attributes"] for name, node in self.datasets.items()}
        while broken := [
            name
            for name, attributes in valid.items()
            for source, fingerprint in attributes["inputs"].items()
            if valid.get(source, {}).get("fingerprint") != fingerprint
        ]:
            valid = {name: attributes for name, attributes in valid.items() if name not in broken}
        return [name for name in self.datasets if name not in valid]
