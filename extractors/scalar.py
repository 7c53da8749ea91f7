"""Numbers."""

from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.extractors.base import Fitter, not_fitted
from jsonmill.extractors.decoding import unscaled, where_present
from jsonmill.extractors.limits import Limits, as_limits, held, released
from jsonmill.extractors.numeric import NumberFitter, Numeric
from jsonmill.extractors.scaling import finite_or_none, placeholders, scaled
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.buffers import Dense


@attrs.frozen
class ExtractScalar(Numeric):
    """A number, or a string that is a decimal literal, as ``(x - center) * scale``.

    That is computed in float64, then clipped to float32. Anything in `na_values` is missing.
    `fit` learns a `center` or a `scale` that is None, from the median and the quartiles.
    Past `limits`, a number goes on at 1/64 of its pace, so that a running id does not extrapolate.

    >>> ExtractScalar(center=10, scale=0.5, na_values=["N/A"]).batch([12, "14", "N/A"]).to_dense()
    array([[1.],
           [2.],
           [0.]], dtype=float32)
    """

    center: float | None = attrs.field(default=0.0, converter=finite_or_none)
    scale: float | None = attrs.field(default=1.0, converter=finite_or_none)
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)
    limits: Limits = attrs.field(default=None, converter=as_limits, kw_only=True)

    @override
    def extract(self, column: Column) -> Node:
        if self.center is None or self.scale is None:
            raise not_fitted(self, column, "center and scale")
        numbers, present = self.numbers(column)
        numbers = held(numbers, self.limits)
        if (count := np.count_nonzero(present)) == len(present):
            values = scaled(numbers, self.center, self.scale)
        else:
            values = np.zeros(len(present), np.float32)
            if count:
                values[present] = scaled(numbers[present], self.center, self.scale)
        return ArrayNode.trusted(Dense(values[:, None]), present)

    @override
    def restore(self, node: Any) -> list[Any]:
        assert self.center is not None and self.scale is not None
        values = released(node.data, self.limits, self.center, self.scale).astype(np.float32)
        return where_present(unscaled(values, self.center, self.scale), node)

    @override
    def summary(self) -> str:
        return super().summary() if self.limits is None else self.evolve(limits=None).summary()

    @override
    def fitter(self) -> Fitter | None:
        return NumberFitter(self) if None in (self.center, self.scale) else None
