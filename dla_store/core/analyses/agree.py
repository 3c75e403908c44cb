"""How well measures and features predict people's similarity ratings and odd-one-out answers."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from dla_store.core.analyses.bootstrap import differences
from dla_store.core.condition import combine
from dla_store.core.conditions import METHOD
from dla_store.core.features import Feature
from dla_store.core.measures import Measure
from dla_store.core.resampling import inference
from dla_store.core.resampling.resampler import REPLICATES
from dla_store.core.run import compute
from dla_store.core.source import Request
from dla_store.core.study import Study
from dla_store.core.trials.design import Purpose
from dla_store.errors import InputError
from dla_store.labels import identity, label
from dla_store.settings import Agree

log = logging.getLogger(__name__)

# The columns of each kind of judgement. The last is the answer.
COLUMNS = {
    "ratings": ["word", "other_word", "rating"],
    "triplets": ["first", "second", "third", "odd"],
}
FEWEST_ITEMS = 5

Model = Sequence[Measure] | Sequence[Feature]


def agree(study: Study, settings: Agree) -> xr.Dataset:
    tables = {
        kind: _table(kind, given)
        for kind in COLUMNS
        if (given := getattr(settings, kind)) is not None
    }
    models = _models(study, settings)
    results = [_result(study, settings, kind, table, models) for kind, table in tables.items()]
    order = [name for name in models if any(name in own["model"] for own in results)]
    result = combine([own.reindex(model=order) for own in results], {"judgements": list(tables)})
    result = result.assign_attrs(command="agree", resample="items", seed=settings.seed)
    return result.merge(differences(result, ["model"], "value"), combine_attrs="override")


def _models(study: Study, settings: Agree) -> dict[str, Model]:
    """Those that are named or, if none is, every measure and feature."""
    measures, features = study.measures, study.features
    if settings.measure or settings.features:
        measures = study.measure_names(settings.measure) if settings.measure else []
        features = study.feature_names(settings.features) if settings.features else []
    models: dict[str, Model] = {}
    for name in measures:
        parts = name.split("+")
        models[name] = [study.measure(own, settings.wordnet, settings.hit_counts) for own in parts]
    for name in features:
        distinct = f"{name} (feature)" if name in models else name
        models[distinct] = [study.feature(own) for own in name.split("+")]
    if not models:
        raise InputError(f"{study.source.name} has no measure or feature to compare with people.")
    return models


def _table(kind: str, given: object) -> pd.DataFrame:
    table, names = pd.DataFrame(given), COLUMNS[kind]
    if not set(names) <= set(table) and table.shape[1] != len(names):
        raise InputError(f"{kind} needs the columns {', '.join(names)}.")
    table = table[names] if set(names) <= set(table) else table.set_axis(names, axis=1)
    if kind == "ratings" and not np.isfinite(pd.to_numeric(table["rating"], errors="coerce")).all():
        raise InputError("Some ratings are not numbers. Correct or drop those rows.")
    if kind == "triplets" and not table[names[:3]].eq(table["odd"], axis=0).any(axis=1).all():
        raise InputError("In some triplets, `odd` is none of the three words. Correct those rows.")
    return table.astype({name: float if name == "rating" else str for name in names})


def _result(
    study: Study, settings: Agree, kind: str, table: pd.DataFrame, models: Mapping[str, Model]
) -> xr.Dataset:
    shown = table[COLUMNS[kind][:-1]]
    meanings = _meanings(study, list(np.unique(shown)))
    words, items = np.unique(shown.map(meanings.get).to_numpy(str), return_inverse=True)
    answers = (
        table["rating"].to_numpy()
        if kind == "ratings"
        else shown.eq(table["odd"], axis=0).to_numpy().argmax(axis=1)
    )
    count = settings.replicates or REPLICATES
    are_named = bool(settings.measure or settings.features)
    parts = [part for own in models.values() for part in own]
    described = {
        "method": [METHOD],
        "seed": settings.seed,
        "replicates": count,
        "models": list(models),
        "are_named": are_named,
        "columns": ["folder"],
        "file": getattr(getattr(settings, kind), "attrs", {}).get("file", ""),
        "item_digest": [words.tolist(), items.tolist(), answers.tolist()],
        "covered_digest": [sorted({*words.tolist()} & {*study.covered([own])}) for own in parts],
    }
    request = Request(
        "agree",
        {"judgements": kind},
        described,
        words.tolist(),
        [part for part in parts if isinstance(part, Measure)],
        [part for part in parts if isinstance(part, Feature)],
    )
    if (result := study.source.saved(request)) is None:
        predictions = {name: _distances(own, words.tolist(), items) for name, own in models.items()}
        result = _scored(kind, predictions, items, answers, count, settings.seed, are_named)
        study.source.save(request, result)
    return result


def _meanings(study: Study, names: Sequence[str]) -> dict[str, str]:
    """The word for each name: a listed word, the word of a folder such as `bat1`, or its label."""
    listed = study.available()
    folders = study.columns(listed, None, with_taxonomy=False).get("folder", pd.Series()).dropna()
    by_folder = {label(name): word for word, cell in folders.items() for name in cell.split("|")}
    same = {identity(word): word for word in listed}
    return {
        name: by_folder.get(label(name)) or same.get(identity(name)) or label(name)
        for name in names
    }


def _distances(model: Model, words: list[str], items: np.ndarray) -> np.ndarray:
    """By item: a pair's distance, or for each word of a triplet that of the other two.

    It is NaN where the model lacks a word.
    """
    total = np.zeros((len(items), 1 if items.shape[1] == 2 else 3))
    for part in model:
        if isinstance(part, Feature):
            covered = list(filter(set(part.words).__contains__, words))
            lazy = part.matrix(covered).whole() if len(covered) > 1 else None
        else:
            covered, lazy = part.to_known(words)
        if lazy is None or len(covered) < 2:
            return total + np.nan
        (matrix,) = compute(f"Measuring {part.name}", [lazy])
        places = pd.Index(covered).get_indexer(words)[items]
        ends = (
            (places[:, :1], places[:, 1:])
            if items.shape[1] == 2
            else (np.roll(places, 1, 1), np.roll(places, 2, 1))
        )
        total += np.where((places >= 0).all(axis=1, keepdims=True), matrix[ends], np.nan) / (
            matrix.std() or 1
        )
    return total


def _scored(
    kind: str,
    predictions: Mapping[str, np.ndarray],
    items: np.ndarray,
    answers: np.ndarray,
    count: int,
    seed: int,
    are_named: bool,
) -> xr.Dataset:
    """All models are scored on the items that all of them cover."""
    covers = {name: np.isfinite(own).all(axis=1) for name, own in predictions.items()}
    best = max(own.sum() for own in covers.values())
    if not are_named and (few := [name for name, own in covers.items() if own.sum() < best / 2]):
        log.warning(
            "Left out, as they cover few of the %s: %s. Name them to compare them.",
            kind,
            ", ".join(few),
        )
        covers = {name: own for name, own in covers.items() if name not in few}
    if (common := np.all(list(covers.values()), axis=0)).sum() < FEWEST_ITEMS:
        sizes = ", ".join(f"{name} {own.sum():,}" for name, own in covers.items())
        raise InputError(
            f"Only {common.sum()} of the {len(common):,} {kind} are covered by every model "
            f"({sizes}). Check the file's words, or name fewer with --measure and --features."
        )
    items, answers = items[common], answers[common]
    # Repeated answers about one item are drawn together.
    question = np.unique(np.sort(items), axis=0, return_inverse=True)[1]
    scorers = [
        (_spearman if kind == "ratings" else _odd_one_out)(predictions[name][common], answers)
        for name in covers
    ]
    rng, size = np.random.default_rng([seed, Purpose.ITEMS]), question.max() + 1

    def weights() -> Iterator[np.ndarray]:
        yield np.ones(len(question))
        yield from (
            np.bincount(rng.integers(size, size=size), minlength=size)[question]
            for _ in range(count)
        )

    found = np.array([[score(own) for score in scorers] for own in weights()]).T
    value, replicates = found[:, 0], found[:, 1:]
    low, high = inference.interval(value, inference.deviation(replicates), (-1, 1))
    ceiling, n_repeated = _ceiling(
        kind, question, answers if kind == "ratings" else items[np.arange(len(items)), answers]
    )
    values = {
        "value": value,
        "low": low,
        "high": high,
        "coverage": np.mean(list(covers.values()), axis=1),
    }
    variables = {name: (("model",), array) for name, array in values.items()}
    overall = {"n": len(items), "ceiling": ceiling, "n_repeated": n_repeated}
    return xr.Dataset(
        variables | {"replicates": (("model", "replicate"), replicates)} | overall,
        {"model": np.array(list(covers), object)},
    )


def _spearman(distances: np.ndarray, ratings: np.ndarray) -> Callable[[np.ndarray], float]:
    """The correlation with minus the distance, as a function of how often each item counts."""
    levels = [np.unique(own, return_inverse=True)[1] for own in (-distances[:, 0], ratings)]

    def score(weights: np.ndarray) -> float:
        sizes = [np.bincount(own, weights) for own in levels]
        x, y = (
            (n.cumsum() - n / 2 - n.sum() / 2)[own] for n, own in zip(sizes, levels, strict=True)
        )
        return float(
            inference.ratio(weights @ (x * y), np.sqrt((weights @ x**2) * (weights @ y**2)))
        )

    return score


def _odd_one_out(distances: np.ndarray, odd: np.ndarray) -> Callable[[np.ndarray], float]:
    """The share of answers whose odd one is outside the model's closest pair. Ties share it."""
    is_closest = distances == distances.min(axis=1, keepdims=True)
    credit = is_closest[np.arange(len(odd)), odd] / is_closest.sum(axis=1)
    return lambda weights: float(weights @ credit / weights.sum())


def _ceiling(kind: str, question: np.ndarray, answers: np.ndarray) -> tuple[float, int]:
    """How well an item's other answers predict each one, and how many answers have others."""
    rows = pd.DataFrame({"question": question, "answer": answers})
    rows = rows[rows.duplicated("question", keep=False)]
    if rows["question"].nunique() < FEWEST_ITEMS:
        return np.nan, len(rows)
    own = rows.groupby("question")["answer"]
    if kind == "ratings":
        others = (own.transform("sum") - rows["answer"]) / (own.transform("size") - 1)
        return _spearman(-others.to_numpy()[:, None], rows["answer"].to_numpy())(
            np.ones(len(rows))
        ), len(rows)
    choice = own.rank(method="dense").to_numpy(int) - 1
    votes = (
        pd.DataFrame(chosen := np.eye(3)[choice])
        .groupby(rows["question"].to_numpy())
        .transform("sum")
    )
    return _odd_one_out(chosen - votes.to_numpy(), choice)(np.ones(len(rows))), len(rows)
