"""Values from a fixed set."""

import functools
from collections.abc import Iterable
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import BOOLEAN, NUMBER, STRING, as_json, category_index
from jsonmill.extractors.base import Extractor
from jsonmill.extractors.scaling import placeholders
from jsonmill.nodes import ArrayNode, Codes, Node
from jsonmill.tree.errors import brief


def _tagged(category: Any) -> tuple[bool, Any]:
    return type(category) is bool, category


def _as_categories(values: Iterable[Any]) -> tuple[Any, ...]:
    if isinstance(values, str | bytes):
        raise TypeError(f"expected a list of categories, not the string {brief(values)}")
    # A set has no order of its own, and the codes must be the same in every process.
    is_set = isinstance(values, set | frozenset)
    categories = list(map(as_json, as_json(values) if is_set else values))
    for category in categories:
        if type(category) not in (str, int, float, bool):
            raise TypeError(f"a category is a string, a number or a boolean, not {brief(category)}")
    return tuple(category for _, category in dict.fromkeys(map(_tagged, categories)))


@attrs.frozen
class ExtractCategorical(Extractor):
    """A string, number or boolean, as its position among `categories`.

    Every unseen value gets the next code, which differs from missing. ``1`` and ``1.0`` are one
    category, and ``true`` is another. Anything in `na_values` is missing.

    >>> ExtractCategorical(["tcp", "udp"]).batch(["udp", "icmp", None]).to_dense()
    array([[0., 1., 0.],
           [0., 0., 1.],
           [0., 0., 0.]], dtype=float32)
    """

    categories: tuple[Any, ...] = attrs.field(
        converter=_as_categories, eq=lambda categories: tuple(map(_tagged, categories))
    )
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)

    expects = (BOOLEAN, NUMBER, STRING)

    @functools.cached_property
    def _index(self) -> dict[str, dict[Any, int]]:
        return category_index(self.categories + self.na_values)

    @override
    def extract(self, column: Column) -> Node:
        known = self.categories + self.na_values if self.na_values else self.categories
        codes, present = column.codes(known, self._index)
        if self.na_values:
            present &= (codes < len(self.categories)) | (codes == len(known))
            codes = np.minimum(codes, len(self.categories)) * present
        return ArrayNode.trusted(Codes(codes, len(self.categories) + 1), present)

    @override
    def summary(self) -> str:
        shown = ", ".join(map(brief, self.categories[:3]))
        more = f", … {len(self.categories):,} in all" if len(self.categories) > 3 else ""
        return f"ExtractCategorical({shown}{more})"
