"""Compiled loops over UTF-8 bytes: a hash table of strings, and what is built on it.

They share a file because numba's cache does not notice a change to a callee in another one.
Positions are unsigned, which spares the test for a negative index.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64 as u64

from jsonmill.nodes.strings import Strings
from jsonmill.tree.jit import kernel

Array = np.ndarray

_0, _1, _8, _32, _64 = map(u64, (0, 1, 8, 32, 64))
_MIX = u64(0x9E3779B97F4A7C15)
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], u64)
_SLOT = np.dtype([("head", u64), ("size", np.uint32), ("id", np.int32)], align=True)


def padded(data: Array) -> Array:
    """A copy of some bytes that can be read eight at a time from any position."""
    return np.concatenate((data, np.zeros(8, np.uint8)))


class Table(NamedTuple):
    """A hash table from strings to ids, with linear probing.

    A slot holds the first eight bytes of its key, so most words need no second look.
    """

    slots: Array
    places: Array
    keys: Array

    @classmethod
    def of(cls, keys: Sequence[str], ids: Array) -> "Table":
        """Build the table of distinct keys."""
        strings = Strings.of(keys)
        slots = np.zeros(4 << len(keys).bit_length(), _SLOT)
        slots["id"] = -1
        table = cls(slots, np.zeros(len(slots), u64), padded(strings.data))
        _insert(*table, strings.offsets.view(u64), ids.astype(np.int32))
        return table

    def find(self, data: Array, starts: Array, ends: Array, default: int) -> Array:
        """The id of each ``data[starts[i]:ends[i]]``, as int32."""
        ids = np.empty(len(starts), np.int32)
        _find_all(*self, padded(data), starts.view(u64), ends.view(u64), default, ids)
        return ids


@kernel
def _block(data, start, size):
    """Up to eight bytes as one number. LLVM turns the loop into a single load."""
    block = _0
    for i in range(8):
        block |= u64(data[start + u64(i)]) << u64(8 * i)
    return block & _MASKS[min(size, _8)]


@kernel
def _hash(data, start, size):
    mixed = (_block(data, start, size) + size) * _MIX
    done = _8
    while done < size:
        mixed = (mixed ^ (mixed >> _32) ^ _block(data, start + done, size - done)) * _MIX
        done += _8
    return (mixed ^ (mixed >> _32)) * _MIX >> _32


@kernel
def _insert(slots, places, keys, offsets, ids):
    mask = u64(len(slots) - 1)
    for i in range(len(ids)):
        start, size = offsets[i], offsets[i + 1] - offsets[i]
        at = _hash(keys, start, size) & mask
        while slots[at].id >= 0:
            at = (at + _1) & mask
        slots[at].head = _block(keys, start, size)
        slots[at].size = size
        slots[at].id = ids[i]
        places[at] = start


@kernel
def _find(slots, places, keys, data, start, size):
    mask = u64(len(slots) - 1)
    head = _block(data, start, size)
    at = _hash(data, start, size) & mask
    while slots[at].id >= 0:
        if slots[at].head == head and slots[at].size == size:
            done = _8
            while done < size and (
                _block(data, start + done, size - done)
                == _block(keys, places[at] + done, size - done)
            ):
                done += _8
            if done >= size:
                break
        at = (at + _1) & mask
    return slots[at].id


@kernel
def _find_all(slots, places, keys, data, starts, ends, default, ids):
    for i in range(len(ids)):
        found = _find(slots, places, keys, data, starts[i], ends[i] - starts[i])
        ids[i] = found if found >= 0 else default
