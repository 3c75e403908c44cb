"""Word vectors from a Hugging Face language model: stored for a study, or made on request."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr

from dla_store.core.run import compute
from dla_store.core.tasks import spans, task
from dla_store.errors import InputError
from dla_store.ingestion.models.language import LanguageNetwork
from dla_store.ingestion.models.network import Model
from dla_store.ingestion.models.outputs import WORDS, Output, outputs
from dla_store.ingestion.tables.word_list import word_dataset, words_of
from dla_store.settings import Ingest
from dla_store.store.guard import Guard
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe, digest
from dla_store.store.remarks import remark_variables
from dla_store.store.scratch import Scratch
from dla_store.store.workspace import Step, Workspace

_WORDS_A_TASK = 500


def plan_text_encoders(workspace: Workspace, settings: Ingest, guard: Guard) -> list[Step]:
    """Check the models, and return the work, which needs the words and COALS to be stored."""
    encoders = outputs(WORDS, settings, workspace.published)
    for output in (output for own in encoders for output in own):
        guard.same_settings(Recipe(output.dataset, output.settings))
    return [partial(_store, workspace, own, guard) for own in encoders]


def encode_words(store: Store, dataset: str, words: Sequence[str]) -> np.ndarray | None:
    """Any words' vectors, made as the dataset's were, or None if no text encoder made it.

    A word that the model's tokenizer cannot spell gets a row of NaN.
    """
    if dataset not in store or WORDS.setting not in store.attributes(dataset)["settings"]:
        return None
    stored = store.open(dataset)
    new = sorted(set(words) - set(words_of(stored)))
    encoders = outputs(WORDS, Ingest.parse({}), store)
    (output,) = (output for own in encoders for output in own if output.dataset == dataset)
    if new and output.settings != stored.attrs["settings"]:
        raise InputError(f"{output.model.name} has changed since the ingest. Restore it.")
    tasks = [
        task("encode-words", _encode, output, new[span]) for span in spans(len(new), _WORDS_A_TASK)
    ]
    return _rows(words, stored, new, compute("Encoding words", tasks, independent=True))


def _encode(output: Output, words: list[str]) -> np.ndarray:
    return LanguageNetwork.of(output.model).embed(words)[output.layer]


def _rows(
    words: Sequence[str], stored: xr.Dataset | None, new: list[str], encoded: list[np.ndarray]
) -> np.ndarray:
    """The words' vectors. Stored ones come first, since another batch would round otherwise."""
    if stored is not None:
        new, encoded = new + words_of(stored), [*encoded, stored["vector"].values]
    row = {word: number for number, word in enumerate(new)}
    return np.concatenate(encoded)[[row[word] for word in words]]


def _store(workspace: Workspace, wanted: list[Output], guard: Guard) -> None:
    listed, others = (
        words_of(workspace.open(name)) if name in workspace else [] for name in ("words", "coals")
    )
    if not (words := list(dict.fromkeys(listed + others))):
        raise InputError("--text-encoder has no words to encode. Give --words or --images.")
    recipes = [Recipe(output.dataset, output.settings, source=digest(words)) for output in wanted]
    if all(map(workspace.has, recipes)):
        return
    model, published = wanted[0].model, workspace.published
    reusable = {
        recipe.name: published.open(recipe.name)
        for recipe in recipes
        if recipe.name in published and not guard.differences(recipe.name, recipe.settings)
    }
    held = [set(words_of(reusable[r.name])) if r.name in reusable else set() for r in recipes]
    new = sorted(set(words) - set.intersection(*held))
    basis = digest([new, model.revision, [recipe.fingerprint for recipe in recipes]])
    scratch = workspace.scratch(Recipe(f"{wanted[0].dataset}/batches", source=basis))
    batches = {f"batch-{span.start}": new[span] for span in spans(len(new), _WORDS_A_TASK)}
    jobs = [partial(_save, model, wanted, *batch, scratch) for batch in batches.items()]
    made = scratch.once("Encoding words", "encode-words", jobs)

    def build(name: str) -> xr.Dataset:
        stored = reusable.get(name)
        vectors = _rows(words, stored, new, [scratch.load(batch, name)[0] for batch in batches])
        is_finite = np.isfinite(vectors).all(axis=1)
        kept = dict.fromkeys(np.array(words, object)[is_finite])
        left_out = [(word, "the model cannot encode it") for word in listed if word not in kept]
        if not kept:
            raise InputError(f"{model.name} can encode none of the words. Choose another model.")
        guard.no_skips(left_out)
        dataset = word_dataset(kept).assign_attrs(made[0] if stored is None else stored.attrs)
        vector = (("word", "dimension"), vectors[is_finite])
        return dataset.assign(vector=vector, **remark_variables(left_out))

    for recipe in recipes:
        workspace.ensure(recipe, partial(build, recipe.name))


def _save(
    model: Model, wanted: list[Output], name: str, words: list[str], scratch: Scratch
) -> dict[str, object]:
    network = LanguageNetwork.of(model)
    vectors = network.embed(words)
    scratch.save(name, {output.dataset: vectors[output.layer] for output in wanted})
    return network.attributes(None)
