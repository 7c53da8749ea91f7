"""Which documents are trained on, and which are scored."""

from typing import Any

import numpy as np

from jsonmill.tree.errors import LabelError, brief

#: Positions to train on, and positions to score.
type Split = tuple[np.ndarray, np.ndarray]


class Splitter:
    """Splits that keep each group on one side, and with times never train on the future.

    Parameters
    ----------
    strata : a number for each row, such that like labels sort together
    groups, times : a code and a number for each row, or None
    """

    def __init__(
        self, strata: np.ndarray, groups: np.ndarray | None, times: np.ndarray | None, seed: int
    ) -> None:
        self._strata, self._groups, self._times = strata, groups, times
        self._units = np.unique(
            np.arange(len(strata)) if groups is None else groups, return_inverse=True
        )[1]
        self._sizes, self._rng = np.bincount(self._units), np.random.default_rng(seed)

    @property
    def manner(self) -> str:
        """How documents are held out, in words."""
        if self._times is None:
            return "at random" if self._groups is None else "by group"
        return "by time" if self._groups is None else "by time and group"

    def folds(self, cv: Any) -> list[Split]:
        """So many splits, or those of a scikit-learn splitter."""
        if hasattr(cv, "split") and not isinstance(cv, str):
            return self._checked(list(cv.split(self._strata, self._strata, self._groups)))
        if not isinstance(cv, int | np.integer) or cv < 2:
            raise ValueError(f"cv is a number of folds from 2 up, or a splitter, not {brief(cv)}")
        if self._times is not None:
            # The first period is only trained on.
            splits = self._periods(np.arange(1, cv + 1) / (cv + 1))
        else:
            folds = np.empty(len(self._sizes), np.int64)
            folds[self._in_order()] = np.arange(len(folds)) % cv
            splits = [_apart(folds[self._units] == k) for k in range(min(cv, len(folds)))]
        if len(splits) < cv:
            what = "documents" if self._groups is None else "groups"
            what = what if self._times is None else f"{what} that start at different times"
            raise LabelError(f"there are too few {what} for {cv} folds")
        return splits

    def holdout(self, share: float) -> Split:
        """One split that scores about a share of the rows. It may have none to score."""
        if self._times is not None:
            return (self._periods(np.array([1 - share])) or [_apart(self._units < 0)])[0]
        # Even steps through the sorted labels give each class its share, to within one.
        steps = np.floor(np.arange(len(self._sizes) + 1) * share + self._rng.random())
        held = np.zeros(len(self._sizes), bool)
        held[self._in_order()] = np.diff(steps) > 0
        if self._strata.dtype.kind == "i":  # Something of every class is left to train on.
            _, firsts, codes = np.unique(self._strata, return_index=True, return_inverse=True)
            held[self._units[firsts[np.bincount(codes, ~held[self._units]) == 0]]] = False
        return _apart(held[self._units] & ~held.all())

    def _in_order(self) -> np.ndarray:
        """The groups by their labels, and otherwise at random."""
        means = np.bincount(self._units, self._strata) / self._sizes
        return np.lexsort((self._rng.random(len(means)), means))

    def _periods(self, shares: np.ndarray) -> list[Split]:
        """A split for each period after so many of the rows. A group belongs where it starts."""
        assert self._times is not None
        starts = np.full(len(self._sizes), np.inf)
        np.minimum.at(starts, self._units, self._times)
        moments, counts = np.unique(starts := starts[self._units], return_counts=True)
        if len(moments) < 2:
            return []
        before = counts.cumsum()[:-1] / len(starts)
        cuts = moments[1:][np.unique([np.abs(before - share).argmin() for share in shares])]
        return [
            (np.flatnonzero(self._times < cut), np.flatnonzero((cut <= starts) & (starts < end)))
            for cut, end in zip(cuts, [*cuts[1:], np.inf])
        ]

    def _checked(self, splits: list[Split]) -> list[Split]:
        for train, test in splits:
            if np.isin(self._units[test], self._units[train]).any():
                raise LabelError("cv puts a group on both sides of a split; give a number of folds")
            if self._times is not None and self._times[train].max() >= self._times[test].min():
                raise LabelError("cv would train on the future; give a number of folds")
        return [(np.unique(train), np.unique(test)) for train, test in splits]


def _apart(held: np.ndarray) -> Split:
    return np.flatnonzero(~held), np.flatnonzero(held)
