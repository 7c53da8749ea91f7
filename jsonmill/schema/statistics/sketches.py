"""Mergeable summaries of bounded size: a distinct count, a filter and a sample."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from jsonmill.extractors.quantiles import Quantiles
from jsonmill.tree.registry import register

_HASHES = 1024
_SAMPLED, _KEPT_CHARACTERS = 512, 256
_CELLS = 1 << 16
_FILTER_BYTES = 1 << 18


@register
@attrs.frozen(eq=False)
class Distinct:
    """The least hashes seen. How closely they crowd tells how many values differ, within 10%."""

    hashes: np.ndarray = attrs.field(factory=lambda: np.empty(0, np.uint64))

    def adding(self, fingerprints: np.ndarray) -> Distinct:
        """This summary with more values, each given as a 64-bit integer."""
        hashes = _mixed(fingerprints)
        if len(self.hashes) == _HASHES:
            hashes = hashes[hashes < self.hashes[-1]]
        return self + Distinct(hashes)

    def __add__(self, other: Distinct) -> Distinct:
        # `np.union1d` hashes before it sorts, and takes five times as long.
        hashes = np.sort(np.concatenate([self.hashes, other.hashes]))
        return Distinct(np.append(hashes[:1], hashes[1:][hashes[1:] > hashes[:-1]][: _HASHES - 1]))

    def estimate(self) -> int:
        """The number of distinct values."""
        if len(self.hashes) < _HASHES:
            return len(self.hashes)
        return round((_HASHES - 1) * 2.0**64 / float(self.hashes[-1]))


@register
@attrs.frozen(eq=False)
class Sample:
    """The strings with the least hashes: a fair sample with exact counts, whatever their order."""

    #: For each hash, the start of its string, and its count.
    entries: dict[int, tuple[str, int]] = attrs.Factory(dict)

    def adding(self, counts: Mapping[str, int], fingerprints: np.ndarray) -> Sample:
        """This sample with more strings, each with its fingerprint."""
        hashes, texts = _mixed(fingerprints), list(counts)
        is_full = len(self.entries) == _SAMPLED
        rows = np.flatnonzero(hashes <= (next(reversed(self.entries)) if is_full else 2**64 - 1))
        rows = rows[hashes[rows].argsort()[:_SAMPLED]]
        entries = [(texts[row][:_KEPT_CHARACTERS], counts[texts[row]]) for row in rows.tolist()]
        return self + Sample(dict(zip(hashes[rows].tolist(), entries)))

    def __add__(self, other: Sample) -> Sample:
        if not other.entries:
            return self
        entries = self.entries | other.entries
        for key in self.entries.keys() & other.entries.keys():
            entries[key] = self.entries[key][0], self.entries[key][1] + other.entries[key][1]
        return Sample({key: entries[key] for key in sorted(entries)[:_SAMPLED]})


@register
@attrs.frozen(eq=False)
class Members:
    """A Bloom filter. It may wrongly claim to hold a value: one in 100, once it holds 100,000."""

    bits: np.ndarray = attrs.field(factory=lambda: np.zeros(_FILTER_BYTES, np.uint8))

    def adding(self, fingerprints: np.ndarray) -> Members:
        """This filter with more values, each given as a 64-bit integer."""
        bits = self.bits.copy()
        places, masks = _places(fingerprints)
        np.bitwise_or.at(bits, places.ravel(), masks.ravel())
        return Members(bits)

    def __add__(self, other: Members) -> Members:
        return Members(self.bits | other.bits)

    def may_hold(self, fingerprints: np.ndarray) -> np.ndarray:
        """False for each value that was surely never added."""
        places, masks = _places(fingerprints)
        return np.all(self.bits[places] & masks, axis=0)


def _places(fingerprints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two bits of a filter for each value: their bytes, and their masks."""
    bits = (_mixed(fingerprints).view(np.int64) >> np.array([[22], [43]])) % (8 * _FILTER_BYTES)
    return bits >> 3, (1 << (bits & 7)).astype(np.uint8)


def _mixed(fingerprints: np.ndarray) -> np.ndarray:
    hashes = fingerprints.astype(np.uint64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        hashes = (hashes ^ (hashes >> np.uint64(31))) * np.uint64(multiplier)
    return hashes


@register
@attrs.frozen(eq=False)
class VectorSample:
    """Of `seen` arrays of one length, all while they are few, then those with the least hashes.

    Null items are NaN.
    """

    rows: np.ndarray
    seen: int

    @classmethod
    def from_version_1(cls, saved: Mapping[str, Any]) -> dict[str, Any]:
        """Today's settings for those of a sample that took every so many arrays."""
        return {"rows": saved["rows"], "seen": saved["seen"]}

    def __add__(self, other: VectorSample) -> VectorSample:
        rows, seen = np.concatenate([self.rows, other.rows]), self.seen + other.seen
        if seen > (most := max(128, _CELLS // rows.shape[1])):
            bits = (rows + 0.0).view(np.uint64)
            factors = _mixed(np.arange(1, rows.shape[1] + 1)) | np.uint64(1)
            hashes = _mixed((bits ^ (bits >> np.uint64(32))) @ factors)
            # Many copies of one array would crowd out all others.
            rows = rows[np.unique(hashes, return_index=True)[1][:most]]
        return VectorSample(rows, seen)

    def standardisation(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """`Quantiles.standardisation` for each position."""
        known = (np.sort(column[~np.isnan(column)]) for column in self.rows.T)
        pairs = [Quantiles(each, np.ones(len(each), np.int64)).standardisation() for each in known]
        centers, scales = zip(*pairs)
        return centers, scales
