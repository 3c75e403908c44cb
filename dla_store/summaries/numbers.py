"""How each value of a record is written."""

from dla_store.labels import printable
from dla_store.records import Record

# The keys that a record's `low` and `high` may be the interval of.
ESTIMATES = ("accuracy", "difference", "mean", "slope", "value")
_SHARES = {
    *("accuracy", "identification", "naming", "mean", "sd", "null_sd", "coverage"),
    *("held_out_accuracy", "random_accuracy", "top_1", "top_10", "top_100"),
}
_IN_THE_SCORES_UNIT = {"value", "difference", "null_mean", "ceiling"}
# Readers must not take `ngd` for a search engine's, or `matching` for one of the paper's learners.
_QUALIFIED = {"ngd": "ngd (corpus-based)", "matching": "matching (other protocol)"}
MATCHING = (
    "matching follows another protocol than the paper's: it also sees the words and appearances "
    "whose pairing it was not told."
)


def shown(name: str) -> str:
    """A measure's, feature's or learner's name for readers."""
    return "+".join(_QUALIFIED.get(part, part) for part in printable(name).split("+"))


def condition(row: Record) -> str:
    keys = ("store", "measure", "features", "algorithm")
    return ", ".join(shown(row[key]) for key in keys if key in row)


def p_value(value: float) -> str:
    """As journals print it, with its sign: `< 0.001` or `= 0.04`."""
    if not 0.001 <= value <= 0.99:
        return "< 0.001" if value < 0.001 else "> 0.99"
    return f"= {value:.{3 if value < 0.1 else 2}f}"


def cell(row: Record, key: str) -> str:
    """A value in its unit, and its interval if it has one."""
    value = row.get(key)
    if value is None or isinstance(value, bool):
        return {None: "", True: "yes", False: "no"}[value]
    if isinstance(value, str):
        if key in ("first", "second"):
            return " ".join(map(shown, value.split(" ")))
        return shown(value) if key in ("measure", "algorithm", "model") else printable(value)
    if key in ("p_value", "p_corrected"):
        return p_value(value).removeprefix("= ")
    scale, form, unit = _unit(row, key)
    text = f"{scale * value:{'+' * (key in ('difference', 'slope'))}{form}}{unit}"
    if key in ESTIMATES and row.get("low") is not None:
        text += f" ({scale * row['low']:{form}} to {scale * row['high']:{form}})"
    return text


def _unit(row: Record, key: str) -> tuple[int, str, str]:
    """What a number is multiplied by, its format, and what follows it."""
    is_correlation = row.get("judgements") == "ratings" or (
        isinstance(row.get("score"), str) and row["score"] != "mutual_neighbours"
    )
    if key in _IN_THE_SCORES_UNIT and is_correlation:
        return 1, ".3f", ""
    if key == "slope":
        return 100, ".2f" if abs(row[key]) >= 0.001 else ".2g", " points"
    if key == "difference":
        return 100, ".1f", " points"
    if key in _SHARES | _IN_THE_SCORES_UNIT or (key, row.get("kind")) == ("score", "word"):
        return 100, ".1f", "%"
    if key in ("score", "distance"):
        return 1, ".4f", ""
    return 1, "," if isinstance(row[key], int) else ",g", ""
