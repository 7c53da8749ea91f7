"""The bases of the built-in extractors, which can read spellings that training never saw."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, Self, override

import attrs
import numpy as np

from jsonmill.columns.column import Column, Mismatch
from jsonmill.columns.values import ARRAY, FOREIGN, KIND_OF_TYPE, OBJECT, as_json
from jsonmill.extractors.base import Extractor
from jsonmill.nodes import Node
from jsonmill.tree.walk import map_tree, walk


@attrs.frozen(slots=False, eq=False, repr=False)
class Respelling(Extractor):
    """With `respell`, a value that misses is read as the `spelling` that training saw.

    It changes the meaning of no code, so it plays no part in equality.
    """

    respell: bool = attrs.field(default=False, kw_only=True, eq=False)

    def respelling(self) -> Self:
        """This extractor with `respell` set."""
        return self.evolve(respell=True)

    def spelling(self, value: Any) -> Any:
        """The same object if it is known as it is, else what it stands for, else None."""
        return _if_expected(self, value)

    def respelled(self, column: Column, missed: Sequence[np.ndarray]) -> Column:
        """A column with the `spelling` of each value in these rows, or this one if none differs."""
        if not (self.respell and missed):
            return column
        is_missed, changes = np.zeros(len(column), bool), dict[int, Any]()
        is_missed[np.concatenate(missed)] = True
        for kind in column.kinds().keys() - {OBJECT, FOREIGN}:
            rows = column.positions(kind)
            if (chosen := is_missed[rows]).any():
                values = list(compress(column.values(kind), chosen.tobytes()))
                if kind == ARRAY:
                    others = list(map(self._other, values))
                else:
                    others = list(map({v: self._other(v) for v in set(values)}.get, values))
                changes |= {r: v for r, v in zip(rows[chosen].tolist(), others) if v is not None}
        if not changes:
            return column
        return column.derive([changes.get(row, each) for row, each in enumerate(column.inputs())])

    def _other(self, value: Any) -> Any:
        other = self.spelling(value)
        if other is None and type(value) is list and len(value) == 1:
            item = as_json(value[0])
            other = self.spelling(item)
            return _if_expected(self, item) if other is None else other
        return None if other is value else other


class Leaf(Respelling):
    """Reads a value itself. It looks for other spellings only after some value has missed."""

    def unseen(self, column: Column, node: Any) -> list[np.ndarray]:
        """The rows that were read, yet might be known in another spelling."""
        return []

    @override
    def apply(self, column: Column) -> Node:
        reported = column.mismatches
        if not self.respell or reported is None:
            return self._finished(self.extract(column), column)
        before = len(reported)
        node = self.extract(column)
        missed = self.unseen(column, node)
        if len(reported) > before:
            missed += rows_of(column, reported[before:])
        if missed and (other := self.respelled(column, missed)) is not column:
            del reported[before:]
            node = self.extract(other)
        return self._finished(node, column)


class Container(Respelling):
    """Only hands the parts of a value on to its children."""

    makes_leaves = False

    def fitting(self, column: Column) -> Column:
        """The column, `respelled` where a value is of a kind that is not expected."""
        if not self.respell:
            return column
        odd = [column.positions(kind) for kind in column.kinds() if kind not in self.expects]
        return self.respelled(column, odd) if odd else column

    @override
    def hides_keys(self) -> bool:
        return False


def rows_of(column: Column, mismatches: Iterable[Mismatch]) -> list[np.ndarray]:
    """The rows of a column that hold the values of some mismatches."""
    return [each.column.owners(column)[each.rows] for each in mismatches]


def spelling_for(extractor: Extractor, value: Any) -> Any:
    """`Respelling.spelling`, for any extractor."""
    if isinstance(extractor, Respelling) and extractor.respell:
        return extractor.spelling(value)
    return _if_expected(extractor, value)


def nearest_spelling(extractors: Iterable[Extractor], value: Any) -> Any:
    """The value itself if one of several extractors knows it, else their first `spelling`."""
    found = [each for e in extractors if (each := spelling_for(e, value)) is not None]
    return value if any(each is value for each in found) else next(iter(found), None)


def with_respelling(tree: Extractor, given: Iterable[Extractor]) -> Extractor:
    """A tree with `respell` set everywhere, except in the subtrees that a user has given."""
    kept = {id(each) for subtree in given for _, each in walk(subtree)}

    def changed(each: Extractor) -> Extractor:
        return each.respelling() if isinstance(each, Respelling) and id(each) not in kept else each

    return map_tree(tree, changed)


def _if_expected(extractor: Extractor, value: Any) -> Any:
    return value if KIND_OF_TYPE.get(type(value)) in extractor.expects else None
