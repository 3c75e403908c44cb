"""Figures of the tests and analyses."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dla_store.core.conditions import CONDITION
from dla_store.core.trials.design import TASKS
from dla_store.reporting import paper
from dla_store.reporting.held import (
    Held,
    at_most_known,
    condition_of,
    fullest,
    uncontrolled,
)
from dla_store.reporting.style import COLOURS, Plot, dots, down_the_side, panels
from dla_store.summaries.numbers import shown


def main_breakdown(held: Held) -> pd.DataFrame:
    rows = held.table("breakdown")
    return at_most_known(fullest(rows, "kind", ["result"]), ["result"])


def categories_and_depths(held: Held) -> Plot | None:
    if (rows := main_breakdown(held)).empty:
        return None
    groups = {by: own for by in ("category", "depth") if len(own := rows[rows["kind"] == by])}
    if not groups:
        return None
    overall = rows.loc[rows["kind"] == "overall", "accuracy"].mean()
    figure, (axes,) = panels(1, len(groups), min(12, 1.4 + 0.24 * max(map(len, groups.values()))))
    for panel, (by, own) in zip(axes, groups.items(), strict=True):
        own = own.sort_values("mean", ascending=False) if by == "category" else own
        dots(panel, np.arange(len(own)), own, "mean", 0)
        down_the_side(panel, (_group_label(row, by) for _, row in own.iterrows()))
        panel.axvline(1 / (own["rivals"].iloc[0] + 1), color="grey", linestyle=":")
        panel.axvline(overall, color=COLOURS[1], linestyle="--")
        panel.set(xlabel="Mean score", ylabel=f"{by.capitalize()} (words)")
        panel.xaxis.set_major_formatter(PercentFormatter(1))
    caption = (
        f"Words' scores, with 95% intervals ({condition_of(rows)}). The dashed line is the overall "
        "mean and the dotted line chance. * is above chance, and ▲ or ▼ differs from the overall "
        f"mean. In the paper's figure 7, scores rose with depth by {paper.DEPTH_SLOPE}."
    )
    return Plot(figure, pd.concat(groups.values()).dropna(axis=1, how="all"), caption)


def _group_label(row: pd.Series, by: str) -> str:
    marks = (
        "*" * bool(row["above_chance"])
        + {"above": "▲", "below": "▼", "": ""}[row["versus_overall"]]
    )
    return f"{marks} {row[by]:{'g' if by == 'depth' else ''}} ({row['n_words']:.0f})"


def predictors(held: Held) -> Plot | None:
    if "predictor" not in (rows := held.table("breakdown")):
        return None
    rows = fullest(rows[rows["kind"] == "slope"].assign(n_words=0), "predictor", ["result"])
    rows = at_most_known(rows, ["result"]).drop(columns="n_words").dropna(axis=1, how="all")
    figure, ((panel,),) = panels(1, 1, 1.1 + 0.35 * len(rows))
    dots(panel, np.arange(len(rows)), rows, "slope", 0)
    down_the_side(panel, rows["predictor"])
    panel.axvline(0, color="grey", linestyle=":")
    panel.set_xlabel("Change in a word's score for one unit")
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    caption = (
        f"A joint fit to {rows['n_fitted'].iloc[0]:,.0f} words, with 95% intervals "
        f"({condition_of(rows)})."
    )
    return Plot(figure, rows, caption)


def permutation_test(held: Held) -> Plot | None:
    if (rows := held.table("permute")).empty:
        return None
    tests = [
        at_most_known(fullest(own, "task", ["result"]), ["result"])
        for _, own in rows.groupby("control")
    ]
    figure, axes = panels(len(tests), len(TASKS), 0.3 + 2.3 * len(tests), sharex=True)
    for pair, own in zip(axes, tests, strict=True):
        null = held.store.open(own["result"].iloc[0])["null"]
        for panel, (_, row) in zip(pair, own.iterrows(), strict=True):
            panel.hist(
                null.sel(row[["task", "known", "rivals"]].to_dict()).values, 25, color=COLOURS[0]
            )
            panel.axvline(row["accuracy"], color=COLOURS[1], linewidth=2)
            title = [row["task"].capitalize(), row["control"], f"p = {row['p_value']:.3g}"]
            panel.set_title(", ".join(filter(None, title)), loc="left", fontsize=10)
            panel.set(xlabel="Correct", ylabel="Permutations")
            panel.xaxis.set_major_formatter(PercentFormatter(1))
    caption = (
        "Accuracy with appearances dealt to words at random (bars), and as it really is (line), "
        f"for {condition_of(tests[0])}. The paper's permutations averaged 50.0%."
    )
    return Plot(figure, pd.concat(tests), caption)


def controls(held: Held) -> Plot | None:
    apart = [*CONDITION, "word_digest"]
    rows = fullest(held.accuracies, "control", apart)
    if len(uncontrolled(rows)) == len(rows):
        return None
    rows = at_most_known(rows, ["result"]).sort_values(
        ["control", "rivals", "known"], ascending=[True, True, False], kind="stable"
    )
    rows = rows.drop_duplicates(["control", "task"])
    figure, ((panel,),) = panels(1, 1, 1.3 + 0.3 * len(rows))
    for index, task in enumerate(TASKS):
        own = rows[rows["task"] == task]
        dots(panel, np.arange(len(own)) + 0.2 * index - 0.1, own, "accuracy", index, task)
    labels = zip(own["control"], own["known"], strict=True)
    down_the_side(
        panel, (f"{control or 'no control'} ({known:,.0f} known)" for control, known in labels)
    )
    panel.axvline(1 / (rows["rivals"].min() + 1), color="grey", linestyle=":")
    panel.set_xlabel("Correct")
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(frameon=False, loc="outside upper right", ncols=2)
    return Plot(
        figure, rows, f"What is left when the trials are restricted ({condition_of(rows)})."
    )


def alignment(held: Held) -> Plot | None:
    if (rows := held.table("align")).empty:
        return None
    rows = rows.sort_values("n_words", ascending=False, kind="stable")
    rows = rows.drop_duplicates(["measure", "features", "score"])
    pairs = rows["measure"].map(shown) + " and " + rows["features"]
    names, scores = sorted(set(pairs)), list(dict.fromkeys(rows["score"]))
    figure, (axes,) = panels(1, len(scores), 1.3 + 0.24 * len(names), sharey=True)
    for panel, score in zip(axes, scores, strict=True):
        own = rows[rows["score"] == score]
        places = np.searchsorted(names, pairs[own.index])
        dots(panel, places, own, "value", 0)
        panel.plot(own["null_mean"], places, "|", color="grey")
        panel.set_title(score.replace("_", " "), loc="left", fontsize=10)
        panel.xaxis.set_major_locator(MaxNLocator(3))
    down_the_side(axes[0], names)
    caption = (
        "How alike the two kinds of distance are, with 95% intervals. Grey ticks are the "
        "permutations' means."
    )
    return Plot(figure, rows, caption)
