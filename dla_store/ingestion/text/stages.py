"""Ingests the corpus."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial

import xarray as xr

from dla_store.core.run import runner
from dla_store.errors import InputError, require_one_of, some
from dla_store.ingestion.files.archives import expand, is_archive
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import distinct_files, listing_digest
from dla_store.ingestion.text import graphs, numbering, pieces, selection
from dla_store.ingestion.text.formats import FORMATS
from dla_store.labels import natural_order
from dla_store.settings import Ingest
from dla_store.store.guard import Guard
from dla_store.store.index import Index
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe
from dla_store.store.remarks import Remark, remark_variables, summarise
from dla_store.store.workspace import Step, Workspace

log = logging.getLogger(__name__)

READING = ("format", "encoding", "line_is_document", "text_column", "speakers", "ages")
BYTES_A_BYTE = 1.5  # of disk for each of text, working files included


def plan_corpus(workspace: Workspace, settings: Ingest, guard: Guard, is_named: bool) -> list[Step]:
    """Check the corpus, and return the work of storing it."""
    reading = settings.pick(*READING)
    if not is_named and ("corpus" not in workspace or not guard.differences("corpus", reading)):
        return []
    if lender := _lender(settings.corpus):
        return _plan_copy(workspace, lender, guard)
    if settings.format:
        require_one_of("--format", settings.format, FORMATS)
    sources = sorted(settings.corpus, key=_by_last_name)
    files = distinct_files(sources)
    format_of = cache(partial(selection.format_by_name, chosen=settings.format))

    def recipe_for(found: list[File]) -> Recipe:
        usable = [file for file in found if format_of(file.name) or is_archive(file)]
        return Recipe("corpus", reading, source=listing_digest(usable))

    recipe = recipe_for(files)
    guard.same_settings(recipe)
    if workspace.has(recipe):
        return []
    # A store of format 1 read its sources in the order in which they were given.
    is_reordered = "corpus" in workspace and sources != list(settings.corpus)
    if is_reordered and workspace.has(recipe_for(distinct_files(settings.corpus))):
        return []
    texts, skipped = selection.select(expand(files, workspace.scratch(recipe)), format_of, settings)
    if not texts:
        raise _no_corpus(skipped, settings)
    guard.no_skips(skipped)
    runner().require(texts[0].file.location)
    build = cache(partial(_build, workspace, recipe, texts, skipped, settings, guard))
    return _plan_unless_held(workspace, recipe, build, guard, "its files have changed")


def _by_last_name(source: str) -> tuple[str, str]:
    """An order of sources that depends neither on the options' order nor on where they lie."""
    return natural_order(str(Location(source)).rpartition("/")[2]), natural_order(source)


def _plan_unless_held(
    workspace: Workspace, recipe: Recipe, build: Callable[[], xr.Dataset], guard: Guard, cause: str
) -> list[Step]:
    """Files that were only touched, copied or packed give the stored tokens, and are no change."""
    if "corpus" in workspace and not guard.differences("corpus", recipe.settings):
        if graphs.same_corpus(workspace.open("corpus"), build()):
            return []
        guard.replacing("corpus", cause)
    return [partial(workspace.ensure, recipe, build)]


def _named(settings: Ingest) -> str:
    return some([str(Location(source)) for source in settings.corpus])


def _no_corpus(skipped: Sequence[Remark], settings: Ingest) -> InputError:
    reasons = "".join(f" Left out as {line}." for line in summarise(skipped))
    return InputError(
        f"{_named(settings)} holds no corpus file.{reasons} To read a file as it is, name it and "
        f"give --format ({', '.join(FORMATS)})."
    )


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
    workspace.index.ingest_settings |= theirs["settings"]
    if workspace.has(recipe):
        return []
    runner().require(lender.location)
    build = partial(graphs.sharded, lender.open("corpus"))
    return _plan_unless_held(workspace, recipe, build, guard, f"{lender.location} holds another")


def _build(
    workspace: Workspace,
    recipe: Recipe,
    texts: list[selection.Segment],
    strays: list[Remark],
    settings: Ingest,
    guard: Guard,
) -> xr.Dataset:
    scratch = workspace.scratch(recipe)
    workspace.require_space("The corpus", BYTES_A_BYTE * sum(text.file.size for text in texts))
    jobs = [
        partial(numbering.number_piece, f"part-{index}", segments, settings, scratch)
        for index, segments in enumerate(
            pieces.split_into_pieces(texts, settings, pieces.PIECE_BYTES)
        )
    ]
    readings = [numbering.Reading(*r) for r in scratch.once("Reading the corpus", "tokenise", jobs)]
    formats = Counter(name for reading in readings for name in reading.formats)
    skipped = strays + [remark for reading in readings for remark in reading.skipped]
    if not formats:
        raise _no_corpus(skipped, settings)
    guard.no_skips(skipped)
    log.info("Corpus files read: %s.", ", ".join(f"{n:,} {name}" for name, n in formats.items()))
    names = [name for reading in readings for name in reading.parts]
    merge = partial(numbering.merge_vocabularies, names, scratch)
    ((merged, n_entries),) = scratch.once("Merging vocabularies", "merge-vocabularies", [merge])
    if not n_entries:
        hint = "--speakers and --ages" if settings.speakers or settings.ages else "the path"
        raise InputError(f"{_named(settings)} is empty: it holds no words. Check {hint}.")
    parts = [numbering.Part(*part) for part in merged]
    return graphs.corpus(parts, n_entries, scratch).assign(remark_variables(skipped))
