"""The node for arrays: any number of instances in each observation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, override

import numpy as np

from jsonmill.nodes import offsets as segments
from jsonmill.nodes import padding
from jsonmill.nodes.base import Node, join
from jsonmill.nodes.sentinels import Sentinel, missing
from jsonmill.nodes.tensors import detach_to_numpy, is_tensor, placed
from jsonmill.tree.errors import StructureError, brief
from jsonmill.tree.paths import ITEMS, Path, Step


class BagNode(Node):
    """A bag of instances for each observation.

    Parameters
    ----------
    data : Node or `missing`
        The instances of all bags, laid end to end.
    offsets : integer array of shape (nobs + 1,)
        Bag ``i`` holds ``data[offsets[i]:offsets[i + 1]]``.
    weights : array of shape (len(data),), optional
        How much each instance counts in pooling.
    metadata, shared : optional
        See `Node`.

    >>> from jsonmill import ArrayNode
    >>> BagNode(ArrayNode([1, 2, 3]), [0, 2, 2, 3]).lengths
    array([2, 0, 1])
    """

    #: The child, which a collapsed bag still remembers. None if it was never known.
    instances: Node | None
    offsets: Any
    weights: Any = None
    collapsed = False

    def __init__(
        self,
        data: Node | Sentinel,
        offsets: Any,
        weights: Any = None,
        *,
        metadata: Sequence[Any] | None = None,
        shared: Mapping[str, Any] | None = None,
    ) -> None:
        if data is not missing and not isinstance(data, Node):
            raise TypeError(f"the data of a bag is a node or missing, not {brief(data)}")
        self.instances = data if isinstance(data, Node) else None
        self.collapsed = data is missing
        total = len(self.instances or ())
        self.offsets = segments.checked(detach_to_numpy(offsets), total)
        if weights is not None:
            self.weights = weights if is_tensor(weights) else np.asarray(weights, np.float32)
            values = detach_to_numpy(self.weights)
            if values.shape != (total,) or not ((values >= 0) & np.isfinite(values)).all():
                raise StructureError(f"weights must be {total} finite numbers, none below zero")
        self.device = weights.device if is_tensor(weights) else getattr(data, "device", None)
        super().__init__(metadata, shared)

    @classmethod
    def trusted(cls, instances: Node | None, offsets: Any) -> BagNode:
        """A node from parts that are known to be right, with no checks."""
        node = cls.__new__(cls)
        node.instances, node.offsets = instances, offsets
        return node

    @property
    def data(self) -> Any:
        """The instances, or `missing` for a collapsed bag."""
        return missing if self.instances is None or (self.collapsed and self) else self.instances

    @property
    def lengths(self) -> Any:
        """The number of instances in each bag."""
        return segments.lengths_of(self.offsets)

    @property
    def owners(self) -> Any:
        """For each instance, the position of its bag: what PyG calls ``batch``."""
        return placed(segments.owners(detach_to_numpy(self.offsets)), self.device)

    @property
    def kind(self) -> str:
        """What the instances are: the items of an ``"array"``, the entries of a ``"map"``, or
        ``"parts"`` of one value, such as its words. A bag that was built by hand is an array.
        """
        return "array" if self.mark is None else self.mark.kind

    def filled(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the bags that are not empty, and the offsets of those alone."""
        offsets = detach_to_numpy(self.offsets)
        rows = segments.lengths_of(offsets).nonzero()[0]
        return rows, np.append(offsets[rows], offsets[-1])

    def collapse(self) -> BagNode:
        """This node with ``data is missing``, if it has observations but no instances."""
        if self.instances or not self:
            return self
        node = self.replace()
        node.collapsed = True
        return node

    def to_padded(self, pad: float | None = None) -> tuple[Any, Any]:
        """Two torch tensors: the bags padded to one length, and their lengths.

        Codes give integers of shape (nobs, longest), padded with the leaf's own pad id. Other
        leaves give floats of shape (nobs, longest, width), padded with zeros.
        """
        return padding.to_padded(self, pad)

    def to_nested(self) -> Any:
        """The bags as a jagged torch tensor, with the values of `to_padded` and no padding."""
        return padding.to_nested(self)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @override
    def form(self) -> str:
        return "bag"

    @override
    def branches(self) -> Mapping[str, Node]:
        return {} if self.instances is None else {"data": self.instances}

    @override
    def step(self, name: str) -> Step | None:
        return ITEMS if self.kind == "array" else None

    @override
    def label(self, name: str) -> str:
        return ITEMS.value

    @override
    def with_children(self, children: Mapping[str, Node]) -> BagNode:
        return self._pass_on(self._like(children.get("data"), self.offsets, self.weights))

    @override
    def caption(self) -> str:
        return super().caption() + (", data missing" if self.data is missing else "")

    def _like(self, instances: Node | None, offsets: Any, weights: Any) -> BagNode:
        node = BagNode.trusted(instances, offsets)
        node.weights, node.collapsed = weights, self.collapsed
        return node

    @override
    def _child(self, key: str) -> Node:
        if self.instances is None:
            return super()._child(key)
        return self.with_children({"data": self.instances[key]})

    @override
    def _take(self, rows: segments.Rows) -> BagNode:
        offsets, items = segments.take(self.offsets, rows)
        instances = None if self.instances is None else self.instances.take(items)
        weights = None if self.weights is None else segments.pick(self.weights, items)
        return self._like(instances, offsets, weights)

    @override
    def _join(self, parts: Sequence[BagNode], path: Path) -> BagNode:
        known = [part.instances for part in parts if part.instances is not None]
        instances = join(known, path, self.step("data")) if known else None
        node = BagNode.trusted(instances, segments.join([part.offsets for part in parts]))
        if any(part.weights is not None for part in parts):
            node.weights = np.concatenate([part._all_weights() for part in parts])
        node.collapsed = all(part.collapsed for part in parts if part) and len(node) > 0
        return node

    def _all_weights(self) -> np.ndarray:
        return np.ones(self.offsets[-1], np.float32) if self.weights is None else self.weights

    @override
    def _equals(self, other: BagNode) -> bool:
        unknown = self.instances is None or other.instances is None
        return (
            np.array_equal(self.offsets, other.offsets)
            and np.array_equal(self._all_weights(), other._all_weights())
            and (unknown or self.instances == other.instances)
        )

    @override
    def _map_arrays(self, change: Callable[[Any], Any]) -> BagNode:
        weights = None if self.weights is None else change(self.weights)
        return self._like(self.instances, change(self.offsets), weights)
