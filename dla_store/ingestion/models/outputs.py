"""Which outputs of which encoders a store should hold: those it has, and those now asked for."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dla_store.errors import InputError
from dla_store.ingestion.files.listing import is_clutter, list_files, listing_digest
from dla_store.ingestion.models.language import LanguageNetwork
from dla_store.ingestion.models.network import Model, Network
from dla_store.ingestion.models.vision import VisionNetwork
from dla_store.settings import Ingest
from dla_store.store.reader import Store


@dataclass(frozen=True)
class EncoderKind:
    setting: str  # the one that names the models
    options: tuple[str, ...]  # the settings that change their vectors
    group: str
    from_files: str  # the setting that fills the same group with vectors made elsewhere
    network: type[Network]


PHOTOS = EncoderKind(
    "encoder", ("encoder_size", "precision"), "embeddings", "image_vectors", VisionNetwork
)
WORDS = EncoderKind(
    "text_encoder", ("template", "precision"), "word_vectors", "word_vectors", LanguageNetwork
)


@dataclass(frozen=True)
class Output:
    """One layer of one encoder, or its final output, and the dataset that holds it."""

    dataset: str
    settings: Mapping[str, Any]
    model: Model

    @property
    def layer(self) -> int | None:
        return self.settings.get("layer")


def outputs(kind: EncoderKind, settings: Ingest, store: Store) -> list[list[Output]]:
    """Each encoder's outputs. The options apply to the encoders named or, if none is, to all."""
    named = getattr(settings, kind.setting)
    stored: dict[str, list[dict[str, Any]]] = {name: [] for name in named}
    taken = set(getattr(settings, kind.from_files))
    for dataset in sorted({*store.index.datasets, *store.damaged}):
        group, _, name = dataset.partition("@")[0].partition("/")
        attributes = store.damaged.get(dataset) or store.attributes(dataset)
        if group == kind.group and kind.setting in attributes["settings"]:
            stored.setdefault(name, []).append(attributes)
        elif group == kind.group:
            taken.add(name)
    for name in taken & stored.keys():
        raise InputError(f"{name} would name both an encoder and vectors from a file. Rename one.")
    names_any = bool(settings.encoder or settings.text_encoder)
    others = Ingest.parse({"device": settings.device})
    return [
        _of_one(kind, name, others if names_any and name not in named else settings, held)
        for name, held in stored.items()
    ]


def _of_one(
    kind: EncoderKind, name: str, settings: Ingest, held: list[dict[str, Any]]
) -> list[Output]:
    old = {key: v for key, v in held[0]["settings"].items() if key != "layer"} if held else {}
    named = getattr(settings, kind.setting)
    source = named.get(name) or old[kind.setting]
    is_same_model = source == old.get(kind.setting)
    chosen = {kind.setting: source} | settings.pick(*kind.options)
    chosen |= {key: old[key] for key in old.keys() & set(kind.options) - settings.model_fields_set}
    if os.path.isdir(source) or (is_same_model and "model_files" in old):
        chosen["model_files"] = _folder_digest(source) or old.get("model_files")
    if old and old.items() <= chosen.items():
        chosen = old  # it may have been stored before some option existed
    layers = {attributes["settings"].get("layer") for attributes in held}
    layers |= {None} if name in named else set()
    # Photos and words added later meet the very weights that the stored ones did.
    revision = held[0]["revision"] if is_same_model else kind.network.latest_revision(source)
    model = model_of(chosen, revision, settings.device, bool(settings.layers or layers - {None}))
    if settings.layers or chosen != old:
        present = kind.network.of(model).layers
        layers |= set(present if "all" in settings.layers else settings.layers)
        if absent := layers - {None, *present}:
            raise InputError(
                f"{source} has no layer {min(absent)} to store as {name}@{min(absent)}. Its "
                f"layers are {', '.join(map(str, present))}."
            )
    final = [Output(f"{kind.group}/{name}", chosen, model)] if None in layers else []
    return final + [
        Output(f"{kind.group}/{name}@{layer}", chosen | {"layer": layer}, model)
        for layer in sorted(layers - {None})
    ]


def model_of(settings: Mapping[str, Any], revision: str, device: str, with_layers: bool) -> Model:
    """The model that a dataset's settings describe."""
    return Model(
        name=settings.get(PHOTOS.setting) or settings[WORDS.setting],
        revision=revision,
        files=settings.get("model_files"),
        device=device,
        precision=settings.get("precision", "float32"),
        with_layers=with_layers,
        size=settings.get("encoder_size"),
        template=settings.get("template", ""),
    )


def _folder_digest(source: str) -> str | None:
    """None if the folder has gone, since it is needed only for new photos or words."""
    if not os.path.isdir(source):
        return None
    return listing_digest(file for file in list_files(source) if not is_clutter(file.name))
