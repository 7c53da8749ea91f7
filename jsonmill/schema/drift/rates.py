"""Shares, and whether two of them differ by more than noise."""

import math

import attrs


@attrs.frozen
class Rate:
    """So many hits among so many values, from at most so many documents."""

    hits: int
    total: int
    documents: int

    @property
    def share(self) -> float:
        return self.hits / max(1, self.total)

    def chance_of(self, other: Rate) -> float:
        """How likely noise is to set two rates this far apart: their likelihood ratio."""
        sizes = [min(rate.total, rate.documents) for rate in (self, other)]
        if not all(sizes):
            return 1.0
        pooled = (self.share * sizes[0] + other.share * sizes[1]) / sum(sizes)
        evidence = sum(
            size * seen * math.log(seen / expected)
            for size, rate in zip(sizes, (self, other))
            for seen, expected in ((rate.share, pooled), (1 - rate.share, 1 - pooled))
            if seen and expected
        )
        return math.exp(-evidence)
