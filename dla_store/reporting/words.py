"""The stored distances as pictures, and the best and worst words with their neighbours."""

import io
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from dla_store.core import FEWEST_WORDS
from dla_store.ingestion.tables.word_list import tidied, words_of
from dla_store.reporting.analyses import main_breakdown
from dla_store.reporting.pictures import MOST_WORDS, thumbnails
from dla_store.reporting.results import PAPERS, Results, condition_of
from dla_store.reporting.style import Plot, literal, panels, title
from dla_store.store.reader import Store
from dla_store.summaries.numbers import shown

_WORDS_SHOWN, _NEIGHBOURS = 8, 4
_DOMAINS = {"measure": "word_distance", "features": "appearance"}


class _Domains:
    """The stored matrices of a result's measure and features, or else the first that are stored."""

    def __init__(self, store: Store, rows: pd.DataFrame) -> None:
        self.matrices = {}
        for key, folder in _DOMAINS.items():
            # A name with a dot is of only some of the words.
            stored = {
                n.partition(".")[0]: n for n in store.members(folder)[::-1] if ".top" not in n
            }
            wanted = (rows[key].iloc[0] if len(rows) else PAPERS[key]).split("+")
            names = [name for name in wanted if name in stored] or sorted(stored)[:1]
            self.matrices[key] = {n: store.open(f"{folder}/{stored[n]}")["distance"] for n in names}
        covered = [set(words_of(own)) for side in self.matrices.values() for own in side.values()]
        self.words = sorted(set.intersection(*covered)) if all(self.matrices.values()) else []

    def name(self, key: str) -> str:
        return shown("+".join(self.matrices[key]))

    def between(self, key: str, rows: list[str], columns: list[str]) -> np.ndarray:
        """Several matrices count equally."""
        parts = (
            m.sel(word=rows).load().sel(other_word=columns) for m in self.matrices[key].values()
        )
        return np.asarray(sum(own.values / (own.values.std() or 1) for own in parts))


def distance_matrices(results: Results) -> Plot | None:
    if (store := results.store) is None:
        return None
    domains = _Domains(store, results.curves[0] if results.curves else pd.DataFrame())
    if len(words := domains.words[:: 1 + len(domains.words) // MOST_WORDS]) < FEWEST_WORDS:
        return None
    pairs = {key: squareform(domains.between(key, words, words), checks=False) for key in _DOMAINS}
    table = pd.DataFrame({"word": words, "category": _categories(store, words)})
    table = table.iloc[leaves_list(linkage(pairs["measure"], "average"))]
    table = table.sort_values("category", kind="stable")
    sizes = table["category"].value_counts(sort=False)
    ends, labelled = sizes.cumsum() - 0.5, sizes[sizes >= len(words) / 40].index
    figure, (axes,) = panels(1, 2, 4.5, sharey=True)
    for panel, key, domain in zip(axes, _DOMAINS, ("Word use", "Appearance"), strict=True):
        matrix = squareform(100 * rankdata(pairs[key]) / len(pairs[key]))
        image = panel.imshow(
            matrix[np.ix_(table.index, table.index)], "viridis_r", vmin=0, vmax=100
        )
        panel.set_yticks(
            (ends - sizes / 2)[labelled],
            [literal(n or "no category") for n in labelled],
            fontsize=9,
        )
        panel.set_xticks([])
        for edge in {*ends[labelled], *(ends - sizes)[labelled]}:
            panel.axhline(edge, color="white", linewidth=0.7)
            panel.axvline(edge, color="white", linewidth=0.7)
        title(panel, f"{domain} ({domains.name(key)})")
    figure.colorbar(image, ax=axes, shrink=0.7, label="Distance (percentile)")
    caption = (
        f"The distances between {len(words):,} words, ordered by category and then by likeness of "
        "use. Yellow is close. The learners succeed as far as the two pictures agree."
    )
    return Plot(figure, table, caption)


def _categories(store: Store, words: list[str]) -> list[str]:
    """The word list's or else WordNet's, as in the breakdown."""
    for name in ("words", "taxonomy"):
        if name in store and "category" in (facts := tidied(store.open(name))):
            given = dict(zip(words_of(facts), facts["category"].values.tolist(), strict=True))
            return [str(given.get(word, "")) for word in words]
    return [""] * len(words)


def galleries(results: Results) -> dict[str, Any]:
    """The best and the worst words of the breakdown, and a caption."""
    if (rows := main_breakdown(results)).empty or (store := results.store) is None:
        return {}
    scores = rows[rows["kind"] == "word"].set_index("word")["score"]
    count, domains = min(_WORDS_SHOWN, len(scores) // 2), _Domains(store, rows)
    chosen = {"Best words": scores.head(count), "Worst words": scores.tail(count)[::-1]}
    others = [word for word in domains.words if word in scores]
    near: dict[str, dict[str, list[str]]] = {w: {} for own in chosen.values() for w in own.index}
    for key, domain in zip(_DOMAINS, ("Used like", "Looks like"), strict=True):
        if words := [word for word in near if word in others]:
            for word, row in zip(words, domains.between(key, words, others), strict=True):
                order = (others[place] for place in np.argsort(row, kind="stable"))
                near[word][domain] = [other for other in order if other != word][:_NEIGHBOURS]
    entries = {
        heading: [
            {"word": w, "score": score, "near": near[w], "photos": map(_jpeg, thumbnails(store, w))}
            for w, score in own.items()
        ]
        for heading, own in chosen.items()
    }
    caption = (
        f"A word's score is its mean over both tasks ({condition_of(rows)}). Below it are its "
        f"nearest neighbours by {domains.name('measure')} and by {domains.name('features')}."
    )
    return {"caption": caption, "entries": entries}


def _jpeg(pixels: np.ndarray) -> bytes:
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "JPEG", quality=88)
    return content.getvalue()
