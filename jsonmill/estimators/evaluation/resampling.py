"""How far a score would move on another sample: a Bayesian bootstrap over groups.

Every score is a function of a few weighted totals, so all resamples are one sparse product.
"""

import numpy as np
from scipy import sparse, stats

_RESAMPLES = 400
#: Of more groups than this, several are drawn as one. That costs next to no precision.
_MOST_BLOCKS = 1000
_MOST_STEPS = 500
#: What a 95% interval leaves out at each end.
_TAIL = 0.025


class Resamples:
    """Random weights for the rows, alike within a group. The first resample is the sample itself.

    Weights, unlike draws, never leave a resample without a rare class.
    """

    def __init__(self, groups: np.ndarray, weights: np.ndarray) -> None:
        rng = np.random.default_rng(0)
        self._groups = np.unique(groups, return_inverse=True)[1]
        self.count = int(self._groups.max()) + 1
        self._blocks = (rng.permutation(self.count) % _MOST_BLOCKS)[self._groups]
        self._draws = rng.exponential(size=(min(self.count, _MOST_BLOCKS), 1 + _RESAMPLES))
        self._draws[:, 0] = 1
        self._weights = weights / weights.max()

    def totals(self, values: np.ndarray, bins: np.ndarray, size: int) -> np.ndarray:
        """The weighted sum of the values in each bin, of shape (size, resamples)."""
        entries = self._weights * values, (bins, self._blocks)
        return sparse.coo_array(entries, (size, len(self._draws))) @ self._draws

    def means(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean of each column of values, of shape (columns, resamples)."""
        rows = np.arange(len(values))
        blocks = sparse.csr_array((self._weights, (self._blocks, rows)))
        return (blocks @ values).T @ self._draws / (blocks.sum(axis=1) @ self._draws)

    def rankings(self, truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The area under the ROC curve, and the average precision, in each resample."""
        cuts = np.unique(-scores[truth])
        cuts = cuts[np.linspace(0, len(cuts) - 1, min(len(cuts), _MOST_STEPS)).astype(int)]
        # From the highest score down, a bin between each two cuts, and one for the ties with each.
        bins = cuts.searchsorted(-scores) + cuts.searchsorted(-scores, "right")
        hits, misses = (self.totals(side, bins, 2 * len(cuts) + 1) for side in (truth, ~truth))
        found, shares = hits.cumsum(axis=0), misses / misses.sum(axis=0)
        precision = ratio(found, found + misses.cumsum(axis=0))
        area = (shares * (found - hits / 2)).sum(axis=0)
        return area / found[-1], (hits * precision).sum(axis=0) / found[-1]

    def groups_among(self, rows: np.ndarray) -> int:
        """The number of groups that some rows belong to."""
        return len(np.unique(self._groups[rows]))

    def interval(
        self, score: float, resampled: np.ndarray, low: float, high: float
    ) -> tuple[float, float]:
        """The 95% interval of a score that lies from `low` to `high`."""
        if self.count < 2 or not np.isfinite(resampled).all():
            return low, high
        # Few groups understate their own spread, as in Student's test.
        student = stats.t.isf(_TAIL, self.count - 1) / stats.norm.isf(_TAIL)
        stretch = student * np.sqrt((self.count + 1) / (self.count - 1))
        below, above = np.quantile(resampled[1:] - resampled[0], [_TAIL, 1 - _TAIL]) * stretch
        return max(low, score + min(0, float(below))), min(high, score + max(0, float(above)))

    def share_interval(
        self, score: float, resampled: np.ndarray, trials: int
    ) -> tuple[float, float]:
        """The same for a score from 0 to 1, which rests on so many independent trials.

        No resample of a faultless few has a fault. Clopper and Pearson's bound covers that.
        """
        low, high = self.interval(score, resampled, 0.0, 1.0)
        luck = _TAIL ** (1 / max(1, trials))
        return min(low, score * luck), max(high, 1 - (1 - score) * luck)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """``part / whole``, and zero where there is no whole."""
    return part / np.where(whole > 0, whole, 1)
