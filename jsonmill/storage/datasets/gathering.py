"""Copying documents out of mapped shards, in a time that does not grow with their number.

All that lies below a document is one run of rows in each array. So a batch is a run for each
document, which a kernel copies from the address of that document's shard. This module loads numba.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numba
import numpy as np

from jsonmill.storage.saved.container import loads
from jsonmill.tree.jit import kernel

# The C library's, on addresses that `layout.check` has shown to lie within their arrays.
_memcpy: Any = numba.types.ExternalFunction(
    "memcpy", numba.intp(numba.intp, numba.intp, numba.intp)
)


class Stretches(NamedTuple):
    """Runs of rows: an int64 array with the shard, the start and the stop of each."""

    runs: np.ndarray
    rows: int


class Addresses:
    """Where the arrays are in memory, for shards whose arrays have the same names and types."""

    def __init__(self, arrays: Mapping[str, np.ndarray], shards: int) -> None:
        self._arrays = {
            name: (np.zeros(shards, np.int64), a.dtype, a.shape[1:], _row_bytes(a))
            for name, a in arrays.items()
        }
        self._lengths = {name: np.zeros(shards, np.int64) for name in arrays}

    def note(self, shard: int, arrays: Mapping[str, np.ndarray]) -> None:
        """Take in a shard that has been checked, and that the caller keeps alive."""
        for name, array in arrays.items():
            self._arrays[name][0][shard] = array.__array_interface__["data"][0]
            self._lengths[name][shard] = len(array)

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def count(self, span: Stretches) -> int:
        return span.rows

    def rows(self, name: str, span: Stretches) -> np.ndarray:
        addresses, dtype, shape, size = self._arrays[name]
        content = np.empty(span.rows * size, np.uint8)
        _copy_rows(addresses, span.runs, size, content)
        return np.ndarray((span.rows, *shape), dtype, content)

    def offsets(self, name: str, span: Stretches) -> tuple[np.ndarray, Stretches]:
        offsets, inner = np.empty(span.rows + 1, np.int64), np.empty_like(span.runs)
        total = _copy_offsets(self._arrays[name][0], span.runs, offsets, inner)
        return offsets, Stretches(inner, total)

    def held(self, name: str, span: Stretches) -> tuple[np.ndarray, Stretches]:
        inner = np.empty_like(span.runs)
        total = _find_runs(self._arrays[name][0], self._lengths[name], span.runs, inner)
        listed, (_, starts, stops) = Stretches(inner, total), span.runs.T
        # Each run moves from its place in its shard to its place in the result.
        shifts = (stops - starts).cumsum() - stops
        return self.rows(name, listed) + shifts.repeat(inner[:, 2] - inner[:, 1]), listed

    def objects(self, content: np.ndarray, offsets: np.ndarray) -> list[Any]:
        raw = content.tobytes()
        return [loads(raw[start:stop]) for start, stop in pairwise(offsets.tolist())]


def _row_bytes(array: np.ndarray) -> int:
    return array.itemsize * math.prod(array.shape[1:])


@kernel
def _copy_rows(addresses: np.ndarray, runs: np.ndarray, size: int, content: np.ndarray) -> None:
    written = 0
    for run in range(len(runs)):
        shard, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
        length = (stop - start) * size
        _memcpy(np.intp(content.ctypes.data) + written, addresses[shard] + start * size, length)
        written += length


@kernel
def _copy_offsets(
    addresses: np.ndarray, runs: np.ndarray, offsets: np.ndarray, inner: np.ndarray
) -> int:
    written = total = offsets[0] = 0
    for run in range(len(runs)):
        shard, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
        length = stop - start
        target = np.intp(offsets.ctypes.data) + written * 8
        _memcpy(target, addresses[shard] + start * 8, (length + 1) * 8)
        first, last = offsets[written], offsets[written + length]
        for i in range(written, written + length + 1):
            offsets[np.uint64(i)] += total - first
        inner[run, 0], inner[run, 1], inner[run, 2] = shard, first, last
        written += length
        total += last - first
    return total


@kernel
def _find_runs(
    addresses: np.ndarray, lengths: np.ndarray, runs: np.ndarray, inner: np.ndarray
) -> int:
    """Bisect each shard's ascending rows for the start and the stop of each run."""
    row, total = np.empty(1, np.int64), 0
    for run in range(len(runs)):
        inner[run, 0] = shard = runs[run, 0]
        low = 0
        for end in (1, 2):
            high = lengths[shard]
            while low < high:
                middle = (low + high) // 2
                _memcpy(np.intp(row.ctypes.data), addresses[shard] + middle * 8, 8)
                low, high = (middle + 1, high) if row[0] < runs[run, end] else (low, middle)
            inner[run, end] = low
        total += inner[run, 2] - inner[run, 1]
    return total
