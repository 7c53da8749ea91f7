"""Mergeable summaries of bounded size: quantiles, a distinct count, a filter and a sample."""

import sys

import attrs
import numpy as np

from jsonmill.tree.registry import register

_POINTS = 512
_HASHES = 1024
_CELLS = 1 << 16
_FILTER_BYTES = 1 << 18


@register
@attrs.frozen(eq=False)
class Quantiles:
    """Sorted values with their weights. It is exact until `compressed` is called."""

    points: np.ndarray = attrs.field(factory=lambda: np.empty(0))
    weights: np.ndarray = attrs.field(factory=lambda: np.empty(0, np.int64))

    def adding(self, points: np.ndarray, weights: np.ndarray) -> Quantiles:
        """This summary with more values."""
        points = np.concatenate([self.points, points])
        order = points.argsort(kind="stable")
        return Quantiles(points[order], np.concatenate([self.weights, weights])[order])

    def __add__(self, other: Quantiles) -> Quantiles:
        return self.adding(other.points, other.weights)

    def compressed(self) -> Quantiles:
        """At most a few hundred of the values, each standing for its neighbours. Both ends stay."""
        if len(self.points) <= _POINTS:
            return self
        ends = self.weights.cumsum()
        buckets = (ends - self.weights / 2) * _POINTS // ends[-1]
        buckets[0], buckets[-1] = -1, _POINTS
        weights = np.add.reduceat(self.weights, np.flatnonzero(np.diff(buckets, prepend=-2)))
        return Quantiles(self.points[ends.searchsorted(weights.cumsum() - weights / 2)], weights)

    def at(self, shares: float | list[float] | np.ndarray) -> np.ndarray:
        """The least values that these shares of all values do not exceed."""
        ends = self.weights.cumsum()
        return self.points[ends.searchsorted(np.multiply(shares, ends[-1]))]

    def standardisation(self) -> tuple[float, float]:
        """A center and a scale that bring ordinary values near 0 and 1, whatever the outliers."""
        if not len(self.points):
            return 0.0, 1.0
        # Halves, so that no difference overflows.
        low, center, high = (self.at([0.25, 0.5, 0.75]) / 2).tolist()
        spread = (high - low) / 1.349
        if not spread and (apart := self.points / 2 != center).any():
            distances = np.abs(self.points[apart] / 2 - center)
            spread = float(Quantiles().adding(distances, self.weights[apart]).at(0.5))
        scale = min(0.5 / spread, sys.float_info.max / 2) if spread else 1.0
        return center * 2, float(f"{scale:.3g}")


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
    """Every `stride`-th of `seen` arrays of one length, with NaN for null items."""

    rows: np.ndarray
    seen: int
    stride: int = 1

    def __add__(self, other: VectorSample) -> VectorSample:
        stride = max(self.stride, other.stride)
        skip = -self.seen % stride // other.stride
        ours = self.rows[:: stride // self.stride]
        rows = np.concatenate([ours, other.rows[skip :: stride // other.stride]])
        while rows.size > _CELLS and len(rows) > 128:
            rows, stride = rows[::2].copy(), stride * 2
        return VectorSample(rows, self.seen + other.seen, stride)

    def standardisation(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """`Quantiles.standardisation` for each position."""
        known = (np.sort(column[~np.isnan(column)]) for column in self.rows.T)
        pairs = [Quantiles(each, np.ones(len(each), np.int64)).standardisation() for each in known]
        centers, scales = zip(*pairs)
        return centers, scales
