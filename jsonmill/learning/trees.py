"""Boosted trees on the table of features, as a learner."""

from typing import override

import attrs
import numpy as np

from jsonmill.features import FeatureTable
from jsonmill.learning.forest import Forest, outputs_of
from jsonmill.learning.learner import Learner
from jsonmill.learning.task import Task
from jsonmill.learning.tree_table import TreeTable
from jsonmill.nodes import Node

# Each round grows a tree for each output.
_MOST_OUTPUTS = 50


@attrs.define(eq=False)
class Trees(Learner):
    """The mean of several runs of boosted trees; see `tree_runs`.

    Attributes
    ----------
    table : FeatureTable
        The columns that some tree tests.
    fills : float array
        What each column is where a document lacks it: see `TreeTable.fills`.
    """

    table: FeatureTable = None  # type: ignore[assignment]
    fills: np.ndarray = None  # type: ignore[assignment]
    forest: Forest = None  # type: ignore[assignment]
    prior: np.ndarray = None  # type: ignore[assignment]
    scores: int = 1

    name = "trees"

    @override
    def trust(self, task: Task) -> float:
        # Held-out outputs undersell the trees, whose last run sees a third more documents.
        return 0 if task.folds is None or task.outputs > _MOST_OUTPUTS else 0.9

    @override
    def fit(self, task: Task) -> np.ndarray:
        from jsonmill.learning.boosting import Problem
        from jsonmill.learning.tree_runs import boosted

        found = TreeTable.of(task, task.ordered)
        problem, held_out = Problem(task, found.rows), task.blank()
        forest, scores = boosted(problem, found.matrix)
        held_out[found.rows] = problem.outputs(scores)
        used = np.unique(forest.columns[forest.columns >= 0])
        self.table, self.fills = found.table.select(used), found.fills(used)
        forest = forest.on_values(found.edges)
        self.forest = forest.renumbered(used.searchsorted(np.arange(len(found.table))))
        self.prior, self.scores = task.prior, problem.width
        return held_out

    @override
    def predict(self, x: Node) -> np.ndarray:
        rows = np.full((len(x), len(self.fills)), self.fills)
        for documents, columns, values in self.table.entries(x):
            rows[documents, columns] = values
        scores = np.zeros((len(x), self.scores))
        self.forest.add_to(scores, rows)
        return outputs_of(scores, self.prior)
