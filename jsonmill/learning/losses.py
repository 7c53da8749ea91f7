"""Losses. A learner knows of its target only which of these it has."""

import abc
from typing import ClassVar, override

import numpy as np
import torch
from scipy.special import expit, logit, softmax
from torch import Tensor

# A model that gives no chance at all to something must not have an infinite loss.
_LEAST = 1e-4
_MOST_LOG = 30


class Loss(abc.ABC):
    """How far outputs are from encoded labels. Outputs are on a scale where they add up."""

    #: ``"softmax"``, ``"logistic"``, ``"squared"`` or ``"poisson"``.
    name: ClassVar[str]
    #: What it is, in words.
    measure: ClassVar[str]
    #: Whether the outputs stand for probabilities.
    gives_chances: ClassVar[bool] = False

    @abc.abstractmethod
    def __call__(self, outputs: Tensor, values: Tensor) -> Tensor:
        """The loss of each row, from outputs of shape (..., rows, columns)."""

    @abc.abstractmethod
    def means(self, outputs: np.ndarray) -> np.ndarray:
        """The probabilities, or the expected values, that outputs stand for."""

    @abc.abstractmethod
    def link(self, means: np.ndarray) -> np.ndarray:
        """The outputs that stand for some probabilities or expected values."""

    def prior(self, values: np.ndarray, weights: np.ndarray, columns: int) -> np.ndarray:
        """The best outputs that know nothing of the document."""
        return self.link(np.average(values, axis=0, weights=weights))

    def each(self, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The loss of each row, on arrays."""
        return self(torch.tensor(outputs, dtype=torch.float64), torch.tensor(values)).numpy()


class Softmax(Loss):
    """The cross-entropy of one class among several. Values are the positions of the classes."""

    name, measure, gives_chances = "softmax", "log loss", True

    def __call__(self, outputs: Tensor, values: Tensor) -> Tensor:
        chosen = values[:, None].expand(*outputs.shape[:-1], 1)
        return -outputs.log_softmax(-1).gather(-1, chosen)[..., 0]

    @override
    def means(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(outputs.astype(np.float64), axis=-1)

    @override
    def link(self, means: np.ndarray) -> np.ndarray:
        scores = np.log(means + _LEAST / means.shape[-1])
        return scores - scores.mean(axis=-1, keepdims=True)

    @override
    def prior(self, values: np.ndarray, weights: np.ndarray, columns: int) -> np.ndarray:
        return self.link(np.bincount(values, weights / weights.sum(), columns))


class Logistic(Loss):
    """The mean cross-entropy of several answers, each 0 or 1."""

    name, measure, gives_chances = "logistic", "log loss", True

    def __call__(self, outputs: Tensor, values: Tensor) -> Tensor:
        return (torch.nn.functional.softplus(outputs) - values * outputs).mean(-1)

    @override
    def means(self, outputs: np.ndarray) -> np.ndarray:
        return expit(outputs.astype(np.float64))

    @override
    def link(self, means: np.ndarray) -> np.ndarray:
        return logit(means.clip(_LEAST, 1 - _LEAST))


class Squared(Loss):
    """The mean squared error of numbers that have a variance of 1."""

    name, measure = "squared", "squared error / variance"

    def __call__(self, outputs: Tensor, values: Tensor) -> Tensor:
        return (outputs - values).square().mean(-1)

    @override
    def means(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.astype(np.float64)

    @override
    def link(self, means: np.ndarray) -> np.ndarray:
        return means


class Poisson(Loss):
    """The deviance of amounts that have a mean of 1, from the logarithms of their expectations.

    Like the squared error, and unlike that of the logarithms, it is least at the true mean.
    """

    name, measure = "poisson", "Poisson deviance / mean"

    def __call__(self, outputs: Tensor, values: Tensor) -> Tensor:
        expected = outputs.clamp(max=_MOST_LOG).exp()
        return 2 * (expected - values * (outputs + 1) + values.xlogy(values)).mean(-1)

    @override
    def means(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(outputs.astype(np.float64).clip(max=_MOST_LOG))

    @override
    def link(self, means: np.ndarray) -> np.ndarray:
        return np.log(means.clip(min=_LEAST))


LOSSES = {loss.name: loss for loss in (Softmax(), Logistic(), Squared(), Poisson())}
