"""Values of several kinds."""

from collections.abc import Collection, Mapping
from typing import Any, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import KINDS
from jsonmill.extractors.base import Container, Extractor, checked_children
from jsonmill.nodes import Node, ProductNode


def _by_kind(children: Any) -> dict[str, Extractor]:
    children = checked_children(children)
    if unknown := children.keys() - set(KINDS):
        raise ValueError(f"the kinds of a union are {', '.join(KINDS)}; not {min(unknown)!r}")
    return children


@attrs.frozen
class ExtractUnion(Container):
    """A value that fills the branch of its kind, and is missing in the others: a `ProductNode`.

    The kinds are ``boolean``, ``number``, ``string``, ``array`` and ``object``.

    >>> from jsonmill import ExtractScalar, ExtractString
    >>> union = ExtractUnion({"number": ExtractScalar(), "string": ExtractString()})
    >>> union.batch([1, "x"])["number"].present
    array([ True, False])
    """

    kinds: dict[str, Extractor] = attrs.field(converter=_by_kind)

    @property
    @override
    def expects(self) -> Collection[str]:  # type: ignore[override]
        return tuple(self.kinds)

    @override
    def extract(self, column: Column) -> Node:
        column.expect(self.kinds, " or ".join(self.kinds))
        children = {}
        for kind, child in self.kinds.items():
            children[kind] = child.apply(column.only(kind))
        return ProductNode.trusted(children, len(column))

    @override
    def branches(self) -> Mapping[str, Extractor]:
        return self.kinds

    @override
    def with_children(self, children: Mapping[str, Extractor]) -> ExtractUnion:
        return self.evolve(kinds=children)

    @override
    def summary(self) -> str:
        return "ExtractUnion"
