"""Documents as points: once by their words and categories, and once by their numbers."""

import attrs
import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from jsonmill.tree.registry import register

_QUANTILES = 1025
# The deviations from which a number's rarity counts in full, and from which its distance does too.
_DISTANT, _FAR_OUT = 3, 8
_LARGEST = 1e150


@register
@attrs.frozen(eq=False)
class Words:
    """Some columns of a table that count things, as tf-idf at length 1.

    What no two documents share brings none closer. It only takes its share of the length, so that
    a rare word among unique ones does not stand out.
    """

    columns: np.ndarray
    rarities: np.ndarray
    #: The columns of what was seen once at most, and the rarity of that.
    unique: np.ndarray
    utmost: float

    @classmethod
    def fit(cls, matrix: csr_array, columns: np.ndarray, are_unknown: np.ndarray) -> Words:
        """Keep those of the columns that tell documents apart. Some stand for all unknown words."""
        count = matrix.shape[0]
        documents = np.where(are_unknown[columns], 1, (matrix[:, columns] > 0).sum(axis=0))
        rarities, shared = 1 + np.log((1 + count) / (1 + documents)), documents > 1
        telling = shared & (documents < count)
        return cls(columns[telling], rarities[telling], columns[~shared], 1 + np.log(count / 2))

    def points(self, matrix: csr_array) -> csr_array:
        """A row for each document."""
        counts = matrix[:, self.columns]
        counts.data = (counts.data > 0) * (1 + np.log(counts.data.clip(min=1)))
        weighted = counts @ diags_array(self.rarities)
        own = matrix[:, self.unique].sum(axis=1) * self.utmost**2
        lengths = np.sqrt(weighted.multiply(weighted).sum(axis=1) + own)
        # Documents with no words at all are like each other.
        weighted = hstack([weighted, csr_array(lengths[:, None] == 0)], "csr", np.float32)
        weighted.data /= np.where(lengths, lengths, 1).repeat(np.diff(weighted.indptr))
        return weighted


@register
@attrs.frozen(eq=False)
class Measures:
    """Some columns of a table that hold numbers, with the distribution of each."""

    columns: np.ndarray
    #: Of shape (quantiles, columns), from the least value to the greatest.
    quantiles: np.ndarray
    spreads: np.ndarray
    #: How many documents had each.
    counts: np.ndarray

    @classmethod
    def fit(cls, matrix: csr_array, columns: np.ndarray) -> Measures:
        """Keep those of the columns that enough documents have."""
        by_column = matrix[:, columns].tocsc()
        by_column.data = by_column.data.clip(-_LARGEST, _LARGEST)
        kept = np.flatnonzero((counts := np.diff(by_column.indptr)) > 2)
        quantiles, spreads = np.empty((_QUANTILES, len(kept))), np.empty(len(kept))
        for place, column in enumerate(kept):
            values = by_column.data[by_column.indptr[column] : by_column.indptr[column + 1]]
            quantiles[:, place] = np.quantile(values, np.linspace(0, 1, _QUANTILES))
            # A few values far out must not hide each other. Beside a constant, all else is far out.
            ordinary = values.clip(*np.quantile(values, [0.02, 0.98], method="closest_observation"))
            usual = ordinary.std() if np.ptp(ordinary) else values.std() * (np.ptp(values) > 0)
            spreads[place] = usual or max(abs(values[0]), 1) / 100
        return cls(columns[kept], quantiles, spreads, counts[kept])

    @property
    def medians(self) -> np.ndarray:
        """The median of each column."""
        return self.quantiles[len(self.quantiles) // 2]

    @property
    def usual(self) -> np.ndarray:
        """Of shape (2, columns): the bounds that leave out 2% of the values at either end."""
        return self.quantiles[[_QUANTILES // 50, -1 - _QUANTILES // 50]]

    def values(self, matrix: csr_array) -> np.ndarray:
        """A dense row for each document, with NaN where it has no such number."""
        stored = matrix[:, self.columns].tocoo()
        values = np.full(stored.shape, np.nan)
        values[stored.row, stored.col] = stored.data.clip(-_LARGEST, _LARGEST)
        return values

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """How many spreads each value lies above its median."""
        with np.errstate(over="ignore"):
            return np.nan_to_num((values - self.medians) / self.spreads).clip(-_LARGEST, _LARGEST)

    def points(self, values: np.ndarray) -> csr_array:
        """A row for each document."""
        return csr_array(4 * np.arcsinh(self.deviations(values) / 4), dtype=np.float32)

    def surprises(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each value, two measures of how far it lies in a tail: a wide and a strict one.

        Both start from minus the log of the share of values as extreme. The end of an even
        distribution is as rare as any tail, so rarity counts only as far as the value is distant.
        """
        shares = np.empty(values.shape)
        for column, (edges, each) in enumerate(zip(self.quantiles.T, values.T)):
            below, above = edges.searchsorted(each, "right"), len(edges) - edges.searchsorted(each)
            shares[:, column] = 2 * np.minimum(below, above) / len(edges)
        rarities = -np.log((shares + 1 / self.counts).clip(max=1))
        distances = np.abs(self.deviations(values))
        beyond = np.log((distances / _FAR_OUT).clip(min=1))
        wide, strict = (rarities * (distances / full).clip(max=1) for full in (_DISTANT, _FAR_OUT))
        return wide + beyond, strict + beyond
