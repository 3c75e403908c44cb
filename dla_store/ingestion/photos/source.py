"""The photo source that the user named, listed no further than is needed."""

from functools import cached_property

import xarray as xr

from dla_store.core.run import runner
from dla_store.errors import InputError
from dla_store.ingestion.files.archives import expand, is_archive
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import list_files, listing_digest
from dla_store.ingestion.photos import folders, table
from dla_store.ingestion.tables.rows import is_table
from dla_store.settings import Ingest
from dla_store.store.location import Location
from dla_store.store.recipe import Recipe, digest
from dla_store.store.remarks import summarise
from dla_store.store.workspace import Workspace


class PhotoSource:
    def __init__(self, workspace: Workspace, settings: Ingest, listed: xr.Dataset | None) -> None:
        self._workspace, self._settings, self._listed = workspace, settings, listed
        self.location = Location(str(settings.images))

    @cached_property
    def _files(self) -> list[File]:
        return list_files(self.location.url)

    @cached_property
    def _table(self) -> folders.PhotoFiles | None:
        file = self._files[0] if len(self._files) == 1 else None
        if file and file.url == self.location.url and is_table(file.name):
            return table.read_photo_table(file, self._settings.columns)
        return None

    @cached_property
    def digest(self) -> str:
        """Changes whenever the photos may have. Archives are not opened for it."""
        if self._table:
            return digest(
                {word: listing_digest(files) for word, files in self._table.files.items()}
            )
        return listing_digest(
            file for file in self._files if folders.is_photo(file) or is_archive(file)
        )

    @cached_property
    def sorted(self) -> folders.PhotoFiles:
        scratch = self._workspace.scratch(Recipe("unpacked", source=self.digest))
        by_folder = self._table or folders.by_folder(expand(self._files, scratch), self._listed)
        found = folders.by_word(by_folder, self._listed, self._settings)
        if not found.files:
            remarks = "".join(f"Left out as {line}. " for line in summarise(found.left_out))
            raise InputError(
                f"{self.location} has no photos for any word. {remarks}Give a folder of photos for "
                "each word, or a table of word and path."
            )
        runner().require(next(iter(found.files.values()))[0].location)
        return found
