"""Ingests the photos: chooses them, and describes those that the store does not hold yet."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from dla_store.errors import InputError, some
from dla_store.ingestion.features import graphs, requested_features, stored
from dla_store.ingestion.features.base import Feature, values_of
from dla_store.ingestion.features.batches import EXAMPLES, PUBLISHED, THUMBNAIL, THUMBNAILS_SHAPE
from dla_store.ingestion.features.descriptions import Descriptions
from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos.selection import DUPLICATE, SHARED, Dealer, FilesByWord
from dla_store.ingestion.photos.source import PhotoSource
from dla_store.ingestion.tables.word_list import with_columns, words_of
from dla_store.settings import Ingest
from dla_store.store.guard import Guard
from dla_store.store.recipe import Recipe, digest
from dla_store.store.remarks import remark_variables, summarise
from dla_store.store.workspace import Step, Workspace

CHOOSING = ("images_per_word", "min_images", "keep_duplicates", "colour_only", "homonyms")
USUAL_MIN_IMAGES = 10

Reasons = list[tuple[str, str]]  # files or words, and why each was left out


def are_up_to_date(workspace: Workspace, settings: Ingest) -> bool:
    """Whether all that the settings ask for is stored, taking the files to be as they were."""
    if "images" not in workspace:
        return False
    images = _images_recipe(workspace, settings, workspace.attributes("images")["source"])
    features = requested_features(settings, workspace.published)
    return all(map(workspace.has, [images, *(_recipe(feature, images) for feature in features)]))


def plan_images(
    workspace: Workspace, settings: Ingest, guard: Guard, source: PhotoSource
) -> list[Step]:
    """Check the photos, and return the work of storing them and their features."""
    # Photos that were stored without signatures have not been compared across words.
    images = _images_recipe(workspace, settings, source.digest, extras=("signature",))
    features = requested_features(settings, workspace.published)
    recipes = [images, *(_recipe(feature, images) for feature in features)]
    for recipe in recipes:  # these two are judged by what they do to the stored photos
        guard.same_settings(recipe, except_for=["homonyms", "min_images"])
    if all(map(workspace.has, recipes)):
        return []
    work = _PhotoIngest(workspace, guard, source, images, features)
    work.check()
    return [work.run]


def _images_recipe(
    workspace: Workspace, settings: Ingest, listing: str, extras: tuple[str, ...] = ()
) -> Recipe:
    choosing = settings.pick(*CHOOSING)
    if "images" in workspace.published:
        held = workspace.published.attributes("images")["settings"]
        choosing |= {key: held[key] for key in held.keys() & {"revision"}}
    return Recipe("images", choosing, workspace.fingerprints("words"), listing, extras=extras)


def _recipe(feature: Feature, images: Recipe) -> Recipe:
    return Recipe(feature.dataset, feature.settings, {"images": images.fingerprint})


class _PhotoIngest:
    """Reuses the published values of each photo whose pixels are unchanged."""

    def __init__(
        self,
        workspace: Workspace,
        guard: Guard,
        source: PhotoSource,
        recipe: Recipe,
        features: Sequence[Feature],
    ) -> None:
        self.workspace, self.guard, self.source = workspace, guard, source
        self.recipe, self.features, self.published = recipe, features, workspace.published
        self.files, self.most = source.sorted.files, recipe.settings["images_per_word"]
        recipes = [recipe, *(_recipe(feature, recipe) for feature in features)]
        earlier = self.published.fingerprints(
            *(r.name for r in recipes if r.name in self.published)
        )
        basis = digest([[r.fingerprint for r in recipes], earlier, guard.overwrite])
        self.found = Descriptions(
            recipe.settings, workspace.scratch(Recipe("photos", source=basis))
        )
        self.stored = stored.stored_photos(self.published)
        self.untouched = dict(stored.untouched(self.stored, self.files))
        if "colour_only" not in guard.differences("images", recipe.settings):
            for file, photo in self.untouched.items():
                if photo.signature is not None:
                    self.found.signatures[file] = photo.signature
                    self.found.summaries[file] = photo.summary

    def check(self) -> None:
        """Refuse now whatever the listing shows to be bound to fail."""
        self.guard.no_skips(self.source.sorted.left_out)
        offered = {word: files[: self.most] for word, files in self.files.items()}
        if self.recipe.settings["min_images"]:
            self._with_enough(offered, [])
        for feature in (f for f in self.features if f.dataset not in self.published):
            if not any(feature.covers(file) for own in self.files.values() for file in own):
                raise _no_vectors(feature, [file.name for own in offered.values() for file in own])
        lengths = sum(feature.length for feature in self.features)
        size = 4 * sum(map(len, offered.values())) * lengths
        size += len(offered) * int(np.prod(THUMBNAILS_SHAPE))
        self.workspace.require_space("Describing the photos", 1.5 * size)
        if not self.guard.overwrite and (lost := self._lost_photos()):
            self.guard.replacing("images", f"some are now changed or missing: {some(lost, 3)}")

    def _lost_photos(self) -> list[str]:
        """The stored photos whose pixels are no longer among their words' files."""
        intact = {(photo.word, photo.slot) for photo in self.untouched.values()}
        doubtful = [photo for photo in self.stored if (photo.word, photo.slot) not in intact]
        lost = [photo.name for photo in doubtful if photo.word not in self.files]
        if lost or not doubtful:
            return lost
        names = {photo.name for photo in doubtful}
        self.found.read([f for own in self.files.values() for f in own if f.name in names])
        by_digest = defaultdict(list)
        for word in self._dealt[0]:  # dealing reads those that were renamed
            for summary in filter(None, map(self.found.summaries.get, self.files[word])):
                by_digest[word, summary.digest].append(summary)
        return [
            photo.name
            for photo in doubtful
            if not any(map(photo.shows, by_digest[photo.word, photo.summary.digest]))
        ]

    @cached_property
    def _dealt(self) -> tuple[FilesByWord, Reasons]:
        identifiers = [own for feature in self.features if (own := feature.identifier())]
        dealer = Dealer(self.files, self.recipe.settings, identifiers)
        dealer.deal(self.found.signatures, self.found.read)
        return dealer.chosen, [reason for own in dealer.skipped.values() for reason in own]

    def run(self) -> None:
        reusable = [feature.dataset for feature in self.features if self._is_reusable(feature)]
        features = [
            feature.restored(self.published.open(feature.dataset))
            if feature.dataset in reusable
            else feature.trained(list(self.files.values()), self.found.scratch)
            for feature in self.features
        ]
        # Nearly all of a new word's first photos get chosen, so they are described at once.
        old = {photo.word for photo in self.stored}
        first = {word: files[: self.most] for word, files in self.files.items() if word not in old}
        self._describe(first, {feature: _coverable(feature, first) for feature in features})
        chosen, skipped = self._with_enough(*self._dealt)
        published = self._reuse(chosen, reusable)
        covered = {feature: self._covered(feature, chosen) for feature in features}
        self._describe(chosen, {f: words for f, (words, _) in covered.items()})

        recipe = self._revised(chosen)
        build = partial(self._images, chosen, skipped, published.get(THUMBNAIL))
        images = self.workspace.ensure(recipe, build)
        for feature, (words, left_out) in covered.items():
            values = published.get(feature.dataset)
            dataset = graphs.described(feature, words, images, self.found, values)
            self.workspace.ensure(
                _recipe(feature, recipe), partial(dataset.assign, remark_variables(left_out))
            )

    def _is_reusable(self, feature: Feature) -> bool:
        recipe = _recipe(feature, self.recipe)
        is_held = recipe.name in self.published
        if not is_held or self.guard.differences(recipe.name, recipe.settings):
            return False
        # A feature that learns from the photos learns again when they are replaced.
        is_current = self.published.attributes(recipe.name)["fingerprint"] == recipe.fingerprint
        return is_current or not (feature.learns and self.guard.overwrite)

    def _describe(self, words: FilesByWord, by_feature: Mapping[Feature, FilesByWord]) -> None:
        """Make whichever of the words' thumbnails and features are still lacking."""
        needs = {feature.dataset: own for feature, own in by_feature.items()}
        needs[THUMBNAIL] = {word: files[:EXAMPLES] for word, files in words.items()}
        wanted: dict[File, dict[str, None]] = {f: {} for own in words.values() for f in own}
        for name, own in needs.items():
            done = self.found.origins[name]
            for file in (file for files in own.values() for file in files if file not in done):
                wanted[file][name] = None
        self.found.describe(
            {file: list(own) for file, own in wanted.items() if own}, list(by_feature)
        )

    def _with_enough(self, chosen: FilesByWord, skipped: Reasons) -> tuple[FilesByWord, Reasons]:
        """The words with photos enough, and everything that was left out."""
        median = statistics.median_low([len(own) for own in chosen.values() if own] or [1])
        least = min(self.recipe.settings["min_images"] or min(median, USUAL_MIN_IMAGES), self.most)
        kept = {word: files for word, files in chosen.items() if len(files) >= least}
        skipped = skipped + [
            (word, f"too few photos for --min-images {least}: {len(files)}")
            for word, files in chosen.items()
            if word not in kept
        ]
        self.guard.no_skips(
            [pair for pair in skipped if not pair[1].startswith((DUPLICATE, SHARED))]
        )
        if not kept:
            raise InputError(
                f"No word in {self.source.location} has enough usable photos. "
                f"{'; '.join(summarise(skipped))}. Add photos, or lower --min-images."
            )
        held = {photo.word: photo.slot + 1 for photo in self.stored}
        if lost := [word for word, count in held.items() if count < least and word not in kept]:
            self.guard.replacing(
                "images", f"some words have too few photos for --min-images {least}: {some(lost)}"
            )
        return kept, skipped

    def _reuse(
        self, chosen: FilesByWord, datasets: Sequence[str]
    ) -> dict[str, xr.Variable[Any, Any]]:
        """Note which photos' values lie in the published arrays, and return those arrays."""
        if not self.stored:
            return {}
        arrays = {name: values_of(self.published.open(name)) for name in datasets}
        arrays[THUMBNAIL] = self.published.open("images")[THUMBNAIL]
        read = {file: self.found.summaries[file] for files in chosen.values() for file in files}
        matches = stored.matched(self.stored, read)
        for name, array in arrays.items():
            rows, n_slots = {word: row for row, word in enumerate(words_of(array))}, array.shape[1]
            self.found.origins[name] |= {
                file: (PUBLISHED, rows[photo.word] * n_slots + photo.slot)
                for file, photo in matches.items()
                if photo.word in rows and photo.slot < n_slots
            }
        return {name: array.variable for name, array in arrays.items()}

    def _covered(self, feature: Feature, chosen: FilesByWord) -> tuple[FilesByWord, Reasons]:
        """The words whose photos the feature describes, every one, and reasons for the others."""
        name, lacking = feature.dataset, {}
        done = self.found.origins[name]
        for word, files in chosen.items():
            if names := [f.name for f in files if f not in done and not feature.covers(f)]:
                lacking[word] = names
        if len(lacking) == len(chosen):
            raise _no_vectors(feature, [file for names in lacking.values() for file in names])
        held = words_of(self.published.open(name)) if lacking and name in self.published else []
        if lost := [file for word in held for file in lacking.get(word, [])]:
            self.guard.replacing(name, f"it has no vector for {some(lost, 3)}")
        left_out = [
            (word, f"a photo has no vector: {some(own, 1)}") for word, own in lacking.items()
        ]
        self.guard.no_skips(left_out)
        return {word: files for word, files in chosen.items() if word not in lacking}, left_out

    def _revised(self, chosen: FilesByWord) -> Recipe:
        """The recipe, with a new fingerprint if the same files have now given other photos.

        They do once new vectors show two photos to be one, and in a store of format 1.
        """
        held = self.published.fingerprints("images")["images"] if self.stored else None
        if held != self.recipe.fingerprint:
            return self.recipe
        summaries = self.found.summaries
        now = [(w, f.name, summaries[f].digest) for w, files in chosen.items() for f in files]
        if now == [(photo.word, photo.name, photo.summary.digest) for photo in self.stored]:
            return self.recipe
        return replace(self.recipe, settings={**self.recipe.settings, "revision": digest(now)})

    def _images(
        self, chosen: FilesByWord, skipped: Reasons, thumbnails: xr.Variable[Any, Any] | None
    ) -> xr.Dataset:
        listed = self.source.sorted
        dataset = graphs.images(chosen, self.found, thumbnails)
        remarks = remark_variables(listed.left_out + skipped, listed.noted)
        return with_columns(dataset.assign(remarks), self.workspace.open("words"))


def _coverable(feature: Feature, words: FilesByWord) -> FilesByWord:
    return {word: list(filter(feature.covers, files)) for word, files in words.items()}


def _no_vectors(feature: Feature, names: Sequence[str]) -> InputError:
    return InputError(
        f"No word has all its photos among the vectors for {feature.dataset}. Not listed: "
        f"{some(names, 3)}. List each photo's file, with its folder, beside the vectors."
    )
