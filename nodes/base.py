"""What every node can do."""

import abc
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Self, override

import numpy as np

from jsonmill.nodes import editing, fields, tables, tensors
from jsonmill.nodes.equality import same
from jsonmill.nodes.marks import Mark
from jsonmill.nodes.offsets import Rows
from jsonmill.nodes.origin import Origin
from jsonmill.nodes.selection import as_rows
from jsonmill.tree.errors import PathError, StructureError, brief
from jsonmill.tree.paths import Path
from jsonmill.tree.registry import register
from jsonmill.tree.walk import Tree, walk


class Node(Tree, abc.ABC):
    """Observations, as a tree of arrays.

    ``node[i]``, ``node[i:j]``, ``node[positions]`` and ``node[mask]`` choose observations, and
    ``node["key"]`` is a child. `catobs` joins nodes.

    A subclass of `ArrayNode`, `BagNode` or `ProductNode` keeps its class and its attributes through
    all of this. Those named in `per_observation` are indexed and joined, and the others are kept.
    """

    #: Which of the three kinds of node this is: "leaf", "bag" or "product".
    role: ClassVar[str] = ""
    #: The attributes of a subclass that hold one value for each observation.
    per_observation: ClassVar[Sequence[str]] = ()
    #: Whether the class is a user's, derived from one of the three kinds.
    is_subclass: ClassVar[bool] = False
    #: Whether it stores only the rows that `filled` gives.
    is_sparse: ClassVar[bool] = False
    _class: ClassVar[type]

    #: The torch device of the arrays, or None while they are numpy's.
    device: Any = None
    #: What the extractor that made this node left on it. It plays no part in equality.
    mark: Mark | None = None
    #: What this node is a slice of, if it is one.
    origin: Origin | None = None
    _metadata: list[Any] | None = None
    _shared: dict[str, Any] | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.is_subclass = bool(cls.role) and not cls.__module__.startswith("jsonmill.nodes.")
        cls._class = cls.__bases__[-1] if cls.is_sparse else cls
        tensors.unregistered.append(cls)
        if cls.is_subclass:
            register(cls)

    def __init__(self, metadata: Sequence[Any] | None, shared: Mapping[str, Any] | None) -> None:
        self.metadata, self.shared = metadata, shared
        tensors.register_pytrees()

    # What each kind of node supplies. These see no metadata, and no tensors but floats.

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
    def _map_arrays(self, change: Callable[[Any], Any], children: Mapping[str, Node]) -> Self: ...

    @abc.abstractmethod
    def to_list(self) -> list[Any]:
        """The observations as Python values: numbers as they are stored, and codes by name."""

    def _child(self, key: str) -> Node:
        raise PathError(f"a node of {self.form()} has no key {key!r}")

    def _joins(self, other: Node) -> bool:
        return other._class is self._class and other.form() == self.form()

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
        """The nodes one level down, by name. To change them, see `replace`."""
        return MappingProxyType(self.branches())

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

    def replace(self, path: str | None = None, node: Node | None = None, /, **changes: Any) -> Any:
        """A new tree with another node `at` a path, or with other `metadata` or `shared`.

        >>> from jsonmill import ArrayNode, ProductNode
        >>> ProductNode({"a": ArrayNode([1])}).replace("a", ArrayNode([[2, 3]])).to_dense()
        array([[2., 3.]], dtype=float32)
        """
        if unknown := changes.keys() - {"metadata", "shared"}:
            raise TypeError(f"replace() takes metadata and shared, not {sorted(unknown)}")
        if path is not None or node is not None:
            if not isinstance(path, str) or not isinstance(node, Node):
                raise TypeError(f"replace() takes a path and a node, not {brief((path, node))}")
            return editing.replace(self, path, node).replace(**changes)
        new = copy.copy(self)
        new.metadata = changes.get("metadata", self._metadata)
        new.shared = changes.get("shared", self._shared)
        return new

    def at(self, path: str) -> Node:
        """The part at a key or a path: ``x.at("a[*].b")`` is ``x["a"].data["b"]``."""
        return editing.at(self, path)

    def _pass_on(self, node: Any) -> Any:
        """Give a new node of the same observations all that travels with them."""
        node._metadata, node.mark, node.shared = self._metadata, self.mark, self._shared
        if self.is_subclass:
            return fields.as_subclass(type(self), node, fields.own_fields(self))
        return node

    def __contains__(self, key: object) -> bool:
        if isinstance(key, str):
            return self._has(key)
        return isinstance(key, Node) and any(key == each for each in self)

    def _has(self, key: str) -> bool:
        return False

    def __getitem__(self, index: Any) -> Node:
        if isinstance(index, str):
            return self._child(index)
        rows = as_rows(index, len(self))
        if self.device is None:
            node = self.take(rows)
            node.origin = Origin(self, rows)
            return node
        return self.map_arrays(tensors.indexable, None).take(rows).to(self.device)

    def __getitems__(self, positions: Sequence[int]) -> Observations:
        # A torch DataLoader calls this, if it exists, to fetch a whole batch at once.
        return Observations(self[positions])

    def __iter__(self) -> Iterator[Node]:
        return (self[row] for row in range(len(self)))

    def take(self, rows: Rows) -> Self:
        """Indexing without checks, for a node on numpy arrays and rows that are in range."""
        node = self._take(rows)
        node.mark = self.mark
        if self._metadata is not None:
            node._metadata = fields.take_values(self._metadata, rows)
        if self._shared:
            node._shared = dict(self._shared)
        if self.is_subclass:
            return fields.as_subclass(type(self), node, fields.taken(self, rows))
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
            and (not self.is_subclass or same(fields.own_fields(self), fields.own_fields(other)))
        )

    __hash__ = None  # type: ignore[assignment]

    # Between numpy and torch.

    def map_arrays(self, change: Callable[[Any], Any], device: Any) -> Self:
        """The same tree with each array passed through `change`, which puts it on `device`."""
        children = {name: each.map_arrays(change, device) for name, each in self.branches().items()}
        node = self._pass_on(self._map_arrays(change, children))
        node.device = device
        return node

    def to(self, device: Any = None, non_blocking: Any = False, *, dtype: Any = None) -> Self:
        """The same tree on torch tensors, with its strings hashed. The CPU needs no copy.

        As for a tensor, give a device, a type of floats, or both. Codes and offsets stay integers.
        """
        if not isinstance(non_blocking, int):
            dtype, non_blocking = non_blocking, False
        device, dtype = tensors.device_and_dtype(self.device or "cpu", device, dtype)

        def move(tensor: Any) -> Any:
            own = dtype if tensor.is_floating_point() else None
            return tensor.to(device, own, non_blocking=non_blocking)

        return self._moved(move, device, dtype)

    def pin_memory(self) -> Self:
        """The same tree on tensors in page-locked memory, as a `DataLoader` may ask."""
        import torch

        # Without an accelerator there is nothing to pin for.
        pin = torch.Tensor.pin_memory if torch.accelerator.is_available() else torch.Tensor.cpu
        return self._moved(pin, torch.device("cpu"), None)

    def _moved(self, move: Callable[[Any], Any], device: Any, dtype: Any) -> Self:
        def moved(values: Mapping[str, Any]) -> dict[str, Any]:
            return {key: move(v) if tensors.is_tensor(v) else v for key, v in values.items()}

        tensors.register_pytrees()
        node = self.map_arrays(lambda array: move(tensors.to_tensor(array)), device)
        for _, each in walk(node):
            each.shared = moved(each._shared or {})
            vars(each).update(moved(fields.own_fields(each)))
            if dtype is not None and each.role == "leaf":
                each._dtype = dtype
        return node

    def numpy(self) -> Self:
        """The same tree on numpy arrays."""
        return self if self.device is None else self.map_arrays(tensors.detach_to_numpy, None)

    # As other things.

    def to_dense(self) -> Any:
        """The leaves side by side, in shape (nobs, columns): a tensor for a node on tensors.

        Codes are one-hot, tokens are counted, and missing rows are zeros. A bag has no such form.
        """
        return tables.to_dense(self)

    def column_names(self) -> list[str]:
        """A name for each column of `to_dense`, such as ``kind=p``, ``size`` or ``point[0]``."""
        return tables.column_names(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.numpy().to_dense(), dtype, copy=copy)

    def to_pandas(self) -> Any:
        """A frame with a row for each observation, or for each instance of a bag.

        Its values are those of `to_list`, and a bag inside a row is a list.
        """
        return tables.to_pandas(self)

    def to_tensordict(self) -> Any:
        """The tree as a ``tensordict.TensorDict``, with its metadata and shared values."""
        from jsonmill.nodes.tensordicts import to_tensordict

        return to_tensordict(self)

    @override
    def caption(self) -> str:
        place = "" if self.device is None else f", on {self.device}"
        own = "".join(f", {name}={brief(v)}" for name, v in fields.own_fields(self).items())
        return f"{self._class.__name__}({len(self):,} × {self.form()}{place}{own})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.to_text(values=True))


class Observations(Sequence[Node]):
    """A batch that passes for the list of its observations, so that `catobs` has nothing to do."""

    def __init__(self, batch: Node) -> None:
        self.batch = batch

    def __len__(self) -> int:
        return len(self.batch)

    def __getitem__(self, index: Any) -> Any:
        return list(self.batch[index]) if isinstance(index, slice) else self.batch[index]
