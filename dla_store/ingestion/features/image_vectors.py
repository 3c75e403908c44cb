"""The user's own vectors of the photos: a .npy file, and beside it a list of the photos' files."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from typing import Self

import dask.array as da
import numpy as np
import xarray as xr

from dla_store.errors import InputError
from dla_store.ingestion.features.base import Feature, embedding_dataset
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import listing_digest, one_file
from dla_store.ingestion.photos.selection import SAME_VECTOR, Photo
from dla_store.ingestion.tables.rows import read_text
from dla_store.labels import fold
from dla_store.settings import Ingest
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.remarks import remarks_of

_USUAL_LIST = "file_names.txt"  # as thingsvision names it


class ImageVectors(Feature):
    describes_new_photos = False

    def __init__(self, name: str, path: str, store: Store) -> None:
        self.dataset, self._path = f"embeddings/{name}", path
        # The files need not be kept once they are ingested, and then the store speaks for them.
        self._equal_to: dict[str, str] | None = None
        if self.dataset in store and "images" in store and not Location(path).exists():
            self.settings = store.attributes(self.dataset)["settings"]
            self.length = store.open(self.dataset).sizes["dimension"]
            self._equal_to = {
                name: reason.rpartition(SAME_VECTOR)[2]
                for name, reason in remarks_of(store.open("images"))
                if SAME_VECTOR in reason
            }
        else:
            self.settings = {"image_vectors": listing_digest(self._files)}

    @classmethod
    def requested(cls, settings: Ingest, store: Store) -> list[Self]:
        return [cls(name, path, store) for name, path in settings.image_vectors.items()]

    @cached_property
    def _files(self) -> tuple[File, File]:
        vectors, folder = one_file(self._path), self._path.rpartition("/")[0]
        choices = [f"{self._path.removesuffix('.npy')}.txt", f"{folder}/{_USUAL_LIST}"]
        if not (found := [path for path in choices if Location(path).exists()]):
            raise InputError(
                f"{vectors} has no list of photos beside it. Write one file's name a row, in "
                f"{' or '.join(str(Location(path)) for path in choices)}."
            )
        return vectors, one_file(found[0])

    @cached_property
    def length(self) -> int:
        return int(_table(*self._files).vectors.shape[1])

    def covers(self, file: File) -> bool:
        return self._equal_to is None and _table(*self._files).row(file.name) is not None

    def identifier(self) -> Callable[[File], Hashable]:
        if (equal_to := self._equal_to) is not None:
            return lambda file: equal_to.get(file.name, file.name)
        table, photo_of_row = _table(*self._files), dict[int, str]()

        def identify(file: File) -> Hashable:
            if (row := table.row(file.name)) is None:
                return file
            if photo_of_row.setdefault(row, file.name) != file.name:
                raise table.ambiguous(file.name)
            if not (np.isfinite(vector := table.vectors[row]).all() and vector.any()):
                raise InputError(
                    f"{self._files[0]} has a vector that is zero or not finite, for {file.name}. "
                    "Make it again."
                )
            return hashlib.sha256(vector.astype(np.float32) + 0).digest()  # -0.0 + 0 is 0.0

        return identify

    def describe(self, photos: Sequence[Photo]) -> np.ndarray:
        table = _table(*self._files)
        rows = [table.row(photo.file.name) for photo in photos]
        return np.asarray(table.vectors[rows], np.float32)

    def labelled(self, values: da.Array) -> xr.Dataset:
        return embedding_dataset(values)


class _Table:
    def __init__(self, vectors: File, names: File) -> None:
        self._names = names
        try:
            if vectors.location.is_local:
                self.vectors = np.load(vectors.url, mmap_mode="r")
            else:
                self.vectors = np.load(io.BytesIO(vectors.location.read()))
        except (ValueError, EOFError) as error:
            raise InputError(f"{vectors} is no .npy array of numbers ({error}).") from None
        paths = [_parts(line) for line in read_text(names).splitlines() if line.strip()]
        shape: tuple[int, ...] = getattr(self.vectors, "shape", ())
        if len(shape) != 2 or shape[0] != len(paths) or self.vectors.dtype.kind not in "fiu":
            raise InputError(
                f"{vectors} has the shape {shape}, and {names} lists {len(paths):,} files. Give "
                "one row of numbers for each file."
            )
        self._by_name: dict[tuple[str, ...], list[tuple[int, list[str]]]] = defaultdict(list)
        for row, parts in enumerate(paths):
            self._by_name[tuple(parts[-2:])].append((row, parts))

    def row(self, photo: str) -> int | None:
        """The listed path that ends as the photo's name does, or that the name ends as."""
        ours = _parts(photo)
        alike = self._by_name.get(tuple(ours[-2:])) or self._by_name.get(tuple(ours[-1:]), [])
        rows = {
            tuple(theirs): row
            for row, theirs in reversed(alike)  # a photo may be listed once for each of its words
            if all(a == b for a, b in zip(reversed(ours), reversed(theirs), strict=False))
        }
        if len(rows) > 1 and tuple(ours) not in rows:
            raise self.ambiguous(photo)
        return rows.get(tuple(ours), min(rows.values(), default=None))

    def ambiguous(self, photo: str) -> InputError:
        return InputError(
            f"{photo} cannot be told from another photo in {self._names}. List each photo with "
            "its folder."
        )


def _parts(path: str) -> list[str]:
    parts = fold(path.strip().strip('"')).replace("\\", "/").split("/")
    return [part for part in parts if part.strip(".")]


_table = lru_cache(4)(_Table)
