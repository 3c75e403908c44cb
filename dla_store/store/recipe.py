"""What a dataset is made from, and the fingerprint of that."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any


def digest(content: Any) -> str:
    """A stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Recipe:
    """Equal recipes give equal datasets."""

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    # The fingerprint of each dataset that this one is made from.
    inputs: Mapping[str, str] = field(default_factory=dict)
    # A digest of whatever else it is made from, such as a listing of files.
    source: str = ""
    # Raise this when the same inputs come to give other numbers.
    method: int = 1
    # Optional variables that must be there. They add to a dataset without changing it.
    extras: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        return digest([self.name, self.settings, self.inputs, self.source, self.method])

    def made(self, attributes: Mapping[str, Any]) -> bool:
        """Whether a dataset with these attributes is what the recipe would give.

        A dataset that outlives a change to its inputs keeps the fingerprint of its first inputs.
        """
        first = replace(self, inputs=attributes.get("first_inputs", attributes["inputs"]))
        return (
            attributes["inputs"] == self.inputs and attributes["fingerprint"] == first.fingerprint
        )
