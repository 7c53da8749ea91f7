"""A summary of numbers, from which their scale and their bins are chosen."""

import sys

import attrs
import numpy as np

from jsonmill.tree.registry import register

# Integers may be codes, which need their exact counts.
_POINTS, _INTEGERS = 2048, 1 << 14


@register
@attrs.frozen(eq=False)
class Quantiles:
    """Sorted values with their weights. It is exact until `compressed` is called."""

    points: np.ndarray = attrs.field(factory=lambda: np.empty(0))
    weights: np.ndarray = attrs.field(factory=lambda: np.empty(0, np.int64))
    #: How many of their last bits values may differ in, and have been merged.
    shift: int = 0

    def adding(self, points: np.ndarray, weights: np.ndarray) -> Quantiles:
        """This summary with more values."""
        points = np.concatenate([self.points, points])
        order = points.argsort(kind="stable")
        return Quantiles(points[order], np.concatenate([self.weights, weights])[order], self.shift)

    def __add__(self, other: Quantiles) -> Quantiles:
        coarser, finer = (other, self) if other.shift > self.shift else (self, other)
        return coarser.adding(finer.points, finer.weights)

    def compressed(self) -> Quantiles:
        """A bounded number of the values, each standing for those just below it. Both ends stay.

        Values merge on the finest binary grid that leaves few enough, so the result is the same
        whatever their order, and however often they were compressed on the way.
        """
        if len(self.points) < 2:
            return self
        bits = (self.points + 0.0).view(np.uint64)
        apart, shift = bits[1:] ^ bits[:-1], self.shift
        if np.count_nonzero(apart) >= _POINTS and (
            shift
            or np.count_nonzero(apart) >= _INTEGERS
            or (np.floor(self.points) != self.points).any()
        ):
            shift = max(shift, int(np.partition(apart, -_POINTS)[-_POINTS]).bit_length())
        is_last = np.append(apart >> np.uint64(shift) > 0, True)
        is_last[self.points.searchsorted(self.points[0], "right") - 1] = True
        weights = np.diff(self.weights.cumsum()[is_last], prepend=0)
        return Quantiles(self.points[is_last], weights, shift)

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

    def edges(self, documents: int) -> np.ndarray | None:
        """The edges of bins of equal weight, with finer ones at both ends; None for one bin."""
        # The cube root, as for a histogram: few values would overfit narrow bins.
        count = self.weights.sum()
        bins = int(np.clip(count ** (1 / 3), 4, 8))
        # Rare labels, such as fraud, often lie in a tail. It takes documents to learn that.
        tails = 1 / bins / np.array([3, 9, 27])
        tails = tails[tails * min(count, documents) >= 12]
        edges = np.unique(self.at([*np.linspace(0, 1, bins + 1), *tails, *(1 - tails)]))
        return edges if len(edges) >= 3 else None
