"""Distances to the nearest of a bounded sample of training documents."""

import functools

import attrs
import numpy as np
from scipy.sparse import csr_array

from jsonmill.tree.registry import register

# The neighbours are a share of the documents, to see past a cluster of like anomalies. So a sample
# serves as well as all of them, and the time for a document does not grow with their number.
_SAMPLE, _DOCUMENTS_PER_NEIGHBOUR, _FEWEST_NEIGHBOURS = 1024, 30, 10
_SAME = 1e-5


@register
@attrs.frozen(eq=False)
class Neighbours:
    """The rows of a sparse matrix, as its three arrays and its shape.

    With `has_unit_rows`, a row that is shorter than 1 has the rest of its length to itself.
    """

    parts: tuple[np.ndarray, np.ndarray, np.ndarray]
    shape: tuple[int, int]
    has_unit_rows: bool

    @classmethod
    def fit(
        cls, matrix: csr_array, rng: np.random.Generator, has_unit_rows: bool = False
    ) -> Neighbours:
        """Keep a sample of the rows."""
        sample = matrix[rng.permutation(matrix.shape[0])[:_SAMPLE]]
        return cls((sample.data, sample.indices, sample.indptr), sample.shape, has_unit_rows)

    @functools.cached_property
    def _columns(self) -> np.ndarray:
        matrix = csr_array(self.parts, self.shape)
        matrix.check_format()
        return matrix.T.toarray(order="C")

    @functools.cached_property
    def _squares(self) -> np.ndarray:
        return np.einsum("ij,ij->j", self._columns, self._columns)

    def _squared_distances(self, matrix: csr_array) -> np.ndarray:
        own = matrix.multiply(matrix).sum(axis=1)[:, None]
        products = matrix @ self._columns
        squares = own + self._squares - 2 * products
        # A training document is not its own neighbour, so it scores as a new one like it would.
        rows, nearest = np.arange(len(squares)), squares.argmin(axis=1)
        is_same = squares[rows, nearest] <= _SAME * (1 + own[:, 0])
        squares = (2 - 2 * products if self.has_unit_rows else squares).clip(min=0)
        squares[rows[is_same], nearest[is_same]] = np.inf
        return squares

    @property
    def _count(self) -> int:
        usual = max(_FEWEST_NEIGHBOURS, self.shape[0] // _DOCUMENTS_PER_NEIGHBOUR)
        return max(1, min(usual, (self.shape[0] - 1) // 2))

    def distances(self, matrix: csr_array) -> np.ndarray:
        """For each row, the mean distance to its neighbours."""
        nearest = np.partition(self._squared_distances(matrix), self._count - 1, axis=1)
        return np.sqrt(nearest[:, : self._count]).mean(axis=1, dtype=np.float64)

    def differences(self, row: csr_array) -> np.ndarray:
        """For each column, how far one row lies above the mean of its neighbours."""
        nearest = self._squared_distances(row)[0].argsort(kind="stable")[: self._count]
        return row.toarray()[0] - self._columns[:, nearest].mean(axis=1)
