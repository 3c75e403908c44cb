"""The corpus formats. A file takes the first whose names it matches."""

from dla_store.ingestion.text.formats import bnc, chat, conllu, jsonl, parquet, plain, wikiextractor

FORMATS = {
    "bnc": bnc.FORMAT,
    "conllu": conllu.FORMAT,
    "chat": chat.FORMAT,
    "wikiextractor": wikiextractor.FORMAT,
    "jsonl": jsonl.FORMAT,
    "parquet": parquet.FORMAT,
    "tagged": plain.TAGGED,
    "numbered": plain.NUMBERED,
    "markup": plain.MARKED_UP,
    "text": plain.FORMAT,
}
