"""The node for arrays: any number of instances in each observation."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, override

import numpy as np

from jsonmill.nodes import offsets as segments
from jsonmill.nodes import padding
from jsonmill.nodes.base import Node
from jsonmill.nodes.joining import join
from jsonmill.nodes.sentinels import Sentinel, missing
from jsonmill.nodes.tensors import concatenate, detach_to_numpy, is_tensor, placed
from jsonmill.tree.errors import StructureError, brief
from jsonmill.tree.paths import ITEMS, Path, Step
from jsonmill.tree.printer import PREVIEWED, preview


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

    role = "bag"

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
        self._settle(
            getattr(data, "device", None) or (weights.device if is_tensor(weights) else None)
        )
        super().__init__(metadata, shared)

    def _settle(self, device: Any) -> BagNode:
        """Put all parts of this new bag on a device, if there is one."""
        if device is not None:
            self.device, self.offsets = device, placed(self.offsets, device)
            self.weights = None if self.weights is None else placed(self.weights, device)
            if self.instances is not None and self.instances.device != device:
                self.instances = self.instances.to(device)
        return self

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

    def compact(self) -> tuple[np.ndarray, BagNode]:
        """`filled` as a bare node, for a bag whose offsets are numpy's."""
        rows, offsets = self.filled()
        return rows, self._like(self.instances, offsets, self.weights)

    def has_lengths_of(self, other: BagNode) -> bool:
        """Whether another node has as many bags, each as long."""
        pairs = zip(self.filled(), other.filled())
        return len(self) == len(other) and all(np.array_equal(*pair) for pair in pairs)

    def collapse(self) -> BagNode:
        """This node with ``data is missing``, if it has observations but no instances."""
        if self.instances or not self:
            return self
        node = self.replace()
        node.collapsed = True
        return node

    def expand(self) -> BagNode:
        """The opposite of `collapse`: this node with an empty child as its `data`."""
        if not self.collapsed:
            return self
        node = self.replace()
        node.collapsed = False
        return node

    def keep(self, mask: Any) -> BagNode:
        """The same bags, with only the instances for which a mask is true.

        >>> from jsonmill import ArrayNode
        >>> BagNode(ArrayNode([1, 2, 3]), [0, 2, 3]).keep([False, True, False]).to_list()
        [[2.0], []]
        """
        flags, total = np.asarray(detach_to_numpy(mask)), len(self.instances or ())
        if flags.shape != (total,) or (total and flags.dtype != bool):
            raise StructureError(
                f"keep takes a boolean for each of {total} instances, not {brief(mask)}"
            )
        rows = flags.nonzero()[0]
        node = self._like(
            None if self.instances is None else self.instances[rows],
            rows.searchsorted(detach_to_numpy(self.offsets)),
            None if self.weights is None else segments.pick(self.weights, rows),
        )
        return self._pass_on(node._settle(self.device))

    def sample(self, size: int, seed: Any = None) -> BagNode:
        """The same bags, each cut to at most `size` instances, drawn evenly and left in order.

        `seed` is an integer or a numpy ``Generator``. Without one, each call draws anew.
        """
        if operator.index(size) < 0:
            raise ValueError(f"size is the most instances that a bag keeps, not {size}")
        offsets = detach_to_numpy(self.offsets)
        owners = segments.owners(offsets)
        shuffled = np.lexsort((np.random.default_rng(seed).random(len(owners)), owners))
        return self.keep(shuffled - offsets[owners] < size)

    def with_child(self, key: str, node: Node) -> BagNode:
        """The same bags, whose instances gain a child with one observation for each of them."""
        if not hasattr(self.instances, "with_child"):
            raise StructureError("only a bag of products has instances that can be given a child")
        return self.with_children({"data": self.instances.with_child(key, node)})  # type: ignore

    def to_padded(self, pad: float | None = None) -> tuple[Any, ...]:
        """Torch tensors: the bags padded to one length, then the lengths of each level of bags.

        Codes give integers of shape (nobs, longest), padded with the leaf's own pad id. Other
        leaves and products give the floats of `to_dense`, in shape (nobs, longest, columns),
        padded with zeros. Each further level of bags adds an axis. The values keep their gradient
        and their device. The lengths are on the CPU, where ``pack_padded_sequence`` wants them.
        """
        return padding.to_padded(self, pad)

    def to_nested(self) -> Any:
        """The bags as a jagged torch tensor. It has one ragged axis, so inner bags are padded."""
        return padding.to_nested(self)

    @override
    def column_names(self) -> list[str]:
        """The names of the columns of the instances."""
        return [] if self.instances is None else self.instances.column_names()

    @override
    def to_list(self) -> list[Any]:
        items = [] if self.instances is None else self.instances.to_list()
        return segments.split(items, detach_to_numpy(self.offsets))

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
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        # As for extractors, `a.b` is `a[*].b`. Any bag's instances are at `[*]`, as it prints.
        if self.instances is not None and not isinstance(step, int):
            yield "data", step is ITEMS

    @override
    def with_children(self, children: Mapping[str, Node]) -> BagNode:
        data, total = children.get("data"), len(self.instances or ())
        if children.keys() - {"data"} or not isinstance(data, Node | None):
            raise TypeError(f"the one child of a bag is a node named data, not {brief(children)}")
        if len(data or ()) != total:
            raise StructureError(
                f"these bags hold {total} instances, not {len(data or ())}; keep() removes some"
            )
        if (device := self.device or getattr(data, "device", None)) is None:
            return self._pass_on(self._holding(data))
        return self._pass_on(self._like(data, self.offsets, self.weights)._settle(device))

    @override
    def caption(self) -> str:
        return super().caption() + (", data missing" if self.data is missing else "")

    @override
    def preview(self) -> str:
        if not self or getattr(self.device, "type", None) == "meta":
            return ""
        rows, offsets = self.filled()
        lengths = dict(zip(rows[:PREVIEWED].tolist(), np.diff(offsets[: PREVIEWED + 1]).tolist()))
        first = [lengths.get(row, 0) for row in range(min(PREVIEWED, len(self)))]
        return f"lengths {preview(first, len(self))}"

    def _holding(self, instances: Node | None) -> BagNode:
        return self._like(instances, self.offsets, self.weights)

    def _like(self, instances: Node | None, offsets: Any, weights: Any) -> BagNode:
        node = BagNode.trusted(instances, offsets)
        node.weights, node.collapsed = weights, self.collapsed
        return node

    @override
    def _has(self, key: str) -> bool:
        return self.instances is not None and key in self.instances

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
            node.weights = concatenate([part._all_weights() for part in parts])
        node.collapsed = all(part.collapsed for part in parts if part) and len(node) > 0
        return node

    def _all_weights(self) -> Any:
        total = len(self.instances or ())
        return np.ones(total, np.float32) if self.weights is None else self.weights

    @override
    def _equals(self, other: BagNode) -> bool:
        unknown = self.instances is None or other.instances is None
        return (
            self.has_lengths_of(other)
            and np.array_equal(self._all_weights(), other._all_weights())
            and (unknown or self.instances == other.instances)
        )

    @override
    def _map_arrays(self, change: Callable[[Any], Any], children: Mapping[str, Node]) -> BagNode:
        weights = None if self.weights is None else change(self.weights)
        return self._like(children.get("data"), change(self.offsets), weights)
