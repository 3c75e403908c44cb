"""Ingests the corpus."""

from functools import cache, partial

import xarray as xr

from dla_store.core.run import runner
from dla_store.errors import InputError, some
from dla_store.ingestion.files.archives import expand, is_archive
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import distinct_files, listing_digest
from dla_store.ingestion.text import graphs, numbering, pieces
from dla_store.ingestion.text.formats import FORMATS
from dla_store.settings import Ingest
from dla_store.store.guard import Guard
from dla_store.store.index import Index
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe
from dla_store.store.remarks import Remark, remark_variables
from dla_store.store.workspace import Step, Workspace

READING = ("format", "encoding", "line_is_document", "text_column", "speakers", "ages")
BYTES_A_BYTE = 1.5  # of disk for each of text, working files included


def plan_corpus(workspace: Workspace, settings: Ingest, guard: Guard, is_named: bool) -> list[Step]:
    """Check the corpus, and return the work of storing it."""
    reading = settings.pick(*READING)
    if not is_named and ("corpus" not in workspace or not guard.differences("corpus", reading)):
        return []
    if lender := _lender(settings.corpus):
        return _plan_copy(workspace, lender, guard)
    files = distinct_files(settings.corpus)
    format_of = cache(partial(pieces.format_of, settings=settings))
    usable = [file for file in files if format_of(file) or is_archive(file)]
    recipe = Recipe("corpus", reading, source=listing_digest(usable))
    guard.same_settings(recipe)
    guard.same_source(recipe, "its files have changed")
    if workspace.has(recipe):
        return []
    formats = [(file, format_of(file)) for file in expand(files, workspace.scratch(recipe))]
    texts = [(file, name) for file, name in formats if name]
    strays = [(file.name, "not a corpus file") for file, name in formats if not name]
    if not texts:
        found = f"only {some([name for name, _ in strays])}" if strays else "nothing"
        raise InputError(
            f"{_named(settings)} holds no corpus file, {found}. To read files under any name, "
            f"give --format ({', '.join(FORMATS)})."
        )
    guard.no_skips(strays)
    runner().require(texts[0][0].location)
    build = partial(_build, workspace, recipe, texts, strays, settings)
    return [partial(workspace.ensure, recipe, build)]


def _named(settings: Ingest) -> str:
    return some([str(Location(source)) for source in settings.corpus])


def _lender(sources: tuple[str, ...]) -> Store | None:
    """The store whose corpus is to be reused, if that is what was named."""
    stores = [
        s for s in sources if not s.startswith("http") and "::" not in s and Index.read(Location(s))
    ]
    if stores and len(sources) > 1:
        raise InputError(f"{Location(stores[0])} is a store, so it must be the only --corpus.")
    return Store(Location(stores[0])) if stores else None


def _plan_copy(workspace: Workspace, lender: Store, guard: Guard) -> list[Step]:
    theirs = lender.attributes("corpus")
    recipe = Recipe("corpus", theirs["settings"], source=theirs["source"])
    guard.same_settings(recipe)
    guard.same_source(recipe, f"{lender.location} holds another")
    workspace.index.ingest_settings |= theirs["settings"]
    runner().require(lender.location)
    return [partial(workspace.ensure, recipe, lambda: graphs.sharded(lender.open("corpus")))]


def _build(
    workspace: Workspace,
    recipe: Recipe,
    texts: list[tuple[File, str]],
    strays: list[Remark],
    settings: Ingest,
) -> xr.Dataset:
    scratch = workspace.scratch(recipe)
    workspace.require_space("The corpus", BYTES_A_BYTE * sum(file.size for file, _ in texts))
    jobs = [
        partial(numbering.number_piece, f"part-{index}", segments, settings, scratch)
        for index, segments in enumerate(
            pieces.split_into_pieces(texts, settings, pieces.PIECE_BYTES)
        )
    ]
    numbered = scratch.once("Reading the corpus", "tokenise", jobs)
    merge = partial(
        numbering.merge_vocabularies, [name for own in numbered for name in own], scratch
    )
    ((merged, n_entries),) = scratch.once("Merging vocabularies", "merge-vocabularies", [merge])
    if not n_entries:
        hint = "--speakers and --ages" if settings.speakers or settings.ages else "the path"
        raise InputError(f"{_named(settings)} is empty: it holds no words. Check {hint}.")
    parts = [numbering.Part(*part) for part in merged]
    return graphs.corpus(parts, n_entries, scratch).assign(remark_variables(strays))
