"""Values that are deliberately not read."""

from typing import override

import attrs

from jsonmill.columns.column import Column
from jsonmill.extractors.base import Container
from jsonmill.nodes import Node, ProductNode


@attrs.frozen
class ExtractNothing(Container):
    """Accepts any value and keeps nothing of it. As the item of a bag, it leaves just the count.

    >>> ExtractNothing().batch([1, "a"])
    ProductNode(2 × product)
    """

    leaves_out = True

    @override
    def extract(self, column: Column) -> Node:
        return ProductNode.trusted({}, len(column))
