"""Small histograms for the report."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jsonmill.schema.statistics.sketches import Quantiles

_BINS = 20
_BLOCKS = "_▁▂▃▄▅▆▇█"


class Histogram(NamedTuple):
    """The height of each bar in percent of the tallest, and the labels that go with them."""

    title: str
    heights: list[int]
    left: str
    right: str
    #: The least value, the quartiles and the greatest.
    quartiles: list[str]

    @classmethod
    def of(cls, title: str, values: Quantiles, label: Callable[[float], str]) -> Histogram:
        """Far outliers join the first or the last bar, so that the other values stay apart."""
        least, low, *middle, high, most = values.at([0, 0.02, 0.25, 0.5, 0.75, 0.98, 1]).tolist()
        # Halves, so that no difference overflows.
        reach = high / 2 - low / 2
        left = low if low / 2 - least / 2 > reach > 0 else least
        right = high if most / 2 - high / 2 > reach > 0 else most
        offsets, width = values.points.clip(left, right) / 2 - left / 2, right / 2 - left / 2
        if width < 1000 and not (values.points % 1).any():
            # Bars of equally many integers, or even values would look like a comb.
            places = 2 * offsets // (2 * width // _BINS + 1)
        else:
            places = np.minimum(offsets / (width or 1) * _BINS, _BINS - 1)
        counts = np.bincount(places.astype(int), values.weights)
        return cls(
            title,
            np.ceil(counts / counts.max() * 100).astype(int).tolist(),
            "≤ " * (left > least) + label(left),
            "≥ " * (right < most) + label(right),
            [label(value) for value in (least, *middle, most)],
        )

    @property
    def blocks(self) -> str:
        """The bars as text, for where styles are stripped."""
        return "".join(_BLOCKS[-(-height * 8 // 100)] for height in self.heights)

    @property
    def outline(self) -> str:
        """The bars as the corners of one CSS polygon, which is far lighter than an element each."""
        corners = ["0 100%"]
        for place, height in enumerate(self.heights):
            top = 100 - max(height, 4) if height else 100
            corners += [f"{100 * x / len(self.heights):.3g}% {top}%" for x in (place, place + 1)]
        return ",".join([*corners, "100% 100%"])
