"""Batches from a node or a data set on disk, whose documents can be chosen by position."""

from collections.abc import Iterator
from typing import Any, override

import numpy as np
import torch.utils.data

from jsonmill.nodes import Node
from jsonmill.storage.loaders.batching import Plan, hashed, pick
from jsonmill.tree.errors import brief


class Batches(torch.utils.data.Dataset[Any]):
    """The batch at an array of positions."""

    def __init__(self, data: Any, targets: Any) -> None:
        self.data, self.targets = data, targets

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: np.ndarray) -> Any:
        batch = self.data[rows]
        batch = hashed(batch) if isinstance(batch, Node) else batch
        return batch if self.targets is None else (batch, pick(self.targets, rows))


class Order(torch.utils.data.Sampler[np.ndarray]):
    """The positions of this rank's batches. Each pass is the next epoch."""

    def __init__(self, plan: Plan, count: int, instances: np.ndarray | None) -> None:
        self.plan, self.count, self.instances = plan, count, instances
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass this epoch, as when training resumes."""
        self.epoch = epoch

    def _positions(self) -> np.ndarray:
        order = np.arange(self.count)
        if self.plan.shuffle:
            self.plan.random(self.epoch).shuffle(order)
        return order

    def _arranged(self) -> tuple[np.ndarray, np.ndarray]:
        order = self._positions()
        instances = None if self.instances is None else self.instances[order]
        return order, self.plan.bounds(len(order), instances)

    def __len__(self) -> int:
        capped = self.instances is not None
        bounds = self._arranged()[1] if capped else self.plan.bounds(self.count, None)
        return -(-(len(bounds) - 1) // self.plan.world_size)

    def __iter__(self) -> Iterator[np.ndarray]:
        # A generator, because a DataLoader with workers makes an iterator that it never uses.
        order, bounds = self._arranged()
        self.epoch += 1
        last = len(bounds) - 1
        for first in range(0, last, self.plan.world_size):
            # A rank that has run out gets an empty batch, so that no other waits for it forever.
            batch = first + self.plan.rank
            yield order[bounds[min(batch, last)] : bounds[min(batch + 1, last)]]


class SampledOrder(Order):
    """Batches of the positions that a user's sampler draws anew in each pass."""

    def __init__(self, plan: Plan, count: int, instances: np.ndarray | None, sampler: Any) -> None:
        super().__init__(plan, count, instances)
        self.sampler = sampler

    @override
    def set_epoch(self, epoch: int) -> None:
        if hasattr(self.sampler, "set_epoch"):
            self.sampler.set_epoch(epoch)

    @override
    def _positions(self) -> np.ndarray:
        drawn = self.sampler if hasattr(self.sampler, "__array__") else list(self.sampler)
        order = np.asarray(drawn) if len(drawn) else np.empty(0, np.int64)
        if order.ndim != 1 or order.dtype.kind not in "iu":
            raise TypeError(f"a sampler gives one position at a time, not {brief(drawn[0])}")
        return order

    @override
    def __len__(self) -> int:
        if self.instances is not None:
            raise TypeError("under max_instances, the number of batches depends on what is drawn")
        return -(-len(self.sampler) // self.plan.batch_size)
