"""The user's own vectors of the photos: a .npy file, and beside it a list of the photos' files."""

import io
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Self

import dask.array as da
import numpy as np
import xarray as xr

from dla_store.errors import InputError
from dla_store.ingestion.features.base import Feature, embedding_dataset
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import listing_digest, one_file
from dla_store.ingestion.photos.selection import Photo
from dla_store.ingestion.tables.reader import read_text
from dla_store.labels import fold
from dla_store.settings import Ingest
from dla_store.store.location import Location
from dla_store.store.reader import Store

_USUAL_LIST = "file_names.txt"  # as thingsvision names it


class ImageVectors(Feature):
    describes_new_photos = False

    def __init__(self, name: str, path: str, store: Store) -> None:
        self.dataset, self._path = f"embeddings/{name}", path
        if self.dataset in store and not Location(path).exists():
            self.settings = store.attributes(self.dataset)["settings"]  # it need not be kept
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

    @property
    def length(self) -> int:
        return int(_table(*self._files).vectors.shape[1])

    def describe(self, photos: Sequence[Photo]) -> np.ndarray:
        table = _table(*self._files)
        vectors = table.vectors[[table.row(photo.file.name) for photo in photos]].astype(np.float32)
        for photo, vector in zip(photos, vectors, strict=True):
            if not (np.isfinite(vector).all() and vector.any()):
                raise InputError(
                    f"{self._files[0]} has a vector that is zero or not finite, for "
                    f"{photo.file.name}. Make it again."
                )
        return vectors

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
        self._by_name = defaultdict(list)
        for row, parts in enumerate(paths):
            self._by_name[tuple(parts[-2:])].append((row, parts))
        self._used_for: dict[int, str] = {}

    def row(self, photo: str) -> int:
        """The one listed path that ends as the photo's name does, or that the name ends as."""
        ours = _parts(photo)
        alike = self._by_name.get(tuple(ours[-2:])) or self._by_name.get(tuple(ours[-1:]), [])
        rows = [
            row
            for row, theirs in alike
            if all(a == b for a, b in zip(reversed(ours), reversed(theirs), strict=False))
        ]
        if len(rows) != 1 or self._used_for.setdefault(rows[0], photo) != photo:
            cause = "cannot be told from another photo in" if rows else "is not listed in"
            raise InputError(
                f"{photo} {cause} {self._names}. List each photo once, with its folder."
            )
        return int(rows[0])


def _parts(path: str) -> list[str]:
    return [part for part in fold(path.strip()).replace("\\", "/").split("/") if part != "."]


_table = lru_cache(4)(_Table)
