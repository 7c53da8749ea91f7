"""The parts of a Parquet file."""

import contextlib
from collections.abc import Iterator
from typing import Any, override

import attrs
import pyarrow as pa

from jsonmill.columns.arrow import arrow_column
from jsonmill.columns.column import Column
from jsonmill.sources.files.decoding import cause_of
from jsonmill.sources.files.file import File
from jsonmill.sources.files.partitions import Partition
from jsonmill.sources.frames.arrow import BATCH_BYTES, rows_in, rows_of
from jsonmill.sources.notes import ReadNotes
from jsonmill.sources.selection import select
from jsonmill.sources.source import Part, digest
from jsonmill.tree.errors import JsonmillError, ReadError
from jsonmill.tree.paths import Path

_SMALL_ROW_GROUP = 1 << 20


def parquet_parts(file: File, at: Path | None) -> Iterator[Part]:
    """The row groups of a Parquet file, with small ones put together."""
    size, version = file.stat()
    with _opened(file) as parquet:
        metadata = parquet.metadata
    total, first, held, rows = max(metadata.num_rows, 1), 0, 0, 0
    for group in range(metadata.num_row_groups):
        held += _decoded_size(metadata.row_group(group))
        rows += metadata.row_group(group).num_rows
        if held >= _SMALL_ROW_GROUP or group + 1 == metadata.num_row_groups:
            length = rows_in(BATCH_BYTES, rows, held, metadata.num_columns)
            groups = range(first, group + 1)
            yield _ParquetPart(file, version, at, groups, length, size * rows // total)
            first, held, rows = group + 1, 0, 0


def _decoded_size(group: Any) -> int:
    values = sum(group.column(index).num_values for index in range(group.num_columns))
    return group.total_byte_size + 8 * values


@attrs.define(slots=False)
class _ParquetPart(Part):
    file: File
    version: str
    at: Path | None
    groups: range
    length: int
    size: int

    @override
    def fingerprint(self) -> str:
        return digest(self.version, self.at, self.groups)

    @override
    def columns(self) -> Iterator[Column]:
        self.notes = notes = ReadNotes(filled=True)
        with _opened(self.file) as parquet:
            for batch in parquet.iter_batches(self.length, self.groups, use_threads=False):
                column = arrow_column(rows_of(_with_fields(batch, self.file.partition)))
                if self.at is not None:
                    column = select(column, self.at, notes, self.file.name)
                if len(column):
                    yield column
        notes.complete = True


def _with_fields(batch: pa.RecordBatch, partition: Partition) -> pa.RecordBatch:
    for key, value in partition:
        if key not in batch.schema.names:
            batch = batch.append_column(key, pa.repeat(value, len(batch)))
    return batch


@contextlib.contextmanager
def _opened(file: File) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with file.open() as stream:
        try:
            # With a buffer, a large row group is streamed rather than read whole.
            yield pq.ParquetFile(
                stream,
                buffer_size=1 << 16,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # Nanoseconds reach only from 1677 to 2262.
            )
        except JsonmillError:
            raise
        except Exception as error:  # Arrow passes on those of the store.
            cause = cause_of(error)
            if "more than 64 bits" in cause:
                cause = "it has Polars' Int128; pass polars.read_parquet(path) as the documents"
            raise ReadError(f"{file.name} cannot be read as Parquet: {cause}") from None
