"""Numbers."""

from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import NUMBER, STRING
from jsonmill.extractors.base import Extractor
from jsonmill.extractors.scaling import finite, placeholders, scaled
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.buffers import Dense


@attrs.frozen
class ExtractScalar(Extractor):
    """A number, or a string that is a decimal literal, as ``(x - center) * scale``.

    That is computed in float64, then clipped to float32. Anything in `na_values` is missing.

    >>> ExtractScalar(center=10, scale=0.5, na_values=["N/A"]).batch([12, "14", "N/A"]).to_dense()
    array([[1.],
           [2.],
           [0.]], dtype=float32)
    """

    center: float = attrs.field(default=0.0, converter=finite)
    scale: float = attrs.field(default=1.0, converter=finite)
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)

    expects = (NUMBER, STRING)

    @override
    def extract(self, column: Column) -> Node:
        numbers, present = column.numbers(self.na_values)
        if (count := np.count_nonzero(present)) == len(present):
            values = scaled(numbers, self.center, self.scale)
        else:
            values = np.zeros(len(present), np.float32)
            if count:
                values[present] = scaled(numbers[present], self.center, self.scale)
        return ArrayNode.trusted(Dense(values[:, None]), present)
