"""A linear model on the flattened document, as a learner."""

import functools
from typing import override

import attrs
import numpy as np
import torch
from scipy.sparse import csr_array

from jsonmill.extractors import Extractor
from jsonmill.learning.descent import Descent, Effort, Schedule, members_for
from jsonmill.learning.learner import Learner
from jsonmill.learning.randomness import one_thread
from jsonmill.learning.task import Task
from jsonmill.models import Flattener
from jsonmill.models.sparse import SparseRows, embed
from jsonmill.nodes import Node

# Multiples of the schedule's learning rate, which suits a network.
_RATE_FOR_CLASSES, _RATE_FOR_NUMBERS = 6, 7.5
#: For numbers, and for classes.
_EFFORTS = Effort(30, 400), Effort(12, 400)
# For numbers, the penalty on the squared weights, beside the summed loss.
_RIDGE = 0.1
_TOLERANCE = 1.02
# With lists of labels most labels are rare, and so are the words that speak for them. Features then
# weigh by this power of their rarity, under a penalty of its own.
_RARITY, _RIDGE_FOR_LISTS, _SURVEYED = 2, 0.3, 5000


@attrs.define(eq=False)
class Linear(Learner):
    """The mean of linear models, each of which leaves out a fold."""

    schedule: Schedule
    extractor: Extractor | Node = None  # type: ignore[assignment]
    weights: np.ndarray = None  # type: ignore[assignment]
    bias: np.ndarray = None  # type: ignore[assignment]

    name = "linear"

    @functools.cached_property
    def _flatten(self) -> Flattener:
        return Flattener(self.extractor)

    @override
    def trust(self, task: Task) -> float:
        return 0.2

    @override
    @one_thread()
    def fit(self, task: Task) -> np.ndarray:
        self.extractor, self.bias = task.extractor, task.prior.astype(np.float32)
        members, batch = 1 if task.folds is None else members_for(task), task.batches(self._flatten)
        module = torch.nn.ParameterList([torch.zeros(self._flatten.width, members * task.outputs)])
        table, bias = module[0], torch.from_numpy(self.bias)
        scales, ridge = np.ones(len(table), np.float32), 0 if task.loss.gives_chances else _RIDGE
        if task.loss.name == "logistic":
            scales, ridge = (
                _rarities(batch(task.sample(_SURVEYED))),
                _RIDGE_FOR_LISTS / task.outputs,
            )

        def forward(rows: np.ndarray) -> torch.Tensor:
            matrix = batch(rows)
            values = matrix.data * scales[matrix.indices]
            sums = embed(SparseRows(matrix.indptr, matrix.indices, values), table)
            return sums.view(len(rows), members, -1).transpose(0, 1) + bias

        for_classes = task.loss.gives_chances
        rate = self.schedule.learning_rate * (
            _RATE_FOR_CLASSES if for_classes else _RATE_FOR_NUMBERS
        )
        held_out = Descent(task, module, forward, members, _TOLERANCE).run(
            attrs.evolve(self.schedule, learning_rate=rate),
            "the linear model",
            _EFFORTS[for_classes],
            decay=ridge / (len(task) * members),
        )
        mean = table.detach().view(-1, members, task.outputs).mean(1).numpy()
        self.weights = mean * scales[:, None]
        return held_out

    @override
    def predict(self, x: Node) -> np.ndarray:
        return self._flatten(x) @ self.weights + self.bias


def _rarities(matrix: csr_array) -> np.ndarray:
    """A factor for each column, larger the fewer rows have it, that leaves rows about 1 long."""
    count, width = matrix.shape
    documents = np.bincount(matrix.indices, minlength=width)
    scales = (np.log((1 + count) / (1 + documents)) + 0.2) ** _RARITY
    length = np.sqrt(np.square(matrix.data * scales[matrix.indices]).sum() / count)
    return (scales / length).astype(np.float32)
