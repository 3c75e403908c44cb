"""Accuracy by the layer of an encoder, and a test of the best layer that allows for the choice."""

import pandas as pd
from matplotlib.ticker import MaxNLocator

from dla_store.core.analyses.permute import allowing_for_choice
from dla_store.core.condition import CONDITION, combine
from dla_store.core.trials.design import TASKS
from dla_store.reporting.results import POINT, Results, condition_of, groups, uncontrolled
from dla_store.reporting.style import Plot, accuracy_up, line, panels, title
from dla_store.summaries.numbers import p_value

_LAYER = r"@(\d+)"


def layers(results: Results) -> Plot | None:
    if not (encoders := [*_encoders(results, "features"), *_encoders(results, "measure")]):
        return None
    figure, axes = panels(len(encoders), 1, 0.3 + 3 * len(encoders))
    caption = "Choosing between two unfamiliar candidates, with each layer in turn."
    for (panel,), (side, rows) in zip(axes, encoders, strict=True):
        for index, task in enumerate(TASKS):
            line(panel, rows[rows["task"] == task], "layer", index, task)
        accuracy_up(panel)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.set(xlabel="Layer", ylabel="Correct")
        named = condition_of(rows.assign(**{side: rows["encoder"]}))
        title(panel, f"{named}; {rows['known'].iloc[0]:,.0f} known")
        caption += f" {_best_layer(results, side, rows)}"
    axes[0, 0].legend(frameon=False)
    return Plot(figure, pd.concat(rows for _, rows in encoders), caption)


def _encoders(results: Results, side: str) -> list[tuple[str, pd.DataFrame]]:
    """For each encoder, the preferred condition's rows at the point that most layers have."""
    rows = uncontrolled(results.accuracies)
    rows, names = rows[rows["rivals"] == 1], rows[side].astype(str)
    rows = rows.assign(
        layer=names.str.extract(_LAYER)[0].astype(float),
        encoder=names.str.replace(_LAYER, "@all", n=1, regex=True),
    ).dropna(subset=["layer", "rivals"])
    found, fixed = [], [*(key for key in CONDITION if key != side), "word_digest"]
    for encoder in groups(rows, "encoder"):
        options = [
            max(groups(own, "known"), key=lambda at: (at["layer"].nunique(), at["known"].max()))
            for own in groups(encoder, fixed)
        ]
        if (most := max(options, key=lambda own: own["layer"].nunique()))["layer"].nunique() > 1:
            found.append((side, most.drop_duplicates(["layer", "task"]).sort_values("layer")))
    return found


def _best_layer(results: Results, side: str, rows: pd.DataFrame) -> str:
    best, first = rows.groupby(side)["accuracy"].mean().idxmax(), rows.iloc[0]
    names, tests = list(rows[side].unique()), results.table("permute")
    labels = {key: names if key == side else [first[key]] for key in CONDITION}
    wanted = labels | {key: [first[key]] for key in ("word_digest", "control", "known", "rivals")}
    if len(tests):
        tests = tests[tests[list(wanted)].isin(wanted).all(axis=1)]
        tests = tests.assign(draws=tests["result"].map(results.draws))
    for own in groups(tests, "draws"):
        if set(saved := own.drop_duplicates(side).set_index(side)["result"].to_dict()) == {*names}:
            corrected = allowing_for_choice(
                combine([results.data(saved[n]) for n in names], labels)
            )
            at = corrected.sel({side: best, **first[POINT[1:]]})
            found = (f"{task} p {p_value(at.sel(task=task).item())}" for task in TASKS)
            return (
                f"The best is {best}: against chance, {' and '.join(found)}, allowing for the "
                f"choice among {len(names)} layers."
            )
    options = " ".join(f"--{key} {','.join(own)}" for key, own in labels.items())
    return (
        f"The highest is {best}. For a test that allows for this choice, run `dla-store permute "
        f"STORE {options} --known {first['known']:.0f}`."
    )
