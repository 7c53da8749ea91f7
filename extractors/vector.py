"""Arrays of numbers whose position matters."""

import operator
from collections.abc import Sequence
from itertools import batched
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column, Mismatch
from jsonmill.columns.values import ARRAY, as_json
from jsonmill.extractors.base import Extractor
from jsonmill.extractors.decoding import unscaled, where_present
from jsonmill.extractors.numeric import spelled_number
from jsonmill.extractors.positions import ExtractPositions
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.scalar import ExtractScalar
from jsonmill.extractors.scaling import finite, scaled
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.buffers import Dense
from jsonmill.tree.paths import Step


def one_or_each(value: Any) -> float | tuple[float, ...]:
    """A setting as one float, or as one for each position."""
    return tuple(map(finite, value)) if np.ndim(value) else finite(value)


@attrs.frozen
class ExtractVector(Leaf):
    """An array of `length` numbers, as one row of ``(x - center) * scale``.

    `center` and `scale` are one number, or one for each position. A null item is read as its
    center. An array of another length, or with other items, is a mismatch; with `may_be_empty`,
    ``[]`` is only missing.

    >>> ExtractVector(2, center=[10, 0]).batch([[11, 2], [None, 1]]).to_dense()
    array([[1., 2.],
           [0., 1.]], dtype=float32)
    """

    length: int = attrs.field(converter=operator.index, validator=attrs.validators.ge(1))
    center: float | tuple[float, ...] = attrs.field(default=0.0, converter=one_or_each)
    scale: float | tuple[float, ...] = attrs.field(default=1.0, converter=one_or_each)
    may_be_empty: bool = False

    expects = (ARRAY,)

    def __attrs_post_init__(self) -> None:
        for setting in (self.center, self.scale):
            if isinstance(setting, tuple) and len(setting) != self.length:
                raise ValueError(f"center and scale are one number or {self.length} numbers")

    @override
    def extract(self, column: Column) -> Node:
        expected = f"an array of {self.length} numbers"
        column.expect((ARRAY,), expected)
        items, offsets = column.only(ARRAY).items()
        # A bad item spoils its whole vector, which is reported in its place.
        bad_items: list[Mismatch] = []
        items.mismatches = bad_items
        numbers, known = items.numbers()
        fits = segments.lengths_of(offsets) == self.length
        for mismatch in bad_items:
            fits[segments.owners(offsets)[mismatch.rows]] = False
        if not fits.all():
            arrays = column.positions(ARRAY)
            if self.may_be_empty:
                arrays = arrays[offsets[arrays + 1] > offsets[arrays]]
            column.reject(arrays[~fits[arrays]], expected)
            kept = fits.repeat(segments.lengths_of(offsets))
            numbers, known = numbers[kept], known[kept]
        known = known.reshape(-1, self.length)
        values = np.zeros((len(column), self.length), np.float32)
        values[fits] = np.where(
            known, scaled(numbers.reshape(known.shape), self.center, self.scale), 0
        )
        fits[fits] = known.any(axis=1)
        return ArrayNode.trusted(Dense(values), fits)

    @override
    def spelling(self, value: Any) -> Any:
        items = list(map(as_json, value)) if isinstance(value, list) else [value]
        numbers = [spelled_number(item) if isinstance(item, str) else item for item in items]
        is_read = (a is None or type(b) in (int, float) for a, b in zip(items, numbers))
        if len(items) != self.length or not all(is_read):
            return None
        return value if numbers == value else numbers

    @override
    def column_names(self) -> Sequence[str] | None:
        return [f"[{position}]" for position in range(self.length)]

    @override
    def restore(self, node: Any) -> list[Any]:
        numbers = unscaled(node.data, self.center, self.scale)
        return where_present(list(map(list, batched(numbers, self.length))), node)

    def singling_out(self, step: Step) -> Extractor | None:
        """For a position that it has, its numbers each read by a child of its own."""
        if not isinstance(step, int) or step >= self.length:
            return None
        centers, scales = (np.broadcast_to(each, self.length) for each in (self.center, self.scale))
        numbers = [ExtractScalar(*each, respell=self.respell) for each in zip(centers, scales)]
        return ExtractPositions(dict(enumerate(numbers))).because(self.reason)

    @override
    def hides_keys(self) -> bool:
        return False

    @override
    def summary(self) -> str:
        return f"ExtractVector({self.length})"
