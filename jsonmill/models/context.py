"""Bag layers: each lets an item see something of its bag, before the bag is pooled.

A bag layer is made as ``BagLayer(dim)`` and called as ``layer(x, bags)``, where `x` has a row for
each instance. In a model it never gets an instance of weight 0.
"""

import math
from typing import Any, override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from jsonmill.models.bags import Bags
from jsonmill.nodes.offsets import lengths_of
from jsonmill.tree.registry import register

_EXACT, _OCTAVES = 8, 8


class BagLayer(nn.Module):
    """The base of bag layers. A subclass writes `forward`, and is registered by its name."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        register(cls)

    @override
    def forward(self, x: Tensor, bags: Bags) -> Tensor:
        """From (instances, dim) to (instances, dim)."""
        raise NotImplementedError


class BagConvolution(BagLayer):
    """``x + relu(W [the item before, the item, the item after] + b)``, with zeros past the ends.

    `reach` is the number of neighbours on each side.
    """

    def __init__(self, dim: int, reach: int = 1) -> None:
        super().__init__()
        self.reach, self.linear = reach, nn.Linear((2 * reach + 1) * dim, dim)

    @override
    def forward(self, x: Tensor, bags: Bags) -> Tensor:
        before, after = bags.positions(x)
        window = [
            x.roll(-shift, 0).where((after if shift > 0 else before)[:, None] >= abs(shift), 0)
            for shift in range(-self.reach, self.reach + 1)
        ]
        return x + self.linear(torch.cat(window, 1)).relu()


class Positions(BagLayer):
    """``x + relu(W [x, its position from the start and from the end] + b)``.

    The first and the last eight positions have a column each. All positions are also given as
    waves of eight lengths, and as a share of the bag, so a bag may have any length.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.linear = nn.Linear(dim + 2 * (_EXACT + 2 * _OCTAVES) + 1, dim)

    @override
    def forward(self, x: Tensor, bags: Bags) -> Tensor:
        places = torch.stack(bags.positions(x), 1)[:, :, None]
        exact = places == torch.arange(_EXACT, device=x.device)
        angles = places / 3.0 ** torch.arange(_OCTAVES, device=x.device)
        share = places[:, 0] / places.sum(1).clamp(min=1)
        columns = [exact.flatten(1), angles.sin().flatten(1), angles.cos().flatten(1), share]
        return x + self.linear(torch.cat([x, *(each.to(x.dtype) for each in columns)], 1)).relu()


class SelfAttention(BagLayer):
    """A transformer block in which each item attends to the items of its own bag.

    It knows nothing of order, unless `Positions` comes before it. An instance's weight multiplies
    the attention that it gets. There are as many `heads` as divide `dim`, up to the number given.
    """

    def __init__(self, dim: int, heads: int = 4) -> None:
        super().__init__()
        self.heads = math.gcd(dim, heads)
        self.inputs = nn.Sequential(nn.LayerNorm(dim), nn.Linear(dim, 3 * dim))
        self.outputs = nn.Linear(dim, dim)
        self.mixer = nn.Sequential(
            nn.LayerNorm(dim), nn.Linear(dim, 2 * dim), nn.ReLU(), nn.Linear(2 * dim, dim)
        )

    @override
    def forward(self, x: Tensor, bags: Bags) -> Tensor:
        projected = self.inputs(x)
        log_weights = bags.instance_weights(projected)[:, 0].log()
        lengths, attended = lengths_of(bags.offsets), projected[:, : x.shape[1]] * 0
        # Bags of like length are padded together, so one long bag does not lengthen the others.
        sizes = np.frexp(lengths)[1]
        for size in np.unique(sizes[lengths > 0]):
            chosen = (sizes == size).nonzero()[0]
            places = np.arange(lengths[chosen].max())
            is_real = places < lengths[chosen, None]
            rows = np.where(is_real, bags.offsets[chosen, None] + places, 0)
            padded, own, real = (
                torch.from_numpy(each).to(x.device)
                for each in (rows, rows[is_real], np.flatnonzero(is_real))
            )
            bias = log_weights[padded].where(torch.from_numpy(is_real).to(x.device), -torch.inf)
            heads = projected[padded].unflatten(2, (3, self.heads, -1))
            query, key, value = heads.permute(2, 0, 3, 1, 4)
            # This goes by blocks, and never holds the scores of all pairs.
            mixed = functional.scaled_dot_product_attention(query, key, value, bias[:, None, None])
            mixed = mixed.transpose(1, 2).flatten(2).flatten(0, 1)
            attended = attended.index_copy(0, own, mixed[real])
        x = x + self.outputs(attended)
        return x + self.mixer(x)
