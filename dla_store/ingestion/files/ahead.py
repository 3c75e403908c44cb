"""Overlaps requests to a server, since each of them mostly waits."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from dla_store.ingestion.files.file import BYTES_A_REQUEST, DAMAGE, LOCAL_BUFFER, File
from dla_store.urls import is_served

_AT_ONCE = 8


def ahead[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], urls: Iterable[str]
) -> Iterator[Result]:
    """`map`, with several calls under way at once if any of the URLs is on a server."""
    if not any(map(is_served, urls)):
        yield from map(function, items)
        return
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) == _AT_ONCE:
                yield started.popleft().result()
        yield from (call.result() for call in started)


def fetched(files: Sequence[File], largest: int = BYTES_A_REQUEST) -> Iterator[File]:
    """The files in order, with the bytes of those that are small. `largest` is for servers."""
    return ahead(partial(_with_content, largest), files, (file.url for file in files))


def _with_content(largest: int, file: File) -> File:
    if file.size > (largest if is_served(file.url) else LOCAL_BUFFER):
        return file
    # The file's reader meets any damage again, and says what it means there.
    try:
        with file.open_raw() as raw:
            return file._replace(content=raw.read())
    except DAMAGE:
        return file
