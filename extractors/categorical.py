"""Values from a fixed set."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import BOOLEAN, NUMBER, STRING, as_json, category_index, plain_number
from jsonmill.extractors.base import Extractor, Fitter, not_fitted
from jsonmill.extractors.decoding import UNSEEN, where_present
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.scaling import placeholders
from jsonmill.extractors.spellings import Spellings, as_text
from jsonmill.nodes import ArrayNode, Codes, Node
from jsonmill.tree.errors import brief


def _tagged(category: Any) -> tuple[bool, Any]:
    return type(category) is bool, category


def _as_categories(values: Iterable[Any] | None) -> Any:
    if values is None:
        return None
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
class ExtractCategorical(Leaf):
    """A string, number or boolean, as its position among `categories`.

    Every unseen value gets the next code, which differs from missing. ``1`` and ``1.0`` are one
    category, and ``true`` is another. Anything in `na_values` is missing. Without `categories`,
    `fit` takes every value that it sees.

    >>> ExtractCategorical(["tcp", "udp"]).batch(["udp", "icmp", None]).to_dense()
    array([[0., 1., 0.],
           [0., 0., 1.],
           [0., 0., 0.]], dtype=float32)
    """

    categories: tuple[Any, ...] = attrs.field(
        default=None,
        converter=_as_categories,
        eq=lambda known: known and tuple(map(_tagged, known)),
    )
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)

    expects = (BOOLEAN, NUMBER, STRING)

    @functools.cached_property
    def _index(self) -> dict[str, dict[Any, int]]:
        return category_index(self.categories + self.na_values)

    @override
    def extract(self, column: Column) -> Node:
        if self.categories is None:
            raise not_fitted(self, column, "categories")
        known = self.categories + self.na_values if self.na_values else self.categories
        codes, present = column.codes(known, self._index)
        if self.na_values:
            present &= (codes < len(self.categories)) | (codes == len(known))
            codes = np.minimum(codes, len(self.categories)) * present
        return ArrayNode.trusted(Codes(codes, len(self.categories) + 1), present)

    @functools.cached_property
    def _spellings(self) -> Spellings:
        return Spellings((*(self.categories or ()), *self.na_values))

    @override
    def spelling(self, value: Any) -> Any:
        return self._spellings.find(value)

    @functools.cached_property
    def _respelled_kinds(self) -> tuple[str, ...]:
        """A number can only stand for a category of another kind."""
        others = Spellings([*self._index[BOOLEAN], *self._index[STRING]])
        return (BOOLEAN, STRING, NUMBER) if others.literals else (BOOLEAN, STRING)

    @override
    def unseen(self, column: Column, node: Any) -> list[np.ndarray]:
        codes, unseen = node.buffer.values, len(self.categories)
        # For a few documents, a list is searched in a fraction of numpy's time.
        if not unseen or unseen not in (codes.tolist() if len(codes) < 64 else codes):
            return []
        rows = [column.positions(kind) for kind in self._respelled_kinds if kind in column.kinds()]
        return [each[codes[each] == unseen] for each in rows]

    @override
    def column_names(self) -> Sequence[str] | None:
        names = list(map(as_text, self.categories or ()))
        if len(set(names)) < len(names):
            names = [
                f'"{each}"' if type(each) is str else as_text(each) for each in self.categories
            ]
        return [*names, UNSEEN]

    @override
    def restore(self, node: Any) -> list[Any]:
        values = (*self.categories, UNSEEN)
        return where_present([values[code] for code in node.buffer.values.tolist()], node)

    @override
    def fitter(self) -> Fitter | None:
        return _CategoryCollector(self) if self.categories is None else None

    @override
    def summary(self) -> str:
        if self.categories is None:
            return "ExtractCategorical(unfitted)"
        shown = ", ".join(map(brief, self.categories[:3]))
        more = f", … {len(self.categories):,} in all" if len(self.categories) > 3 else ""
        return f"ExtractCategorical({shown}{more})"


@attrs.define(eq=False)
class _CategoryCollector(Fitter):
    target: ExtractCategorical
    seen: dict[str, Counter[Any]] = attrs.Factory(dict)

    @override
    def extract(self, column: Column) -> Node:
        for kind in column.kinds().keys() & self.target.expects:
            column.count_values(kind, self.seen.setdefault(kind, Counter()))
        codes, present = column.codes(())
        return ArrayNode.trusted(Codes(codes, 1), present)

    @override
    def fitted(self) -> Extractor:
        target = self.target
        values = (value for kind in target.expects for value in sorted(self.seen.get(kind, ())))
        missing = set(map(_tagged, target.na_values))
        categories = [plain_number(value) for value in values if _tagged(value) not in missing]
        return target.evolve(categories=categories, respell=True)
