"""The node for objects: named children that describe the same observations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, override

from jsonmill.nodes.base import Node
from jsonmill.nodes.joining import join
from jsonmill.nodes.marks import Mark
from jsonmill.nodes.offsets import Rows
from jsonmill.tree.errors import PathError, StructureError, brief, nearest
from jsonmill.tree.paths import Path, Step, format_step


class ProductNode(Node):
    """Named children with equal numbers of observations. Their order plays no part.

    Parameters
    ----------
    children : mapping of str to Node
    nobs : int, optional
        The number of observations, which is needed when there are no children.
    metadata, shared : optional
        See `Node`.

    >>> from jsonmill import ArrayNode
    >>> ProductNode({"a": ArrayNode([1, 2]), "b": ArrayNode([[3, 4], [5, 6]])})
    ProductNode(2 × product)
    ├─ a: ArrayNode(2 × 1 number)
    └─ b: ArrayNode(2 × 2 numbers)
    """

    role = "product"

    _children: dict[str, Node]
    _nobs: int

    def __init__(
        self,
        children: Mapping[str, Node],
        nobs: int | None = None,
        *,
        metadata: Sequence[Any] | None = None,
        shared: Mapping[str, Any] | None = None,
    ) -> None:
        self._children = dict(children)
        for name, child in self._children.items():
            if not isinstance(name, str) or not isinstance(child, Node):
                raise TypeError(f"children map names to nodes, not {brief(name)} to {brief(child)}")
            nobs = len(child) if nobs is None else nobs
            if len(child) != nobs:
                raise StructureError(f"child {name!r} has {len(child)} observations, not {nobs}")
            self.device = self.device or child.device
        if nobs is None or nobs < 0:
            raise StructureError("a product without children needs nobs, which is 0 or more")
        self._nobs = int(nobs)
        self._settle(self.device)
        super().__init__(metadata, shared)

    def _settle(self, device: Any) -> ProductNode:
        """Put all children of this new product on a device, if there is one."""
        if device is not None:
            self.device, children = device, self._children.items()
            self._children = {k: c if c.device == device else c.to(device) for k, c in children}
        return self

    @classmethod
    def trusted(cls, children: dict[str, Node], nobs: int) -> ProductNode:
        """A node from parts that are known to be right, with no checks."""
        node = cls.__new__(cls)
        node._children, node._nobs = children, nobs
        return node

    def __len__(self) -> int:
        return self._nobs

    def with_child(self, key: str, node: Node) -> ProductNode:
        """This product with one more child, or with another in place of the one it has."""
        return self.with_children({**self._children, key: node})

    @override
    def to_list(self) -> list[Any]:
        columns = {key: child.to_list() for key, child in self._children.items()}
        return [{key: columns[key][row] for key in columns} for row in range(self._nobs)]

    @override
    def _has(self, key: str) -> bool:
        return key in self._children

    @override
    def form(self) -> str:
        return "product"

    @override
    def branches(self) -> Mapping[str, Node]:
        return self._children

    @override
    def step(self, name: str) -> Step | None:
        return name if self.mark is None else self.mark.steps.get(name)

    @override
    def label(self, name: str) -> str:
        return format_step(name).removeprefix(".")

    @override
    def with_children(self, children: Mapping[str, Node]) -> ProductNode:
        node = self._pass_on(ProductNode(children, self._nobs)._settle(self.device))
        if self.mark is not None and (added := children.keys() - self._children.keys()):
            node.mark = Mark({**self.mark.steps, **{key: key for key in added}})
        return node

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        # The name of a view is a step too, as it prints.
        return iter([(step, True)]) if step in self._children else super().follow(step)

    @override
    def _child(self, key: str) -> Node:
        if key not in self._children:
            hint = f"; the nearest is {nearest(key, self._children)!r}" if self._children else ""
            raise PathError(f"the node has no key {key!r}{hint}")
        return self._children[key]

    @override
    def _joins(self, other: Node) -> bool:
        return other._class is self._class and other.branches().keys() == self._children.keys()

    @override
    def _take(self, rows: Rows) -> ProductNode:
        count = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        return ProductNode.trusted({k: c.take(rows) for k, c in self._children.items()}, count)

    @override
    def _join(self, parts: Sequence[ProductNode], path: Path) -> ProductNode:
        children = {
            k: join([p._children[k] for p in parts], path, self.step(k)) for k in self._children
        }
        return ProductNode.trusted(children, sum(map(len, parts)))

    @override
    def _equals(self, other: ProductNode) -> bool:
        return self._children == other._children

    @override
    def _map_arrays(
        self, change: Callable[[Any], Any], children: Mapping[str, Node]
    ) -> ProductNode:
        return ProductNode.trusted(dict(children), self._nobs)
