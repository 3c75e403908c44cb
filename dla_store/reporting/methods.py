"""A methods section, written from a store's settings and those of the results that are shown."""

import re
from collections.abc import Collection, Iterator
from importlib.metadata import version

from dla_store.core.condition import CONDITION, parts_of
from dla_store.core.conditions import METHOD
from dla_store.core.resampling.statistics import (
    MOST_WORDS_UNGROUPED,
    WORDS_A_GROUP,
    WORDS_A_GROUP_IN_A_HALF,
)
from dla_store.labels import printable
from dla_store.reporting.glossary import REFERENCES, meaning
from dla_store.reporting.results import HALVES, Results, Settings
from dla_store.reporting.sections import brief
from dla_store.store.reader import Store

_LIBRARIES = ("dask", "zarr", "xarray", "numpy", "numba", "pillow", "simplemma")
# A sentence for each command. Braces take every value that the shown results have.
_ANALYSES = {
    "evaluate": "Each point of a learning curve is the mean of {trials} trials, or of all possible "
    "trials where every other word is known.",
    "halves": "Intervals of accuracies and of their paired differences come from {replicates} "
    "random splits of the words into complementary halves, each scored as a study of its own. The "
    "variance is the mean of (a - b)²/4, and the 95% interval is the estimate ± 1.96 standard "
    "errors. It leaves out the sampling of the corpus.",
    "bootstrap": "Bootstrap intervals (Efron and Tibshirani, 1993) are the estimate ± 1.96 "
    "standard deviations of {replicates} replicates that resample words, photos and trials.",
    "permute": "Accuracy was tested against {permutations} shuffles of which appearance goes with "
    "which word (one-sided).",
    "breakdown": "Categories and depths of five or more words were tested against {permutations} "
    "shuffles, with Holm's correction. Their intervals come from {replicates} {draws}.",
    "grouped": f"A shuffle or half of over {MOST_WORDS_UNGROUPED} words was scored on the pairs "
    f"within random groups: of about {WORDS_A_GROUP} for a shuffle and for the true pairing that "
    f"it tests, and of about {WORDS_A_GROUP_IN_A_HALF} for a half.",
    "curriculum": "The best {size} words to learn first were chosen from {candidates} random sets "
    "on half of the test words, and checked on the other half.",
    "matching": "The curve of matching stops at half the words, and its trials share their sets of "
    "known words.",
    "sweep": "Each smaller amount of data was sampled {repeats} times.",
    "rank": "For naming in an open vocabulary, the words were held out in up to {n_folds} folds, "
    "and each was ranked among its fold and up to {among} of the commonest other words.",
    "align": "The alignment of the two kinds of distance was tested against {permutations} "
    "shuffles, with intervals from {replicates} {draws}.",
    "agree": "Agreement with people is Spearman's correlation for ratings, and the share of odd "
    "ones out predicted for triplets, with intervals from {replicates} resamplings of the items.",
}


def glossary(store: Store, shown: Collection[Settings]) -> dict[str, str]:
    """The measures, features and learners of some results. An encoder's layers are one entry."""
    names = {kind: parts_of(own[kind] for own in shown if kind in own) for kind in CONDITION}
    stored = {*store.members("histograms"), *store.members("embeddings")}
    for name in parts_of(
        n for own in shown for key in ("models", "control") for n in own.get(key, ())
    ):
        is_feature = name in stored
        names["features" if is_feature else "measure"].append(name.removesuffix(" (feature)"))
    return {
        re.sub(r"@\d+", "@N", name): re.sub(r"\(layer \d+", "(layer N", meaning(store, kind, name))
        for kind, own in names.items()
        for name in own
    }


def methods(store: Store, results: Results, names: Collection[str]) -> dict[str, list[str]]:
    """The paragraphs and references for the named results."""
    shown = [own for name, own in results.settings.items() if name in names]
    terms = " ".join(f"`{name}` is {text}." for name, text in glossary(store, shown).items())
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    made_by = sorted({store.attributes(name)["software_version"] for name in store.index.datasets})
    software = (
        f"The data and results were made with dla-store {' and '.join(made_by)}, and reported with "
        f"dla-store {version('dla-store')} ({libraries})."
    )
    paragraphs = [
        " ".join(_data(store)),
        terms,
        _trials(shown),
        " ".join(_analyses(shown)),
        software,
    ]
    cited = [work for key, work in REFERENCES.items() if any(key in text for text in paragraphs)]
    return {"paragraphs": list(filter(None, paragraphs)), "references": cited}


def _data(store: Store) -> Iterator[str]:
    given = store.index.ingest_settings
    yield "We tested the distributional learning of appearance (Griffin et al., 2013)."
    if "corpus" in store:
        size = store.open("corpus").sizes["position"]
        yield f"The corpus ({brief(given.get('corpus', 'unnamed'))}) held {size:,} tokens."
    if "coals" in store:
        own = store.attributes("coals")["settings"]
        form = f"lemmatised (language: {own['language']})" if own["lemmatise"] else "not lemmatised"
        yield f"Words were {form}, and a word needed {own['min_count']:,} occurrences for a vector."
    if "images" in store:
        counts, own = (
            store.open("images")["n_images"].values,
            store.attributes("images")["settings"],
        )
        each = " to ".join(dict.fromkeys(f"{n:,}" for n in (counts.min(), counts.max())))
        yield (
            f"There were {counts.sum():,} photos ({brief(given.get('images', 'unnamed'))}) of "
            f"{len(counts):,} words, {each} a word, with duplicates "
            f"{'kept' if own['keep_duplicates'] else 'dropped'}. Histograms were compared by one "
            "minus their Bhattacharyya coefficient (Aherne et al., 1998). The distance between two "
            "words' appearances is the mean, both ways, of each photo's distance to the other "
            "word's nearest photo, corrected for unequal numbers of photos."
        )
    if "taxonomy" in store:
        yield "Categories and depths came from the word list, or else WordNet (Fellbaum, 1998)."


def _every(key: str, among: list[Settings]) -> str:
    values = [f"{n:,}" for n in sorted({own[key] for own in among if key in own})]
    return f"{values[0]} to {values[-1]}" if len(values) > 2 else " or ".join(values)


def _trials(shown: list[Settings]) -> str:
    if not (sizes := _every("n_words", [own for own in shown if "trials" in own])):
        return ""
    return (
        f"Trials drew on the {sizes} words that had both distances and photos. A trial drew a "
        "correct word, its rivals and the known words without replacement. In identification the "
        "learner chose among the candidates' appearances, given the word; in naming, among their "
        "words, given the appearance. Ties shared the credit. With names joined by +, mirroring, "
        "proxy and foil follow whichever has the widest margin, and the other learners join them "
        "in one kernel."
    )


def _analyses(shown: list[Settings]) -> Iterator[str]:
    for command, text in _ANALYSES.items():
        if own := [settings for settings in shown if command in _topics(settings)]:
            values = {key: _every(key, own) for key in re.findall(r"{(\w+)}", text)}
            are_halves = all("method" in settings for settings in own)
            draws = "splits of the words into halves" if are_halves else "resamplings of the words"
            yield text.format(**values | {"draws": draws})
    if shown:
        yield f"The random seed was {_every('seed', shown)}."
    if old := sorted({own["command"] for own in shown if own.get("method", [1])[0] < METHOD}):
        yield (
            f"Some results ({', '.join(old)}) were saved by an earlier method, which may differ "
            "from this description. Run those commands again before publishing."
        )


def _topics(settings: Settings) -> list[str]:
    command = "halves" if settings.get("resample") == HALVES else settings["command"]
    is_large = "method" in settings and settings.get("n_words", 0) > MOST_WORDS_UNGROUPED
    is_grouped = is_large and command in ("halves", "permute", "breakdown")
    return [command, settings.get("algorithm", ""), "grouped" * is_grouped]


def as_markdown(sections: dict[str, dict[str, list[str]]]) -> bytes:
    """Users' text cannot become a link or a tag."""
    lines = []
    for name, own in sections.items():
        lines += [f"# Methods: {name}", *own["paragraphs"], "## References", *own["references"]]
    return (re.sub(r"([\\<\[\]*])", r"\\\1", "\n\n".join(map(printable, lines))) + "\n").encode()
