"""Several views of one value."""

import functools
from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column, Mismatch
from jsonmill.columns.values import KINDS
from jsonmill.extractors.base import Extractor, checked_children
from jsonmill.extractors.decoding import UNSEEN, is_blank
from jsonmill.extractors.positions import ExtractPositions
from jsonmill.extractors.respelling import Container, nearest_spelling, rows_of
from jsonmill.nodes import Node, ProductNode


@attrs.frozen
class ExtractMultiple(Container):
    """One value through several extractors: a `ProductNode` with a child for each view.

    A value is a mismatch only when no view reads it.

    >>> from jsonmill import ExtractCategorical, ExtractScalar
    >>> ExtractMultiple({"code": ExtractCategorical([22, 80]), "size": ExtractScalar()})(80)
    ProductNode(1 × product)
    ├─ code: ArrayNode(1 × one of 3 codes)
    └─ size: ArrayNode(1 × 1 number)
    """

    views: dict[str, Extractor] = attrs.field(converter=checked_children)

    @property
    @override
    def expects(self) -> Collection[str]:  # type: ignore[override]
        return tuple(k for k in KINDS if any(k in view.expects for view in self.views.values()))

    @override
    def extract(self, column: Column) -> Node:
        reported = [] if column.mismatches is None else column.mismatches
        before, children, by_view = len(reported), {}, []
        for name, view in self.views.items():
            children[name] = view.apply(column)
            by_view.append(reported[before:])
            del reported[before:]
        if self.respell and any(by_view):
            # One view may know what a value stands for, which the others then need to be told.
            missed = rows_of(column, chain.from_iterable(by_view))
            if (other := self.respelled(column, missed)) is not column:
                return self._as_spelled.extract(other)
        # A view of some positions is silent about the others, which it does not read.
        whole = [m for m, view in zip(by_view, self.views.values()) if not _is_partial(view)]
        if all(by_view := whole or by_view):
            reported.extend(_read_by_none(column, by_view))
        return ProductNode.trusted(children, len(column))

    @functools.cached_property
    def _as_spelled(self) -> Extractor:
        return self.evolve(respell=False)

    @override
    def spelling(self, value: Any) -> Any:
        return nearest_spelling(self.views.values(), value)

    @override
    def restore(self, node: Any) -> list[Any]:
        views = [view.restore(node.children[name]) for name, view in self.views.items()]
        return [min(row, key=_loss) for row in zip(*views, [None] * len(node))]

    @override
    def known_keys(self) -> Collection[str] | None:
        known = [view.known_keys() for view in self.views.values()]
        return {key: None for keys in known for key in keys or ()} if all(known) else None

    @override
    def branches(self) -> Mapping[str, Extractor]:
        return self.views

    @override
    def with_children(self, children: Mapping[str, Extractor]) -> ExtractMultiple:
        return self.evolve(views=children)

    @override
    def summary(self) -> str:
        return "ExtractMultiple"


def _is_partial(view: Extractor) -> bool:
    return isinstance(view, ExtractPositions) and view.rest is None


def _loss(value: Any) -> int:
    """Ranks what the views restored of one value. Of equals, the first view's is taken."""
    return 3 if value is None else 2 if is_blank(value) else int(value == UNSEEN)


def _read_by_none(column: Column, by_view: list[list[Mismatch]]) -> list[Mismatch]:
    """The values that every view rejected, itself or as part of a value that holds it."""
    unread: list[Mismatch] = []
    for where, rows, expected in (mismatch for view in by_view for mismatch in view):
        for view in by_view:
            rows = rows[_covered(column, where, rows, view)]
        rows = rows[~_covered(column, where, rows, unread)]
        if len(rows):
            unread.append(Mismatch(where, rows, expected))
    return unread


def _covered(top: Column, where: Column, rows: np.ndarray, others: list[Mismatch]) -> np.ndarray:
    covered = np.zeros(len(rows), bool)
    for other in others:
        if other.column.path == where.path and len(other.column) == len(where):
            covered |= np.isin(rows, other.rows)
        elif other.column.path == top.path:
            covered |= np.isin(where.owners(top)[rows], other.column.owners(top)[other.rows])
    return covered
