"""Fetches a pipeline's web addresses once, into its cache folder."""

import logging
import re
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import aiohttp
import fsspec

from dla_store.errors import InputError
from dla_store.ingestion.files.fetching import retried
from dla_store.settings import Ingest
from dla_store.store.location import Location
from dla_store.store.recipe import digest
from dla_store.urls import is_web, redacted

log = logging.getLogger(__name__)

_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)


def downloaded(settings: Ingest, cache: str) -> Ingest:
    """The settings, with a local copy in place of each web address."""
    local: dict[str, Any] = {
        key: _copy(path, cache) for key in ("images", "words") if (path := getattr(settings, key))
    }
    if settings.corpus:
        local["corpus"] = tuple(_copy(path, cache) for path in settings.corpus)
    return settings.model_copy(update=local)


def _copy(url: str, cache: str) -> str:
    if not is_web(url):
        return url
    folder = Path(cache, digest(redacted(url)))
    copy, is_whole = folder / redacted(url).rpartition("/")[2], folder / "cache"
    if not (copy.exists() and is_whole.exists()):
        log.info("Fetching %s into %s.", redacted(url), cache)
        folder.mkdir(parents=True, exist_ok=True)
        is_whole.unlink(missing_ok=True)
        retried(Location(url), partial(_fetch, url, copy))
        is_whole.touch()
    return str(copy)


def _fetch(url: str, copy: Path) -> None:
    """Raises InputError only for what a second attempt would not mend."""
    client = {"timeout": aiohttp.ClientTimeout(None, sock_read=120), "trust_env": True}
    try:
        fsspec.filesystem("http", client_kwargs=client).get_file(url, str(copy))
        with copy.open("rb") as content:
            if not _WEB_PAGE.match(content.read(256)):
                return
        cause = "it is a web page, such as a folder's index, and not the file itself"
    except FileNotFoundError:
        cause = "the server has no such file"
    except aiohttp.ClientResponseError as error:
        if error.status == HTTPStatus.TOO_MANY_REQUESTS or error.status >= 500:
            raise
        cause = f"the server answered {error.status} {error.message}"
    raise InputError(f"{redacted(url)} cannot be fetched: {cause}. Check the address.")
