"""Finding equal rows, so that each distinct subtree is computed once."""

from collections.abc import Iterable

import numpy as np

from jsonmill.models.sparsifiers import Trait
from jsonmill.nodes.offsets import checked
from jsonmill.tree.errors import StructureError
from jsonmill.tree.jit import kernel

#: Fewer rows than this are quicker to compute than to compare.
MIN_ROWS = 512
_NO_OFFSETS = np.empty(0, np.int64)


def distinct_rows(
    count: int, traits: Iterable[tuple[np.ndarray, Trait]]
) -> tuple[np.ndarray, np.ndarray] | None:
    """The first of each set of equal rows, and each row's set. None if too few rows repeat.

    Each trait comes with the rows that have it, so that the cost follows the values present.
    """
    arguments = [(rows, *_as_arguments(*trait, len(rows))) for rows, trait in traits]
    hashes, held = np.zeros(count, np.uint64), np.zeros(count, np.int32)
    for number, each in enumerate(arguments):
        _mix(*each, number + 1, hashes, held)
    firsts, sets = np.empty(count, np.int64), np.empty(count, np.int64)
    buckets = np.full(2 << count.bit_length(), -1, np.int32)
    distinct = _group(hashes, buckets, firsts, sets)
    if distinct > 0.9 * count:
        return None
    # Equal hashes are no proof: a row must hold all that the first of its set holds, and no more.
    places, leaders = np.zeros(count, np.int64), firsts.take(sets)
    exact = (held == held.take(leaders)).all() and all(
        _agree(*each, leaders, places) for each in arguments
    )
    return (firsts[:distinct], sets) if exact else None


def _as_arguments(
    values: np.ndarray, offsets: np.ndarray | None, count: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Read-only bytes, so that one compiled kernel serves every type; offsets; bytes per step."""
    if (len(values) if offsets is None else len(offsets) - 1) != count:
        raise StructureError(f"a leaf or a bag does not have values for its {count} rows")
    raw = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    step = len(raw) // count if offsets is None else values.itemsize
    offsets = _NO_OFFSETS if offsets is None else checked(offsets, len(values))
    offsets = np.ascontiguousarray(offsets).view()
    raw.flags.writeable = offsets.flags.writeable = False
    return raw, offsets, step


@kernel(inline="always")
def _span(offsets: np.ndarray, step: int, place: int) -> tuple[np.uint64, np.uint64]:
    if len(offsets):
        return np.uint64(offsets[place] * step), np.uint64(offsets[place + 1] * step)
    return np.uint64(place * step), np.uint64((place + 1) * step)


@kernel
def _word(raw: np.ndarray, at: np.uint64) -> np.uint32:
    """Four bytes, which the compiler reads with one load."""
    one = np.uint64(1)
    low = np.uint32(raw[at]) | np.uint32(raw[at + one]) << np.uint32(8)
    high = np.uint32(raw[at + one + one]) | np.uint32(raw[at + one + one + one]) << np.uint32(8)
    return np.uint32(low | high << np.uint32(16))


@kernel
def _mix(
    rows: np.ndarray,
    raw: np.ndarray,
    offsets: np.ndarray,
    step: int,
    salt: int,
    hashes: np.ndarray,
    held: np.ndarray,
) -> None:
    odd, four = np.uint64(0x9E3779B97F4A7C15), np.uint64(4)
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        at, end = _span(offsets, step, place)
        state = (hashes[row] + (np.uint64(salt) << np.uint64(40)) + end - at) * odd
        if end - at >= four:
            while at + four < end:
                state = (state ^ (state >> np.uint64(32)) ^ np.uint64(_word(raw, at))) * odd
                at += four
            state = (state ^ (state >> np.uint64(32)) ^ np.uint64(_word(raw, end - four))) * odd
        else:
            for byte in range(at, end):
                state = (state ^ np.uint64(raw[byte])) * odd
        hashes[row] = state ^ (state >> np.uint64(32))
        held[row] += 1


@kernel
def _group(hashes: np.ndarray, buckets: np.ndarray, firsts: np.ndarray, sets: np.ndarray) -> int:
    distinct, mask = 0, len(buckets) - 1
    for row in range(len(hashes)):
        at = np.int64(hashes[row] >> np.uint64(1)) & mask
        while buckets[at] >= 0 and hashes[firsts[buckets[at]]] != hashes[row]:
            at = (at + 1) & mask
        if buckets[at] < 0:
            buckets[at], firsts[distinct] = distinct, row
            distinct += 1
        sets[row] = buckets[at]
    return distinct


@kernel
def _agree(
    rows: np.ndarray,
    raw: np.ndarray,
    offsets: np.ndarray,
    step: int,
    leaders: np.ndarray,
    places: np.ndarray,
) -> bool:
    """Whether each of these rows has a trait just as the first of its set has it."""
    four, differences = np.uint64(4), np.uint32(0)
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        places[row], leader = place, leaders[row]
        # `places` still holds those of other traits, so it counts only if `rows` agrees with it.
        twin = places[np.uint64(leader)]
        if twin > place or rows[np.uint64(twin)] != leader:
            return False
        at, end = _span(offsets, step, place)
        other, other_end = _span(offsets, step, twin)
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
