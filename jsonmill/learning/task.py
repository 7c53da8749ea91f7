"""What every learner is given."""

import functools
import threading
from collections.abc import Callable, Iterable
from typing import Any

import attrs
import joblib
import numpy as np

from jsonmill.extractors import Extractor
from jsonmill.learning.folds import FOLDS
from jsonmill.learning.losses import Loss
from jsonmill.nodes import Node

#: Of more documents than this, the blend is fitted on a sample.
MOST_JUDGED = 50_000
#: So many documents go through a learner at once.
CHUNK = 1024


@attrs.frozen(eq=False)
class Task:
    """Training documents as nodes, with their encoded labels, their folds and a loss.

    Rows count the training documents from 0 to ``len(task)``.

    Attributes
    ----------
    extractor : Extractor, or an empty node
        The structure of the nodes.
    loss : Loss
        Its ``name`` is ``"softmax"``, ``"logistic"``, ``"squared"`` or ``"poisson"``, and its
        ``link`` turns probabilities or expected values into outputs.
    outputs : int
        The number of columns that a learner gives.
    values : array
        For ``"softmax"`` the position of each row's class, and otherwise (rows, outputs) floats.
    weights : array
        Of each row, with a mean of 1.
    folds : int array, or None
        Each row's fold. There are none if the documents are too few; see `splits`.
    seed : int
    ordered : tuple of paths
        The arrays whose order a learner may see.
    """

    _data: Any
    _places: np.ndarray
    extractor: Extractor | Node
    loss: Loss
    outputs: int
    values: np.ndarray
    weights: np.ndarray
    folds: np.ndarray | None
    seed: int
    ordered: tuple[str, ...] = ()
    n_jobs: int = 1
    shows_progress: bool = False
    #: Set by Ctrl-C. A learner that sees it ends as soon as it can, with what it has.
    stop: threading.Event = attrs.Factory(threading.Event)

    def __len__(self) -> int:
        return len(self.values)

    def nodes(self, rows: np.ndarray) -> Node:
        """The documents of some rows, which may have to be read from disk."""
        return self._data[self._places[rows]]

    def batches(self, prepare: Callable[[Node], Any]) -> Callable[[np.ndarray], Any]:
        """A function from rows to their prepared nodes. Those in memory are prepared only once."""
        if not isinstance(self._data, Node):
            return lambda rows: prepare(self.nodes(rows))
        prepared = prepare(self._data)
        return lambda rows: prepared[self._places[rows]]

    def sample(self, size: int) -> np.ndarray:
        """At most so many rows, in order. Each sample holds all smaller ones."""
        return np.sort(self._shuffled[:size])

    @functools.cached_property
    def _shuffled(self) -> np.ndarray:
        return np.random.default_rng(self.seed).permutation(len(self))

    @functools.cached_property
    def prior(self) -> np.ndarray:
        """The best outputs that know nothing of the document."""
        return self.loss.prior(self.values, self.weights, self.outputs)

    def splits(
        self, count: int = 4, rows: np.ndarray | None = None
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Positions among `rows`, by default all, to train on and to hold out, for 2, 4 or 8 folds.

        Where there are no folds, the one split holds nothing out.
        """
        rows = np.arange(len(self)) if rows is None else rows
        folds = np.zeros(len(rows)) if self.folds is None else self.folds[rows] * count // FOLDS
        if len(present := np.unique(folds)) < 2:
            return [(np.arange(len(rows)), np.arange(0))]
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in present]

    def blank(self) -> np.ndarray:
        """Held-out outputs to fill in. A row that stays NaN counts as not held out."""
        return np.full((len(self), self.outputs), np.nan, np.float32)

    def map[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """`work` on each item, such as each split, in up to `n_jobs` threads."""
        return joblib.Parallel(self.n_jobs, backend="threading")(map(joblib.delayed(work), items))
