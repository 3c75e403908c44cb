"""Fetches a pipeline's web addresses once, through fsspec's cache."""

import logging
from typing import Any

import aiohttp
import fsspec

from dla_store.errors import InputError
from dla_store.settings import Ingest
from dla_store.store.recipe import digest
from dla_store.urls import redacted

log = logging.getLogger(__name__)


def is_web(path: str | None) -> bool:
    return str(path).startswith(("http://", "https://"))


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
    log.info("Fetching %s, unless it is in %s.", redacted(url), cache)
    # `filecache` records a file only once all of it has come, which `simplecache` does not.
    keeping = {
        "cache_storage": f"{cache}/{digest(redacted(url))}",
        "cache_mapper": lambda path: redacted(path).rpartition("/")[2],
        "expiry_time": False,
    }
    patience = {"client_kwargs": {"timeout": aiohttp.ClientTimeout(None, sock_read=120)}}
    filesystem = fsspec.filesystem(
        "filecache",
        target_protocol="http",
        target_options=patience,
        skip_instance_cache=True,
        **keeping,
    )
    try:
        with filesystem.open(url) as copy:
            return str(copy.name)
    except (FileNotFoundError, aiohttp.ClientError) as error:
        cause = error.__cause__ or error
        raise InputError(
            f"{redacted(url)} cannot be fetched ({redacted(str(cause))}). Check the address."
        ) from None
