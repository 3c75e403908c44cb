"""Figures that show the stored thumbnails."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from dla_store.core import FEWEST_WORDS
from dla_store.core.condition import Condition
from dla_store.core.trials.design import Trials
from dla_store.core.trials.kernels import credit
from dla_store.ingestion.features.colour import TERMS, colour_map
from dla_store.ingestion.features.texton import OBIFS, Texton
from dla_store.ingestion.tables.word_list import words_of
from dla_store.reporting.results import PAPERS, Results
from dla_store.reporting.style import Plot, literal, look, panels
from dla_store.store.reader import Store

_TERM_COLOURS = np.array([to_rgb(f"xkcd:{term}") for term in TERMS])
_KINDS = list(dict.fromkeys(name.rstrip(" 0123456789") for name in OBIFS))
_KIND_OF = np.array([_KINDS.index(name.rstrip(" 0123456789")) for name in OBIFS])
_KIND_COLOURS = np.array(
    [to_rgb(c) for c in ("#CC79A7", "#999999", "k", "w", "#0072B2", "#F0E442", "#009E73")]
)
_TRIALS_TRIED = 200
# Of more words than this, a figure takes an even sample.
MOST_WORDS = 2000


def thumbnails(store: Store, word: str) -> list[np.ndarray]:
    own = store.open("images")[["thumbnail", "thumbnail_size"]].sel(word=word)
    frames = zip(own["thumbnail"].values, own["thumbnail_size"].values, strict=True)
    return [
        np.ascontiguousarray(frame[:height, :width]) for frame, (height, width) in frames if height
    ]


def encodings(results: Results) -> Plot | None:
    if (store := results.store) is None or "histograms/texton" not in store:
        return None
    first = store.open("histograms/colour")["histogram"].isel(image=0).load()
    word = words_of(first)[int((first**2).sum("bin").argmin("word"))]  # the most colourful
    colours = first.sel(word=word)
    textons = store.open("histograms/texton")["histogram"].sel(word=word)[0].load()
    pixels = thumbnails(store, word)[0]
    fine, coarse = Texton(**store.attributes("histograms/texton")["settings"]).maps(pixels)
    figure, axes = panels(2, 3, 5.8)
    maps = {
        f"A photo of {literal(word)}": (axes[0, 0], pixels),
        "Its basic colours": (axes[0, 1], _TERM_COLOURS[colour_map(pixels)]),
        "Fine oBIFs": (axes[1, 0], _KIND_COLOURS[_KIND_OF[fine]]),
        "Coarse oBIFs": (axes[1, 1], _KIND_COLOURS[_KIND_OF[coarse]]),
    }
    for title, (panel, picture) in maps.items():
        panel.imshow(picture, interpolation="nearest")
        panel.set_title(title, fontsize=10)
        panel.axis("off")
    axes[0, 2].barh(TERMS, colours.values, color=_TERM_COLOURS, edgecolor="black", linewidth=0.5)
    axes[0, 2].set_title("Colour histogram", fontsize=10)
    axes[1, 2].imshow(np.sqrt(textons.values).reshape(len(OBIFS), -1), cmap=colormaps["viridis"])
    axes[1, 2].set(xlabel="Coarse oBIF", ylabel="Fine oBIF")
    axes[1, 2].set_title("Texton histogram (roots)", fontsize=10)
    for kind, colour in zip(_KINDS, _KIND_COLOURS, strict=True):
        axes[1, 0].plot([], [], "s", color=colour, markeredgecolor="black", label=kind)
    figure.legend(loc="outside lower center", ncols=len(_KINDS), frameon=False, fontsize=9)
    numbers = pd.concat(
        pd.DataFrame({"word": word, "feature": name, "bin": own["bin"].values, "share": own.values})
        for name, own in (("colour", colours), ("texton", textons))
    )
    caption = (
        "How a photo is described. The oBIF maps leave out orientation. Compare the paper's "
        "figure 4."
    )
    return Plot(figure, numbers, caption)


def example_trials(results: Results) -> Plot | None:
    """A right answer and a wrong one, drawn at random, by the paper's own system."""
    store, condition = (
        results.store,
        Condition(PAPERS["measure"], PAPERS["features"], PAPERS["algorithm"]),
    )
    datasets = ["word_distance/dst", "appearance/colour", "appearance/texton"]
    if store is None or not all(dataset in store for dataset in datasets):
        return None
    matrices = [store.open(dataset)["distance"] for dataset in datasets]
    words = sorted(set(words_of(matrices[0])) & set(words_of(matrices[1])))
    words = words[:: 1 + len(words) // MOST_WORDS]
    if len(words) < FEWEST_WORDS:
        return None
    loaded = [matrix.sel(word=words).load().sel(other_word=words).values for matrix in matrices]
    rng, everyone = np.random.default_rng(0), np.arange(len(words), dtype=np.int32)
    pairs = np.array([rng.choice(everyone, 2, replace=False) for _ in range(_TRIALS_TRIED)])
    scores = condition.learner(dict(zip(condition.keys, loaded, strict=True))).score(
        Trials.knowing(everyone, pairs)
    )
    earned = credit(scores)[0]
    chosen = [int(np.argmax(earned == outcome)) for outcome in (1, 0) if outcome in earned]
    if not chosen:
        return None
    figure, axes = panels(len(chosen), 3, 0.2 + 2.7 * len(chosen), width_ratios=[1, 1, 1.7])
    numbers = []
    for row, trial in zip(axes, chosen, strict=True):
        feature = int(np.abs(np.diff(scores[0, :, :, trial])).argmax())
        known, asked = np.setdiff1d(everyone, pairs[trial]), words[pairs[trial, 0]]
        for place, candidate in enumerate(pairs[trial]):
            x, y = loaded[0][pairs[trial, 0], known], loaded[1 + feature][candidate, known]
            name, r = literal(words[candidate]), scores[0, feature, place, trial]
            colour = look(place)["color"]
            row[place].imshow(thumbnails(store, words[candidate])[0])
            row[place].set_title(f"{name}: r = {r:.2f}", color=colour, fontsize=10)
            row[place].axis("off")
            row[2].scatter(x, y, 7, alpha=0.6, linewidths=0, **look(place))
            row[2].plot(*np.polynomial.Polynomial.fit(x, y, 1).linspace(2), color=colour)
            columns = {"word": asked, "candidate": words[candidate], "known": np.take(words, known)}
            numbers.append(pd.DataFrame({**columns, "word_distance": x, "appearance_distance": y}))
        verdict = "Right" if earned[trial] else "Wrong"
        row[2].set_title(f"Which is “{literal(asked)}”? {verdict}", loc="left", fontsize=10)
        row[2].set(
            xlabel="Distance from the word",
            ylabel=f"{condition.keys[1 + feature].name.capitalize()} distance",
        )
    caption = (
        "Identification by MIRRORING. Each dot is a known word, and the candidate whose distances "
        "correlate better with the word's is chosen. Compare the paper's figure 5."
    )
    return Plot(figure, pd.concat(numbers), caption)
