"""Whether there is a value at all."""

from collections.abc import Sequence
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.extractors.base import Extractor
from jsonmill.extractors.decoding import UNSEEN, where_present
from jsonmill.nodes import ArrayNode, Codes, Node


@attrs.frozen
class ExtractPresence(Extractor):
    """One code for any value, which tells ``{}`` from an absent key.

    >>> ExtractPresence().batch([{}, "x", None]).present
    array([ True,  True, False])
    """

    @override
    def extract(self, column: Column) -> Node:
        present = np.zeros(len(column), bool)
        for kind in column.kinds():
            present[column.rows(kind)] = True
        return ArrayNode.trusted(Codes(np.zeros(len(column), np.int32), 1), present)

    @override
    def restore(self, node: Any) -> list[Any]:
        return where_present([UNSEEN] * len(node), node)

    @override
    def hides_keys(self) -> bool:
        return False

    @override
    def column_names(self) -> Sequence[str]:
        return ["present"]
