"""Small random models of each family, with a tokenizer that spells words out."""

import json
from string import ascii_lowercase, digits

from tests.helpers import write

BLOCKS = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
BLOCKS |= {"intermediate_size": 32}
PATCHES = BLOCKS | {"image_size": 32, "patch_size": 8}
TEXT = BLOCKS | {"vocab_size": 80}
CONFIGS = {
    "vit": PATCHES,
    "dinov2": PATCHES,
    "vit_mae": PATCHES,
    "swin": {"image_size": 32, "embed_dim": 12, "depths": [1, 1], "num_heads": [2, 2]}
    | {"window_size": 4},
    "resnet": {"embedding_size": 8, "hidden_sizes": [12, 24], "depths": [1, 1]},
    "clip": {"vision_config": PATCHES, "text_config": TEXT},
    "bert": TEXT,
    "mpnet": TEXT,
    "gpt2": {"n_embd": 24, "n_layer": 2, "n_head": 2, "vocab_size": 80},
    "t5": {"d_model": 24, "d_kv": 8, "d_ff": 32, "num_layers": 2, "vocab_size": 80},
}
TOKENS = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", "-"]
TOKENS += [start + letter for start in ("", "##") for letter in ascii_lowercase + digits]


def saved_model(home, family):
    import torch
    import transformers

    if not (folder := home / family).exists():
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, **CONFIGS[family])
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        vocabulary = {token: number for number, token in enumerate(TOKENS)}
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
        processor = {"image_processor_type": "ViTImageProcessor", "size": 32}
        write(folder / "preprocessor_config.json", json.dumps(processor))
    return folder
