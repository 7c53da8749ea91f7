"""The node for objects: named children that describe the same observations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, override

from jsonmill.nodes.base import Node, join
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
        super().__init__(metadata, shared)

    @classmethod
    def trusted(cls, children: dict[str, Node], nobs: int) -> ProductNode:
        """A node from parts that are known to be right, with no checks."""
        node = cls.__new__(cls)
        node._children, node._nobs = children, nobs
        return node

    def __len__(self) -> int:
        return self._nobs

    def __contains__(self, key: object) -> bool:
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
        return self._pass_on(ProductNode.trusted(dict(children), self._nobs))

    @override
    def _child(self, key: str) -> Node:
        if key not in self._children:
            hint = f"; the nearest is {nearest(key, self._children)!r}" if self._children else ""
            raise PathError(f"the node has no key {key!r}{hint}")
        return self._children[key]

    @override
    def _joins(self, other: Node) -> bool:
        return isinstance(other, ProductNode) and other._children.keys() == self._children.keys()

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
    def _map_arrays(self, change: Callable[[Any], Any]) -> ProductNode:
        return ProductNode.trusted(self._children, self._nobs)
