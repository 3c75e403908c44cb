"""Ingests the photos: chooses them, and describes those that the store does not hold yet."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
import xarray as xr

from dla_store.errors import InputError, some
from dla_store.ingestion.features import batches, graphs, requested_features
from dla_store.ingestion.features.base import Feature, values_of
from dla_store.ingestion.features.batches import Choice, Order, Origin
from dla_store.ingestion.files.listing import listing_digest
from dla_store.ingestion.photos.selection import DUPLICATE
from dla_store.ingestion.photos.source import PhotoSource
from dla_store.ingestion.tables.word_list import with_columns, words_of
from dla_store.settings import Ingest
from dla_store.store.guard import Guard
from dla_store.store.recipe import Recipe, digest
from dla_store.store.remarks import Remark, remark_variables, remarks_of, summarise
from dla_store.store.workspace import Step, Workspace

CHOOSING = ("images_per_word", "min_images", "keep_duplicates", "colour_only", "homonyms")
# A task is sent every file of its words, so those that it may never open take up room too.
_SPARE_FILES_A_PHOTO = 5
_BYTES_A_PHOTO = 16 << 10  # decoding this much takes about as long as all the work on a small photo


def are_up_to_date(workspace: Workspace, settings: Ingest) -> bool:
    """Whether all that the settings ask for is stored, taking the files to be as they were."""
    if "images" not in workspace:
        return False
    recipes = _recipes(workspace, settings, workspace.attributes("images")["source"])
    return all(map(workspace.has, recipes.values()))


def plan_images(
    workspace: Workspace, settings: Ingest, guard: Guard, source: PhotoSource
) -> list[Step]:
    """Check the photos, and return the work of storing them and their features."""
    recipes = _recipes(workspace, settings, source.digest)
    # The photo check below says whether a new rule for homonyms changes anything stored.
    for recipe in recipes.values():
        guard.same_settings(recipe, except_for=["homonyms"])
    if all(map(workspace.has, recipes.values())):
        return []
    work = _Work(workspace, settings, guard, source, recipes)
    work.check()
    return [work.run]


def _recipes(workspace: Workspace, settings: Ingest, listing: str) -> dict[Feature | None, Recipe]:
    images = Recipe("images", settings.pick(*CHOOSING), workspace.fingerprints("words"), listing)
    inputs = {"images": images.fingerprint}
    features = requested_features(settings, workspace.published)
    return {None: images} | {f: Recipe(f.dataset, f.settings, inputs) for f in features}


class _Work:
    """Reuses the published rows of each word whose files and settings are unchanged."""

    def __init__(
        self,
        workspace: Workspace,
        settings: Ingest,
        guard: Guard,
        source: PhotoSource,
        recipes: Mapping[Feature | None, Recipe],
    ) -> None:
        self.workspace, self.guard, self.source = workspace, guard, source
        self.published = workspace.published
        self.recipe = recipes[None]
        self.recipes = {feature: recipe for feature, recipe in recipes.items() if feature}
        self.files = source.sorted.files
        self.digests = {word: listing_digest(files) for word, files in self.files.items()}
        self.min_images = min(settings.min_images, settings.images_per_word)
        earlier = [name for name in (r.name for r in recipes.values()) if name in self.published]
        basis = [[r.fingerprint for r in recipes.values()], self.published.fingerprints(*earlier)]
        self.scratch = workspace.scratch(Recipe("photos", source=digest([basis, guard.overwrite])))

    @cached_property
    def old(self) -> xr.Dataset | None:
        return self.published.open("images") if "images" in self.published else None

    def check(self) -> None:
        self.guard.no_skips(self.source.sorted.left_out)
        if self.old is not None:
            offered = {
                (w, file.name, file.stamp) for w, files in self.files.items() for file in files
            }
            in_use = zip(
                words_of(self.old), self.old["file"].values, self.old["stamp"].values, strict=True
            )
            if gone := [
                name
                for word, names, stamps in in_use
                for name, stamp in zip(names, stamps, strict=True)
                if name and (word, name, stamp) not in offered
            ]:
                self.guard.replacing("images", f"some are now changed or missing: {some(gone, 3)}")
        slots = sum(
            min(len(f), self.recipe.settings["images_per_word"]) for f in self.files.values()
        )
        size = 4 * slots * sum(feature.length for feature in self.recipes)
        size += len(self.files) * int(np.prod(batches.THUMBNAILS_SHAPE))
        self.workspace.require_space("Describing the photos", 1.5 * size)

    def run(self) -> None:
        unchanged = self._unchanged()
        features = {self._ready(feature): recipe for feature, recipe in self.recipes.items()}
        fresh = [
            feature
            for feature, recipe in features.items()
            if not self._is_reusable(feature, recipe)
        ]
        needs = {word: fresh if word in unchanged else list(features) for word in self.files}
        choices, origins = self._describe(
            {word: wanted for word, wanted in needs.items() if wanted}
        )
        choices |= self._old_choices(unchanged)
        kept, left_out = self._enough({word: choices[word] for word in self.files})
        reused = [(None, unchanged[word]) if word in unchanged else origins[word] for word in kept]
        images = self.workspace.ensure(self.recipe, partial(self._images, kept, reused, left_out))
        for feature, recipe in features.items():
            where = [origins[word] for word in kept] if feature in fresh else reused
            old = None if feature in fresh else values_of(self.published.open(recipe.name)).variable
            build = partial(graphs.described, feature, images["file"], where, self.scratch, old)
            self.workspace.ensure(recipe, build)

    def _unchanged(self) -> dict[str, int]:
        """The published row of each word whose photos would be chosen as before."""
        changes = self.guard.differences("images", self.recipe.settings)
        if self.old is None or changes.keys() - {"min_images", "homonyms"}:
            return {}
        old = zip(words_of(self.old), self.old["folder_digest"].values, strict=True)
        return {
            word: row for row, (word, files) in enumerate(old) if self.digests.get(word) == files
        }

    def _is_reusable(self, feature: Feature, recipe: Recipe) -> bool:
        is_held = recipe.name in self.published
        if not is_held or self.guard.differences(recipe.name, recipe.settings):
            return False
        # A feature that learns from the photos learns again when they are replaced.
        is_current = self.published.attributes(recipe.name)["fingerprint"] == recipe.fingerprint
        return is_current or not (feature.learns and self.guard.overwrite)

    def _ready(self, feature: Feature) -> Feature:
        recipe = self.recipes[feature]
        if self._is_reusable(feature, recipe):
            return feature.restored(self.published.open(recipe.name))
        return feature.trained(list(self.files.values()), self.scratch)

    def _describe(
        self, needs: Mapping[str, list[Feature]]
    ) -> tuple[dict[str, Choice], dict[str, Origin]]:
        groups: list[list[str]] = []
        room = 0
        for word in needs:
            if room <= 0:
                groups.append([])
                room = min(feature.photos_a_task for feature in needs[word])
            groups[-1].append(word)
            in_use = self.files[word][: self.recipe.settings["images_per_word"]]
            work = max(len(in_use), sum(file.size for file in in_use) // _BYTES_A_PHOTO)
            room -= max(work, len(self.files[word]) // _SPARE_FILES_A_PHOTO)
        jobs, origins = [], dict[str, Origin]()
        for index, words in enumerate(groups):
            orders = [Order(self.files[word], needs[word]) for word in words]
            name = f"batch-{index}"
            jobs.append(partial(batches.describe, name, orders, self.recipe.settings, self.scratch))
            origins |= {word: (name, place) for place, word in enumerate(words)}
        results = self.scratch.once("Describing photos", "texton-histograms", jobs)
        return dict(zip(needs, (c for batch in results for c in batch), strict=True)), origins

    def _old_choices(self, unchanged: Mapping[str, int]) -> dict[str, Choice]:
        if self.old is None:
            return {}
        old = {
            n: self.old[n].values
            for n in ("file", "stamp", "pixel_digest", "thumbnail_size", "n_images")
        }
        reasons = dict(remarks_of(self.old))
        return {
            word: Choice(
                file=old["file"][row, : old["n_images"][row]].tolist(),
                stamp=old["stamp"][row, : old["n_images"][row]].tolist(),
                pixel_digest=old["pixel_digest"][row, : old["n_images"][row]].tolist(),
                thumbnail_size=old["thumbnail_size"][row].tolist(),
                skipped=[(f.name, reasons[f.name]) for f in self.files[word] if f.name in reasons],
            )
            for word, row in unchanged.items()
        }

    def _enough(self, choices: Mapping[str, Choice]) -> tuple[dict[str, Choice], list[Remark]]:
        """The words with photos enough, and everything that was left out."""
        kept = {word: c for word, c in choices.items() if len(c["file"]) >= self.min_images}
        skipped = [
            (name, reason) for choice in choices.values() for name, reason in choice["skipped"]
        ]
        skipped += [
            (word, f"too few photos for --min-images {self.min_images}: {len(choice['file'])}")
            for word, choice in choices.items()
            if word not in kept
        ]
        self.guard.no_skips([remark for remark in skipped if not remark[1].startswith(DUPLICATE)])
        if not kept:
            raise InputError(
                f"No word in {self.source.location} has enough usable photos. "
                f"{'; '.join(summarise(skipped))}. Add photos, or lower --min-images."
            )
        return kept, self.source.sorted.left_out + skipped

    def _images(
        self, kept: dict[str, Choice], origins: list[Origin], left_out: list[Remark]
    ) -> xr.Dataset:
        old = None if self.old is None else self.old["thumbnail"].variable
        dataset = graphs.images(kept, origins, self.scratch, old).assign(
            folder_digest=("word", np.array([self.digests[word] for word in kept], object)),
            **remark_variables(left_out, self.source.sorted.noted + _shared_photos(kept)),
        )
        return with_columns(dataset, self.workspace.open("words"))


def _shared_photos(choices: Mapping[str, Choice]) -> list[Remark]:
    owners: dict[int, dict[str, str]] = defaultdict(dict)
    for word, choice in choices.items():
        for name, pixels in zip(choice["file"], choice["pixel_digest"], strict=True):
            owners[pixels].setdefault(word, name)
    return [
        (first, f"one photo under several words: also {', '.join(others)}")
        for first, *others in (list(files.values()) for files in owners.values())
        if others
    ]
