"""The multi-instance network, as a learner."""

import math
from typing import Any, override

import attrs
import numpy as np
import torch

from jsonmill.learning.descent import Descent, Effort, History, Schedule, members_for
from jsonmill.learning.learner import Learner
from jsonmill.learning.randomness import OwnRandomness, one_thread
from jsonmill.learning.task import CHUNK, Task
from jsonmill.models import Model, build_model
from jsonmill.nodes import Node
from jsonmill.tree.paths import parse_pattern
from jsonmill.tree.walk import descend, locate

_NARROWEST_MEMBER = 16
#: For numbers, and for classes.
_EFFORTS = Effort(12, 200), Effort(9, 200)
_DROPOUT, _MANY_DOCUMENTS, _DOCUMENTS_PER_FEATURE = 0.2, 20_000, 5
# The held-out loss is a single member's, and averaging mends much of the later overfitting.
_TOLERANCE = 1.5


@attrs.define(eq=False)
class Network(Learner):
    """A model from `build_model`, whose members each leave out a fold. `options` go to that."""

    dim: int
    schedule: Schedule
    dropout: float | None = None
    device: str = "cpu"
    options: dict[str, Any] = attrs.Factory(dict)
    model: Model = None  # type: ignore[assignment]
    history: History = attrs.Factory(dict)

    name = "network"

    @override
    def trust(self, task: Task) -> float:
        return 0.45

    @override
    @one_thread()
    def fit(self, task: Task) -> np.ndarray:
        with (randomness := OwnRandomness(task.seed, torch.device(self.device))):
            self.model = model = self._build(task)
        batch = task.batches(model.pack)
        with randomness:
            model.standardise(batch(task.sample(CHUNK)))

        def forward(rows: np.ndarray) -> torch.Tensor:
            return model(batch(rows), separate=True)[0]

        descent = Descent(task, model, forward, model.members, _TOLERANCE, randomness)
        self.history = descent.history
        return descent.run(self.schedule, "the network", _EFFORTS[task.loss.gives_chances])

    def _build(self, task: Task) -> Model:
        members = math.gcd(self.dim, members_for(task))
        while members > 1 and self.dim < _NARROWEST_MEMBER * members:
            members //= 2
        model = build_model(
            task.extractor,
            self.dim,
            outputs=task.outputs,
            members=members,
            standardised=True,
            dropout=self.dropout or 0.0,
            ordered=[path for path in task.ordered if not self._is_users(task, path)],
            **self.options,
        )
        assert model.head is not None
        model.head.bias.data += torch.from_numpy(task.prior).float()
        # Dropout blurs numbers. Much data regularises by itself, and few features cannot overfit.
        if self.dropout is None and task.loss.gives_chances:
            enough = min(_MANY_DOCUMENTS, _DOCUMENTS_PER_FEATURE * len(model.embedding))
            model.dropout = _DROPOUT * min(1, enough / len(task)) ** 0.5
        return model.to(self.device)

    def _is_users(self, task: Task, path: str) -> bool:
        """Whether a module of the user's reads an array, and so decides what its order means."""
        tree, steps = task.extractor, parse_pattern(path)
        routes = (
            route for given in self.options.get("modules", ()) for route in locate(tree, given)
        )
        return any(steps[: len(at)] == at for at, _ in (descend(tree, route) for route in routes))

    @override
    @torch.no_grad()
    def predict(self, x: Node) -> np.ndarray:
        return self.model(x).numpy(force=True)
