"""The encoders, from files to stored vectors, beside the loops that a user would write."""

import os

import numpy as np
from PIL import Image

import dla_store
from benchmarks import data
from benchmarks.measure import against, call, row
from tests.helpers import read

PHOTO_MODEL, TEXT_MODEL = "facebook/dinov2-small", "sentence-transformers/all-mpnet-base-v2"
BATCH = 32


def _imported(*arguments):
    """Both sides load their model while timed, but neither pays for the imports."""
    from transformers import AutoImageProcessor, AutoTokenizer, Dinov2Model, MPNetModel  # noqa: F401

    return arguments


def plain_photo_loop(folder, result):
    import torch
    from transformers import AutoImageProcessor, AutoModel

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    model = AutoModel.from_pretrained(PHOTO_MODEL)
    processor = AutoImageProcessor.from_pretrained(PHOTO_MODEL)

    def collate(paths):
        return processor([Image.open(path).convert("RGB") for path in paths], return_tensors="pt")

    paths = sorted(folder.glob("*/*.jpg"))
    loader = torch.utils.data.DataLoader(paths, BATCH, collate_fn=collate)
    with torch.inference_mode():
        vectors = torch.cat([model(**batch).pooler_output for batch in loader])
    np.savez(
        result, label=[str(path.relative_to(folder)) for path in paths], vector=vectors.numpy()
    )


def plain_word_loop(words, result):
    import torch
    from transformers import AutoModel, AutoTokenizer

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    model, tokenizer = (kind.from_pretrained(TEXT_MODEL) for kind in (AutoModel, AutoTokenizer))
    vectors = []
    with torch.inference_mode():
        for texts in torch.utils.data.DataLoader([f"a photo of a {w}" for w in words], BATCH):
            batch = tokenizer(texts, padding=True, return_tensors="pt")
            states = model(**batch).last_hidden_state
            vectors.append((states * batch["attention_mask"][..., None]).sum(1))
    np.savez(result, label=words, vector=torch.cat(vectors).numpy())


def _agreement(stored, labels, result):
    with np.load(result) as plain:
        by_label = dict(zip(plain["label"], plain["vector"], strict=True))
    ours = stored["vector"].values.reshape(labels.size, -1)
    theirs = np.array([by_label[label] for label in labels.ravel()])
    cosines = (
        np.vecdot(ours, theirs) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    )
    return f"    in {stored.precision}, lowest cosine {cosines.min():.5f}; target 0.999"


def photos(n_words=8, per_word=48):
    folder, result = data.warm(data.photos(n_words, per_word, (400, 300))), data.fresh("plain.npz")
    theirs = call(plain_photo_loop, folder, result, prepare=_imported)
    yield row(f"a float32 DataLoader loop, {n_words * per_word} photos", theirs)
    options = {"images": folder, "keep_duplicates": True, "encoder": {"dino": PHOTO_MODEL}}
    for name, target, extra in [
        ("DINOv2", "2x", {}),
        ("DINOv2, with every layer", "2x", {"layers": "all"}),
        ("DINOv2, as on a CPU without bfloat16", "", {"precision": "float32"}),
    ]:
        store = data.fresh("encoder.zarr")
        ours = call(dla_store.ingest, store, prepare=_imported, **options, **extra)
        yield against(name, ours, theirs, target, clock="wall")
        stored = read(store, "embeddings/dino")
        yield _agreement(stored, read(store, "images")["file"].values, result)
        if "layers" in extra and stored.precision == "float32":
            return  # this CPU has no bfloat16, so the last row would repeat the first


def words(count=2000):
    store, result = data.fresh("encoder.zarr"), data.fresh("plain.npz")
    theirs = call(plain_word_loop, data.words(count), result, prepare=_imported)
    options = {"words": data.word_list(count), "text_encoder": {"lm": TEXT_MODEL}}
    ours = call(dla_store.ingest, store, prepare=_imported, **options)
    yield against(f"all-mpnet-base-v2, {count:,} words", ours, theirs, "2x", clock="wall")
    stored = read(store, "word_vectors/lm")
    yield _agreement(stored, stored["word"].values, result)


def run():
    yield from photos()
    yield from words()
