"""Arithmetic on offsets: segment ``i`` of a buffer is ``offsets[i]:offsets[i + 1]``."""

from collections.abc import Sequence, Sized
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from jsonmill.tree.errors import StructureError

# Observations to take: a slice with a step of one and both bounds in range, or their positions.
Rows = slice | np.ndarray


def from_lengths(lengths: np.ndarray) -> np.ndarray:
    """The offsets of segments with these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def from_sized(parts: Sequence[Sized]) -> np.ndarray:
    """The offsets of these lists or strings, laid end to end."""
    if len(parts) < 128:
        return np.fromiter(accumulate(map(len, parts), initial=0), np.int64, len(parts) + 1)
    try:
        return from_lengths(np.frombuffer(bytearray(map(len, parts)), np.uint8))
    except ValueError:  # Bytes are gathered faster, but a length is past 255.
        return from_lengths(np.fromiter(map(len, parts), np.int64, len(parts)))


def lengths_of(offsets: np.ndarray) -> np.ndarray:
    """The length of each segment."""
    return offsets[1:] - offsets[:-1]


def owners(offsets: np.ndarray) -> np.ndarray:
    """The segment that each element belongs to."""
    return np.arange(len(offsets) - 1).repeat(lengths_of(offsets))


def split(elements: list[Any], offsets: np.ndarray) -> list[list[Any]]:
    """A list for each segment."""
    return [elements[start:end] for start, end in pairwise(offsets.tolist())]


def spread(offsets: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """Put the segments at ascending `rows` among `count` segments, the others being empty."""
    lengths = np.zeros(count, np.int64)
    lengths[rows] = lengths_of(offsets)
    return from_lengths(lengths)


def take(offsets: np.ndarray, rows: Rows) -> tuple[np.ndarray, Rows]:
    """Choose segments. Gives their new offsets, and the elements that they hold."""
    if isinstance(rows, slice):
        chosen = offsets[rows.start : rows.stop + 1]
        return chosen - chosen[0], slice(int(chosen[0]), int(chosen[-1]))
    starts = offsets.take(rows)
    lengths = offsets[1:].take(rows) - starts
    new = from_lengths(lengths)
    elements = (starts - new[:-1]).repeat(lengths)
    elements += np.arange(len(elements))
    return new, elements


def pick(array: Any, rows: Rows) -> Any:
    """``array[rows]``, by the fastest route."""
    if isinstance(rows, slice) or not isinstance(array, np.ndarray):
        return array[rows]
    return array.take(rows, axis=0)


def join(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The offsets of several runs of segments, laid end to end."""
    joined = np.concatenate([parts[0][:1], *(part[1:] for part in parts)])
    position, total = 1, 0
    for part in parts:
        end = position + len(part) - 1
        joined[position:end] += total
        position, total = end, total + part[-1]
    return joined


def checked(offsets: Any, total: int) -> np.ndarray:
    """Offsets as int64, after checking that they rise from 0 to `total`."""
    array = np.asarray(offsets)
    if array.ndim != 1 or not array.size or array.dtype.kind not in "iu":
        raise StructureError("offsets are a flat list of integers that starts with 0")
    array = array.astype(np.int64, copy=False)
    if array[0] != 0 or array[-1] != total:
        raise StructureError(
            f"offsets must run from 0 to the number of items, {total}, "
            f"but run from {array[0]} to {array[-1]}"
        )
    if (array[1:] < array[:-1]).any():
        raise StructureError("offsets must never decrease")
    return array
