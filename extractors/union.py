"""Values of several kinds."""

from collections.abc import Collection, Mapping
from typing import Any, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import BOOLEAN, KIND_OF_TYPE, KINDS, NUMBER, STRING
from jsonmill.extractors.base import Extractor, checked_children
from jsonmill.extractors.decoding import is_blank
from jsonmill.extractors.respelling import Container, spelling_for
from jsonmill.nodes import Node, ProductNode

_LITERALS = (BOOLEAN, NUMBER)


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
        column = self._sorted(self.fitting(column))
        column.expect(self.kinds, " or ".join(self.kinds))
        children = {}
        for kind, child in self.kinds.items():
            children[kind] = child.apply(column.only(kind))
        return ProductNode.trusted(children, len(column))

    def _sorted(self, column: Column) -> Column:
        """A string that its own branch does not know may spell a number or a boolean."""
        if STRING in column.kinds() and STRING in self.kinds and self.kinds.keys() & _LITERALS:
            return self.respelled(column, [column.positions(STRING)])
        return column

    @override
    def spelling(self, value: Any) -> Any:
        own = self.kinds.get(KIND_OF_TYPE.get(type(value), ""))
        if own is not None and spelling_for(own, value) is not None:
            return value
        # Booleans first, as numbers and strings may take in values that training never saw.
        for kind in KINDS:
            if kind in self.kinds and (own is None or kind in _LITERALS):
                found = spelling_for(self.kinds[kind], value)
                if KIND_OF_TYPE.get(type(found)) == kind:
                    return found
        return None

    @override
    def restore(self, node: Any) -> list[Any]:
        found = {kind: child.restore(node.children[kind]) for kind, child in self.kinds.items()}
        if STRING in found:
            # A number that was read out of a string would pass for a value of another branch.
            found[STRING] = [str(v) if type(v) in (int, float) else v for v in found[STRING]]
        rows = zip([None] * len(node), *found.values())
        return [next((value for value in row if not is_blank(value)), None) for row in rows]

    @override
    def branches(self) -> Mapping[str, Extractor]:
        return self.kinds

    @override
    def with_children(self, children: Mapping[str, Extractor]) -> ExtractUnion:
        return self.evolve(kinds=children)

    @override
    def summary(self) -> str:
        return "ExtractUnion"
