"""What every node can do."""

import abc
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self, override

import numpy as np

from jsonmill.nodes import tensors
from jsonmill.nodes.equality import same
from jsonmill.nodes.marks import Mark, conflict, other_meaning
from jsonmill.nodes.offsets import Rows
from jsonmill.nodes.selection import as_rows
from jsonmill.tree.errors import PathError, StructureError
from jsonmill.tree.paths import Path, format_path
from jsonmill.tree.walk import Tree, extend, map_tree


class Node(Tree, abc.ABC):
    """Observations, as a tree of arrays.

    ``node[i]``, ``node[i:j]``, ``node[positions]`` and ``node[mask]`` choose observations, and
    ``node["key"]`` is a child. `catobs` joins nodes.
    """

    #: The torch device of the arrays, or None while they are numpy's.
    device: Any = None
    #: What the extractor that made this node left on it. It plays no part in equality.
    mark: Mark | None = None
    _metadata: list[Any] | None = None
    _shared: dict[str, Any] | None = None

    def __init__(self, metadata: Sequence[Any] | None, shared: Mapping[str, Any] | None) -> None:
        self.metadata, self.shared = metadata, shared
        tensors.register_pytrees()

    # What each kind of node supplies. These see numpy arrays only, and no metadata.

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def form(self) -> str:
        """A description of this level without its data. Nodes of one form can be joined."""

    @abc.abstractmethod
    def _take(self, rows: Rows) -> Self: ...

    @abc.abstractmethod
    def _join(self, parts: Sequence[Self], path: Path) -> Self: ...

    @abc.abstractmethod
    def _equals(self, other: Self) -> bool: ...

    @abc.abstractmethod
    def _map_arrays(self, change: Callable[[Any], Any]) -> Self: ...

    def _child(self, key: str) -> Node:
        raise PathError(f"a node of {self.form()} has no key {key!r}")

    def _joins(self, other: Node) -> bool:
        return type(other) is type(self) and other.form() == self.form()

    # Observations, and what travels with them.

    @property
    def nobs(self) -> int:
        """The number of observations."""
        return len(self)

    def positions(self) -> Any:
        """The integers from 0 to ``nobs - 1``, on the node's device."""
        return tensors.placed(np.arange(len(self)), self.device)

    @property
    def children(self) -> Mapping[str, Node]:
        """The nodes one level down, by name."""
        return self.branches()

    @property
    def metadata(self) -> list[Any] | None:
        """One Python object for each observation, or None. It stays aligned with them."""
        return self._metadata

    @metadata.setter
    def metadata(self, values: Any) -> None:
        if isinstance(values, str | Mapping):
            raise StructureError("metadata is one value for each observation; use shared for one")
        values = None if values is None else list(values)
        if values is not None and len(values) != len(self):
            raise StructureError(f"{len(values)} metadata values for {len(self)} observations")
        self._metadata = values

    @property
    def shared(self) -> dict[str, Any]:
        """Values and tensors that belong to the whole batch. Indexing passes them on unchanged."""
        if self._shared is None:
            self._shared = {}
        return self._shared

    @shared.setter
    def shared(self, values: Mapping[str, Any] | None) -> None:
        self._shared = dict(values) if values else None

    def replace(self, **changes: Any) -> Self:
        """A node on the same arrays, with other `metadata` or `shared`."""
        if unknown := changes.keys() - {"metadata", "shared"}:
            raise TypeError(f"replace() takes metadata and shared, not {sorted(unknown)}")
        node = copy.copy(self)
        node.metadata = changes.get("metadata", self._metadata)
        node.shared = changes.get("shared", self._shared)
        return node

    def _pass_on(self, node: Self) -> Self:
        node._metadata, node.device, node.mark = self._metadata, self.device, self.mark
        node.shared = self._shared
        return node

    def __getitem__(self, index: Any) -> Node:
        if isinstance(index, str):
            return self._child(index)
        rows = as_rows(index, len(self))
        if self.device is None:
            return self.take(rows)
        return self.map_arrays(tensors.to_numpy, None).take(rows).to(self.device)

    def __getitems__(self, positions: Sequence[int]) -> Observations:
        # A torch DataLoader calls this, if it exists, to fetch a whole batch at once.
        return Observations(self[positions])

    def __iter__(self) -> Iterator[Node]:
        return (self[row] for row in range(len(self)))

    def take(self, rows: Rows) -> Self:
        """Indexing without checks, for a node on numpy arrays and rows that are in range."""
        node = self._take(rows)
        node.mark = self.mark
        if (metadata := self._metadata) is not None:
            node._metadata = (
                metadata[rows] if isinstance(rows, slice) else [metadata[i] for i in rows.tolist()]
            )
        if self._shared:
            node._shared = dict(self._shared)
        return node

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node):
            return NotImplemented
        return (
            self._joins(other)
            and len(self) == len(other)
            and self.numpy()._equals(other.numpy())
            and same(self._metadata or None, other._metadata or None)
            and same(self._shared or None, other._shared or None)
        )

    __hash__ = None  # type: ignore[assignment]

    # Between numpy and torch.

    def map_arrays(self, change: Callable[[Any], Any], device: Any) -> Self:
        """The same tree with each array passed through `change`, which puts it on `device`."""

        def move(node: Any) -> Any:
            moved = node._pass_on(node._map_arrays(change))
            moved.device = device
            return moved

        return map_tree(self, move)

    def to(self, device: Any, non_blocking: bool = False) -> Self:
        """The same tree on torch tensors, with its strings hashed. The CPU needs no copy."""
        return tensors.to_device(self, device, non_blocking)

    def pin_memory(self) -> Self:
        """The same tree on tensors in page-locked memory, as a `DataLoader` may ask."""
        return tensors.to_pinned(self)

    def numpy(self) -> Self:
        """The same tree on numpy arrays."""
        return self if self.device is None else self.map_arrays(tensors.detach_to_numpy, None)

    def to_tensordict(self) -> Any:
        """The tree as a ``tensordict.TensorDict``, with its metadata and shared values."""
        from jsonmill.nodes.tensordicts import to_tensordict

        return to_tensordict(self)

    @override
    def caption(self) -> str:
        place = "" if self.device is None else f", on {self.device}"
        return f"{type(self).__name__}({len(self):,} × {self.form()}{place})"


class Observations(Sequence[Node]):
    """A batch that passes for the list of its observations, so that `catobs` has nothing to do."""

    def __init__(self, batch: Node) -> None:
        self.batch = batch

    def __len__(self) -> int:
        return len(self.batch)

    def __getitem__(self, index: Any) -> Any:
        return list(self.batch[index]) if isinstance(index, slice) else self.batch[index]


def catobs(nodes: Any) -> Node:
    """Join nodes along their observations, in time linear in their size.

    >>> from jsonmill import ArrayNode
    >>> catobs([ArrayNode([[1.0]]), ArrayNode([[2.0], [3.0]])])
    ArrayNode(3 × 1 number)
    """
    if isinstance(nodes, Observations):
        return nodes.batch
    parts = [nodes] if isinstance(nodes, Node) else list(nodes)
    if not parts:
        raise StructureError("catobs needs at least one node, to know the structure of its result")
    for part in parts:
        if not isinstance(part, Node):
            raise TypeError(f"catobs joins nodes, not a {type(part).__name__}")
    device = next((part.device for part in parts if part.device is not None), None)
    if device is None:
        return join(parts, ())
    return join([part.map_arrays(tensors.to_numpy, None) for part in parts], ()).to(device)


def join(parts: Sequence[Any], path: Path, step: Any = None) -> Any:
    """`catobs` for the nodes at one path, on numpy arrays."""
    first = parts[0]
    if len(parts) == 1:
        return first.replace()
    path, shared, mark = extend(path, step), first._shared or {}, first.mark
    for part in parts:
        if not first._joins(part):
            raise StructureError(_difference(first, part, path))
        if part.mark is not mark:
            if not part.branches() and conflict(mark, part.mark):
                raise other_meaning("cannot join these nodes", path)
            mark = mark or part.mark
        if (shared or part._shared) and not same(shared, part._shared or {}):
            raise StructureError(f"cannot join nodes whose shared differ at {format_path(path)}")
    node = first._join(parts, path)
    node.shared, node.mark = shared, mark
    if any(part._metadata is not None for part in parts):
        node._metadata = [value for p in parts for value in p._metadata or [None] * len(p)]
    return node


def _difference(first: Node, other: Node, path: Path) -> str:
    if type(first) is type(other) and (odd := first.children.keys() ^ other.children.keys()):
        where = format_path((*path, min(odd)))
        return f"cannot join nodes that differ at {where}: only some of them have it"
    return f"cannot join nodes that differ at {format_path(path)}: {first.form()}, {other.form()}"
