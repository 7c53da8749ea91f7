"""The table that trees learn from."""

from collections.abc import Iterable
from itertools import pairwise

import attrs
import numpy as np
import scipy.sparse

from jsonmill.features import FeatureTable
from jsonmill.features.survey import Survey
from jsonmill.learning.task import Task

_WIDTH, _WIDEST, _FEWEST_DOCUMENTS = 2000, 20_000, 5
# The table is in memory, so trees take a sample of a large task.
_MOST_ROWS, _MOST_VALUES = 200_000, 20_000_000
_SURVEYED, _READ_AT_ONCE = 5000, 5000
_QUANTILES = 32


@attrs.frozen(eq=False)
class TreeTable:
    """The features of some `rows` of a task. No column is constant, and no two are equal.

    Attributes
    ----------
    matrix : sparse array
        The bin of each value, from 1 up. What is missing is 0, and so below all values.
    edges : list of arrays
        For each column, the greatest value of each bin but the last.
    """

    table: FeatureTable
    rows: np.ndarray
    matrix: scipy.sparse.csc_array
    edges: list[np.ndarray]

    @classmethod
    def of(
        cls,
        task: Task,
        ordered: Iterable[str],
        width: int | None = None,
        rows: int = _MOST_ROWS,
        derived: bool = True,
    ) -> TreeTable:
        """At most `width` columns for a sample of at most so many `rows`."""
        chosen = task.sample(min(rows, _SURVEYED))
        fewest = min(_FEWEST_DOCUMENTS, len(chosen) // 10)
        nodes, width = task.nodes(chosen), width or _width_for(task)
        table = FeatureTable.fit(
            nodes, task.extractor, ordered, width, min_documents=fewest, derived=derived
        )
        matrix = table.transform(nodes)
        columns = _telling(matrix)
        table, matrix = table.select(columns), matrix[:, columns]
        rows = min(rows, len(task), _MOST_VALUES * len(chosen) // max(matrix.nnz, 1))
        if rows > len(chosen):
            chosen = task.sample(rows)
            parts = np.array_split(chosen, rows // _READ_AT_ONCE + 1)
            matrix = scipy.sparse.vstack([table.transform(task.nodes(p)) for p in parts], "csr")
        return cls(table, chosen, *in_bins(matrix))

    def fills(self, columns: np.ndarray) -> np.ndarray:
        """For some columns, what stands for missing: a typical value if none ever was."""
        fills, starts, kinds = np.full(len(columns), -np.inf), self.matrix.indptr, self.table.kinds
        for i, column in enumerate(columns):
            bins, edges = self.matrix.data[starts[column] : starts[column + 1]], self.edges[column]
            if len(bins) == len(self.rows) and kinds[column] == "number":
                fills[i] = np.append(edges, np.inf)[int(np.median(bins))]
        return fills


def _width_for(task: Task) -> int:
    """No count of documents can choose among numbers that all have, so those come on top."""
    layout = Survey.of(task.extractor).layout
    lone = sum(field.is_number and not layout.level_of(i) for i, field in enumerate(layout.fields))
    return min(_WIDTH + lone, _WIDEST)


def in_bins(matrix: scipy.sparse.csr_array) -> tuple[scipy.sparse.csc_array, list[np.ndarray]]:
    """The bins of a table's values and their edges, as `TreeTable` holds them."""
    bins, edges = matrix.tocsc(), []
    for start, end in pairwise(bins.indptr.tolist()):
        edges.append(_edges(values := bins.data[start:end]))
        values[:] = edges[-1].searchsorted(values)
    return bins.astype(np.float32), edges


def _edges(values: np.ndarray) -> np.ndarray:
    """Quantiles of the values, and of the distinct ones, which no frequent value crowds out."""
    ordered = np.sort(values)
    (lasts,) = (ordered[1:] != ordered[:-1]).nonzero()
    if len(lasts) > 2 * _QUANTILES:
        shares = np.arange(1, _QUANTILES) / _QUANTILES
        of_all = lasts.searchsorted(shares * len(ordered)).clip(max=len(lasts) - 1)
        of_distinct = ((shares[0] / 2 + np.append(0, shares)) * len(lasts)).astype(int)
        lasts = lasts[np.union1d(of_all, of_distinct)]
    return np.append(np.finfo(float).min, ordered[lasts] / 2 + ordered[lasts + 1] / 2)


def _telling(matrix: scipy.sparse.csr_array) -> np.ndarray:
    """The columns that vary, and of equal ones the first."""
    # Each column's fingerprint is a random sum of its values' bits, which may overflow.
    bits = (matrix.data + 0.0).view(np.uint64) + np.uint64(1)
    bits = scipy.sparse.csr_array((bits ^ bits >> 32, matrix.indices, matrix.indptr), matrix.shape)
    factors = np.random.default_rng(0).integers(1 << 64, size=matrix.shape[0], dtype=np.uint64)
    prints = factors @ bits
    is_constant = prints == bits[[0]].toarray()[0] * factors.sum()
    firsts = np.sort(np.unique(prints, return_index=True)[1])
    return firsts[~is_constant[firsts]]
