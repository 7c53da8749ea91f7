"""The default pooling as one pass over the instances, in place of a dozen operations."""

from typing import Any, override

import numpy as np
import torch
from torch import Tensor

from jsonmill.models.sparse import as_array
from jsonmill.tree.jit import kernel

_RUN = 1024


def mean_max_count(x: Tensor, empty: Tensor, bags: Any) -> Tensor:
    """See `Bags.mean_max_count`. All members are pooled in the same pass."""
    if torch.is_grad_enabled():
        return _MeanMaxCount.apply(x, empty, bags)
    return _pooled(x, empty, bags)


def _whole_rows(x: Tensor, bags: Any) -> np.ndarray:
    return as_array(x).reshape(bags.once.rows, bags.times * x.shape[1])


def _pooled(x: Tensor, empty: Tensor, bags: Any) -> Tensor:
    once, rows, width = bags.once, _whole_rows(x, bags), 2 * x.shape[1] + 1
    pooled = np.empty((bags.times, len(once), width), rows.dtype)
    scratch = np.empty((3, rows.shape[1]), rows.dtype)
    _pool(once.offsets, once.picks, once.weights, rows, as_array(empty), pooled, scratch)
    return torch.from_numpy(pooled.reshape(-1, width))


class _MeanMaxCount(torch.autograd.Function):
    @staticmethod
    @override
    def forward(ctx: Any, x: Tensor, empty: Tensor, bags: Any) -> Tensor:
        pooled = _pooled(x, empty, bags)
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
            again = bags.plain_mean_max_count(*inputs)
            gradients = torch.autograd.grad(again, inputs, upstream, create_graph=True)
            return gradients[0], gradients[1], None
        once, rows = bags.once, _whole_rows(x, bags)
        shape = bags.times, len(once), pooled.shape[1]
        to_x, to_empty = np.zeros(rows.shape, rows.dtype), np.zeros(len(empty), rows.dtype)
        outputs = as_array(pooled).reshape(shape), as_array(upstream).reshape(shape)
        scratch = np.empty((3, rows.shape[1]), rows.dtype)
        _unpool(once.offsets, once.picks, once.weights, rows, *outputs, to_x, to_empty, scratch)
        return torch.from_numpy(to_x.reshape(x.shape)), torch.from_numpy(to_empty), None


@kernel(fastmath={"contract"}, error_model="numpy")
def _pool(
    offsets: np.ndarray,
    picks: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    empty: np.ndarray,
    pooled: np.ndarray,
    scratch: np.ndarray,
) -> None:
    dim, width = x.shape[1], len(empty) // 2
    for bag in range(len(offsets) - 1):
        total = 0.0
        for d in range(dim):
            scratch[0, d], scratch[1, d], scratch[2, d] = 0, -np.inf, 0
        # Sums go by runs, so that a bag of a million instances loses little to rounding.
        for run in range(offsets[bag], offsets[bag + 1], _RUN):
            for instance in range(run, min(run + _RUN, offsets[bag + 1])):
                row, weight = np.uint64(picks[instance]), weights[instance]
                total += weight
                if weight > 0:
                    for d in range(dim):
                        value, best = x[row, d], scratch[1, d]
                        scratch[0, d] += weight * value
                        scratch[1, d] = value if value > best else best
            for d in range(dim):
                scratch[2, d] += scratch[0, d]
                scratch[0, d] = 0
        divisor, count = x.dtype.type(total), np.log(1 + total)
        for member in range(len(pooled)):
            first, columns = np.uint64(member * width), np.uint64(width)
            if total > 0:
                for c in range(columns):
                    pooled[member, bag, c] = scratch[2, first + c] / divisor
                for c in range(columns):
                    pooled[member, bag, columns + c] = scratch[1, first + c]
            else:
                for d in range(2 * width):
                    pooled[member, bag, d] = empty[d]
            pooled[member, bag, 2 * width] = count


@kernel(fastmath={"contract"}, error_model="numpy")
def _unpool(
    offsets: np.ndarray,
    picks: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    pooled: np.ndarray,
    upstream: np.ndarray,
    to_x: np.ndarray,
    to_empty: np.ndarray,
    scratch: np.ndarray,
) -> None:
    dim, width, zero = x.shape[1], len(to_empty) // 2, x.dtype.type(0)
    for bag in range(len(offsets) - 1):
        total = 0.0
        for instance in range(offsets[bag], offsets[bag + 1]):
            total += weights[instance]
        for member in range(len(pooled)):
            first, columns = np.uint64(member * width), np.uint64(width)
            if total > 0:
                for c in range(columns):
                    scratch[0, first + c] = upstream[member, bag, columns + c]
                for c in range(columns):
                    scratch[1, first + c] = pooled[member, bag, columns + c]
                for c in range(columns):
                    scratch[2, first + c] = upstream[member, bag, c]
            else:
                for d in range(2 * width):
                    to_empty[d] += upstream[member, bag, d]
        for instance in range(offsets[bag], offsets[bag + 1]):
            row, share = np.uint64(picks[instance]), x.dtype.type(weights[instance] / total)
            if weights[instance] > 0:
                for d in range(dim):
                    # The first instance that reaches the maximum takes its gradient.
                    left = scratch[0, d]
                    taken = left if x[row, d] == scratch[1, d] else zero
                    scratch[0, d] = left - taken
                    to_x[row, d] += share * scratch[2, d] + taken
