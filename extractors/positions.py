"""Arrays in which some positions have a meaning of their own."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import ARRAY
from jsonmill.extractors.base import ExtractNothing, Extractor, checked
from jsonmill.extractors.respelling import Container
from jsonmill.nodes import Node, ProductNode
from jsonmill.tree.paths import ITEMS, Step, format_step

_REST = "*"


def _by_position(children: Mapping[int, Extractor]) -> dict[int, Extractor]:
    found = {operator.index(position): checked(child) for position, child in children.items()}
    if min(found, default=0) < 0:
        raise ValueError(f"positions count from 0, so there is no {min(found)}")
    return dict(sorted(found.items()))


def arrays_of(column: Column) -> list[list[Any]]:
    """The array in each row. As for `Column.items`, a lone value is an array of one."""
    return [v if type(v) is list else [] if v is None else [v] for v in column.to_list()]


def item_at(column: Column, arrays: list[list[Any]], position: int) -> Column:
    """The column of one position of the `arrays_of` a column."""
    items = [each[position] if position < len(each) else None for each in arrays]
    return column._link(column._like(items), position)


@attrs.frozen
class ExtractPositions(Container):
    """An array, as a `ProductNode` with a child for some positions. Paths with ``[0]`` make these.

    Parameters
    ----------
    positions : mapping of position to extractor
        A position past the end of an array is missing.
    rest : extractor of arrays, optional
        Reads the array with nulls at those positions, as the child ``"*"``.

    >>> from jsonmill import ExtractScalar
    >>> ExtractPositions({1: ExtractScalar()}).batch([[5, 6], [7]]).to_list()
    [{'[1]': 6.0}, {'[1]': None}]
    """

    positions: dict[int, Extractor] = attrs.field(converter=_by_position)
    rest: Extractor | None = attrs.field(default=None, converter=attrs.converters.optional(checked))

    expects = (ARRAY,)

    @override
    def extract(self, column: Column) -> Node:
        arrays, children = arrays_of(column), {}
        for position, child in self.positions.items():
            children[format_step(position)] = child.apply(item_at(column, arrays, position))
        if self.rest is not None:
            children[_REST] = self.rest.apply(column.derive(list(map(self._others, arrays))))
        return ProductNode.trusted(children, len(column))

    def _others(self, array: list[Any]) -> list[Any]:
        """The other items keep their places, so that instances still line up with the JSON."""
        length = len(array)
        # The length must not tell whether an item that is left out was there.
        while length - 1 in self.positions and self.positions[length - 1].leaves_out:
            length -= 1
        return [None if i in self.positions else v for i, v in enumerate(array[:length])]

    @override
    def restore(self, node: Any) -> list[Any]:
        rest = [None] * len(node) if self.rest is None else self.rest.restore(node[_REST])
        arrays = [list(each or ()) for each in rest]
        for position, child in self.positions.items():
            for array, value in zip(arrays, child.restore(node[format_step(position)])):
                if value is not None and value != {}:
                    array += [None] * (position + 1 - len(array))
                    array[position] = value
        return arrays

    @override
    def branches(self) -> Mapping[str, Extractor]:
        named = {format_step(position): child for position, child in self.positions.items()}
        return named if self.rest is None else named | {_REST: self.rest}

    @override
    def with_children(self, children: Mapping[str, Extractor]) -> ExtractPositions:
        positions = {position: children[format_step(position)] for position in self.positions}
        return self.evolve(positions=positions, rest=children.get(_REST))

    @override
    def step(self, name: str) -> Step | None:
        return None if name == _REST else int(name[1:-1])

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        for name in self.branches():
            if not isinstance(step, int) or step == self.step(name):
                yield name, name != _REST and (step is ITEMS or isinstance(step, int))

    def singling_out(self, step: Step) -> Extractor | None:
        """This extractor with a child of its own for one more position."""
        item = getattr(self.rest, "item", None)
        if not isinstance(step, int) or step in self.positions or item is None:
            return None
        return self.evolve(positions={**self.positions, step: item})

    def keeping(self, children: Mapping[str, Extractor]) -> ExtractPositions:
        """This extractor with only these children."""
        kept = {p: children[format_step(p)] for p in self.positions if format_step(p) in children}
        if (rest := children.get(_REST)) is not None:
            kept = dict.fromkeys(self.positions, ExtractNothing().because("not kept")) | kept
        return self.evolve(positions=kept, rest=rest)

    @override
    def summary(self) -> str:
        return "ExtractPositions"
