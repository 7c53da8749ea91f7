"""Numbers, by where they fall among given edges."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import NUMBER, STRING
from jsonmill.extractors.base import Extractor
from jsonmill.extractors.scaling import finite, placeholders
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.buffers import Dense
from jsonmill.tree.errors import brief


def _as_edges(values: Iterable[float]) -> tuple[float, ...]:
    edges = tuple(map(finite, values))
    if len(edges) < 2 or any(low >= high for low, high in pairwise(edges)):
        raise ValueError(f"edges are two or more rising numbers, not {brief(edges)}")
    return edges


@attrs.frozen
class ExtractBins(Extractor):
    """A number, as how far it has come through each bin: from -1 below it to 1 above it.

    With quantiles as `edges`, a linear model on this can follow any curve. It reads what
    `ExtractScalar` reads.

    >>> ExtractBins([0, 10, 20, 100])(15).to_dense()
    array([[ 1.,  0., -1.]], dtype=float32)
    """

    edges: tuple[float, ...] = attrs.field(converter=_as_edges)
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)

    expects = (NUMBER, STRING)

    @override
    def extract(self, column: Column) -> Node:
        numbers, present = column.numbers(self.na_values)
        # Halves, so that no difference overflows.
        edges = np.array(self.edges) / 2
        low, high = edges[:-1], edges[1:]
        inside = np.minimum(np.maximum(numbers[:, None] / 2, low), high)
        values = (inside - low) / np.maximum(high - low, np.finfo(float).tiny) * 2 - 1
        return ArrayNode.trusted(Dense((values * present[:, None]).astype(np.float32)), present)

    @override
    def summary(self) -> str:
        return (
            f"ExtractBins({len(self.edges) - 1} from {self.edges[0]:.6g} to {self.edges[-1]:.6g})"
        )
