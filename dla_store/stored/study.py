"""The public Study, which can also be opened from a store."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import Any, Self

from dla_store.core import study as core
from dla_store.errors import InputError
from dla_store.settings import Settings
from dla_store.store.location import Location


class Study(core.Study):
    __doc__ = core.Study.__doc__

    @classmethod
    def open(cls, store: str | os.PathLike[str]) -> Self:
        """The Study that a store holds. Only labels are read now, and nothing is ever written."""
        from dla_store.store.reader import Store
        from dla_store.stored.source import StoreSource

        study = cls()
        study.source = StoreSource(Store(Location.of(store)))
        return study

    def _repr_html_(self) -> str:
        lines = (escape(line.strip()) for line in repr(self).splitlines()[1:])
        return f"<p><b>Study</b><br>{'<br>'.join(lines)}</p>"


@contextmanager
def studying(store: str | os.PathLike[str] | core.Study) -> Iterator[core.Study]:
    """A Study as it is, or a store as a Study whose results are saved there at the end."""
    if isinstance(store, core.Study):
        yield store
        return
    if not isinstance(store, str | os.PathLike):
        raise InputError(f"Give a Study or a store's path, not a {type(store).__name__}.")
    from dla_store.store.workspace import writing
    from dla_store.stored.source import SavingSource

    with writing(Location.of(store)) as workspace:
        study = Study()
        study.source = SavingSource(workspace)
        yield study


def named(stores: Any) -> Mapping[str, Any]:
    """Stores by the last parts of their paths, if those tell them apart, and Studies by number."""
    if isinstance(stores, Mapping) and stores:
        return stores
    given = list(stores) if isinstance(stores, list | tuple | Mapping) else [stores]
    full = [
        f"study {number}" if isinstance(one, core.Study) else str(Location.of(one))
        for number, one in enumerate(given, 1)
    ]
    if not given or len(set(full)) < len(full):
        raise InputError("Give one or more stores, each named once.")
    short = [name.rpartition("/")[2].removesuffix(".zarr") for name in full]
    return dict(zip(short if len(set(short)) == len(short) else full, given, strict=True))


def with_files_read[Chosen: Settings](settings: Chosen) -> Chosen:
    """The core takes lists and tables where a user may give their files."""
    options = ("words", "known_words", "test_words", "ratings", "triplets")
    paths = {key: value for key, value in settings if key in options and isinstance(value, str)}
    if not paths:
        return settings
    from dla_store.ingestion.tables.judgements import read_ratings, read_triplets
    from dla_store.ingestion.tables.word_list import read_words

    readers: dict[str, Callable[[str], Any]] = {"ratings": read_ratings, "triplets": read_triplets}
    return settings.model_copy(
        update={key: readers.get(key, read_words)(path) for key, path in paths.items()}
    )
