"""Figures of the tests and analyses."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from dla_store.core.analyses.breakdown import FEWEST_IN_A_GROUP
from dla_store.core.condition import CONDITION
from dla_store.core.resampling.inference import holm
from dla_store.core.trials.design import TASKS
from dla_store.reporting import paper
from dla_store.reporting.results import (
    POINT,
    Results,
    at_most_known,
    condition_of,
    groups,
    preferred,
    rows_of,
)
from dla_store.reporting.style import (
    COLOURS,
    Plot,
    dots,
    down_the_side,
    literal,
    look,
    panels,
    percent,
    title,
)
from dla_store.summaries.numbers import p_value, shown


def main_breakdown(results: Results) -> pd.DataFrame:
    return at_most_known(preferred(results.table("breakdown")))


def categories_and_depths(results: Results) -> Plot | None:
    if (rows := main_breakdown(results)).empty:
        return None
    kinds = {by: own for by in ("category", "depth") if len(own := rows[rows["kind"] == by])}
    if not kinds:
        return None
    if "word_accuracy" not in results.data(rows["result"].iloc[0]):
        kinds = {by: _corrected(own) for by, own in kinds.items()}
    overall = rows.loc[rows["kind"] == "overall", "accuracy"].mean()
    figure, (axes,) = panels(1, len(kinds), min(12, 1.4 + 0.24 * max(map(len, kinds.values()))))
    for panel, (by, own) in zip(axes, kinds.items(), strict=True):
        own = own.sort_values("mean", ascending=False) if by == "category" else own
        dots(panel, np.arange(len(own)), own, "mean", 0)
        down_the_side(panel, (_group_label(row, by) for _, row in own.iterrows()))
        panel.axvline(1 / (own["rivals"].iloc[0] + 1), color="grey", linestyle=":")
        panel.axvline(overall, color=COLOURS[1], linestyle="--")
        panel.set(xlabel="Mean score", ylabel=f"{by.capitalize()} (words)")
        panel.xaxis.set_major_formatter(percent)
    caption = (
        f"Words' scores, with 95% intervals ({condition_of(rows)}). The dashed line is the overall "
        "mean and the dotted line chance. * is above chance, and ▲ or ▼ differs from the overall "
        "mean, each with Holm's correction. A group of under five words gets its mean only."
    )
    return Plot(figure, pd.concat(kinds.values()), caption)


def _corrected(rows: pd.DataFrame) -> pd.DataFrame:
    """A format-1 result tested every group, however small, with no correction."""
    tests = rows[["low", "high", "p_value"]].where(rows["n_words"] >= FEWEST_IN_A_GROUP, axis=0)
    rows = rows.assign(**tests).assign(p_value=holm(tests["p_value"].to_numpy(float)))
    return rows.assign(above_chance=(rows["p_value"] < 0.05).where(rows["p_value"].notna()))


def _group_label(row: pd.Series, by: str) -> str:
    marks = "*" * (row["p_value"] < 0.05) + {"above": "▲", "below": "▼"}.get(
        row["versus_overall"], ""
    )
    return f"{marks} {row[by]:{'g' if by == 'depth' else ''}} ({row['n_words']:.0f})"


def predictors(results: Results) -> Plot | None:
    if "predictor" not in (rows := results.table("breakdown")):
        return None
    rows = at_most_known(preferred(rows[rows["kind"] == "slope"], "predictor"))
    figure, ((panel,),) = panels(1, 1, 1.1 + 0.35 * len(rows))
    dots(panel, np.arange(len(rows)), rows, "slope", 0)
    down_the_side(panel, rows["predictor"])
    panel.axvline(0, color="grey", linestyle=":")
    panel.set_xlabel("Change in a word's score for one unit (percentage points)")
    panel.xaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}")
    caption = (
        f"A joint fit. In the paper's figure 7, scores rose with depth by {paper.DEPTH_SLOPE}."
    )
    return Plot(figure, rows, caption, rows_of(rows))


def permutation_test(results: Results) -> Plot | None:
    rows = results.table("permute")
    tests = [at_most_known(preferred(own)) for own in groups(rows, "control")]
    if not (tests := sorted(tests, key=lambda own: own["control"].iloc[0])):
        return None
    figure, axes = panels(len(tests), len(TASKS), 0.3 + 2.3 * len(tests), sharex=True, sharey=True)
    for pair, own in zip(axes, tests, strict=True):
        null = results.data(own["result"].iloc[0])["null"]
        for panel, (_, row) in zip(pair, own.iterrows(), strict=True):
            panel.hist(null.sel(row[POINT].to_dict()).values, 25, color=COLOURS[0])
            panel.axvline(row["accuracy"], color=COLOURS[1], linewidth=2)
            parts = [row["task"].capitalize(), row["control"], f"p {p_value(row['p_value'])}"]
            title(panel, ", ".join(filter(None, parts)))
            panel.set(xlabel=f"Correct ({condition_of(own.drop(columns='control'))})")
            panel.xaxis.set_major_formatter(percent)
        pair[0].yaxis.set_major_locator(MaxNLocator(5, integer=True))
        pair[0].set_ylabel(f"Of {null.sizes['permutation']:,} shuffles")
    caption = (
        "Accuracy with appearances dealt to words at random (bars), and as it really is (line). "
        "The paper's shuffles averaged 50.0%."
    )
    return Plot(figure, pd.concat(tests), caption)


def controls(results: Results) -> Plot | None:
    curves = [at_most_known(own) for own in results.curves if not own["protocol"].any()]
    alike = groups(pd.concat(curves), [*CONDITION, "word_digest"]) if curves else []
    if (rows := next((own for own in alike if any(own["control"])), None)) is None:
        return None
    rows = rows.drop_duplicates(["control", "task"]).sort_values("control", kind="stable")
    figure, ((panel,),) = panels(1, 1, 1.3 + 0.3 * len(rows))
    for index, task in enumerate(TASKS):
        own = rows[rows["task"] == task]
        dots(panel, np.arange(len(own)) + 0.2 * index - 0.1, own, "accuracy", index, task)
    labels = zip(own["control"], own["known"], strict=True)
    down_the_side(
        panel, (f"{control or 'no control'} ({known:,.0f} known)" for control, known in labels)
    )
    panel.axvline(0.5, color="grey", linestyle=":")
    panel.set_xlabel("Correct")
    panel.xaxis.set_major_formatter(percent)
    figure.legend(frameon=False, loc="outside upper right", ncols=2)
    named = condition_of(rows.drop(columns="control"))
    return Plot(figure, rows, f"What is left when the trials are restricted ({named}).")


def alignment(results: Results) -> Plot | None:
    if (rows := results.table("align")).empty:
        return None
    rows = rows.drop_duplicates(["measure", "features", "control", "score"])
    pairs = pd.Series([condition_of(rows.loc[[index]]) for index in rows.index], rows.index)
    names, scores = sorted(set(pairs)), list(dict.fromkeys(rows["score"]))
    figure, (axes,) = panels(1, len(scores), 1.3 + 0.24 * len(names), sharey=True)
    for panel, score in zip(axes, scores, strict=True):
        own = rows[rows["score"] == score]
        places = np.searchsorted(names, pairs[own.index])
        dots(panel, places, own, "value", 0)
        panel.plot(own["null_mean"], places, "|", color="grey")
        title(panel, score.replace("_", " "))
        panel.xaxis.set_major_locator(MaxNLocator(3))
    down_the_side(axes[0], names)
    caption = (
        "How alike the two kinds of distance are, with 95% intervals. Grey ticks are the shuffles' "
        "means."
    )
    return Plot(figure, rows, caption, rows_of(rows))


def agreement(results: Results) -> Plot | None:
    """For each set of judgements, the preferred result."""
    if not (sets := list(map(preferred, groups(results.table("agree"), "word_digest")))):
        return None
    heights = [len(own) + 1 for own in sets]
    figure, axes = panels(
        len(sets), 1, 0.24 * sum(heights) + 0.9 * len(sets), height_ratios=heights
    )
    for (panel,), own in zip(axes, sets, strict=True):
        own, first = own.sort_values("value", ascending=False), own.iloc[0]
        dots(panel, np.arange(len(own)), own, "value", 0)
        down_the_side(panel, map(shown, own["model"]))
        are_ratings = first["judgements"] == "ratings"
        panel.axvline(0 if are_ratings else 1 / 3, color="grey", linestyle=":")
        if pd.notna(first["ceiling"]):
            panel.axvline(first["ceiling"], color=COLOURS[1], linestyle="--")
        source = f" from {first['file']}" if first["file"] else ""
        title(panel, f"{first['n']:,.0f} {first['judgements']}{source}")
        panel.set_xlabel("Spearman's correlation" if are_ratings else "Odd ones out predicted")
        if not are_ratings:
            panel.xaxis.set_major_formatter(percent)
    caption = (
        "How well each measure and feature predicts people's judgements, on the items that all of "
        "them cover. The dotted line is chance. A dashed line is the noise ceiling: how well "
        "people predict each other."
    )
    return Plot(figure, rows := pd.concat(sets), caption, rows_of(rows))


def rank(results: Results) -> Plot | None:
    if (rows := results.table("rank")).empty:
        return None
    # `identify` and `name` also save results, with fewer photos or no vocabulary.
    has_all_photos = rows["result"].map(lambda n: not results.settings[n].get("candidate_images"))
    if (rows := rows[has_all_photos & (rows["among"] > 0)].drop_duplicates(CONDITION)).empty:
        return None
    figure, ((panel,),) = panels(1, 1, 4)
    for index, own in enumerate(groups(rows, "result")):
        ranks = results.data(own["result"].iloc[0])["word_rank"].values
        label = f"{condition_of(own)}, among {own['among'].iloc[0]:,}"
        panel.ecdf(ranks, color=look(index)["color"], label=literal(label))
    panel.set(
        xscale="log", xlabel="Place of the right word", ylabel="Words at that place or better"
    )
    panel.xaxis.set_major_formatter("{x:,.0f}")
    panel.yaxis.set_major_formatter(percent)
    panel.grid(alpha=0.25)
    panel.legend(frameon=False, loc="lower right", fontsize=9)
    caption = (
        "Given the photos of a held-out word, how high that word comes among the other held-out "
        "words and the commonest words without photos."
    )
    return Plot(figure, rows, caption, rows_of(rows))
