"""Each member leaves some documents out, and so can be judged on them, at no cost in data."""

from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from jsonmill.models.head import Head

_MIN_DOCUMENTS = 40
#: The weights of the deep and the linear path.
_USUAL_BLEND = (0.6, 0.4)


def folds_of(targets: np.ndarray, members: int) -> np.ndarray | None:
    """The member that leaves out each document; None if members or documents are too few."""
    if members < 4 or len(targets) < _MIN_DOCUMENTS:
        return None
    # Dealt out in the order of the labels, so that every member sees its share of each.
    shuffled = torch.randperm(len(targets)).numpy()
    folds = np.empty(len(targets), np.int64)
    folds[shuffled[targets[shuffled].argsort(kind="stable")]] = np.arange(len(targets)) % members
    return folds


def best_blend(
    head: Head, unseen: Tensor, target: Any, targets: Tensor, weights: Tensor
) -> tuple[Tensor, float]:
    """The blend of the paths that does best on documents they have not seen, and its loss.

    `unseen` has shape (paths, documents, outputs). A blend that sums to less than 1 tempers a
    model that is too sure of itself, and is what keeps probabilities honest on noisy labels.
    """

    def mean_loss(blend: Tensor) -> Tensor:
        return (target.loss(head.blended(unseen, blend), targets) * weights).sum() / weights.sum()

    # Few documents are little reason to leave the usual blend. The balance is held more firmly than
    # the sum, because one member is noisier than their mean, and so undersells the deep path.
    usual = head.blend.new_tensor(_USUAL_BLEND)
    unit = float(mean_loss(usual)) / len(targets)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        blend = torch.tensor(point).to(usual).requires_grad_()
        total = mean_loss(blend) + unit * (
            15 * (blend.sum() - 1) ** 2 + 200 * (blend - usual).var()
        )
        return total.item(), torch.autograd.grad(total, blend)[0].double().numpy(force=True)

    start, bounds = usual.double().numpy(force=True), [(0, 2)] * len(usual)
    found = minimize(
        objective, start, jac=True, bounds=bounds, options={"maxfun": 12, "ftol": 1e-5}
    )
    blend = torch.tensor(found.x / max(1, found.x.sum() / target.most_blend)).to(usual)
    return blend, float(mean_loss(blend))
