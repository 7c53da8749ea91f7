"""Plots as the coordinates that the page's template draws."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

#: The side of the area that is drawn on.
SIDE = 200
_MOST_POINTS = 400

type Points = tuple[Sequence[float] | np.ndarray, Sequence[float] | np.ndarray]


class Axis(NamedTuple):
    """A title, and the range that is shown."""

    title: str
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def around(cls, title: str, *values: np.ndarray) -> Axis:
        """An axis with room for some values."""
        low, high = float(min(map(np.min, values))), float(max(map(np.max, values)))
        margin = (high / 25 - low / 25) or abs(high) / 10 or 1.0
        return cls(title, low - margin, high + margin)

    def place(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        """How far along the axis some values are."""
        halves = np.asarray(values, np.float64) / 2 - self.low / 2
        return (halves / (self.high / 2 - self.low / 2) * SIDE).round(1)

    def ticks(self) -> list[tuple[float, str]]:
        """The places and the texts of a few round numbers."""
        rough = self.high / 5 - self.low / 5
        if not 1e-300 < rough < 1e300:
            return []
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(k * power for k in (1, 2, 5, 10) if k * power >= rough)
        values = np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1) * step
        digits = max(1, math.ceil(math.log10(np.abs(values).max(initial=step) / power)) + 1)
        texts = [f"{value:,.0f}" if 1 <= step < 1e4 else f"{value:.{digits}g}" for value in values]
        return list(zip(self.place(values).tolist(), texts))


class Chart(NamedTuple):
    """Lines and dots, over a dashed `guide` that the `note` explains."""

    title: str
    note: str
    x: Axis
    y: Axis
    guide: Points
    line: Points = ((), ())
    dots: Points = ((), ())

    def places(self, points: Points) -> list[tuple[float, float]]:
        """Where some points are drawn. Many are thinned out evenly, and both ends stay."""
        across, down = self.x.place(points[0]), (SIDE - self.y.place(points[1])).round(1)
        kept = np.linspace(0, len(across) - 1, min(len(across), _MOST_POINTS)).astype(int)
        return list(zip(across[kept].tolist(), down[kept].tolist()))
