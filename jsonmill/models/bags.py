"""Which instances each bag holds, and the reductions that poolings are made of."""

from functools import cached_property
from typing import Any, override

import numpy as np
import torch
from torch import Tensor

from jsonmill.models.reduction import mean_max_count
from jsonmill.models.sparse import has_kernels
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.tensors import detach_to_numpy
from jsonmill.tree.errors import StructureError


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
    picks: np.ndarray
    weights: Any
    #: How many times these bags repeat those of `once`.
    times = 1

    def __init__(self, offsets: Any, weights: Any = None) -> None:
        offsets = np.array(detach_to_numpy(offsets))
        self.offsets = segments.checked(offsets, offsets.flat[-1] if offsets.size else 0)
        self.picks = np.arange(self.offsets[-1])
        self.rows = len(self.picks)
        weights = np.ones(self.rows) if weights is None else weights
        self.weights = weights if isinstance(weights, Tensor) else np.array(weights, np.float32)
        values = detach_to_numpy(self.weights)
        if values.shape != (self.rows,) or not ((values >= 0) & np.isfinite(values)).all():
            raise StructureError(f"weights must be {self.rows} finite numbers, none below zero")

    @classmethod
    def trusted(cls, offsets: np.ndarray, picks: np.ndarray, weights: Any, rows: int) -> Bags:
        """Bags over an input of `rows` distinct instances, from parts that need no checks."""
        bags = cls.__new__(cls)
        bags.offsets, bags.picks, bags.weights, bags.rows = offsets, picks, weights, rows
        return bags

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def once(self) -> Bags:
        """The bags that these repeat."""
        return self

    def repeated(self, times: int) -> Bags:
        """These bags once for each of `times` members, whose rows are interleaved in the input."""
        return _Repeated(self, times)

    def unshared(self) -> Bags:
        """These bags over an input with one row for each instance, such as `instances` gives."""
        return Bags.trusted(self.offsets, np.arange(len(self.picks)), self.weights, len(self.picks))

    def counted(self) -> Bags:
        """These bags without their instances of weight 0."""
        kept = detach_to_numpy(self.weights) > 0
        if kept.all():
            return self
        places = kept.nonzero()[0]
        offsets = segments.from_lengths(kept)[self.offsets]
        return Bags.trusted(offsets, self.picks[places], self.weights[places], self.rows)

    def positions(self, like: Tensor) -> tuple[Tensor, Tensor]:
        """For each instance, how many come before it in its bag, and how many after."""
        lengths = segments.lengths_of(self.offsets)
        before = np.arange(len(self.picks)) - self.offsets[:-1].repeat(lengths)
        after = lengths.repeat(lengths) - 1 - before
        return torch.from_numpy(before).to(like.device), torch.from_numpy(after).to(like.device)

    def instances(self, x: Tensor) -> Tensor:
        """One row for each instance, in order, from a pooling's input."""
        self._check(x)
        return x.index_select(0, torch.from_numpy(self.picks).to(x.device))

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
        if not has_kernels(x) or empty.dtype != x.dtype or isinstance(self.once.weights, Tensor):
            return self.plain_mean_max_count(x, empty)
        return mean_max_count(x, empty, self)

    def plain_mean_max_count(self, x: Tensor, empty: Tensor) -> Tensor:
        """`mean_max_count` in torch's own operations."""
        values = self.instances(x)
        pooled = self.or_empty(torch.cat([self.mean(values), self.max(values)], 1), empty)
        return torch.cat([pooled, self.log_count(x)], 1)

    def _check(self, x: Tensor) -> None:
        if x.ndim != 2 or x.shape[0] != self.rows:
            raise StructureError(f"these bags pool {self.rows} rows, not shape {tuple(x.shape)}")

    def _total(self, like: Tensor) -> Tensor:
        return self._sum(like.new_ones(len(self.picks), 1))

    def _sum(self, values: Tensor) -> Tensor:
        # In bfloat16 a count would stop at 256, and in float16 it would overflow.
        values = values.to(torch.promote_types(values.dtype, torch.float32))
        sums = values.new_zeros(len(self), values.shape[1])
        return sums.index_add(0, self.owners(values), values * self.instance_weights(values))


class _Repeated(Bags):
    """Bags once for each member. The default pooling needs none of their arrays."""

    def __init__(self, once: Bags, times: int) -> None:
        self._once, self.times, self.rows = once, times, once.rows * times

    def __len__(self) -> int:
        return len(self._once) * self.times

    @property
    @override
    def once(self) -> Bags:
        return self._once

    @cached_property
    @override
    def offsets(self) -> np.ndarray:  # type: ignore[override]
        return segments.from_lengths(np.tile(segments.lengths_of(self._once.offsets), self.times))

    @cached_property
    @override
    def picks(self) -> np.ndarray:  # type: ignore[override]
        return (self._once.picks * self.times + np.arange(self.times)[:, None]).ravel()

    @cached_property
    @override
    def weights(self) -> Any:
        weights = self._once.weights
        tile = torch.tile if isinstance(weights, Tensor) else np.tile
        return tile(weights, (self.times,))
