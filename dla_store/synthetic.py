"""A made-up world for the demo, in which a thing's traits shape both its pictures and its text."""

import io
import itertools
import zipfile
from dataclasses import dataclass

import numpy as np
from PIL import Image

_HUES = {
    "fiery": (200, 50, 40),
    "leafy": (50, 150, 60),
    "watery": (50, 90, 200),
    "sunny": (230, 200, 50),
    "earthy": (120, 80, 40),
}
_GRAINS = ("upright", "level", "slanted", "speckled")
_COMPANIONS = 12  # context words for each trait
_COMMON_WORDS = 200
_SIDE = 48


@dataclass(frozen=True)
class Thing:
    name: str
    hues: np.ndarray  # shares of _HUES
    grains: np.ndarray  # shares of _GRAINS

    @property
    def category(self) -> str:
        return list(_HUES)[int(self.hues.argmax())]


def things(count: int, rng: np.random.Generator) -> list[Thing]:
    names = [
        "".join(parts)
        for parts in itertools.product("bdfgklmnprtvz", "aeiou", "bdgkmptvz", ("ik", "um", "ax"))
    ]
    return [
        Thing(str(name), rng.dirichlet([0.5] * len(_HUES)), rng.dirichlet([0.5] * len(_GRAINS)))
        for name in sorted(rng.choice(names, count, replace=False))
    ]


def corpus(world: list[Thing], mentions: int, rng: np.random.Generator) -> bytes:
    """Sentences in which each thing keeps company with the words of its traits, among others."""
    companions = [f"{trait}-{n}" for trait in (*_HUES, *_GRAINS) for n in range(_COMPANIONS)]
    vocabulary = np.array([*companions, *(f"common-{n}" for n in range(_COMMON_WORDS))])
    sentences = []
    for thing in world:
        # People do not talk about a thing exactly as it looks.
        traits = np.concatenate([thing.hues, thing.grains]) + rng.gamma(
            0.5, 0.3, len(_HUES) + len(_GRAINS)
        )
        weights = np.concatenate([np.repeat(traits, _COMPANIONS), np.full(_COMMON_WORDS, 0.3)])
        for company in rng.choice(vocabulary, (mentions, 6), p=weights / weights.sum()):
            noun = thing.name + str(rng.choice(["", "es" if thing.name.endswith("x") else "s"]))
            sentences.append(f"The {' '.join(company[:3])} {noun} {' '.join(company[3:])}.")
    shuffled = rng.permutation(sentences)
    documents = (" ".join(shuffled[start : start + 20]) for start in range(0, len(shuffled), 20))
    return "\n\n".join(documents).encode()


def picture(thing: Thing, rng: np.random.Generator) -> bytes:
    """A PNG of a few patches, each of one hue and one grain."""
    y, x = np.indices((_SIDE, _SIDE))
    centres = rng.uniform(0, _SIDE, (6, 2))
    patch = np.argmin([np.hypot(y - row, x - column) for row, column in centres], axis=0)
    pixels = rng.normal(0, 6, (_SIDE, _SIDE, 3))
    for index in range(len(centres)):
        pitch = rng.uniform(0.6, 1.1)
        waves = (
            np.sin(pitch * x),
            np.sin(pitch * y),
            np.sin(pitch * (x + y)),
            np.sin(pitch * x) * np.sin(pitch * y),
        )
        shade = 1 + 0.35 * waves[rng.choice(len(_GRAINS), p=thing.grains)]
        hue = rng.choice(list(_HUES.values()), p=thing.hues)
        pixels[patch == index] += shade[patch == index, None] * hue
    saved = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(saved, "PNG")
    return saved.getvalue()


def photos(world: list[Thing], count: int, rng: np.random.Generator) -> bytes:
    """A zip with a folder for each thing."""
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        for thing, number in itertools.product(world, range(count)):
            archive.writestr(zipfile.ZipInfo(f"{thing.name}/{number}.png"), picture(thing, rng))
    return saved.getvalue()


def word_list(world: list[Thing]) -> bytes:
    """The depth of a thing is how strongly one hue marks it."""
    rows = [f"{thing.name},{thing.category},{round(10 * thing.hues.max())}" for thing in world]
    return "\n".join(["word,category,depth", *rows, ""]).encode()


def study(
    n_words: int = 48, n_photos: int = 12, mentions: int = 150, seed: int = 0
) -> dict[str, bytes]:
    """The files of a study, by name."""
    rng = np.random.default_rng(seed)
    world = things(n_words, rng)
    return {
        "synthetic-corpus.txt": corpus(world, mentions, rng),
        "synthetic-photos.zip": photos(world, n_photos, rng),
        "synthetic-words.csv": word_list(world),
    }
