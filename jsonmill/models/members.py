"""Several networks side by side in one vector: each member has its own run of the columns."""

from typing import Any, override

import torch
from torch import Tensor, nn


def by_member(columns: Tensor, members: int) -> Tensor:
    """From (rows, members × width) to (members, rows, width)."""
    return columns.unflatten(1, (members, columns.shape[1] // members)).transpose(0, 1)


def member_weights(inputs: int, outputs: int, members: int = 1) -> nn.Parameter:
    """The weights of a linear map, to multiply by from the right; one for each member."""
    bound, shape = inputs**-0.5, (members,) * (members > 1) + (inputs, outputs)
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


class Projection(nn.Module):
    """A linear map for each member, from `inputs` columns to its `outputs` columns."""

    def __init__(self, inputs: int, outputs: int, members: int = 1) -> None:
        super().__init__()
        self.weight = member_weights(inputs, outputs, members)

    @override
    def forward(self, x: Tensor, sums: Tensor) -> Tensor:
        """`sums` plus the map of `x`, of shape (members, rows, inputs) or (rows, inputs)."""
        weight = self.weight
        if weight.ndim == 2:
            return torch.addmm(sums, x if x.ndim == 2 else x[0], weight)
        products = torch.bmm(x, weight).transpose(0, 1)
        return (sums.reshape(products.shape) + products).reshape(sums.shape)


class PerMember(nn.ModuleList):
    """A module for each member, so that none learns from documents that only another may see."""

    @override
    def forward(self, x: Any, *rest: Any) -> Tensor:
        """Their results side by side. Each gets its own columns of a tensor, or a whole node."""
        inputs = x.chunk(len(self), 1) if isinstance(x, Tensor) else [x] * len(self)
        results = [module(own, *rest) for module, own in zip(self, inputs, strict=True)]
        return results[0] if len(results) == 1 else torch.cat(results, 1)
