"""CHILDES CHAT. A transcript is a document, and an utterance is a line."""

from collections.abc import Iterator
from typing import Any

from dla_store.errors import InputError, needing
from dla_store.ingestion.files.file import File
from dla_store.ingestion.text.formats.base import (
    END_OF_SENTENCE,
    MAX_RECORD_LENGTH,
    Format,
    decoded,
    record_too_long,
)
from dla_store.settings import Ingest


def read(file: File, settings: Ingest) -> Iterator[str]:
    with needing("formats", "Reading CHAT"):
        import pylangacq

    with decoded(file, settings) as stream:
        text = stream.read(MAX_RECORD_LENGTH)
    if len(text) == MAX_RECORD_LENGTH:
        raise record_too_long(str(file))
    if "@Participants" not in text:
        raise InputError(f"{file} is no CHAT transcript: it has no @Participants. Leave it out.")
    # With %mor, pylangacq would drop the words of every utterance whose tiers do not line up.
    transcript = pylangacq.CHAT.from_strs(
        [text], parallel=False, strict=False, mor_tier=None, gra_tier=None
    )
    if settings.ages and not _is_of_age(transcript.ages()[0], *settings.ages):
        return
    roles = {person.code: person.role for person in transcript.participants()}
    chosen = {speaker.lower() for speaker in settings.speakers}
    for utterance in transcript.utterances():
        if code := utterance.participant:
            role = roles.get(code, "Target_Child" if code == "CHI" else "").lower()
            if {code.lower(), role} & chosen if chosen else role != "target_child":
                spoken = " ".join(token.word for token in utterance.tokens or [])
                yield spoken.replace(":", "") + END_OF_SENTENCE  # a colon marks a long sound


def _is_of_age(age: Any, youngest: float, oldest: float) -> bool:
    return age is not None and bool(youngest <= age.in_months() <= oldest)


FORMAT = Format(read, names=r".*\.cha", opening=r"@(UTF8|Begin)\b")
