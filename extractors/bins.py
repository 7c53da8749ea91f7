"""Numbers, by where they fall among given edges."""

import functools
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.extractors.base import Extractor, Fitter, not_fitted
from jsonmill.extractors.decoding import shortest, where_present
from jsonmill.extractors.numeric import NumberFitter, Numeric
from jsonmill.extractors.quantiles import Quantiles
from jsonmill.extractors.scaling import finite, placeholders
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.buffers import Dense
from jsonmill.tree.errors import brief


def _as_edges(values: Iterable[float] | None) -> tuple[float, ...] | None:
    if values is None:
        return None
    edges = tuple(map(finite, values))
    if len(edges) < 2 or any(low >= high for low, high in pairwise(edges)):
        raise ValueError(f"edges are two or more rising numbers, not {brief(edges)}")
    return edges


@attrs.frozen
class ExtractBins(Numeric):
    """A number, as how far it has come through each bin: from -1 below it to 1 above it.

    With quantiles as `edges`, a linear model on this can follow any curve. It reads what
    `ExtractScalar` reads. Without `edges`, `fit` takes such quantiles.

    >>> ExtractBins([0, 10, 20, 100])(15).to_dense()
    array([[ 1.,  0., -1.]], dtype=float32)
    """

    edges: tuple[float, ...] | None = attrs.field(default=None, converter=_as_edges)
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)

    @override
    def extract(self, column: Column) -> Node:
        if self.edges is None:
            raise not_fitted(self, column, "edges")
        numbers, present = self.numbers(column)
        values = self._places(numbers)
        values *= present[:, None]
        return ArrayNode.trusted(Dense(values), present)

    @functools.cached_property
    def _halves(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The low edges, the high ones and the widths, halved so that no difference overflows."""
        edges = np.array(self.edges)[:, None] / 2
        return edges[:-1], edges[1:], np.maximum(np.diff(edges, axis=0), np.finfo(float).tiny)

    def _places(self, numbers: np.ndarray) -> np.ndarray:
        # A row for each bin, since numpy is slow along a short axis.
        low, high, widths = self._halves
        inside = np.maximum(numbers / 2, low)
        np.minimum(inside, high, out=inside)
        inside -= low
        inside /= widths
        inside *= 2
        inside -= 1
        return inside.T.astype(np.float32, order="C")

    @override
    def column_names(self) -> Sequence[str] | None:
        return [f"{low:.10g} to {high:.10g}" for low, high in pairwise(self.edges or ())]

    @override
    def restore(self, node: Any) -> list[Any]:
        values, edges = node.data, np.array(self.edges)
        guesses = np.interp((values.astype(float) + 1).sum(1) / 2, range(len(edges)), edges)
        found = shortest(guesses, lambda numbers: (self._places(numbers) == values).all(1))
        return where_present(np.clip(np.array(found, object), *edges[[0, -1]]).tolist(), node)

    @override
    def fitter(self) -> Fitter | None:
        return NumberFitter(self) if self.edges is None else None

    @override
    def learned(self, values: Quantiles) -> Extractor:
        count = int(values.weights.sum())
        if count and (edges := values.edges(count)) is not None:
            return self.evolve(edges=edges)
        low, high = values.at([0, 1]).tolist() if count else (0, 0)
        return self.evolve(edges=sorted({low, high} if low < high else {low, 0 if low else 1}))

    @override
    def summary(self) -> str:
        if (edges := self.edges) is None:
            return "ExtractBins(unfitted)"
        return f"ExtractBins({len(edges) - 1} from {edges[0]:.6g} to {edges[-1]:.6g})"
