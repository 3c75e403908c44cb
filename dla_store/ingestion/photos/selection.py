"""Chooses the photos that stand for each word, so that none counts twice."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dla_store.errors import InputError
from dla_store.ingestion.files.ahead import fetched
from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos import kernels
from dla_store.ingestion.photos.decode import MAX_FILE_BYTES, UnreadableError, decode

DUPLICATE, SHARED, SAME_VECTOR = "duplicate", "under several words", "has the vector of "
_GREY_TOLERANCE = 3  # JPEG leaves a trace of colour in a grey photo

FilesByWord = Mapping[str, Sequence[File]]
# For each file that has been read, its photo's signature or the reason that it is unusable.
Signatures = Mapping[File, np.ndarray | str]


@dataclass(frozen=True)
class Photo:
    file: File
    pixels: np.ndarray  # of its thumbnail
    signature: np.ndarray

    @classmethod
    def read(cls, file: File) -> Photo:
        """Raises UnreadableError for the file's content, and FetchError for a failed read."""
        if file.size > MAX_FILE_BYTES:
            raise UnreadableError(f"over the limit of {MAX_FILE_BYTES >> 20} MB")
        try:
            content = file.read(MAX_FILE_BYTES)
        except InputError as error:
            raise UnreadableError(str(error).removeprefix(f"{file} ")) from None
        try:
            thumbnail = decode(content)
        except InputError as error:
            raise InputError(f"{file} cannot be read here. {error}") from None
        samples, (width, height) = np.frombuffer(thumbnail.tobytes(), np.uint8), thumbnail.size
        pixels, signature = samples.reshape(height, width, 3), kernels.signature(samples, width)
        return cls(file._replace(content=None) if file.content else file, pixels, signature)

    @property
    def digest(self) -> int:
        return int.from_bytes(hashlib.sha256(self.signature.data).digest()[:8], signed=True)


def read_photos(files: Sequence[File], settings: Mapping[str, Any]) -> Iterator[Photo | str]:
    """Each file's photo, or the reason that it is unusable."""
    for file in fetched(files):
        try:
            photo = Photo.read(file)
        except UnreadableError as error:
            yield f"unreadable: {error}"
            continue
        is_unwanted = settings["colour_only"] and np.ptp(photo.pixels, 2).max() <= _GREY_TOLERANCE
        yield "greyscale" if is_unwanted else photo


def choose(
    files: Sequence[File], settings: Mapping[str, Any]
) -> tuple[list[Photo], list[tuple[str, str]]]:
    """The first usable photos of one word, and the files that were passed over, with reasons."""
    photos: dict[File, Any] = {}
    signatures: dict[File, np.ndarray | str] = {}

    def read(unread: Sequence[File]) -> None:
        for file, photo in zip(unread, read_photos(unread, settings), strict=True):
            photos[file] = photo
            signatures[file] = photo if isinstance(photo, str) else photo.signature

    dealer = Dealer({"": files}, settings)
    dealer.deal(signatures, read)
    return [photos[file] for file in dealer.chosen[""]], dealer.skipped[""]


class Dealer:
    """The words take turns, and each takes its next usable photo that no word has yet.

    So a photo under several words goes to one that has fewest so far. The outcome depends on the
    files alone, and not on which of them had been read before.
    """

    def __init__(
        self,
        files: FilesByWord,
        settings: Mapping[str, Any],
        identifiers: Sequence[Callable[[File], Hashable]] = (),
    ) -> None:
        self.chosen: dict[str, list[File]] = {word: [] for word in files}
        self.skipped: dict[str, list[tuple[str, str]]] = {word: [] for word in files}
        self._files, self._identifiers = files, identifiers
        self._most, self._keep_duplicates = settings["images_per_word"], settings["keep_duplicates"]
        room = sum(min(len(own), self._most) for own in files.values())
        self._index = kernels.Index.with_room_for(room)
        self._taken = [("", "")]  # the word and file name of each photo in the index
        self._first_with: dict[int, dict[Hashable, int]] = defaultdict(dict)

    def deal(self, signatures: Signatures, read: Callable[[list[File]], None]) -> None:
        """`read` must add the files that it is given to `signatures`."""
        waiting = list(enumerate(sorted(self._files, key=lambda word: len(self._files[word]))))
        while waiting:
            waiting = [turn for turn in waiting if self._take_next(*turn, signatures, read)]

    def _take_next(
        self, number: int, word: str, signatures: Signatures, read: Callable[[list[File]], None]
    ) -> bool:
        """Give the word one more photo. Returns whether it may take another."""
        files, chosen, skipped = self._files[word], self.chosen[word], self.skipped[word]
        for position in range(len(chosen) + len(skipped), len(files)):
            if (file := files[position]) not in signatures:
                read([own for own in self._likely_next() if own not in signatures])
            found = signatures[file]
            if reason := found if isinstance(found, str) else self._take(number, word, file, found):
                skipped.append((file.name, reason))
            else:
                chosen.append(file)
                return bool(len(chosen) < self._most)
        return False

    def _likely_next(self) -> dict[File, None]:
        """As many of each word's files as it lacks, and as many again as it has passed over."""
        return {
            file: None
            for word, files in self._files.items()
            if (taken := len(self.chosen[word])) < self._most
            for skips in [len(self.skipped[word])]
            for file in files[taken + skips : self._most + skips + max(skips - 1, 0)]
        }

    def _take(self, number: int, word: str, file: File, signature: np.ndarray) -> str | None:
        """File the photo under the word, or say why not."""
        photo = len(self._taken)
        self._index.signatures[photo] = signature
        if twin := kernels.find_duplicate(
            self._index, photo, number if self._keep_duplicates else -1
        ):
            owner, name = self._taken[twin]
            if owner == word:
                return f"{DUPLICATE}: of {name}"
            return f"{SHARED}: dealt to {owner}" + (
                f", not {word}" if name == file.name else f", as {name}"
            )
        keys = [identify(file) for identify in self._identifiers]
        for kind, key in enumerate(keys):
            owner, name = self._taken[self._first_with[kind].get(key, 0)]
            if name and owner != word:
                return f"{SHARED}: dealt to {owner}, since it {SAME_VECTOR}{name}"
        for kind, key in enumerate(keys):
            self._first_with[kind].setdefault(key, photo)
        kernels.file_photo(self._index, photo, number)
        self._taken.append((word, file.name))
        return None
