"""Loads a Hugging Face model, checks it, and runs it on the best device and precision."""

import logging
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from dla_store.errors import InputError, needing, some

# A row for each input, by layer number. The model's final output is under None.
Vectors = dict[int | None, np.ndarray]

# Between the examples' vectors in reduced precision and in float32. Real inputs lose a little more.
LOWEST_COSINE = 0.9995
# Rounding the pixels and the first feature maps does nearly all the harm, so these stay in float32.
_EXACT_CONVOLUTIONS = 8
_UNUSED_WEIGHTS = ("pooler", "mask_token")
_LOADING, _GPU = threading.Lock(), threading.Lock()


@dataclass(frozen=True)
class Model:
    """All that a worker needs to load a model and run it."""

    name: str
    revision: str  # a commit on the hub, or empty for a folder
    files: str | None  # a digest of the folder's files
    device: str
    precision: str
    with_layers: bool
    size: int | None = None
    template: str = ""


@contextmanager
def _loading(name: str, kind: str) -> Iterator[Any]:
    """Gives the transformers library, quiet for the while, and explains its errors."""
    with needing("encoder", f"The model {name}"):
        import torch
        import transformers

    logger = logging.getLogger("transformers")
    level = logger.level
    logger.setLevel(logging.ERROR)
    hook = transformers.logging.set_tqdm_hook(lambda bar, a, k: bar(*a, **k | {"disable": True}))
    try:
        with torch.random.fork_rng([]):  # unused weights are drawn at random
            yield transformers
    except InputError:
        raise
    except Exception as error:  # each architecture and file format fails in its own way
        cause = str(error).strip().replace(":\n", ": ").partition("\n")[0]
        raise InputError(f"{name} cannot be loaded as {kind}: {cause}") from error
    finally:
        transformers.logging.set_tqdm_hook(hook)
        logger.setLevel(level)


class Network(ABC):
    """A loaded model and its own preprocessing. No code from its repository is run."""

    kind: str  # for messages
    pooling: str
    _module: Any

    @classmethod
    def of(cls, model: Model) -> Self:
        """The network, loaded once in each process."""
        with _LOADING:
            return _loaded(cls, model)

    @classmethod
    def latest_revision(cls, name: str) -> str:
        if os.path.isdir(name):
            return ""
        with _LOADING, _loading(name, cls.kind) as transformers:
            # The cache files each download under its commit.
            return Path(transformers.utils.hub.cached_file(name, "config.json")).parent.name

    def __init__(self, model: Model) -> None:
        self.model = model
        self._source = {"revision": model.revision or "main", "trust_remote_code": False}
        with _loading(model.name, self.kind) as transformers:
            self.device = _device(model.device)
            whole, report = transformers.AutoModel.from_pretrained(
                model.name, dtype="float32", output_loading_info=True, **self._source
            )
            missing = sorted(report["missing_keys"])
            if missing := [key for key in missing if not any(u in key for u in _UNUSED_WEIGHTS)]:
                raise InputError(
                    f"{model.name} lacks weights, which would be random: {some(missing, 3)}. "
                    "Choose another model."
                )
            self._module = self._prepare(transformers, whole).eval().to(self.device)
            self._threads = ThreadpoolController().select(user_api="openmp")
            self._calibrate()

    @abstractmethod
    def _prepare(self, transformers: Any, whole: Any) -> Any:
        """Load the preprocessing, and return the part of the model to run."""

    @abstractmethod
    def _examples(self) -> Sequence[Any]:
        """A few different inputs to try the model on."""

    @abstractmethod
    def embed(self, inputs: Sequence[Any]) -> Vectors:
        """Every layer's float32 vectors, from one forward pass."""

    def _calibrate(self) -> None:
        """Find the layers, choose the precision, and check that the vectors are repeatable."""
        import torch

        self.precision, examples = "float32", self._examples()
        first = exact = self.embed(examples)
        # Before the first block, a class token is the same for every input.
        self.layers = [n for n, rows in exact.items() if n is not None and np.ptp(rows, 0).any()]
        if self.model.precision == "auto" and (reduced := _fast_precision(self.device)):
            self.precision = reduced
            exempt = convolutions(self._module)[:_EXACT_CONVOLUTIONS]
            for part in exempt:
                part.forward = partial(_in_float32, part.forward)
            first = self.embed(examples)
            if all(
                _cosines(first[n], exact[n]).min() >= LOWEST_COSINE for n in [None, *self.layers]
            ):
                # Weights are converted now, or each pass would convert them again.
                for part in set(self._module.modules()) - set(exempt):
                    if type(part).__name__ in ("Linear", "Conv1D", "Conv2d"):
                        part.to(getattr(torch, reduced))
            else:
                self.precision, first = "float32", exact
        if not _cosines(self.embed(examples)[None], first[None]).min() > 1 - 1e-5:
            raise InputError(
                f"{self.model.name} does not give the same vector twice for the same input. "
                "Choose another model."
            )
        self.lengths = {layer: rows.shape[1] for layer, rows in exact.items()}

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Dask runs a task on each core, so each takes one thread, and a GPU is used in turns."""
        import torch

        torch.get_num_threads()  # a thread's first call would undo the limit below
        is_reduced = self.precision != "float32"
        dtype = getattr(torch, self.precision) if is_reduced else None
        with (
            self._threads.limit(limits=1),  # OpenMP's limit holds for this thread alone
            nullcontext() if self.device.type == "cpu" else _GPU,
            torch.inference_mode(),
            torch.autocast(self.device.type, dtype, enabled=is_reduced),
        ):
            yield

    def _states(self, **inputs: Any) -> dict[int | None, Any]:
        """The float32 activations of each layer."""
        output = self._module(
            **{key: v.to(self.device) if hasattr(v, "to") else v for key, v in inputs.items()},
            output_hidden_states=self.model.with_layers,
        )
        states = [(None, output.last_hidden_state), *enumerate(output.hidden_states or ())]
        return {layer: values.float() for layer, values in states}

    def attributes(self, layer: int | None) -> dict[str, Any]:
        """What a dataset records of the way that a layer's vectors were made."""
        return {
            "revision": self.model.revision,
            "pooling": self.pooling,
            "precision": self.precision,
        }


@cache
def _loaded(kind: Any, model: Model) -> Any:
    return kind(model)


def _device(name: str) -> Any:
    import torch

    present = ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if count := torch.cuda.device_count():
        present = ["cuda", *(f"cuda:{number}" for number in range(count)), *present]
    if name not in ("auto", *present):
        raise InputError(f"PyTorch finds no device {name}. Give --device {' or '.join(present)}.")
    return torch.device(present[0] if name == "auto" else name)


def _fast_precision(device: Any) -> str | None:
    """A CPU without bfloat16 instructions would emulate them, more slowly than float32."""
    import torch

    if device.type != "cpu":
        return "float16"
    return "bfloat16" if torch.cpu._is_avx512_bf16_supported() else None


def convolutions(module: Any) -> list[Any]:
    import torch

    return [part for part in module.modules() if isinstance(part, torch.nn.Conv2d)]


def _in_float32(forward: Any, inputs: Any) -> Any:
    import torch

    with torch.autocast(inputs.device.type, enabled=False):
        return forward(inputs.float())


def _cosines(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):  # an overflow gives NaN, which passes no check
        return np.vecdot(ours, theirs) / np.sqrt(np.vecdot(ours, ours) * np.vecdot(theirs, theirs))


def joined(batches: Sequence[Vectors]) -> Vectors:
    return {layer: np.concatenate([batch[layer] for batch in batches]) for layer in batches[0]}
