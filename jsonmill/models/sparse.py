"""The one operation that embeds all leaves: a sparse matrix times a table."""

from typing import Any, NamedTuple, override

import numpy as np
import torch

from jsonmill.nodes.offsets import owners
from jsonmill.tree.jit import kernel


class SparseRows(NamedTuple):
    """Row ``i`` has the `values` at the `features` from ``starts[i]`` to ``starts[i + 1]``."""

    starts: np.ndarray
    features: np.ndarray
    values: np.ndarray


def has_kernels(tensor: torch.Tensor) -> bool:
    """Whether the compiled kernels can work on a tensor. Torch's own operations do the rest."""
    return tensor.is_cpu and tensor.dtype in (torch.float32, torch.float64)


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """A CPU tensor's numbers, laid out as the kernels expect."""
    return np.ascontiguousarray(tensor.numpy(force=True))


def embed(rows: SparseRows, table: torch.Tensor, first: int = 0) -> torch.Tensor:
    """``rows @ table``, for a table that holds the features from `first` on. Others are skipped."""
    if has_kernels(table):
        tracked = table.requires_grad and torch.is_grad_enabled()
        return _Embed.apply(table, rows, first) if tracked else _product(rows, table, first)
    features = rows.features[rows.starts[0] : rows.starts[-1]] - first
    kept = (features >= 0) & (features < len(table))
    values = rows.values[rows.starts[0] : rows.starts[-1]][kept]
    starts = owners(rows.starts)[kept].searchsorted(np.arange(len(rows.starts)))
    return torch.nn.functional.embedding_bag(
        torch.from_numpy(features[kept]).to(table.device, torch.int64),
        table,
        torch.from_numpy(starts).to(table.device),
        mode="sum",
        per_sample_weights=torch.from_numpy(values).to(table),
        include_last_offset=True,
    )


def _product(rows: SparseRows, table: torch.Tensor, first: int) -> torch.Tensor:
    weights = as_array(table)
    result = np.zeros((len(rows.starts) - 1, weights.shape[1]), weights.dtype)
    _multiply(*rows, first, weights, result, False)
    return torch.from_numpy(result)


class _Embed(torch.autograd.Function):
    """`embedding_bag` does this too, but its backward pass takes twenty times as long."""

    @staticmethod
    @override
    def forward(ctx: Any, table: torch.Tensor, rows: SparseRows, first: int) -> torch.Tensor:
        ctx.inputs = rows, first, table.shape
        return _product(rows, table, first)

    @staticmethod
    @override
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        rows, first, shape = ctx.inputs
        gradient = _Gather.apply if torch.is_grad_enabled() else _transposed_product
        return gradient(upstream, rows, first, shape), None, None


class _Gather(torch.autograd.Function):
    """The backward pass of `_Embed`, for when that is differentiated in turn."""

    @staticmethod
    @override
    def forward(ctx: Any, dense: torch.Tensor, rows: SparseRows, first: int, shape: Any) -> Any:
        ctx.inputs = rows, first
        return _transposed_product(dense, rows, first, shape)

    @staticmethod
    @override
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor, None, None, None]:
        rows, first = ctx.inputs
        return embed(rows, upstream, first), None, None, None


def _transposed_product(
    dense: torch.Tensor, rows: SparseRows, first: int, shape: Any
) -> torch.Tensor:
    result = dense.new_zeros(shape)
    _multiply(*rows, first, result.numpy(), as_array(dense), True)
    return result


@kernel(fastmath={"contract"})
def _multiply(
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    first: int,
    table: np.ndarray,
    dense: np.ndarray,
    transposed: bool,
) -> None:
    """Add ``rows @ table`` to `dense`, or ``rows.T @ dense`` to `table`."""
    width = table.shape[1]
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            feature, value = np.uint64(features[entry] - first), values[entry]
            if feature >= np.uint64(len(table)):
                continue
            if transposed:
                for d in range(width):
                    table[feature, d] += value * dense[row, d]
            else:
                for d in range(width):
                    dense[row, d] += value * table[feature, d]
