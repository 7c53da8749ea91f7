"""The protocol of learners."""

import abc
from typing import Any

import numpy as np

from jsonmill.learning.task import Task
from jsonmill.nodes import Node
from jsonmill.tree.registry import register


class Learner(abc.ABC):
    """Learns to give outputs for nodes. An estimator fits a copy, and blends it with the others.

    A subclass is registered by being defined, and is saved as its attrs or dataclass fields, or
    else as its attributes.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        register(cls)

    @property
    def name(self) -> str:
        """What the leaderboard calls it."""
        return type(self).__name__

    def trust(self, task: Task) -> float:
        """Its weight beside the others' before any evidence. At 0 it is not fitted."""
        return 0.3

    @abc.abstractmethod
    def fit(self, task: Task) -> np.ndarray:
        """Learn, and give each row's outputs from a model that was not trained on its fold.

        The shape is that of ``task.blank()``.
        """

    @abc.abstractmethod
    def predict(self, x: Node) -> np.ndarray:
        """Outputs of shape (len(x), outputs), on the scale of the task's loss."""
