"""Figures of accuracy against a number: of known words, of rivals, of tokens or of photos."""

import pandas as pd
from matplotlib.axes import Axes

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
from dla_store.reporting.style import Plot, accuracy_against, line, look, panels
from dla_store.settings import AMOUNTS
from dla_store.summaries.numbers import shown

_KNOWN = "Appearances known"
_AMOUNT_LABELS = ("Tokens of text", "Photos of every word", "Photos of each candidate")


def main_curve(held: Held) -> pd.DataFrame:
    """A point with an interval is preferred to one without."""
    rows = uncontrolled(held.accuracies)
    rows = fullest(rows[rows["rivals"] == 1], "known", [*CONDITION, "word_digest"])
    return rows.drop_duplicates(["task", "known"]).sort_values(["known", "task"])


def _with_paper(panel: Axes, rows: pd.DataFrame, published: pd.DataFrame, x: str) -> pd.DataFrame:
    for index, task in enumerate(TASKS):
        line(panel, rows[rows["task"] == task], x, index, task)
        theirs = published[published["task"] == task]
        marks = {"linestyle": "", "markersize": 10, "fillstyle": "none", **look(index)}
        panel.plot(theirs[x], theirs["accuracy"], label=f"{task}, in the paper", **marks)
    panel.set_ylabel("Correct")
    return pd.concat([rows.assign(source="this study"), published.assign(source="the paper")])


def learning_curve(held: Held) -> Plot | None:
    if (rows := main_curve(held)).empty:
        return None
    figure, ((panel,),) = panels(1, 1, 4.4)
    numbers = _with_paper(panel, rows, paper.CURVE, "known")
    accuracy_against(panel, _KNOWN, numbers["known"])
    panel.legend(frameon=False, loc="upper left")
    bands = " Bands are 95% bootstrap intervals." if rows["low"].notna().any() else ""
    caption = (
        f"Choosing between two unfamiliar candidates ({condition_of(rows)}; "
        f"{rows['n_words'].iloc[0]:,.0f} words). The dotted line is chance.{bands} Open marks are "
        "the paper's, on other data. Compare its figure 6."
    )
    return Plot(figure, numbers, caption)


def rivals(held: Held) -> Plot | None:
    rows = fullest(uncontrolled(held.accuracies), "rivals", ["result"])
    if rows["rivals"].nunique() < 2:
        return None
    rows = at_most_known(rows, ["rivals"])
    figure, ((panel,),) = panels(1, 1, 4)
    numbers = _with_paper(panel, rows, paper.RIVALS, "rivals")
    counts = sorted(set(numbers["rivals"]))
    panel.plot(counts, [1 / (count + 1) for count in counts], ":", color="grey", label="chance")
    accuracy_against(panel, "Rivals", counts, chance=None)
    panel.legend(frameon=False)
    fewest, most = rows["known"].min(), rows["known"].max()
    caption = (
        "Choosing among more candidates, with "
        f"{fewest:,.0f}{f' to {most:,.0f}' if most > fewest else ''} "
        f"known ({condition_of(rows)}). The paper's marks are for 512 known. Compare its figure 9."
    )
    return Plot(figure, numbers, caption)


def components(held: Held) -> Plot | None:
    rows = uncontrolled(held.accuracies)
    rows = rows[rows["rivals"] == 1].drop_duplicates([*CONDITION, "word_digest", "task", "known"])
    varied = {
        part: chosen
        for part in CONDITION
        for chosen in [fullest(rows, part, [*(p for p in CONDITION if p != part), "word_digest"])]
        if chosen[part].nunique() > 1
    }
    if not varied:
        return None
    figure, axes = panels(len(varied), len(TASKS), 0.3 + 2.9 * len(varied), sharey=True)
    for pair, (part, chosen) in zip(axes, varied.items(), strict=True):
        order = chosen.groupby(part)["accuracy"].max().sort_values(ascending=False).index
        for panel, task in zip(pair, TASKS, strict=True):
            for index, name in enumerate(order):
                own = chosen[(chosen[part] == name) & (chosen["task"] == task)]
                line(panel, own.drop(columns="low"), "known", index, shown(name))
            accuracy_against(panel, _KNOWN, chosen["known"])
            panel.set_title(f"{task.capitalize()}, by {part}", loc="left", fontsize=10)
        pair[-1].legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    caption = (
        "Each part of the system varied, with the others held fixed and the words the same. The "
        f"paper's figure 8 found {paper.ORDERINGS}."
    )
    return Plot(figure, pd.concat(own.assign(varied=part) for part, own in varied.items()), caption)


def sweeps(held: Held) -> Plot | None:
    if (rows := held.table("sweep")).empty:
        return None
    swept = {
        amount: at_most_known(fullest(rows[rows["kind"] == amount], amount, ["result"]), ["result"])
        for amount in AMOUNTS
        if amount in rows
    }
    figure, (axes,) = panels(1, len(swept), 3.6, sharey=True)
    for panel, (amount, own) in zip(axes, swept.items(), strict=True):
        own = own.assign(
            low=own["accuracy"] - own["sd"].astype(float),
            high=own["accuracy"] + own["sd"].astype(float),
        )
        for index, task in enumerate(TASKS):
            line(panel, own[own["task"] == task], amount, index, task)
        chance = 1 / (own["rivals"].iloc[0] + 1)
        accuracy_against(panel, _AMOUNT_LABELS[AMOUNTS.index(amount)], own[amount], chance)
        panel.set_title(condition_of(own), loc="left", fontsize=9)
    axes[0].set_ylabel("Correct")
    axes[-1].legend(frameon=False, loc="lower right")
    caption = (
        "Accuracy with less data, for the same words. Bands are one standard deviation of the "
        "repeats."
    )
    return Plot(figure, pd.concat(swept.values()), caption)
