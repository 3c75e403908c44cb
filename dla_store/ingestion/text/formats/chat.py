"""CHILDES CHAT. A transcript is a document, and an utterance is a line."""

from collections.abc import Iterator
from typing import Any

import regex

from dla_store.errors import needing
from dla_store.ingestion.files.file import File
from dla_store.ingestion.text.formats.base import (
    END_OF_SENTENCE,
    MAX_RECORD_LENGTH,
    Format,
    NotCorpusError,
    decoded,
    record_too_long,
)
from dla_store.settings import Ingest

# Marks inside a word: a stutter, a long sound, stress, and symbols for pauses and pitch.
_PROSODY = regex.compile(r"↫[^↫]*↫|[:ˈˌ]|(?!\+)\p{S}")


def read(file: File, settings: Ingest) -> Iterator[str]:
    with needing("formats", "Reading CHAT"):
        import pylangacq

    with decoded(file, settings) as stream:
        text = stream.read(MAX_RECORD_LENGTH)
    if len(text) == MAX_RECORD_LENGTH:
        raise record_too_long(str(file))
    if "@Participants" not in text:
        raise NotCorpusError("no CHAT transcript: it has no @Participants")
    text = text.replace("[:: ", "[: ")  # both give the word that was meant
    # With %mor, pylangacq would drop the words of every utterance whose tiers do not line up.
    transcript = pylangacq.CHAT.from_strs(
        [text], parallel=False, strict=False, mor_tier=None, gra_tier=None
    )
    if settings.ages and not _is_of_age(transcript.participants(), *settings.ages):
        return
    roles = {person.code: person.role for person in transcript.participants()}
    chosen = {speaker.lower() for speaker in settings.speakers}
    for utterance in transcript.utterances():
        if code := utterance.participant:
            role = roles.get(code, "Target_Child" if code == "CHI" else "").lower()
            if {code.lower(), role} & chosen if chosen else role != "target_child":
                spoken = " ".join(token.word for token in utterance.tokens or [])
                yield _PROSODY.sub("", spoken) + END_OF_SENTENCE


def _is_of_age(people: list[Any], youngest: float, oldest: float) -> bool:
    targets = [person for person in people if person.role.lower() == "target_child"]
    targets = targets or [person for person in people if person.code == "CHI"]
    ages = [child.age.in_months() for child in targets if child.age is not None]
    if not ages:
        raise NotCorpusError("without the target child's age, which --ages needs")
    return any(youngest <= age <= oldest for age in ages)


FORMAT = Format(read, names=r".*\.cha", opening=r"@(UTF8|Begin)\b")
