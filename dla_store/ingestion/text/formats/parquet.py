"""Parquet. A row is a document."""

from collections.abc import Iterator

from dla_store.errors import InputError, needing
from dla_store.ingestion.files.file import File
from dla_store.ingestion.text.formats.base import (
    END_OF_DOCUMENT,
    MAX_RECORD_LENGTH,
    Format,
    no_text_column,
    record_too_long,
)
from dla_store.settings import Ingest


def read(file: File, settings: Ingest) -> Iterator[str]:
    with needing("formats", "Reading Parquet"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    column = settings.text_column
    try:
        with file.open() as stream, pq.ParquetFile(stream, buffer_size=1 << 20) as table:
            texts = [field.name for field in table.schema_arrow if "string" in str(field.type)]
            if column not in texts or pa.types.is_nested(table.schema_arrow.field(column).type):
                raise no_text_column(column, texts)
            for batch in table.iter_batches(256, columns=[column], use_threads=False):
                for text in filter(None, batch.column(0).to_pylist()):
                    if len(text) > MAX_RECORD_LENGTH:
                        raise record_too_long(f"A row of {file}")
                    yield text + END_OF_DOCUMENT
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"{file} cannot be read as Parquet ({error}). Replace it.") from None


FORMAT = Format(read, names=r".*\.(parquet|pq)", opening="PAR1")
