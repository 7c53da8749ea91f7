"""Putting the texts of parents and of their children together, as JSON Lines."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MARKS = pa.array([b",", b"", b"]}\n"], pa.large_binary())
_NOTHING = pa.scalar(b"", pa.large_binary())


def assembled(heads: Iterable[pa.RecordBatch], items: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """The documents, in blocks. None is held whole, however many items it has.

    Both inputs have the columns ``place`` and ``text``, and are sorted by the parent's place.
    A head is a parent's text up to the bracket that opens its last field, as in ``{"a":1,"b":[``.
    """
    after_head, is_first = True, True
    for texts, is_head in _interleaved(heads, items):
        marks = np.where(is_head, 2, np.concatenate(([after_head], is_head[:-1])))
        marks[0] = 1 if is_first else marks[0]
        after_head, is_first = is_head[-1], False
        joined = pc.binary_join_element_wise(_MARKS.take(marks), texts, _NOTHING)
        yield joined.buffers()[2][: pc.sum(pc.binary_length(joined)).as_py()].to_pybytes()
    yield b"]}\n"


def _interleaved(
    heads: Iterable[pa.RecordBatch], items: Iterable[pa.RecordBatch]
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """The texts in their final order, and which of them are heads."""
    batches = filter(len, items)
    waiting = next(batches, None)
    for rest in filter(len, heads):
        last = rest["place"][-1].as_py()
        while waiting is not None and (count := _up_to(waiting, last)):
            taken, waiting = waiting[:count], waiting[count:] or next(batches, None)
            count = _up_to(rest, taken["place"][-1].as_py())
            yield _merged(rest[:count], taken)
            rest = rest[count:]
        if len(rest):
            yield _merged(rest)


def _up_to(batch: pa.RecordBatch, place: int) -> int:
    return int(batch["place"].to_numpy().searchsorted(place, "right"))


def _merged(heads: pa.RecordBatch, *items: pa.RecordBatch) -> tuple[pa.Array, np.ndarray]:
    both = (heads, *items)
    order = np.concatenate([each["place"].to_numpy() for each in both]).argsort(kind="stable")
    texts = pa.concat_arrays([each["text"].cast(pa.large_binary()) for each in both])
    return texts.take(order), order < len(heads)
