"""Photo and text encoders against the model library's own outputs."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import dla_store
from dla_store import InputError
from dla_store.ingestion.features.encoder import Encoder
from dla_store.ingestion.models import network
from dla_store.ingestion.models.language import LanguageNetwork
from dla_store.ingestion.models.outputs import Output, model_of
from dla_store.ingestion.models.text_encoder import encode_words
from dla_store.ingestion.models.vision import VisionNetwork
from dla_store.ingestion.repair import verify
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.remove import remove
from dla_store.store.workspace import writing
from tests.helpers import library, photo, read, remarks, saved, write
from tests.tiny_models import PATCHES

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

PHOTOS = [photo(seed, (70, 50)) for seed in range(3)]
WORDS = ["cat", "ice cream", "ox", "dog", "bumblebee"]


@pytest.fixture
def photos(tmp_path):
    for number, image in enumerate(PHOTOS):
        write(tmp_path / f"photos/cat/{number}.png", saved(image))
    return {"images": tmp_path / "photos", "min_images": 1}


def load(kind, folder, precision="float32", **settings):
    settings |= {"encoder": str(folder), "precision": precision}
    return kind(model_of(settings, "", "cpu", with_layers=True))


def photo_outputs(name, images, **options):
    import torch
    from transformers import AutoModel
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    model = AutoModel.from_pretrained(name, **options)
    pixels = AutoImageProcessor.from_pretrained(name)(images, return_tensors="pt")
    with torch.no_grad():
        return getattr(model, "vision_model", model)(**pixels, output_hidden_states=True)


def text_outputs(folder, text):
    import torch
    from transformers import AutoModel, AutoTokenizer

    model = AutoModel.from_pretrained(folder)
    model = model.encoder if model.config.is_encoder_decoder else model
    tokens = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")["input_ids"]
    with torch.no_grad():
        return getattr(model, "text_model", model)(tokens, output_hidden_states=True)


def cosines(ours, theirs):
    ours, theirs = (np.asarray(rows) for rows in (ours, theirs))
    return (ours * theirs).sum(-1) / np.linalg.norm(ours, axis=-1) / np.linalg.norm(theirs, axis=-1)


def class_token(states):
    return states[:, 0]


@pytest.mark.parametrize(
    ("family", "pool", "layers"),
    [
        ("vit", class_token, [1, 2]),
        ("dinov2", class_token, [1, 2]),
        ("vit_mae", class_token, [1, 2]),
        ("clip", class_token, [1, 2]),
        ("swin", lambda states: states.mean(1), [0, 1, 2]),
        ("resnet", lambda states: states.mean((2, 3)), [0, 1, 2]),
    ],
)
def test_photo_vectors_are_the_library_s(tiny, family, pool, layers):
    unmasked = {"mask_ratio": 0.0} if family == "vit_mae" else {}
    theirs = photo_outputs(tiny(family), PHOTOS, **unmasked)
    model = load(VisionNetwork, tiny(family))
    ours = model.embed(PHOTOS)
    assert model.layers == layers
    np.testing.assert_allclose(ours[None], pool(theirs.last_hidden_state), atol=1e-5)
    for layer in layers:
        np.testing.assert_allclose(ours[layer], pool(theirs.hidden_states[layer]), atol=1e-5)
    np.testing.assert_array_equal(model.embed(PHOTOS)[None], ours[None])
    reduced = load(VisionNetwork, tiny(family), "auto").embed(PHOTOS)
    assert min(cosines(reduced[layer], ours[layer]).min() for layer in [None, *layers]) >= 0.999


def test_channels_that_come_last_are_not_pooled(tiny):
    """SAM's layers put their channels last, as timm's Swin does, and its output puts them first."""
    import transformers

    folder = shutil.copytree(tiny("vit"), tiny("vit").with_name("sam"), dirs_exist_ok=True)
    sizes = {"output_channels": 10, "window_size": 2, "mlp_dim": 32, "initializer_range": 0.1}
    config = transformers.SamVisionConfig(**PATCHES, **sizes, global_attn_indexes=[1])
    transformers.SamVisionModel(config).save_pretrained(folder)
    ours, theirs = load(VisionNetwork, folder).embed(PHOTOS), photo_outputs(folder, PHOTOS)
    assert (ours[1].shape, ours[None].shape) == ((3, 24), (3, 10))
    np.testing.assert_allclose(ours[1], theirs.hidden_states[1].mean((1, 2)), atol=1e-5)


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5", "clip"])
def test_a_word_s_own_tokens_are_pooled(tiny, family):
    ours = load(LanguageNetwork, tiny(family), template="a {} is here").embed(WORDS)
    for row, word in enumerate(WORDS):
        theirs = text_outputs(tiny(family), f"a {word} is here")
        own = slice(2, 2 + len(word.replace(" ", "")))  # after [CLS] and "a", a token a letter
        for layer, states in [(None, theirs.last_hidden_state), *enumerate(theirs.hidden_states)]:
            np.testing.assert_allclose(ours[layer][row], states[0, own].mean(0), atol=1e-5)


def sentence_model(base, folder, pooling, *more):
    shutil.copytree(base, folder)
    steps = ["Transformer", "Pooling", *more]
    modules = [{"type": f"sentence_transformers.models.{s}", "path": s} for s in steps]
    write(folder / "modules.json", json.dumps(modules))
    write(folder / "Pooling/config.json", json.dumps(pooling))
    return folder


@pytest.mark.parametrize(
    ("pooling", "tokens"),
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, slice(None)),
        ({"pooling_mode_cls_token": True, "include_prompt": True}, [0]),
        ({"pooling_mode": "lasttoken"}, [-1]),
    ],
)
def test_a_sentence_model_pools_as_its_makers_do(tiny, tmp_path, pooling, tokens):
    folder = sentence_model(tiny("mpnet"), tmp_path / "model", pooling, "Normalize")
    ours = load(LanguageNetwork, folder, template="a {}").embed(WORDS)[None]
    for row, word in zip(ours, WORDS, strict=True):
        theirs = text_outputs(folder, f"a {word}").last_hidden_state[0, tokens].mean(0)
        np.testing.assert_allclose(row, theirs / theirs.norm(), atol=1e-5)


def test_models_that_would_give_wrong_vectors_are_refused(tiny, tmp_path, monkeypatch):
    import torch
    from transformers import ViTModel

    dense = sentence_model(tiny("bert"), tmp_path / "dense", {"pooling_mode": "mean"}, "Dense")
    with pytest.raises(InputError, match="its Dense module is not supported"):
        load(LanguageNetwork, dense, template="{}")
    deeper = shutil.copytree(tiny("vit"), tmp_path / "deeper")
    config = json.loads((deeper / "config.json").read_text()) | {"num_hidden_layers": 3}
    write(deeper / "config.json", json.dumps(config))
    with pytest.raises(InputError, match="lacks weights, which would be random"):
        load(VisionNetwork, deeper)
    with pytest.raises(InputError, match="cannot be loaded as an image model"):
        load(VisionNetwork, tiny("bert"))
    with pytest.raises(InputError, match="cannot be loaded as a language model"):
        load(LanguageNetwork, tiny("vit"), template="{}")
    forward = ViTModel.forward

    def noisy(self, pixel_values, **options):
        return forward(self, pixel_values + torch.randn_like(pixel_values), **options)

    monkeypatch.setattr(ViTModel, "forward", noisy)
    with pytest.raises(InputError, match="does not give the same vector twice"):
        load(VisionNetwork, tiny("vit"))


def test_precision_is_reduced_only_if_the_vectors_allow(tiny, monkeypatch):
    exact = load(VisionNetwork, tiny("vit")).embed(PHOTOS)[None]
    monkeypatch.setattr(network, "_fast_precision", lambda _: "bfloat16")  # any CPU can emulate it
    assert load(VisionNetwork, tiny("vit"), "auto").precision == "bfloat16"
    monkeypatch.setattr(network, "LOWEST_COSINE", 1.0)
    strict = load(VisionNetwork, tiny("vit"), "auto")
    np.testing.assert_array_equal(strict.embed(PHOTOS)[None], exact)


def test_the_real_model_reads_the_original_photos(tmp_path):
    library("transformers")
    name = "facebook/dinov2-small"
    noise = np.random.default_rng(0).integers(0, 256, (2, 300, 400, 3), np.uint8)
    images = list(map(Image.fromarray, noise))  # a thumbnail would smooth these away
    for number, image in enumerate(images):
        write(tmp_path / f"p/cat/{number}.png", saved(image))
    options = {"images": tmp_path / "p", "min_images": 1, "keep_duplicates": True}
    dla_store.ingest(tmp_path / "s.zarr", encoder={"dino": name}, **options)
    stored = read(tmp_path / "s.zarr", "embeddings/dino")
    assert cosines(stored["vector"][0], photo_outputs(name, images).pooler_output).min() >= 0.999
    assert (stored.pooling, stored.input_size, len(stored.revision)) == ("class token", 224, 40)


@pytest.fixture
def passes(monkeypatch):
    """The inputs that any network embeds, but for the examples that it is checked on."""
    seen = []
    for kind in (VisionNetwork, LanguageNetwork):

        def embed(self, inputs, embed=kind.embed):
            seen.extend(inputs if hasattr(self, "lengths") else [])
            return embed(self, inputs)

        monkeypatch.setattr(kind, "embed", embed)
    return seen


def test_photo_layers_come_from_one_pass(tiny, tmp_path, photos, passes):
    store, options = tmp_path / "s.zarr", {"encoder": {"net": tiny("resnet")}, **photos}
    with pytest.raises(InputError, match=r"no layer 7 .* are 0, 1, 2"):
        dla_store.ingest(store, layers="1,7", **options)
    dla_store.ingest(store, layers="all", precision="float32", **options)
    assert len(passes) == len(PHOTOS)
    theirs = photo_outputs(tiny("resnet"), PHOTOS)
    expected = {f"net@{n}": states.mean((2, 3)) for n, states in enumerate(theirs.hidden_states)}
    for name, vectors in (expected | {"net": theirs.pooler_output.flatten(1)}).items():
        np.testing.assert_allclose(read(store, f"embeddings/{name}").vector[0], vectors, atol=1e-5)


def test_the_input_size_is_guarded(tiny, tmp_path, photos):
    store = tmp_path / "s.zarr"
    dla_store.ingest(store, encoder={"own": tiny("vit")}, encoder_size=48, **photos)
    dla_store.ingest(store, encoder={"own": tiny("vit")}, layers=2)
    assert [read(store, f"embeddings/{name}").input_size for name in ("own", "own@2")] == [48, 48]
    with pytest.raises(InputError, match="its --encoder-size was 48"):
        dla_store.ingest(store, encoder_size=16)
    dla_store.ingest(store, encoder_size=16, overwrite=True)
    assert read(store, "embeddings/own@2").input_size == 16


@pytest.mark.parametrize(
    ("family", "length", "was_right"),
    [("vit", 24, True), ("vit_mae", 24, False), ("vit", 4, False)],
)
def test_vectors_that_the_first_release_got_wrong_are_not_added_to(tiny, family, length, was_right):
    settings = {"encoder": str(tiny(family)), "encoder_size": None}
    encoder = Encoder(Output("embeddings/old", settings, model_of(settings, "", "cpu", False)))
    stored = xr.Dataset({"vector": (("word", "image", "dimension"), np.ones((1, 1, length)))})
    if was_right:
        assert encoder.restored(stored).labelled(stored["vector"].data).precision == "float32"
    else:
        with pytest.raises(InputError, match="an earlier dla-store misread"):
            encoder.restored(stored)


def test_only_new_words_are_encoded(tiny, tmp_path, passes):
    store, words = tmp_path / "s.zarr", write(tmp_path / "words.txt", "\n".join(WORDS))
    folder = shutil.copytree(tiny("bert"), tmp_path / "bert")
    dla_store.ingest(store, words=words, text_encoder={"lm": folder}, layers=1, template="my {}")
    before = {name: read(store, f"word_vectors/{name}")["vector"] for name in ("lm", "lm@1")}
    assert sorted(passes) == sorted(WORDS)
    asked = encode_words(Store(Location(str(store))), "word_vectors/lm@1", ["elk", "ox", "猫"])
    theirs = text_outputs(folder, "my elk").hidden_states[1][0, 3:6].mean(0)
    assert cosines(asked[0], theirs) >= 0.999
    np.testing.assert_array_equal(asked[1], before["lm@1"].sel(word="ox"))
    assert np.isnan(asked[2]).all()
    assert encode_words(Store(Location(str(store))), "words", ["elk"]) is None

    passes.clear()
    dla_store.ingest(store, words=write(words, "\n".join(["elk", *WORDS, "猫"])))
    assert sorted(passes) == ["elk", "猫"]
    assert "猫" in remarks(store)
    for name, old in before.items():
        new = read(store, f"word_vectors/{name}")["vector"]
        assert set(new.word.values) == {"elk", *WORDS}
        np.testing.assert_array_equal(new.sel(word=old.word), old)

    with pytest.raises(InputError, match="its --template was my"):
        dla_store.ingest(store, template="{}")
    dla_store.ingest(store, template="{}", overwrite=True)
    theirs = text_outputs(folder, "ox").last_hidden_state[0, 1:3].mean(0)
    assert cosines(read(store, "word_vectors/lm")["vector"].sel(word="ox"), theirs) >= 0.999
    write(folder / "config.json", (folder / "config.json").read_text() + "\n")
    with pytest.raises(InputError, match="has changed since the ingest"):
        encode_words(Store(Location(str(store))), "word_vectors/lm", ["gnu"])


def test_each_encoder_keeps_its_own_options(tiny, tmp_path, photos, passes):
    store = tmp_path / "s.zarr"
    dla_store.ingest(store, encoder={"vit": tiny("vit")}, encoder_size=48, layers=1, **photos)
    first = read(store, "embeddings/vit@1")
    dla_store.ingest(store, encoder={"net": tiny("resnet")}, encoder_size=16, layers=0)
    dla_store.ingest(store, text_encoder={"lm": tiny("bert")}, layers="1,2")
    with writing(Location(str(store))) as workspace:
        remove(workspace, ["lm@1"])
    dla_store.ingest(store)
    assert len(passes) == 2 * len(PHOTOS) + 1
    held = Store(Location(str(store)))
    assert held.members("embeddings") == ["net", "net@0", "vit", "vit@1"]
    assert held.members("word_vectors") == ["lm", "lm@2"]
    for name in ("vit", "vit@1"):
        write(store / f"embeddings/{name}/vector/c/0/0/0", "damaged")
    verify(Location(str(store)), repair=True, drop=False)
    xr.testing.assert_identical(read(store, "embeddings/vit@1"), first)


def test_encoders_are_measures_and_features(tiny, store):
    models = {"encoder": {"net": tiny("vit")}, "text_encoder": {"lm": tiny("gpt2")}}
    dla_store.ingest(store, layers=1, top_words=30, **models)
    assert set(read(store, "word_vectors/lm").word.values) >= set(read(store, "coals").word.values)
    found = dla_store.evaluate(store, measure="lm@1", features="net@1", known="max")
    assert np.isfinite(found["accuracy"]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "a photo"}, "put one {} where the word goes"),
        ({"layers": "-1"}, "give layer numbers"),
        ({"device": "cuda:99"}, "finds no device cuda:99"),
        ({"word_vectors": {"lm": __file__}}, "already a measure named lm"),
    ],
)
def test_bad_options_are_refused(tiny, tmp_path, options, message):
    words = write(tmp_path / "words.txt", "\n".join(WORDS))
    with pytest.raises(InputError, match=message):
        dla_store.ingest(
            tmp_path / "s.zarr", words=words, text_encoder={"lm": tiny("bert")}, **options
        )


def test_other_libraries_are_left_as_they_were(tiny):
    import torch
    import transformers

    def state():
        with ThreadPoolExecutor(1) as pool:
            threads = torch.get_num_threads(), pool.submit(torch.get_num_threads).result()
        output = transformers.logging
        random = torch.get_rng_state().tolist()
        return threads, random, output.get_verbosity(), output.is_progress_bar_enabled()

    folder = tiny("vit_mae")
    before = state()
    model = load(VisionNetwork, folder, "auto")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(model.embed, [PHOTOS] * 4))
    assert state() == before


WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(torch=None, transformers=None)
import dla_store
dla_store.ingest(sys.argv[1])
dla_store.evaluate(sys.argv[1], measure="lm", features="net", known="max")
try:
    dla_store.ingest(sys.argv[1], text_encoder={"other": "gpt2"})
except dla_store.InputError as error:
    print(error)
"""


def test_stored_vectors_need_no_model_library(tiny, store):
    dla_store.ingest(store, encoder={"net": tiny("vit")}, text_encoder={"lm": tiny("gpt2")})
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, store]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "its `encoder` extra" in done.stdout, done.stderr
