"""The loops of `ExtractTokens`, over UTF-8 bytes. They have their own file as they load numba.

Positions are unsigned, which spares the test for a negative index.
"""

import sys

import numpy as np
from numpy import uint64 as u64

from jsonmill.nodes.strings import Strings
from jsonmill.text.kernels import loop, unsigned

Array = np.ndarray

_0, _1, _2, _3, _4, _32 = map(u64, (0, 1, 2, 3, 4, 32))
_OTHER, _LETTER, _DIGIT = range(3)
_SPACE, _QUOTE, _ZERO, _COLON, _EQUALS, _W = b' "0:=w'
_MIX = u64(0x9E3779B97F4A7C15)


def _classes() -> Array:
    characters = np.arange(sys.maxunicode + 1, dtype=np.uint32).view("U1")
    return np.strings.isalnum(characters).astype(np.uint8) + np.strings.isdecimal(characters)


_CLASSES = _classes()


def spell(lowered: Strings, wholes: Strings, short: Array, trigrams: bool) -> tuple[Strings, Array]:
    """The tokens of some strings, and each string's offsets into them.

    A string that is `short` gives the next of `wholes`, then its words, then any trigrams. Another
    gives its words alone.
    """
    size, count = len(lowered.data), len(lowered)
    # A byte makes at most a word of four bytes, and a part of three trigrams.
    data = np.empty(7 * size + len(wholes.data) + 8 * count, np.uint8)
    ends, offsets = np.empty(2 * size + count + 1, np.int64), np.empty(count + 1, np.int64)
    scratch = np.empty(size + 2, np.uint8)
    texts = (*_arrays(lowered), *_arrays(wholes))
    _spell(*texts, short, trigrams, _CLASSES, scratch, data, ends.view(u64), offsets.view(u64))
    ends = ends[: offsets[-1] + 1]
    return Strings(data[: ends[-1]], ends), offsets


def count(tokens: Strings, weights: Array) -> tuple[Strings, Array]:
    """The distinct tokens in order of first appearance, and the total weight of each."""
    slots = np.full(2 << len(tokens).bit_length(), -1, np.int64)
    totals = np.zeros(len(tokens), np.int64)
    _count(*_arrays(tokens), weights, slots, totals)
    firsts = totals.nonzero()[0]
    return tokens.take(firsts), totals[firsts]


def _arrays(strings: Strings) -> tuple[Array, Array]:
    # Read-only data alone, so that each loop is compiled only once.
    data = strings.data.view()
    data.flags.writeable = False
    return data, unsigned(strings.offsets)


@loop
def _size(first: int) -> u64:
    """The bytes of a character, from its first."""
    return _1 if first < 0x80 else _2 if first < 0xE0 else _3 if first < 0xF0 else _4


@loop
def _character(data: Array, at: u64, classes: Array) -> tuple[int, u64]:
    """The class of a character, and where the next one starts."""
    first = data[at]
    if first < 0x80:
        return classes[first], at + _1
    size = _size(first)
    point = u64(first) & (u64(0x7F) >> size)
    for i in range(_1, size):
        point = point << u64(6) | u64(data[at + i] & 0x3F)
    return classes[point], at + size


@loop
def _copy(data: Array, start: u64, end: u64, out: Array, to: u64) -> u64:
    while start < end:
        out[to] = data[start]
        start, to = start + _1, to + _1
    return to


@loop
def _words(
    data: Array, at: u64, end: u64, classes: Array, out: Array, ends: Array, count: u64
) -> u64:
    """Write each run of letters and each run of digits."""
    while at < end:
        kind, second = _character(data, at, classes)
        if kind == _OTHER:
            at = second
            continue
        to = ends[count]
        out[to], out[to + _1] = _W, _COLON
        to, at = _copy(data, at, second, out, to + _2), second
        while at < end:
            next_kind, after = _character(data, at, classes)
            if next_kind != kind:
                break
            to, at = _copy(data, at, after, out, to), after
        out[to] = _SPACE
        count += _1
        ends[count] = to + u64(at == second)
    return count


@loop
def _trigrams(
    data: Array, at: u64, end: u64, classes: Array, padded: Array,
    out: Array, ends: Array, count: u64,
) -> u64:  # fmt: skip
    """Write each three characters of a string between blanks, with 0 for a run of digits."""
    padded[0], size, was_digit = _SPACE, _1, False
    while at < end:
        kind, after = _character(data, at, classes)
        if kind != _DIGIT:
            size = _copy(data, at, after, padded, size)
        elif not was_digit:
            padded[size] = _ZERO
            size += _1
        at, was_digit = after, kind == _DIGIT
    padded[size] = _SPACE
    first, second = _0, _1
    while second < size:
        third = second + _size(padded[second])
        ends[count + _1] = _copy(padded, first, third + _size(padded[third]), out, ends[count])
        first, second, count = second, third, count + _1
    return count


@loop
def _spell(
    data: Array, bounds: Array, wholes: Array, whole_bounds: Array, short: Array, trigrams: bool,
    classes: Array, scratch: Array, out: Array, ends: Array, offsets: Array,
) -> None:  # fmt: skip
    count = whole = ends[0] = offsets[0] = _0
    for row in range(len(short)):
        if short[row]:
            start, end, to = whole_bounds[whole], whole_bounds[whole + _1], ends[count]
            out[to], out[to + _1] = _EQUALS, _QUOTE
            to = _copy(wholes, start, end, out, to + _2)
            out[to], out[to + _1] = _QUOTE, _SPACE
            count, whole = count + _1, whole + _1
            ends[count] = to + _1 + u64(start == end)
        start, end = bounds[row], bounds[row + 1]
        count = _words(data, start, end, classes, out, ends, count)
        if short[row] and trigrams:
            count = _trigrams(data, start, end, classes, scratch, out, ends, count)
        offsets[row + 1] = count


@loop
def _same(data: Array, one: u64, other: u64, size: u64) -> bool:
    done = _0
    while done < size and data[one + done] == data[other + done]:
        done += _1
    return bool(done == size)


@loop
def _count(data: Array, bounds: Array, weights: Array, slots: Array, totals: Array) -> None:
    """Add each token's weight at its first occurrence, which `slots` finds by linear probing."""
    mask = u64(len(slots) - 1)
    for token in range(len(weights)):
        start, size = bounds[token], bounds[token + 1] - bounds[token]
        mixed = _0
        for i in range(start, start + size):
            mixed = (mixed + u64(data[i]) + _1) * _MIX
        at = (mixed >> _32) & mask
        while slots[at] >= 0:
            other, end = bounds[slots[at]], bounds[slots[at] + 1]
            if end - other == size and _same(data, start, other, size):
                break
            at = (at + _1) & mask
        if slots[at] < 0:
            slots[at] = token
        totals[slots[at]] += weights[token]
