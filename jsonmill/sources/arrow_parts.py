"""Arrow data in memory and in Parquet files, as parts."""

import contextlib
import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, override

import attrs

try:
    import pyarrow as pa
except ImportError as error:
    error.msg += "; Arrow and Parquet data need it: pip install 'jsonmill[arrow]'"
    raise

from jsonmill.columns.arrow import arrow_column
from jsonmill.columns.column import Column
from jsonmill.sources.findings import Tally
from jsonmill.sources.locations import File
from jsonmill.sources.partitions import Partition
from jsonmill.sources.selection import select
from jsonmill.sources.source import PART_BYTES, Part, Source, check_names, digest
from jsonmill.tree.errors import ReadError
from jsonmill.tree.paths import Path

# Arrow's buffers are read in order, so the cache matters less than the cost of each column.
_CHUNK_BYTES = 1 << 22
_SMALL_ROW_GROUP = 1 << 20
# For the same reason, the chunks of a wide table give each column this much, up to a limit.
_COLUMN_BYTES, _WIDE_CHUNK_BYTES = 1 << 15, 1 << 26


@attrs.frozen
class ArrowSource(Source):
    """Tables, record batches or arrays, as a function gives them anew for each pass."""

    pieces: Callable[[], Iterable[Any]]
    reiterable: bool = True

    @override
    def parts(self) -> Iterator[Part]:
        empty = True
        for run in _runs(self.pieces()):
            empty, length = False, _rows_in(PART_BYTES, len(run), run.nbytes, _width(run.type))
            for start in range(0, len(run), length):
                yield _ArrowPart(run.slice(start, length))
        if empty and not self.reiterable:
            raise ReadError("the stream of Arrow batches yields nothing; was it used up already?")


def _runs(pieces: Iterable[Any]) -> Iterator[pa.ChunkedArray]:
    """The rows, with small pieces of one type put together."""
    held: list[pa.Array] = []
    size = 0
    for piece in pieces:
        for array in filter(len, _arrays(piece)):
            if held and (size >= PART_BYTES // 2 or array.type != held[0].type):
                yield pa.chunked_array(held)
                held, size = [], 0
            held.append(array)
            size += array.nbytes
    if held:
        yield pa.chunked_array(held)


def _arrays(piece: Any) -> Iterable[pa.Array]:
    if isinstance(piece, pa.Table):
        return map(_rows_of, piece.to_batches())
    if isinstance(piece, pa.RecordBatch):
        return [_rows_of(piece)]
    return piece.chunks if isinstance(piece, pa.ChunkedArray) else [piece]


def _rows_of(batch: pa.RecordBatch) -> pa.StructArray:
    check_names(batch.schema.names)
    # pandas stores its row labels under such names. As in a frame, they are no part of the rows.
    labels = [name for name in batch.schema.names if re.fullmatch(r"__index_level_\d+__", name)]
    return (batch.drop_columns(labels) if labels else batch).to_struct_array()


def _width(type_: pa.DataType) -> int:
    """The number of columns of scalars in a type."""
    return sum(_width(type_.field(index).type) for index in range(type_.num_fields)) or 1


def _rows_in(target: int, rows: int, size: int, width: int) -> int:
    target = max(target, min(width * _COLUMN_BYTES, _WIDE_CHUNK_BYTES))
    return max(1, target * rows // max(size, 8 * rows, 1))


@attrs.frozen(getstate_setstate=False)
class _ArrowPart(Part):
    rows: pa.ChunkedArray

    @override
    def columns(self) -> Iterator[Column]:
        length = _rows_in(_CHUNK_BYTES, len(self.rows), self.rows.nbytes, _width(self.rows.type))
        for start in range(0, len(self.rows), length):
            chunks = self.rows.slice(start, length).chunks
            yield arrow_column(chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks))

    def __reduce__(self) -> tuple[Any, ...]:
        # A slice would be pickled with the whole of its buffers.
        return _ArrowPart, (pa.chunked_array([pa.concat_arrays(self.rows.chunks)]),)

    @override
    def fingerprint(self) -> str:
        return digest(pickle.dumps(self))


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
            length = _rows_in(_CHUNK_BYTES, rows, held, metadata.num_columns)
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
        self.tally = tally = Tally(filled=True)
        with _opened(self.file) as parquet:
            for batch in parquet.iter_batches(self.length, self.groups, use_threads=False):
                column = arrow_column(_rows_of(_with_fields(batch, self.file.partition)))
                if self.at is not None:
                    column = select(column, self.at, tally, self.file.name)
                if len(column):
                    yield column
        tally.complete = True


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
            yield pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise ReadError(f"{file.name} cannot be read as Parquet: {error}") from None
