"""The one operation that embeds all leaves: a sparse matrix times a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple, override

import numpy as np
import torch

from jsonmill.nodes.offsets import from_lengths, owners
from jsonmill.tree.errors import StructureError
from jsonmill.tree.jit import kernel


class SparseRows(NamedTuple):
    """Row ``i`` has the `values` at the `features` from ``starts[i]`` to ``starts[i + 1]``."""

    starts: np.ndarray
    features: np.ndarray
    values: np.ndarray


class Placement(NamedTuple):
    """Entries for the rows ``start + rows``, whose `size` features are numbered from `first`."""

    start: int
    rows: np.ndarray
    counts: np.ndarray
    features: np.ndarray
    values: np.ndarray
    first: int
    size: int


def joined(biases: np.ndarray, placements: Sequence[Placement]) -> SparseRows:
    """Entries sorted into rows, each of which starts with a 1 at its feature in `biases`."""
    lengths = np.ones(len(biases), np.int64)
    for each in placements:
        _count(each.rows, each.counts, lengths[each.start :])
    starts = from_lengths(lengths)
    features, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    features[starts[:-1]], values[starts[:-1]] = np.maximum(biases, 0), biases >= 0
    ends = starts[:-1] + 1
    for start, rows, counts, codes, weights, first, size in placements:
        # One set of types, so that the kernel is compiled once.
        codes = codes.astype(np.int32, copy=not codes.flags.writeable)
        if not _place(rows, counts, codes, weights, first, size, ends[start:], features, values):
            raise StructureError(
                f"a leaf of {size} features holds a code or an offset out of range"
            )
    return SparseRows(starts, features, values)


def is_transformed() -> bool:
    """Whether a transform of `torch.func` is at work. Its tensors have no memory to read."""
    return torch._C._are_functorch_transforms_active()


def is_live(value: Any) -> bool:
    """Whether an input must stay a tensor, as something differentiates by it or maps over it."""
    return isinstance(value, torch.Tensor) and (value.requires_grad or is_transformed())


def has_kernels(tensor: torch.Tensor) -> bool:
    """Whether the compiled kernels can work on a tensor. Torch's own operations do the rest."""
    return tensor.is_cpu and tensor.dtype in (torch.float32, torch.float64) and not is_transformed()


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """A CPU tensor's numbers, laid out as the kernels expect."""
    return np.ascontiguousarray(tensor.numpy(force=True))


def embed(rows: SparseRows, table: torch.Tensor, first: int = 0) -> torch.Tensor:
    """``rows @ table``, for a table that holds the features from `first` on. Others are skipped."""
    if has_kernels(table):
        tracked = table.requires_grad and torch.is_grad_enabled()
        return _Embed.apply(table, rows, first) if tracked else _product(rows, table, first)
    span = slice(rows.starts[0], rows.starts[-1])
    features = rows.features[span] - first
    kept = (features >= 0) & (features < len(table))
    indices = torch.from_numpy(features[kept]).to(table.device, torch.int64)
    values, row_of = torch.from_numpy(rows.values[span][kept]).to(table), owners(rows.starts)[kept]
    if is_transformed():
        # `embedding_bag` needs less memory, but has no second or forward derivatives.
        sums = table.new_zeros(len(rows.starts) - 1, table.shape[1])
        terms = values[:, None] * table[indices]
        return sums.index_add(0, torch.from_numpy(row_of).to(table.device), terms)
    starts = torch.from_numpy(row_of.searchsorted(np.arange(len(rows.starts)))).to(table.device)
    return torch.nn.functional.embedding_bag(
        indices, table, starts, mode="sum", per_sample_weights=values, include_last_offset=True
    )


def _product(rows: SparseRows, table: torch.Tensor, first: int) -> torch.Tensor:
    weights = as_array(table)
    result = np.zeros((len(rows.starts) - 1, weights.shape[1]), weights.dtype)
    _multiply(*rows, first, weights, result)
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
    upstream = as_array(dense)
    result = np.zeros(shape, upstream.dtype)
    _multiply_transposed(*rows, first, upstream, result)
    return torch.from_numpy(result)


@kernel(boundscheck=True)
def _count(rows: np.ndarray, counts: np.ndarray, lengths: np.ndarray) -> None:
    for i in range(len(rows)):
        lengths[rows[i]] += max(counts[i], 0)


@kernel
def _place(
    rows: np.ndarray,
    counts: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    first: int,
    size: int,
    ends: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
) -> bool:
    """Append one leaf's entries to their rows. Gives whether its codes and counts were in range."""
    read, in_range = np.uint64(0), len(codes) == len(weights) and len(rows) == len(counts)
    for i in range(len(rows) * in_range):
        count, written = np.uint64(counts[i]), np.uint64(ends[rows[i]])
        room = min(len(codes) - np.int64(read), len(features) - ends[rows[i]])
        if not 0 <= counts[i] <= room:
            return False
        for j in range(count):
            in_range &= 0 <= codes[read + j] < size
            features[written + j], values[written + j] = codes[read + j] + first, weights[read + j]
        ends[rows[i]] += counts[i]
        read += count
    return in_range


@kernel(fastmath={"contract"})
def _multiply(
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    first: int,
    table: np.ndarray,
    dense: np.ndarray,
) -> None:
    """Add ``rows @ table`` to `dense`."""
    width, size, one = table.shape[1], np.uint64(len(table)), np.uint64(1)
    for row in range(len(starts) - 1):
        entry, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        while entry < end:
            a, u = np.uint64(features[entry] - first), values[entry]
            entry += one
            if entry + one + one < end:
                # Four entries at a time spare three in four loads and stores of the sum.
                b, v = np.uint64(features[entry] - first), values[entry]
                c, w = np.uint64(features[entry + one] - first), values[entry + one]
                e, z = np.uint64(features[entry + one + one] - first), values[entry + one + one]
                if max(a, b, c, e) < size:
                    for d in range(width):
                        dense[row, d] += (
                            u * table[a, d] + v * table[b, d] + w * table[c, d] + z * table[e, d]
                        )
                    entry += one + one + one
                    continue
            if a < size:
                for d in range(width):
                    dense[row, d] += u * table[a, d]


@kernel(fastmath={"contract"})
def _multiply_transposed(
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    first: int,
    dense: np.ndarray,
    table: np.ndarray,
) -> None:
    """Add ``rows.T @ dense`` to `table`."""
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            feature, value = np.uint64(features[entry] - first), values[entry]
            if feature < np.uint64(len(table)):
                for d in range(table.shape[1]):
                    table[feature, d] += value * dense[row, d]
