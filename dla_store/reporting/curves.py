"""Figures of accuracy against a number: of known words, of rivals, of tokens or of photos."""

import pandas as pd
from matplotlib.axes import Axes

from dla_store.core.condition import CONDITION
from dla_store.core.trials.design import TASKS
from dla_store.reporting import paper
from dla_store.reporting.results import (
    Results,
    at_most_known,
    condition_of,
    groups,
    preferred,
    uncontrolled,
)
from dla_store.reporting.style import Plot, accuracy_against, line, look, panels, title
from dla_store.summaries.numbers import shown
from dla_store.summaries.tables import AMOUNTS

_KNOWN = "Appearances known"


def _with_paper(panel: Axes, rows: pd.DataFrame, published: pd.DataFrame, x: str) -> pd.DataFrame:
    for index, task in enumerate(TASKS):
        line(panel, rows[rows["task"] == task], x, index, task)
        theirs = published[published["task"] == task]
        marks = {"linestyle": "", "markersize": 10, "fillstyle": "none", **look(index)}
        panel.plot(theirs[x], theirs["accuracy"], label=f"{task}, in the paper", **marks)
    panel.set_ylabel("Correct")
    return pd.concat([rows.assign(source="this study"), published.assign(source="the paper")])


def learning_curve(results: Results) -> Plot | None:
    if not results.curves:
        return None
    rows = min(results.curves, key=lambda own: (any(own["control"]), own["known"].nunique() < 2))
    figure, ((panel,),) = panels(1, 1, 4.4)
    numbers = _with_paper(panel, rows, paper.CURVE, "known")
    accuracy_against(panel, _KNOWN, numbers["known"])
    panel.legend(frameon=False, loc="upper left")
    trials = " to ".join(dict.fromkeys(f"{n:,.0f}" for n in rows["trials"].agg(["min", "max"])))
    bands = " Bands and bars are 95% intervals." if rows["low"].notna().any() else ""
    caption = (
        f"Choosing between two unfamiliar candidates ({condition_of(rows)}; "
        f"{rows['n_words'].iloc[0]:,.0f} words, {trials} trials a point). "
        f"The dotted line is chance.{bands} Open marks are the paper's, on other data. Compare its "
        "figure 6."
    )
    return Plot(figure, numbers, caption)


def rivals(results: Results) -> Plot | None:
    rows = preferred(uncontrolled(results.accuracies), "rivals")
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


def _side_by_side(pair: list[Axes], curves: dict[str, pd.DataFrame], heading: str) -> None:
    """Some named curves, with a panel for each task."""
    for panel, task in zip(pair, TASKS, strict=True):
        for index, (name, own) in enumerate(curves.items()):
            line(panel, own[own["task"] == task].drop(columns="low"), "known", index, name)
        accuracy_against(panel, _KNOWN, pd.concat(curves.values())["known"])
        title(panel, f"{task.capitalize()}{heading}")
    pair[0].set_ylabel("Correct")
    pair[-1].legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)


def components(results: Results) -> Plot | None:
    if not results.curves:
        return None
    rows, varied = uncontrolled(pd.concat(results.curves)), {}
    # `matching` and the layers have figures of their own.
    rows = rows[rows["protocol"].isna() & ~(rows["measure"] + rows["features"]).str.contains("@")]
    for part in CONDITION:
        alike = groups(rows, [*(key for key in CONDITION if key != part), "word_digest"])
        if several := [own for own in alike if own[part].nunique() > 1]:
            chosen = [groups(own, "standard")[0] for own in groups(several[0], part)]
            varied[part] = sorted(chosen, key=lambda own: -own["accuracy"].max())
    if not varied:
        return None
    figure, axes = panels(len(varied), len(TASKS), 0.3 + 2.9 * len(varied), sharey=True)
    for pair, (part, chosen) in zip(axes, varied.items(), strict=True):
        fixed = condition_of(chosen[0].drop(columns=part))
        _side_by_side(pair, {shown(own[part].iloc[0]): own for own in chosen}, f" ({fixed})")
    caption = (
        "Each part varied, with the others held fixed and the words the same. The paper's figure 8 "
        f"found {paper.ORDERINGS}."
    )
    numbers = pd.concat(own.assign(varied=part) for part, all_ in varied.items() for own in all_)
    return Plot(figure, numbers, caption)


def matching(results: Results) -> Plot | None:
    """Beside the other learners, for the same measure, features and words."""
    first = next((own.iloc[0] for own in results.curves if own["protocol"].any()), None)
    if first is None:
        return None
    same, curves = ["measure", "features", "word_digest"], dict[str, pd.DataFrame]()
    for own in sorted(results.curves, key=lambda own: not own["protocol"].any()):
        row = own.iloc[0]
        if row[same].equals(first[same]) and (pd.notna(row["protocol"]) or not row["control"]):
            curves.setdefault(condition_of(own.drop(columns=same)), own)
    figure, (pair,) = panels(1, len(TASKS), 3.8, sharey=True)
    _side_by_side(pair, curves, "")
    caption = (
        f"Learning from what is unpaired too ({shown(first['measure'])}, {first['features']}). The "
        "curve stops at half the words, beyond which matching could answer by elimination."
    )
    return Plot(figure, pd.concat(curves.values()), caption)


def sweeps(results: Results) -> Plot | None:
    if (rows := results.table("sweep")).empty:
        return None
    swept = {
        amount: at_most_known(preferred(rows[rows["kind"] == amount], amount))
        for amount in AMOUNTS
        if amount in rows
    }
    figure, (axes,) = panels(1, len(swept), 3.6, sharey=True)
    for panel, (amount, own) in zip(axes, swept.items(), strict=True):
        spread = own["sd"].astype(float)
        own = own.assign(low=own["accuracy"] - spread, high=own["accuracy"] + spread)
        for index, task in enumerate(TASKS):
            line(panel, own[own["task"] == task], amount, index, task)
        chance = 1 / (own["rivals"].iloc[0] + 1)
        accuracy_against(panel, AMOUNTS[amount].capitalize(), own[amount], chance)
        title(panel, condition_of(own))
    axes[0].set_ylabel("Correct")
    axes[-1].legend(frameon=False, loc="upper left")
    caption = (
        "Accuracy with less data, for the same words. Bands are one standard deviation of the "
        "repeats."
    )
    return Plot(figure, pd.concat(swept.values()), caption)
