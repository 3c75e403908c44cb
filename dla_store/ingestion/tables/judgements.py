"""People's judgements of similarity: ratings of pairs, and odd-one-out answers."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from dla_store.errors import InputError
from dla_store.ingestion.files.listing import one_file
from dla_store.ingestion.tables.numbers import is_number, read_numbers
from dla_store.ingestion.tables.reader import Table, find_table, headless_table
from dla_store.labels import column_name, label

# Each column, and the headers that published sets give it.
_ITEM = "(word|w|item|term|concept|image)_?"
_RATINGS = {
    "word": f"word|first|{_ITEM}[1a]",
    "other_word": f"other_word|second|{_ITEM}[2b]",
    "rating": r"((human|mean|average)_)?(rating|score|sim|similarity|relatedness|mean)|simlex_?999",
}
_TRIPLETS = {
    "first": f"first|{_ITEM}[1a]",
    "second": f"second|{_ITEM}[2b]",
    "third": f"third|{_ITEM}[3c]",
    "odd": "odd|odd_one|odd_one_out|choice",
}
_PART_OF_SPEECH = re.compile(r"-[nvja]$")


def read_ratings(path: str) -> pd.DataFrame:
    """A row for each rating, with `word`, `other_word` and `rating`. Higher is more alike."""
    table = _read(path, _RATINGS)
    ratings = read_numbers(table, "rating")
    for index in np.flatnonzero(~np.isfinite(ratings)).tolist():
        raise InputError(f"{table.place(index)} has no rating. Fill it in, or remove the row.")
    return _labels(table, ["word", "other_word"]).assign(rating=ratings)


def read_triplets(path: str) -> pd.DataFrame:
    """A row for each answer, with `first`, `second`, `third` and `odd`, which is one of those."""
    table = _read(path, _TRIPLETS)
    answers = _labels(table, list(_TRIPLETS))
    for index, (*shown, odd) in enumerate(answers.itertuples(index=False)):
        if odd not in shown or len(set(shown)) < len(shown):
            raise InputError(
                f"{table.place(index)} has {', '.join(shown)} and then {odd}. Give three different "
                f"words and then the odd one of them. A header is {', '.join(_TRIPLETS)}."
            )
    return answers


def _read(path: str, headers: Mapping[str, str]) -> Table:
    """The columns by their headers or, where there are none, in order."""

    def naming(cells: list[str]) -> dict[str, int]:
        return {
            name: position
            for position, cell in reversed(list(enumerate(cells)))
            for name, pattern in headers.items()
            if re.fullmatch(pattern, column_name(cell))
        }

    file, names = one_file(path), list(headers)
    if (table := find_table(file, names, naming)) is None:
        table = headless_table(file)
        columns = list(table.columns.values())
        if "rating" in names and len(columns) > len(names):  # a part of speech may come first
            columns[2:] = numeric = [cells for cells in columns[2:] if is_number(cells[0])]
            columns = columns if len(numeric) == 1 else []
        if len(columns) < len(names):
            where = table.place(0) if table.row_numbers else file
            raise InputError(
                f"{where} does not have the columns {', '.join(names)}. Give them in that order, "
                "or under those headers."
            )
        table = replace(table, columns=dict(zip(names, columns, strict=False)))
    if not table.row_numbers:
        raise InputError(f"{file} has a header and no rows. Check the file.")
    return table


def _labels(table: Table, names: list[str]) -> pd.DataFrame:
    words = pd.DataFrame({name: list(map(label, table.columns[name])) for name in names})
    for index in np.flatnonzero((words == "").any(axis=1)).tolist():
        raise InputError(f"{table.place(index)} lacks a word. Fill it in, or remove the row.")
    # MEN tags every word with its part of speech, as in `sun-n`.
    is_tagged = all(map(_PART_OF_SPEECH.search, words.to_numpy().flat))
    words = words.replace(_PART_OF_SPEECH, "", regex=True) if is_tagged else words
    words.attrs["file"] = table.file.name.rpartition("/")[2]
    return words
