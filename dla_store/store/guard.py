"""Keeps what was ingested from being replaced, or input from being skipped, without leave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dla_store.errors import InputError
from dla_store.settings import option
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe
from dla_store.store.remarks import Remark, summarise


@dataclass(frozen=True)
class Guard:
    published: Store
    overwrite: bool
    strict: bool

    def replacing(self, name: str, cause: str) -> None:
        if not self.overwrite:
            raise InputError(
                f"{self.published.location} already holds {name}, and {cause}. Add --overwrite to "
                "replace it and drop what was made from it, or ingest into a new store."
            )

    def differences(self, name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The stored values of the settings that now differ."""
        stored = self.published.attributes(name)["settings"] if name in self.published else {}
        return {key: old for key, old in stored.items() if key in settings and settings[key] != old}

    def same_settings(self, recipe: Recipe, *, except_for: Sequence[str] = ()) -> None:
        for key, old in self.differences(recipe.name, recipe.settings).items():
            if key not in except_for:
                typed = ",".join(map(str, old)) if isinstance(old, list) else str(old)
                shown = typed if len(typed) < 60 else "different"
                self.replacing(recipe.name, f"its {option(key)} was {shown}")

    def same_source(self, recipe: Recipe, cause: str) -> None:
        is_held = recipe.name in self.published
        if is_held and self.published.attributes(recipe.name)["source"] != recipe.source:
            self.replacing(recipe.name, cause)

    def no_skips(self, skipped: Sequence[Remark]) -> None:
        if self.strict and skipped:
            raise InputError(
                f"--strict allows no skips, and there are some. {'; '.join(summarise(skipped))}. "
                "Repair or remove them, or drop --strict."
            )
