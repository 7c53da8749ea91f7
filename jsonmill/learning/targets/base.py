"""What every kind of label offers."""

import abc
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from jsonmill.learning.losses import Loss


class Target(abc.ABC):
    """One kind of label, with what was learned about it from the training labels."""

    loss: ClassVar[Loss]

    @property
    @abc.abstractmethod
    def outputs(self) -> int:
        """The number of columns that a learner gives."""

    @abc.abstractmethod
    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        """The labels as the loss takes them, a row for each."""

    @abc.abstractmethod
    def decode(self, outputs: np.ndarray) -> Any:
        """The prediction for each row of outputs."""

    @abc.abstractmethod
    def score(self, outputs: np.ndarray, labels: Sequence[Any], weights: np.ndarray) -> float:
        """What scikit-learn's ``score`` gives for this kind of label."""

    def strata(self, values: np.ndarray) -> np.ndarray:
        """A number for each encoded label, such that like labels sort together."""
        return values if values.ndim == 1 else values.sum(axis=1)

    def has_loss(self, values: np.ndarray) -> np.ndarray:
        """Which encoded labels have a loss. A class that training never saw has none."""
        return np.ones(len(values), bool)
