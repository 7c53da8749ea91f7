"""Poolings: each turns the instances of a bag into one vector, whatever their order.

A pooling is made as ``Pooling(dim)`` and called as ``pooling(x, bags)``. Below, ``w`` is an
instance's weight, and an empty bag gives the learned vector ``empty``.
"""

from typing import Any, override

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from jsonmill.models.bags import Bags
from jsonmill.tree.registry import register


class Pooling(nn.Module):
    """The base of poolings. A subclass writes `pool`, and is registered by its name."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.empty = nn.Parameter(torch.zeros(dim))

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        register(cls)

    @override
    def forward(self, x: Tensor, bags: Bags) -> Tensor:
        """From (instances, dim) to (bags, width)."""
        pooled = self.pool(bags.instances(x), bags)
        if pooled.shape[-1] not in (1, len(self.empty)):
            # Only a first call shows the width, and `build_model` makes one.
            self.empty.data = self.empty.new_zeros(pooled.shape[-1])
        return bags.or_empty(pooled, self.empty)

    def pool(self, x: Tensor, bags: Bags) -> Tensor:
        """A row of any width for each bag, from one for each instance. An empty bag's is finite."""
        raise NotImplementedError


class MeanPooling(Pooling):
    """``Σ w x / Σ w``.

    >>> MeanPooling(1)(torch.tensor([[1.0], [3.0]]), Bags([0, 2, 2])).tolist()
    [[2.0], [0.0]]
    """

    @override
    def pool(self, x: Tensor, bags: Bags) -> Tensor:
        return bags.mean(x)


class SumPooling(Pooling):
    """``Σ w x``."""

    @override
    def pool(self, x: Tensor, bags: Bags) -> Tensor:
        return bags.sum(x)


class MaxPooling(Pooling):
    """``max x``, over the instances with ``w > 0``."""

    @override
    def pool(self, x: Tensor, bags: Bags) -> Tensor:
        return bags.max(x)


class LogSumExpPooling(Pooling):
    """``log(mean(exp(r x))) / r``, with ``r = softplus(rho)`` learned: between mean and max."""

    def __init__(self, dim: int) -> None:
        super().__init__(dim)
        self.rho = nn.Parameter(torch.zeros(dim))

    @override
    def pool(self, x: Tensor, bags: Bags) -> Tensor:
        r = softplus(self.rho).clamp(min=1e-4)
        powers, peak = _exp_below_peak(r * x, bags)
        return (bags.or_empty(bags.mean(powers), r).log() + peak) / r


class PNormPooling(Pooling):
    """``mean(|x - center| ** p) ** (1 / p)``, learning `center` and ``p = 1 + softplus(rho)``."""

    def __init__(self, dim: int) -> None:
        super().__init__(dim)
        self.rho = nn.Parameter(torch.zeros(dim))
        self.center = nn.Parameter(torch.zeros(dim))

    @override
    def pool(self, x: Tensor, bags: Bags) -> Tensor:
        p = 1 + softplus(self.rho)
        # In logarithms, so that no power overflows; the floor keeps gradients finite at the center.
        powers, peak = _exp_below_peak(p * (x - self.center).abs().clamp(min=1e-20).log(), bags)
        return ((bags.or_empty(bags.mean(powers), p).log() + peak) / p).exp()


class AttentionPooling(Pooling):
    """``Σ a x``, where ``a`` is the softmax over the bag of a learned score of each instance."""

    def __init__(self, dim: int) -> None:
        super().__init__(dim)
        self.score = nn.Sequential(nn.Linear(dim, dim), nn.Tanh(), nn.Linear(dim, 1, bias=False))

    @override
    def pool(self, x: Tensor, bags: Bags) -> Tensor:
        powers, _ = _exp_below_peak(self.score(x), bags)
        mean = bags.mean(powers)
        return bags.mean(powers * x) / mean.where(mean > 0, 1)


class MeanMaxCountPooling(Pooling):
    """The mean, the maximum and ``log(1 + Σ w)``, side by side: the default, and the fastest."""

    def __init__(self, dim: int) -> None:
        super().__init__(2 * dim)

    @override
    def forward(self, x: Tensor, bags: Bags) -> Tensor:
        return bags.mean_max_count(x, self.empty)


@register
class CountPooling(nn.Module):
    """``log(1 + Σ w)``, as one column."""

    def __init__(self, dim: int) -> None:
        super().__init__()

    @override
    def forward(self, x: Tensor, bags: Bags) -> Tensor:
        """From (instances, dim) to (bags, 1)."""
        # The sum of nothing gives the items' parameters a gradient of zero, rather than none.
        return bags.log_count(x) + x[:0].sum()


class JoinedPooling(nn.ModuleList):
    """Several poolings side by side. `build_model` makes one from a list."""

    @override
    def forward(self, x: Tensor, bags: Bags) -> Tensor:
        """From (instances, dim) to (bags, the sum of their widths)."""
        return torch.cat([pooling(x, bags) for pooling in self], 1)


def _exp_below_peak(scores: Tensor, bags: Bags) -> tuple[Tensor, Tensor]:
    """``exp(scores - peak)``, which cannot overflow, and each bag's peak."""
    peak = bags.max(scores.detach())
    below = scores - peak[bags.owners(scores)]
    # Only an instance of weight zero can be above the peak.
    return below.where(below <= 0, 0).exp(), peak
