"""What a result shows, in a sentence or two."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dla_store.errors import some
from dla_store.records import Record
from dla_store.summaries.numbers import cell, condition, p_value
from dla_store.summaries.tables import AMOUNTS

_Rows = Sequence[Record]


def finding(command: str, rows: _Rows, attributes: Mapping[str, Any] = {}) -> str:
    if command not in FINDINGS or not rows:
        return ""
    return f"{FINDINGS[command](rows)} {attributes.get('reliability', '')}".strip()


def _best(rows: _Rows, key: str = "accuracy") -> tuple[list[Record], str]:
    """The best condition's rows at its fewest rivals and most known, and a sentence naming it."""
    by_condition = defaultdict(list)
    for row in (row for row in rows if key in row and row.get("word_set") != "all"):
        by_condition[condition(row)].append(row)

    def point(row: Record) -> tuple[int, int]:
        return row.get("rivals", 1), -row.get("known", 0)

    ends = {
        name: [row for row in own if point(row) == easiest]
        for name, own in by_condition.items()
        for easiest in [min(map(point, own))]
    }
    name = max(ends, key=lambda name: sum(row[key] for row in ends[name]))
    opening = f"The best of {len(ends)} conditions was" if len(ends) > 1 else "This is for"
    return ends[name], f"{opening} {name}. " * (len(ends) > 1 or "protocol" in ends[name][0])


def _accuracy(rows: _Rows) -> str:
    (first, second), opening = _best(rows)
    text = (
        f"{opening}With {first['known']:,} of {first['n_words']:,} appearances known, "
        f"{first['task']} was right in {cell(first, 'accuracy')} of trials and {second['task']} in "
        f"{cell(second, 'accuracy')}. Chance is {100 / (first['rivals'] + 1):.3g}%."
    )
    if "p_value" in first:
        tests = [
            f"{cell(row, 'null_mean')} (p {p_value(row.get('p_corrected') or row['p_value'])})"
            for row in (first, second)
        ]
        choice = ", and p allows for choosing the best" * ("p_corrected" in first)
        text += f" Shuffled pairings averaged {' and '.join(tests)}{choice}."
    return text


def _curriculum(rows: _Rows) -> str:
    own, opening = _best(rows, "held_out_accuracy")
    scores = " and ".join(
        f"{cell(r, 'held_out_accuracy')} in {r['task']} (random sets: {cell(r, 'random_accuracy')})"
        for r in own
    )
    return (
        f"{opening}The best words to learn first were {cell(own[0], 'words')}. On words that "
        f"played no part in the choice, they gave {scores}."
    )


def _sweep(rows: _Rows) -> str:
    own, text = _best(rows)
    for amount, what in AMOUNTS.items():
        if found := [row for row in own if amount in row]:
            changes = ", and ".join(
                f"{least['task']} went from {cell(least, 'accuracy')} to {cell(most, 'accuracy')}"
                for least, most in zip(found[:2], found[-2:], strict=True)
            )
            text += f"From {found[0][amount]:,} to {found[-1][amount]:,} {what}, {changes}. "
    return text


def _align(rows: _Rows) -> str:
    (row,), opening = _best([row for row in rows if row["score"] == rows[0]["score"]], "value")
    beyond = f", beyond {row['control']}" if row.get("control") else ""
    return (
        f"{opening}By {row['score']}, word and appearance distances align at {cell(row, 'value')}"
        f"{beyond}, against {cell(row, 'null_mean')} for shuffled pairings."
    )


def _agree(rows: _Rows) -> str:
    forms = {
        "ratings": "{} predicts people's ratings{}, with a Spearman correlation of {}.",
        "triplets": "{} predicts the odd one out{}, in {} of answers, where chance is 33.3%.",
    }
    return " ".join(
        form.format(cell(best, "model"), " best" * (len(own) > 1), cell(best, "value"))
        for kind, form in forms.items()
        if (own := [row for row in rows if "value" in row and row["judgements"] == kind])
        for best in [max(own, key=lambda row: row["value"])]
    )


def _rank(rows: _Rows) -> str:
    (row,), opening = _best(rows, "top_10")
    return (
        f"{opening}Among the held-out words and {row['among']:,} others, the right word came first "
        f"for {cell(row, 'top_1')} of {row['n_words']:,} words, and in the first ten for "
        f"{cell(row, 'top_10')}."
    )


def _answer(rows: _Rows) -> str:
    return f"The likeliest is {cell(rows[0], 'candidate')}."


FINDINGS: dict[str, Callable[[_Rows], str]] = {
    **dict.fromkeys(("demo", "evaluate", "bootstrap", "permute", "breakdown"), _accuracy),
    "compare": _accuracy,
    "curriculum": _curriculum,
    "sweep": _sweep,
    "align": _align,
    "agree": _agree,
    "rank": _rank,
    "identify": _answer,
    "name": _answer,
    "neighbours": lambda rows: f"The nearest: {some([cell(r, 'word') for r in rows[:3]])}.",
}
