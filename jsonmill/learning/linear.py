"""A linear model on the flattened document, as a learner."""

import functools
from typing import override

import attrs
import numpy as np
import torch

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

        def forward(rows: np.ndarray) -> torch.Tensor:
            matrix = batch(rows)
            sums = embed(SparseRows(matrix.indptr, matrix.indices, matrix.data), table)
            return sums.view(len(rows), members, -1).transpose(0, 1) + bias

        for_classes = task.loss.gives_chances
        rate = self.schedule.learning_rate * (
            _RATE_FOR_CLASSES if for_classes else _RATE_FOR_NUMBERS
        )
        held_out = Descent(task, module, forward, members, _TOLERANCE).run(
            attrs.evolve(self.schedule, learning_rate=rate),
            "the linear model",
            _EFFORTS[for_classes],
            decay=0 if for_classes else _RIDGE / (len(task) * members),
        )
        self.weights = table.detach().view(-1, members, task.outputs).mean(1).numpy()
        return held_out

    @override
    def predict(self, x: Node) -> np.ndarray:
        return self._flatten(x) @ self.weights + self.bias
