"""Which instances each bag holds, and the reductions that poolings are made of."""

from typing import Any, override

import numpy as np
import torch
from torch import Tensor

from jsonmill.models.sparse import as_array, has_kernels
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.tensors import detach_to_numpy
from jsonmill.tree.errors import StructureError
from jsonmill.tree.jit import kernel

_BLOCK = 1024


class Bags:
    """The second argument of a pooling.

    Parameters
    ----------
    offsets : integer array of shape (bags + 1,)
    weights : array or tensor with one number for each instance, optional
        An instance of weight 2 counts as two instances, and one of weight 0 as none.

    >>> Bags([0, 2, 3]).sum(torch.tensor([[1.0], [2.0], [5.0]]))
    tensor([[3.],
            [5.]])
    """

    offsets: np.ndarray
    #: The row of the input for each instance. Equal instances may share one.
    members: np.ndarray
    weights: Any

    def __init__(self, offsets: Any, weights: Any = None) -> None:
        offsets = np.array(detach_to_numpy(offsets))
        self.offsets = segments.checked(offsets, offsets.flat[-1] if offsets.size else 0)
        self.members = np.arange(self.offsets[-1])
        self.rows = len(self.members)
        weights = np.ones(self.rows) if weights is None else weights
        self.weights = weights if isinstance(weights, Tensor) else np.array(weights, np.float32)
        values = detach_to_numpy(self.weights)
        if values.shape != (self.rows,) or not ((values >= 0) & np.isfinite(values)).all():
            raise StructureError(f"weights must be {self.rows} finite numbers, none below zero")

    @classmethod
    def trusted(cls, offsets: np.ndarray, members: np.ndarray, weights: Any, rows: int) -> Bags:
        """Bags over an input of `rows` distinct instances, from parts that need no checks."""
        bags = cls.__new__(cls)
        bags.offsets, bags.members, bags.weights, bags.rows = offsets, members, weights, rows
        return bags

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def repeated(self, times: int) -> Bags:
        """These bags once for each of `times` models, whose rows are interleaved in the input."""
        turns = np.arange(times)[:, None]
        offsets = np.append(
            self.offsets[:-1] + turns * len(self.members), times * len(self.members)
        )
        weights = self.weights
        weights = weights.repeat(times) if isinstance(weights, Tensor) else np.tile(weights, times)
        return Bags.trusted(
            offsets, (self.members * times + turns).ravel(), weights, self.rows * times
        )

    def instances(self, x: Tensor) -> Tensor:
        """One row for each instance, in order, from a pooling's input."""
        self._check(x)
        return x.index_select(0, torch.from_numpy(self.members).to(x.device))

    def owners(self, like: Tensor) -> Tensor:
        """The bag of each instance."""
        return torch.from_numpy(segments.owners(self.offsets)).to(like.device)

    def instance_weights(self, like: Tensor) -> Tensor:
        """The weights, of shape (instances, 1)."""
        return torch.as_tensor(self.weights).to(like)[:, None]

    def total(self, like: Tensor) -> Tensor:
        """The weight of each bag, of shape (bags, 1). It is zero for an empty bag."""
        return self._total(like).to(like.dtype)

    def log_count(self, like: Tensor) -> Tensor:
        """``log(1 + total)``, of shape (bags, 1)."""
        return self._total(like).log1p().to(like.dtype)

    def sum(self, values: Tensor) -> Tensor:
        """The weighted sum of a row for each instance."""
        return self._sum(values).to(values.dtype)

    def mean(self, values: Tensor) -> Tensor:
        """The weighted mean of a row for each instance; zero for an empty bag."""
        total = self._total(values)
        return (self._sum(values) / total.where(total > 0, 1)).to(values.dtype)

    def max(self, values: Tensor) -> Tensor:
        """The maximum of a row for each instance; zero for an empty bag."""
        counted = torch.as_tensor(self.weights > 0).to(values.device)[:, None]
        owners, values = self.owners(values), values.where(counted, -torch.inf)
        result = values.new_full((len(self), values.shape[1]), -torch.inf)
        result = result.scatter_reduce(0, owners[:, None].expand_as(values), values, "amax")
        return result.where(self._total(values) > 0, 0)

    def or_empty(self, pooled: Tensor, empty: Tensor) -> Tensor:
        """`pooled`, with `empty` in the rows of empty bags."""
        return pooled.where(self._total(pooled) > 0, empty)

    def mean_max_count(self, x: Tensor, empty: Tensor) -> Tensor:
        """The mean and the maximum, or `empty`, and then the log count: the default pooling."""
        self._check(x)
        if empty.shape != (2 * x.shape[1],):
            raise StructureError(f"a pooling of width {len(empty) // 2} got {x.shape[1]} columns")
        if not has_kernels(x) or empty.dtype != x.dtype or isinstance(self.weights, Tensor):
            return self._mean_max_count(x, empty)
        if torch.is_grad_enabled():
            return _MeanMaxCount.apply(x, empty, self)
        return torch.from_numpy(_pooled(as_array(x), empty, self))

    def _mean_max_count(self, x: Tensor, empty: Tensor) -> Tensor:
        values = self.instances(x)
        pooled = self.or_empty(torch.cat([self.mean(values), self.max(values)], 1), empty)
        return torch.cat([pooled, self.log_count(x)], 1)

    def _check(self, x: Tensor) -> None:
        if x.ndim != 2 or x.shape[0] != self.rows:
            raise StructureError(f"these bags pool {self.rows} rows, not shape {tuple(x.shape)}")

    def _total(self, like: Tensor) -> Tensor:
        return self._sum(like.new_ones(len(self.members), 1))

    def _sum(self, values: Tensor) -> Tensor:
        # In bfloat16 a count would stop at 256, and in float16 it would overflow.
        values = values.to(torch.promote_types(values.dtype, torch.float32))
        sums = values.new_zeros(len(self), values.shape[1])
        return sums.index_add(0, self.owners(values), values * self.instance_weights(values))


def _pooled(x: np.ndarray, empty: Tensor, bags: Bags) -> np.ndarray:
    pooled = np.empty((len(bags), 2 * x.shape[1] + 1), x.dtype)
    scratch = np.empty((2, x.shape[1]), x.dtype)
    _pool(bags.offsets, bags.members, bags.weights, x, as_array(empty), pooled, scratch)
    return pooled


class _MeanMaxCount(torch.autograd.Function):
    """One pass over the instances in place of a dozen operations, which is most of a step."""

    @staticmethod
    @override
    def forward(ctx: Any, x: Tensor, empty: Tensor, bags: Bags) -> Tensor:
        pooled = torch.from_numpy(_pooled(as_array(x), empty, bags))
        ctx.bags = bags
        ctx.save_for_backward(x, empty, pooled)
        return pooled

    @staticmethod
    @override
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        bags, (x, empty, pooled) = ctx.bags, ctx.saved_tensors
        if torch.is_grad_enabled():
            # The gradient is to be differentiated in turn. It is piecewise constant in the inputs.
            inputs = x.detach().requires_grad_(), empty.detach().requires_grad_()
            again = bags._mean_max_count(*inputs)
            gradients = torch.autograd.grad(again, inputs, upstream, create_graph=True)
            return gradients[0], gradients[1], None
        x, pooled = as_array(x), as_array(pooled)
        to_x, to_empty = np.zeros(x.shape, x.dtype), np.zeros(2 * x.shape[1], x.dtype)
        arrays = x, pooled, as_array(upstream), to_x, to_empty, np.empty((2, x.shape[1]), x.dtype)
        _unpool(bags.offsets, bags.members, bags.weights, *arrays)
        return torch.from_numpy(to_x), torch.from_numpy(to_empty), None


@kernel(fastmath={"contract"}, error_model="numpy")
def _pool(
    offsets: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    empty: np.ndarray,
    pooled: np.ndarray,
    scratch: np.ndarray,
) -> None:
    width = x.shape[1]
    for bag in range(len(offsets) - 1):
        total = 0.0
        for d in range(width):
            pooled[bag, d], scratch[0, d], scratch[1, d] = 0, 0, -np.inf
        # Sums go by blocks, so that a bag of a million instances loses little to rounding.
        for block in range(offsets[bag], offsets[bag + 1], _BLOCK):
            for instance in range(block, min(block + _BLOCK, offsets[bag + 1])):
                row, weight = np.uint64(members[instance]), weights[instance]
                total += weight
                if weight > 0:
                    for d in range(width):
                        value, best = x[row, d], scratch[1, d]
                        scratch[0, d] += weight * value
                        scratch[1, d] = value if value > best else best
            for d in range(width):
                pooled[bag, d] += scratch[0, d]
                scratch[0, d] = 0
        if total > 0:
            divisor = x.dtype.type(total)
            for d in range(width):
                pooled[bag, d] /= divisor
            for d in range(width):
                pooled[bag, width + d] = scratch[1, d]
        else:
            for d in range(2 * width):
                pooled[bag, d] = empty[d]
        pooled[bag, 2 * width] = np.log(1 + total)


@kernel(fastmath={"contract"}, error_model="numpy")
def _unpool(
    offsets: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    pooled: np.ndarray,
    upstream: np.ndarray,
    to_x: np.ndarray,
    to_empty: np.ndarray,
    scratch: np.ndarray,
) -> None:
    width, zero = x.shape[1], x.dtype.type(0)
    for bag in range(len(offsets) - 1):
        total = 0.0
        for instance in range(offsets[bag], offsets[bag + 1]):
            total += weights[instance]
        if not total > 0:
            for d in range(2 * width):
                to_empty[d] += upstream[bag, d]
            continue
        for d in range(width):
            scratch[0, d] = upstream[bag, width + d]
        for d in range(width):
            scratch[1, d] = pooled[bag, width + d]
        for instance in range(offsets[bag], offsets[bag + 1]):
            row, share = np.uint64(members[instance]), x.dtype.type(weights[instance] / total)
            if weights[instance] > 0:
                for d in range(width):
                    # The first instance that reaches the maximum takes its gradient.
                    left = scratch[0, d]
                    taken = left if x[row, d] == scratch[1, d] else zero
                    scratch[0, d] = left - taken
                    to_x[row, d] += share * upstream[bag, d] + taken
