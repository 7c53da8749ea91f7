"""What both kinds of loader share: where batches end, and the form of their labels."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
import torch

from jsonmill.nodes import Node
from jsonmill.nodes.offsets import from_lengths
from jsonmill.nodes.tensors import is_tensor, to_tensor
from jsonmill.tree.errors import LabelError, brief
from jsonmill.tree.walk import map_tree

type Transform = Callable[[Any], Any]


@attrs.frozen
class Plan:
    """The settings of a loader that decide which documents are in which batch."""

    batch_size: int
    max_instances: int | None
    shuffle: bool
    seed: int
    rank: int
    world_size: int

    def random(self, *key: int) -> np.random.Generator:
        """A generator that is the same in every process."""
        return np.random.default_rng([self.seed, *key])

    def bounds(self, count: int, instances: np.ndarray | None) -> np.ndarray:
        """The offsets of the batches. A document above `max_instances` is a batch of its own."""
        if instances is None or self.max_instances is None:
            return np.append(np.arange(0, count, self.batch_size), count)
        totals, bounds = from_lengths(instances), [0]
        while (start := bounds[-1]) < count:
            fitting = int(totals.searchsorted(totals[start] + self.max_instances, "right")) - 1
            bounds.append(max(start + 1, min(start + self.batch_size, fitting)))
        return np.array(bounds)


def hashed(node: Node) -> Node:
    """A node with its strings hashed, so that a model need not do that."""
    if node.device is not None:
        return node  # It is hashed already, and keeps its gradients and its type of floats.
    return map_tree(node, lambda each: each.hashed() if each.role == "leaf" else each)


def as_targets(y: Any, count: int | None = None) -> Any:
    """Labels as a tensor if they are all numbers or all booleans, and else as an array."""
    if isinstance(y, str | bytes) or not (isinstance(y, Sequence) or hasattr(y, "__array__")):
        raise TypeError(f"y is one label for each document, or a path in raw ones, not {brief(y)}")
    if count is not None and len(y) != count:
        raise LabelError(f"there are {len(y):,} labels for {count:,} documents")
    if is_tensor(y):
        return y
    if not isinstance(y, Sequence):
        array = np.asarray(y)
        return to_tensor(array) if array.dtype.kind in "biuf" else array
    objects = np.fromiter(y, object, len(y))
    if len({isinstance(label, bool) for label in y}) > 1:
        return objects
    try:
        return torch.tensor(y) if len(y) else torch.empty(0, dtype=torch.int64)
    except TypeError, ValueError, RuntimeError, OverflowError:
        return objects


def pick(targets: Any, rows: np.ndarray) -> Any:
    """The labels of one batch: a tensor, or else a list."""
    return targets[rows] if is_tensor(targets) else targets[rows].tolist()


@attrs.frozen
class Finish:
    """The `collate_fn` of a loader whose items are whole batches: it applies the transform."""

    transform: Transform | None

    def __call__(self, batch: Any) -> Any:
        if self.transform is None:
            return batch
        if not isinstance(batch, tuple):
            return self.transform(batch)
        x, y = self.transform(batch[0]), batch[1]
        if isinstance(x, Node) and len(x) != len(y):
            raise LabelError(f"the transform gave {len(x):,} documents for {len(y):,} labels")
        return x, y
