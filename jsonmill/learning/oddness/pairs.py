"""Pairs of common values that hardly any training document had together."""

import attrs
import numpy as np
from scipy.sparse import csr_array

from jsonmill.tree.registry import register

_MOST_VALUES, _MOST_PAIRS, _LEAST_SURPRISE = 256, 4096, 2


@register
@attrs.frozen(eq=False)
class Pairs:
    """Pairs of a table's columns, each with the log of how much rarer than by chance it was."""

    columns: np.ndarray
    #: Of shape (2, pairs): positions among `columns`.
    members: np.ndarray
    surprises: np.ndarray

    @classmethod
    def fit(cls, matrix: csr_array, columns: np.ndarray, rivals: np.ndarray) -> Pairs:
        """Choose among some columns. Two with one number in `rivals` exclude each other anyway."""
        counts = (matrix[:, columns] > 0).sum(axis=0)
        columns = columns[np.argsort(-counts, kind="stable")[:_MOST_VALUES]]
        has = (matrix[:, columns] > 0).astype(np.float32).toarray()
        together = has.T @ has
        by_chance = np.outer(together.diagonal(), together.diagonal()) / len(has)
        surprises = np.triu(np.log(by_chance.clip(min=1) / together.clip(min=1)), 1)
        surprises[rivals[columns, None] == rivals[columns]] = 0
        best = np.argsort(-surprises, axis=None, kind="stable")[:_MOST_PAIRS]
        best = best[surprises.flat[best] > _LEAST_SURPRISE]
        return cls(columns, np.array(np.divmod(best, max(1, len(columns)))), surprises.flat[best])

    def found(self, matrix: csr_array) -> np.ndarray:
        """For each document and pair, its surprise if the document has it, and else 0."""
        has = matrix[:, self.columns].toarray() > 0
        return (has[:, self.members[0]] & has[:, self.members[1]]) * self.surprises
