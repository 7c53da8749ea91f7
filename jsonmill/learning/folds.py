"""The folds, which all learners share so that their held-out outputs can be weighed together."""

import numpy as np

FOLDS = 8
_FEWEST_DOCUMENTS = 40


def folds_of(
    strata: np.ndarray,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> np.ndarray | None:
    """A fold from 0 to 7 for each document, or None if there are too few to spare any.

    Documents with one code in `groups` share a fold. With `times`, each fold is one period, and a
    group belongs where it starts. Otherwise every fold gets its share of each of the `strata`.
    Folds ``2 k`` and ``2 k + 1`` together make one of four folds that are just as good.
    """
    units = np.arange(len(strata)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(units)
    if len(strata) < _FEWEST_DOCUMENTS or len(sizes) < 2:
        return None
    shuffled, folds = rng.permutation(len(sizes)), np.empty(len(sizes), np.int64)
    if times is not None:
        starts = np.full(len(sizes), np.inf)
        np.minimum.at(starts, units, times)
        # Documents of one moment stay together.
        _, moments = np.unique(starts, return_inverse=True)
        counts = np.bincount(moments, sizes)
        if len(counts) > 1:
            middles = (counts.cumsum() - counts / 2) / counts.sum()
            return (middles * FOLDS).astype(np.int64)[moments[units]]
    means = np.bincount(units, strata) / sizes
    # Dealt out in the order of the labels, first to the even folds.
    turns = np.arange(FOLDS).reshape(-1, 2).T.ravel()
    folds[shuffled[means[shuffled].argsort(kind="stable")]] = np.resize(turns, len(sizes))
    return folds[units]
