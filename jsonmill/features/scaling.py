"""A table's values on a scale that suits linear models and distances."""

import attrs
import numpy as np
import scipy.sparse

from jsonmill.features.table import FeatureTable
from jsonmill.tree.registry import register

_SHARED_WEIGHT = 0.1


@register
@attrs.frozen(eq=False, repr=False)
class Scaling:
    """Each stored value becomes ``asinh((value - center) / spread) * weight``, as float32.

    Numbers are centred on their medians, so that a missing one is a typical one. Counts keep their
    zero, and rare words weigh more than common ones. Every path then weighs the same in a distance,
    be it one number or a thousand words.
    """

    centers: np.ndarray
    spreads: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, table: FeatureTable, matrix: scipy.sparse.csr_array) -> Scaling:
        """Learn the scale of a result of `table.transform`."""
        by_column, kinds, rows = matrix.tocsc(), table.kinds, matrix.shape[0]
        centers, spreads = np.zeros(len(table)), np.ones(len(table))
        for column in np.flatnonzero(kinds == "number"):
            values = by_column.data[by_column.indptr[column] : by_column.indptr[column + 1]]
            if len(values):
                centers[column] = np.median(values)
                distances = abs(values - centers[column])
                spreads[column] = np.median(distances[distances > 0]) if distances.any() else 1
        rarity = 1 + np.log((1 + rows) / (1 + np.diff(by_column.indptr)))
        weights = np.where(kinds == "token", rarity, 1)
        # What all documents share would make them all alike, yet a later one may lack it.
        weights[(by_column.min(axis=0) != by_column.max(axis=0)).toarray() == 0] = _SHARED_WEIGHT
        scaling = cls(centers, spreads, weights)
        paths = np.unique(np.array(table.paths, object), return_inverse=True)[1]
        lengths = _usual_lengths(scaling.transform(matrix), paths)
        return attrs.evolve(scaling, weights=scaling.weights / lengths[paths])

    def transform(self, matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        """A scaled copy."""
        columns = matrix.indices
        with np.errstate(over="ignore"):
            standard = (matrix.data - self.centers[columns]) / self.spreads[columns]
        values = np.float32(np.arcsinh(standard.clip(-1e30, 1e30)) * self.weights[columns])
        return scipy.sparse.csr_array((values, columns, matrix.indptr), matrix.shape)


def _usual_lengths(matrix: scipy.sparse.csr_array, paths: np.ndarray) -> np.ndarray:
    """For each path, the root mean square length of its columns, in the rows that have any."""
    membership = scipy.sparse.csr_array(
        (np.ones(len(paths)), (np.arange(len(paths)), paths)),
        (len(paths), paths.max(initial=0) + 1),
    )
    squares = matrix.power(2) @ membership
    rows = np.maximum(squares.count_nonzero(axis=0), 1)
    return np.sqrt(np.maximum(squares.sum(axis=0) / rows, 0.25))
