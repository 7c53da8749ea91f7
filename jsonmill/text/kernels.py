"""Compiled loops over UTF-8 bytes: a hash table of strings, and what is built on it.

They share a file because numba's cache does not notice a change to a callee in another one.
Positions are unsigned, which spares the test for a negative index.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as u64

from jsonmill.nodes.strings import Strings
from jsonmill.tree.jit import kernel

Array = np.ndarray

_0, _1, _8, _32 = map(u64, (0, 1, 8, 32))
_ANY_SIZE = 255
_MIX = u64(0x9E3779B97F4A7C15)
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], u64)
_SLOT = np.dtype([("head", u64), ("size", np.uint32), ("id", np.int32)], align=True)


# These loops allocate nothing, and counting references to their arrays would double their time.
loop = kernel(_nrt=False, forceinline=True)


def unsigned(positions: Array) -> Array:
    """Positions in the one form that the loops are compiled for."""
    return np.require(positions, np.int64, ["C", "W"]).view(u64)


def padded(data: Array) -> Array:
    """A copy of some bytes that can be read eight at a time from any position."""
    return np.concatenate((data, np.zeros(8, np.uint8)))


class HashTable(NamedTuple):
    """A hash table from strings to ids, with linear probing.

    A slot holds the first eight bytes of its key, so most words need no second look.
    """

    slots: Array
    places: Array
    keys: Array

    @classmethod
    def of(cls, keys: Sequence[str], ids: Array) -> HashTable:
        """Build the table of distinct keys."""
        strings = Strings.of(keys)
        slots = np.zeros(2 << len(keys).bit_length(), _SLOT)
        slots["id"] = -1
        table = cls(slots, np.zeros(len(slots), u64), padded(strings.data))
        _insert(table, unsigned(strings.offsets), ids.astype(np.int32))
        return table

    def find(self, data: Array, starts: Array, ends: Array, default: int) -> Array:
        """The id of each ``data[starts[i]:ends[i]]``, as int32."""
        ids = np.empty(len(starts), np.int32)
        _find_all(self, padded(data), unsigned(starts), unsigned(ends), default, ids)
        return ids


@loop
def _block(data: Array, start: u64, size: u64) -> u64:
    """Up to eight bytes as one number. LLVM turns the loop into a single load."""
    block = _0
    for i in range(8):
        block |= u64(data[start + u64(i)]) << u64(8 * i)
    return block & _MASKS[min(size, _8)]


@loop
def _hash(data: Array, start: u64, size: u64) -> u64:
    mixed = (_block(data, start, size) + size) * _MIX
    done = _8
    while done < size:
        mixed = (mixed ^ (mixed >> _32) ^ _block(data, start + done, size - done)) * _MIX
        done += _8
    return (mixed ^ (mixed >> _32)) * _MIX >> _32


@loop
def _insert(table: HashTable, offsets: Array, ids: Array) -> None:
    slots, places, keys = table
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


@loop
def _find(table: HashTable, data: Array, start: u64, size: u64) -> int:
    slots, places, keys = table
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


@loop
def _find_all(
    table: HashTable, data: Array, starts: Array, ends: Array, default: int, ids: Array
) -> None:
    for i in range(len(ids)):
        found = _find(table, data, starts[i], ends[i] - starts[i])
        ids[i] = found if found >= 0 else default


class Pieces(NamedTuple):
    """A WordPiece vocabulary and its options, as `cut` reads them.

    ``reach[i]`` bounds the size of the pieces whose first four bytes hash to ``i``.
    """

    first: HashTable
    later: HashTable
    reach: Array
    max_bytes: int
    max_chars: int
    split_unknown: bool

    @classmethod
    def of(cls, first: Mapping[str, int], later: Mapping[str, int], *options: Any) -> Pieces:
        """From the pieces that may begin a word, and those that may go on with one."""
        tables, reach = [], np.full((2, 1 << 16), 3, np.uint8)
        for pieces, bounds in zip((first, later), reach):
            tables.append(HashTable.of(list(pieces), np.fromiter(pieces.values(), np.int32)))
            _note_reach(tables[-1].slots, bounds)
        return cls(tables[0], tables[1], reach, *options)

    def cut(self, words: Strings, unknown: tuple[int, int]) -> tuple[Array, Array, Array]:
        """Gives the ids, the pieces' offsets into the bytes, and the words' offsets into both.

        `unknown` holds the id for an unknown piece at the start of a word, and for a later one.
        """
        ids = np.empty(len(words.data), np.int32)
        cuts, offsets = np.empty(len(ids) + 1, np.int64), np.empty(len(words) + 1, np.int64)
        _cut(self, padded(words.data), unsigned(words.offsets), *unknown, ids, cuts, offsets)
        return ids[: offsets[-1]], cuts[: offsets[-1] + 1], offsets


@loop
def _bucket(head: u64) -> u64:
    return (head << _32) * _MIX >> u64(48)


@loop
def _note_reach(slots: Array, reach: Array) -> None:
    for at in range(len(slots)):
        bucket = _bucket(slots[at].head)
        reach[bucket] = max(reach[bucket], min(slots[at].size, _ANY_SIZE))


@loop
def _too_long(pieces: Pieces, data: Array, start: u64, end: u64) -> bool:
    chars = 0
    for i in range(start, end):
        chars += data[i] & 0xC0 != 0x80
    return bool(end - start > pieces.max_bytes or chars > pieces.max_chars)


@loop
def _cut(
    pieces: Pieces, data: Array, bounds: Array, unknown: int, later_unknown: int,
    ids: Array, cuts: Array, offsets: Array,
) -> None:  # fmt: skip
    short = u64(min(pieces.max_bytes, pieces.max_chars))
    count = cuts[0] = offsets[0] = _0
    for word in range(len(bounds) - 1):
        start, end, first = bounds[word], bounds[word + 1], count
        at = start
        if end - start > short and _too_long(pieces, data, start, end):
            ids[count], cuts[count + _1] = unknown, end
            count, at = count + _1, end
        elif end > start:
            # Most words are pieces themselves.
            found = _find(pieces.first, data, start, end - start)
            if found >= 0:
                ids[count], cuts[count + _1] = found, end
                count += _1
                offsets[word + 1] = count
                continue
        table, part = pieces.first, _0
        while at < end:
            # Pieces are whole characters, so a match never ends inside one.
            reach = pieces.reach[part, _bucket(_block(data, at, _8))]
            size = min(end - at, u64(reach)) if reach < _ANY_SIZE else end - at
            found = _find(table, data, at, size)
            while found < 0 and size > _1:
                size -= _1
                found = _find(table, data, at, size)
            if found < 0 and pieces.split_unknown:
                found = unknown if at == start else later_unknown
                while at + size < end and data[at + size] & 0xC0 == 0x80:
                    size += _1
            elif found < 0:
                found, count, size = unknown, first, end - at
            at += size
            ids[count], cuts[count + _1] = found, at
            count += _1
            table, part = pieces.later, _1
        offsets[word + 1] = count
