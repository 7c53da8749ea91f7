"""Arrays."""

from collections.abc import Iterator
from typing import Any, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import ARRAY
from jsonmill.extractors.base import Extractor, checked
from jsonmill.extractors.decoding import in_bags
from jsonmill.extractors.positions import ExtractPositions
from jsonmill.extractors.respelling import Container, spelling_for
from jsonmill.nodes import BagNode, Node
from jsonmill.tree.paths import ITEMS, Step


@attrs.frozen
class ExtractArray(Container):
    """An array, as a `BagNode` of its items. A lone value is a bag of one; null items stay.

    >>> from jsonmill import ExtractScalar
    >>> ExtractArray(ExtractScalar()).batch([[1, None, 3], 4, None]).lengths
    array([3, 1, 0])
    """

    item: Extractor = attrs.field(converter=checked)

    expects = (ARRAY,)

    @override
    def extract(self, column: Column) -> Node:
        items, offsets = column.items()
        return BagNode.trusted(self.item.apply(items), offsets)

    @override
    def spelling(self, value: Any) -> Any:
        if isinstance(value, list):
            return value
        return None if spelling_for(self.item, value) is None else [value]

    @override
    def restore(self, node: Any) -> list[Any]:
        return in_bags(node, self.item.restore)

    @override
    def step(self, name: str) -> Step:
        return ITEMS

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        # Lone values are items too, so `a.b` is `a[*].b`.
        if not isinstance(step, int):
            yield "item", step is ITEMS

    def singling_out(self, step: Step) -> Extractor | None:
        """This array, with one position read by a child of its own."""
        if not isinstance(step, int):
            return None
        return ExtractPositions({step: self.item}, self).because(self.reason)
