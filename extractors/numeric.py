"""The base of the extractors that read one number, and how they learn its scale."""

import math
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import NUMBER, STRING
from jsonmill.extractors.base import Extractor, Fitter
from jsonmill.extractors.quantiles import Quantiles
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.spellings import Spellings, is_numeral, literal
from jsonmill.nodes import ArrayNode, Node

_MOST_KEPT = 1 << 17


class Numeric(Leaf):
    """Reads a number, or a string that spells one. A subclass has the field `na_values`."""

    na_values: tuple[Any, ...]
    expects = (NUMBER, STRING)

    def numbers(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        """The number in each row as float64, and whether it has one."""
        return column.numbers(self.na_values)

    def learned(self, values: Quantiles) -> Extractor:
        """This extractor, with the `center` and the `scale` that were None taken from values."""
        found = zip(("center", "scale"), values.standardisation())
        return self.evolve(**{name: each for name, each in found if getattr(self, name) is None})

    @override
    def spelling(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value if type(value) in (int, float) else None
        placeholder = Spellings(each for each in self.na_values if each is not None).find(value)
        return spelled_number(value) if placeholder is None else placeholder


def spelled_number(text: str) -> float | None:
    """The finite number that a string spells in any padding or Unicode form, if any."""
    number = literal(text) if is_numeral(text) else None
    return number if number is not None and math.isfinite(number) else None


@attrs.define(eq=False)
class NumberFitter(Fitter):
    """Gathers the quantiles of the numbers that an extractor reads."""

    target: Numeric
    values: Quantiles = attrs.Factory(Quantiles)
    pending: list[np.ndarray] = attrs.Factory(list)
    count: int = 0

    @override
    def extract(self, column: Column) -> Node:
        numbers, present = self.target.numbers(column)
        self.pending.append(numbers[present])
        self.count += len(self.pending[-1])
        if self.count > _MOST_KEPT:
            self.values, self.pending, self.count = self._all().compressed(), [], 0
        return ArrayNode(np.zeros(len(column), np.float32), present)

    def _all(self) -> Quantiles:
        points = np.concatenate([np.empty(0), *self.pending])
        return self.values.adding(points, np.ones(len(points), np.int64))

    @override
    def fitted(self) -> Extractor:
        return self.target.learned(self._all())
