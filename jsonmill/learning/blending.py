"""Weighing learners by their held-out outputs."""

import numpy as np
import torch
from scipy.optimize import minimize

from jsonmill.learning.task import Task

# Few documents are little reason to leave the usual weights. The balance is held more firmly than
# the sum, because a held-out output is one fold's, and noisier than the mean of all folds.
_HOLD_SUM, _HOLD_BALANCE = 15, 30
_LEAST_WEIGHT = 0.03
_WEIGHTS_TRIED = np.array([0.3, 0.45, 0.6, 0.8, 1, 1.25, 1.6])


def blended(outputs: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The blend of outputs of shape (learners, rows, columns).

    The prior takes what the weights leave of 1. That tempers learners that are too sure of
    themselves, and is what keeps probabilities honest on noisy labels.
    """
    return prior + (weights[:, None, None] * (outputs - prior)).sum(0)


def best_weights(
    task: Task, rows: np.ndarray, outputs: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """The weights with the least loss on held-out outputs of shape (learners, rows, columns).

    A learner that earns next to nothing gets nothing, so that it need not be computed.
    """
    kept = np.ones(len(usual), bool)
    while True:
        weights = np.zeros(len(usual))
        weights[kept] = _solve(task, rows, outputs[kept], usual[kept] / usual[kept].sum())
        worthy = weights >= _LEAST_WEIGHT * weights.sum()
        if (worthy >= kept).all():
            return weights
        kept = worthy


def _solve(task: Task, rows: np.ndarray, outputs: np.ndarray, usual: np.ndarray) -> np.ndarray:
    each, prior, center = (
        torch.tensor(a, dtype=torch.float64) for a in (outputs, task.prior, usual)
    )
    values, shares = torch.tensor(task.values[rows]), torch.tensor(task.weights[rows])

    def mean_loss(weights: torch.Tensor) -> torch.Tensor:
        return task.loss(blended(each, weights, prior), values) @ shares / shares.sum()  # type: ignore[arg-type]

    unit = max(float(mean_loss(center)), 1e-12)

    @torch.enable_grad()
    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = torch.tensor(point, requires_grad=True)
        moved = weights - center
        penalty = (
            _HOLD_SUM * moved.sum() ** 2 + _HOLD_BALANCE * (moved - moved.mean()).square().sum()
        )
        total = mean_loss(weights) / unit + penalty / len(rows)
        return total.item(), torch.autograd.grad(total, weights)[0].numpy()

    options = {"maxfun": 25, "ftol": 1e-6}
    found = minimize(objective, usual, jac=True, bounds=[(0, 2)] * len(usual), options=options).x
    # Stretching numbers to reach a few huge labels would push all others away from the mean.
    return found if task.loss.gives_chances else found / max(1, found.sum())


def mean_loss(task: Task, rows: np.ndarray, outputs: np.ndarray) -> float:
    """The weighted mean loss of the outputs for some rows."""
    return float(np.average(task.loss.each(outputs, task.values[rows]), weights=task.weights[rows]))


def tempered_loss(task: Task, rows: np.ndarray, outputs: np.ndarray) -> float:
    """About the least mean loss that one learner's outputs have under any weight."""
    weights = _WEIGHTS_TRIED[: None if task.loss.gives_chances else -2, None, None]
    losses = task.loss.each(task.prior + weights * (outputs - task.prior), task.values[rows])
    return float(np.average(losses, axis=1, weights=task.weights[rows]).min())
