"""Arrow data in memory, as parts."""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, override

import attrs
import pyarrow as pa

from jsonmill.columns.arrow import arrow_column
from jsonmill.columns.column import Column
from jsonmill.sources.source import PART_BYTES, Part, Source, check_names, digest
from jsonmill.tree.errors import ReadError

# Arrow's buffers are read in order, so the cache matters less than the cost of each column.
BATCH_BYTES = 1 << 22
# For the same reason, the chunks of a wide table give each column this much, up to a limit.
_COLUMN_BYTES, _WIDE_CHUNK_BYTES = 1 << 15, 1 << 26
_UNNAMED = re.compile(r"__index_level_\d+__")


@attrs.frozen
class ArrowSource(Source):
    """Tables, record batches or arrays, as a function gives them anew for each pass."""

    pieces: Callable[[], Iterable[Any]]
    reiterable: bool = True

    @override
    def parts(self) -> Iterator[Part]:
        empty = True
        for run in _runs(self.pieces()):
            empty, length = False, rows_in(PART_BYTES, len(run), run.nbytes, _width(run.type))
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
        return map(rows_of, piece.to_batches())
    if isinstance(piece, pa.RecordBatch):
        return [rows_of(piece)]
    return piece.chunks if isinstance(piece, pa.ChunkedArray) else [piece]


def rows_of(batch: pa.RecordBatch) -> pa.StructArray:
    """The rows of a batch, as objects."""
    check_names(batch.schema.names)
    # pandas stores its index in columns. As in a frame, they are no part of the rows.
    index = (batch.schema.pandas_metadata or {}).get("index_columns", [])
    labels = [name for name in batch.schema.names if name in index or _UNNAMED.fullmatch(name)]
    batch = batch.drop_columns(labels) if labels else batch
    for number, field in enumerate(batch.schema):
        # Until pandas has loaded its Arrow types, periods come as their inner numbers.
        if (field.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period":
            periods = batch.select([number]).to_pandas().iloc[:, 0]
            batch = batch.set_column(number, field.name, pa.array(periods))
    return batch.to_struct_array()


def _width(type_: pa.DataType) -> int:
    """The number of columns of scalars in a type."""
    return sum(_width(type_.field(index).type) for index in range(type_.num_fields)) or 1


def rows_in(target: int, rows: int, size: int, width: int) -> int:
    """How many of these rows take about `target` bytes."""
    target = max(target, min(width * _COLUMN_BYTES, _WIDE_CHUNK_BYTES))
    return max(1, target * rows // max(size, 8 * rows, 1))


@attrs.frozen(getstate_setstate=False)
class _ArrowPart(Part):
    rows: pa.ChunkedArray

    @override
    def columns(self) -> Iterator[Column]:
        length = rows_in(BATCH_BYTES, len(self.rows), self.rows.nbytes, _width(self.rows.type))
        for start in range(0, len(self.rows), length):
            chunks = self.rows.slice(start, length).chunks
            yield arrow_column(chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks))

    def __reduce__(self) -> tuple[Any, ...]:
        # A slice would be pickled with the whole of its buffers.
        return _ArrowPart, (pa.chunked_array([pa.concat_arrays(self.rows.chunks)]),)

    @override
    def fingerprint(self) -> str:
        return digest(pickle.dumps(self))
