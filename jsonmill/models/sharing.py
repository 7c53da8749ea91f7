"""Finding equal rows, so that each distinct subtree is computed once."""

from collections.abc import Iterable, Iterator

import numpy as np

from jsonmill.nodes import ArrayNode, NGrams, Tokens
from jsonmill.nodes.offsets import checked
from jsonmill.tree.jit import kernel

#: Values, and each row's offsets into them; without offsets, every row has equally many.
type Trait = tuple[np.ndarray, np.ndarray | None]

#: Fewer rows than this are quicker to compute than to compare.
MIN_ROWS = 512
_NO_OFFSETS = np.empty(0, np.int64)


def traits_of(leaf: ArrayNode) -> Iterator[Trait]:
    """All that tells the rows of a leaf apart."""
    if not leaf.present.all():
        yield leaf.present, None
    if isinstance(leaf.buffer, NGrams):
        yield leaf.buffer.strings.data, leaf.buffer.strings.offsets
    elif isinstance(leaf.buffer, Tokens):
        yield leaf.buffer.codes, leaf.buffer.offsets
    else:
        yield leaf.buffer.arrays()[0], None


def distinct_rows(count: int, traits: Iterable[Trait]) -> tuple[np.ndarray, np.ndarray] | None:
    """The first of each set of equal rows, and each row's set. None if too few rows repeat."""
    arguments = [_as_arguments(values, offsets, count) for values, offsets in traits]
    hashes = np.zeros(count, np.uint64)
    for each in arguments:
        _mix(*each, hashes)
    firsts, sets = np.empty(count, np.int64), np.empty(count, np.int64)
    slots = np.full(2 << count.bit_length(), -1, np.int32)
    distinct = _group(hashes, slots, firsts, sets)
    if distinct > 0.9 * count:
        return None
    # Equal hashes are no proof.
    exact = all(_agree(*each, firsts, sets) for each in arguments)
    return (firsts[:distinct], sets) if exact else None


def _as_arguments(
    values: np.ndarray, offsets: np.ndarray | None, count: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Read-only bytes, so that one compiled kernel serves every type; offsets; bytes per step."""
    raw = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    step = len(raw) // count if offsets is None else values.itemsize
    offsets = _NO_OFFSETS if offsets is None else checked(offsets, len(values))
    offsets = np.ascontiguousarray(offsets).view()
    raw.flags.writeable = offsets.flags.writeable = False
    return raw, offsets, step


@kernel(inline="always")
def _span(offsets: np.ndarray, step: int, row: int) -> tuple[np.uint64, np.uint64]:
    if len(offsets):
        return np.uint64(offsets[row] * step), np.uint64(offsets[row + 1] * step)
    return np.uint64(row * step), np.uint64((row + 1) * step)


@kernel
def _word(raw: np.ndarray, at: np.uint64) -> np.uint32:
    """Four bytes, which the compiler reads with one load."""
    one = np.uint64(1)
    low = np.uint32(raw[at]) | np.uint32(raw[at + one]) << np.uint32(8)
    high = np.uint32(raw[at + one + one]) | np.uint32(raw[at + one + one + one]) << np.uint32(8)
    return np.uint32(low | high << np.uint32(16))


@kernel
def _mix(raw: np.ndarray, offsets: np.ndarray, step: int, hashes: np.ndarray) -> None:
    odd, four = np.uint64(0x9E3779B97F4A7C15), np.uint64(4)
    for row in range(len(hashes)):
        at, end = _span(offsets, step, row)
        state = (hashes[row] + end - at) * odd
        if end - at >= four:
            while at + four < end:
                state = (state ^ (state >> np.uint64(32)) ^ np.uint64(_word(raw, at))) * odd
                at += four
            state = (state ^ (state >> np.uint64(32)) ^ np.uint64(_word(raw, end - four))) * odd
        else:
            for byte in range(at, end):
                state = (state ^ np.uint64(raw[byte])) * odd
        hashes[row] = state ^ (state >> np.uint64(32))


@kernel
def _group(hashes: np.ndarray, slots: np.ndarray, firsts: np.ndarray, sets: np.ndarray) -> int:
    distinct, mask = 0, len(slots) - 1
    for row in range(len(hashes)):
        slot = np.int64(hashes[row] >> np.uint64(1)) & mask
        while slots[slot] >= 0 and hashes[firsts[slots[slot]]] != hashes[row]:
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], firsts[distinct] = distinct, row
            distinct += 1
        sets[row] = slots[slot]
    return distinct


@kernel
def _agree(
    raw: np.ndarray, offsets: np.ndarray, step: int, firsts: np.ndarray, sets: np.ndarray
) -> bool:
    four, differences = np.uint64(4), np.uint32(0)
    for row in range(len(sets)):
        at, end = _span(offsets, step, row)
        other, other_end = _span(offsets, step, firsts[np.uint64(sets[row])])
        if end - at != other_end - other:
            return False
        if end - at >= four:
            while at + four < end:
                differences |= _word(raw, at) ^ _word(raw, other)
                at, other = at + four, other + four
            differences |= _word(raw, end - four) ^ _word(raw, other_end - four)
        else:
            for byte in range(end - at):
                differences |= raw[at + np.uint64(byte)] ^ raw[other + np.uint64(byte)]
    return differences == 0
