"""A language model's vectors for words, each set in a template."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from dla_store.core.tasks import spans
from dla_store.ingestion.models.network import Network, Vectors, joined

_TOKENS_A_BATCH = 1024
_OWN_TOKENS = "mean of the word's tokens"
# By sentence-transformers' names: how a sentence is pooled, and over which tokens.
_SENTENCE_POOLING = {
    "mean": ("mean of the sentence", slice(None)),
    "cls": ("class token", slice(1)),
    "lasttoken": ("last token", slice(-1, None)),
}


class LanguageNetwork(Network):
    """Pools the word's own tokens or, for a sentence model, the sentence as its makers do."""

    kind = "a language model"

    def _prepare(self, transformers: Any, whole: Any) -> Any:
        name, revision = self.model.name, self._source["revision"]
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **self._source)

        def read(file: str) -> Any:
            path = transformers.utils.hub.cached_file(
                name, file, revision=revision, _raise_exceptions_for_missing_entries=False
            )
            return json.loads(Path(path).read_bytes()) if path else []

        steps = {step["type"].rpartition(".")[2]: step["path"] for step in read("modules.json")}
        if others := steps.keys() - {"Transformer", "Pooling", "Normalize"}:
            raise ValueError(f"its {min(others)} module is not supported. Use --word-vectors.")
        self._normalises = "Normalize" in steps
        self.pooling, self._pooled_tokens = _OWN_TOKENS, slice(0)
        if "Pooling" in steps:
            mode = _pooling_mode(read(f"{steps['Pooling']}/config.json"))
            self.pooling, self._pooled_tokens = _SENTENCE_POOLING[mode]
        if whole.config.is_encoder_decoder:
            return whole.get_encoder()
        whole.config.use_cache = False
        return getattr(whole, "text_model", whole)

    def _examples(self) -> list[str]:
        return ["cat", "house", "ice cream", "saxophone"]

    def embed(self, inputs: Sequence[str]) -> Vectors:
        """A word that the tokenizer cannot spell gets NaN, since all such would be alike."""
        before, after = self.model.template.split("{}")
        texts = [before + word + after for word in inputs]
        encoded = self._tokenizer(texts, return_offsets_mapping=True, truncation=True)
        tokens, offsets = encoded["input_ids"], encoded["offset_mapping"]
        order = np.argsort([len(own) for own in tokens], kind="stable")
        batches = []
        # Texts of one length need no padding, which costs time and which GPT-2 has no token for.
        for length, group in groupby(order, lambda row: len(tokens[row])):
            alike = list(group)
            for span in spans(len(alike), max(1, _TOKENS_A_BATCH // length)):
                rows = alike[span]
                starts, ends = np.array([offsets[row] for row in rows]).transpose(2, 0, 1)
                word_ends = np.array([[len(before) + len(inputs[row])] for row in rows])
                is_own = (ends > len(before)) & (starts < word_ends)
                batches.append(self._pooled(np.array([tokens[row] for row in rows]), is_own))
        return {layer: rows[np.argsort(order)] for layer, rows in joined(batches).items()}

    def _pooled(self, tokens: np.ndarray, is_own: np.ndarray) -> Vectors:
        import torch

        is_pooled = is_own & (self.pooling == _OWN_TOKENS)
        is_pooled[:, self._pooled_tokens] = True
        is_spelled = is_own.any(1) & ~(is_own & (tokens == self._tokenizer.unk_token_id)).any(1)
        counts = np.where(is_spelled, is_pooled.sum(1), np.nan)
        weights = torch.tensor((is_pooled / counts[:, None])[..., None], dtype=torch.float32)
        with self._running():
            states = self._states(input_ids=torch.from_numpy(tokens))
            vectors = {n: (own.cpu() * weights).sum(1).numpy() for n, own in states.items()}
        if self._normalises:
            vectors[None] /= np.linalg.norm(vectors[None], axis=1, keepdims=True)
        return vectors


def _pooling_mode(config: dict[str, Any]) -> str:
    """Older files have a flag for each mode, such as `pooling_mode_mean_tokens`."""
    flags = [key for key, value in config.items() if key.startswith("pooling_") and value is True]
    mode = str(config.get("pooling_mode") or "+".join(flags))
    mode = mode.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")
    if mode not in _SENTENCE_POOLING:
        raise ValueError(f"its pooling ({mode}) is not supported. Use --word-vectors.")
    return mode
