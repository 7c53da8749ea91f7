"""Recipes say how to get values from fields. All recipes of one operation are followed at once."""

import enum
from collections.abc import Callable, Iterator
from typing import NamedTuple

import attrs
import numpy as np

from jsonmill.features.cells import Cells, Place, rounded

NONE = -1


class Operation(enum.IntEnum):
    """What a recipe does with its field, and with the `other` one. Saved files hold the numbers."""

    VALUE = 0
    #: The value less that of the item before.
    CHANGE = 1
    #: The seconds from a time to the latest time in the document.
    AGE = 2
    #: The sum over each innermost bag.
    TOTAL = 3
    DIFFERENCE = 4
    RATIO = 5
    #: The sum and the difference of the two standardised values: the axes turned by 45 degrees.
    DIAGONAL = 6
    ANTIDIAGONAL = 7
    CODE = 8
    #: The code, together with that of the item before.
    SUCCESSION = 9


class Recipe(NamedTuple):
    """Values from a `field`, split by the codes of the field `group`, of the items at a `place`."""

    operation: int
    field: int
    other: int = NONE
    group: int = NONE
    place: int = Place.ANYWHERE


@attrs.define
class Entries:
    """Values with their recipes, fields and cells, in that order. Codes are integers."""

    recipes: np.ndarray
    fields: np.ndarray
    cells: np.ndarray
    values: np.ndarray

    def __getitem__(self, mask: np.ndarray) -> Entries:
        kept = mask.nonzero()[0]
        return Entries(self.recipes[kept], self.fields[kept], self.cells[kept], self.values[kept])


class _Chapter(NamedTuple):
    """Recipes that take the same steps."""

    operation: int
    is_grouped: bool
    is_placed: bool
    recipes: np.ndarray


class Book:
    """Follows recipes, which are given as an array with a row for each."""

    def __init__(self, recipes: np.ndarray) -> None:
        operations, self.fields, self._others, self._groups, self._places = recipes.T.copy()
        steps = 2 * operations + (self._groups != NONE)
        chapters = {each: np.flatnonzero(steps == each) for each in np.unique(steps).tolist()}
        self._chapters = [
            _Chapter(each // 2, bool(each % 2), self._places[chosen].any(), chosen)
            for each, chosen in chapters.items()
        ]

    def follow(self, cells: Cells) -> Iterator[tuple[int, Entries, np.ndarray | int]]:
        """For each operation, its entries and the code of each one's group."""
        for chapter in self._chapters:
            entries = self._entries(cells, chapter)
            if chapter.is_grouped:
                entries, *group = _beside(cells, entries, self._groups)
            yield chapter.operation, entries, cells.codes(*group) if chapter.is_grouped else 0

    def _entries(self, cells: Cells, chapter: _Chapter) -> Entries:
        operation, _, is_placed, recipes = chapter
        which, found = cells.of(self.fields[recipes])
        entries = Entries(recipes := recipes[which], self.fields[recipes], found, found)
        if operation in _ON_NEIGHBOURS:
            entries = _ON_NEIGHBOURS[operation](cells, entries)
        if is_placed:
            rows, places = cells.rows[entries.cells], self._places[entries.recipes]
            is_latest = (places == Place.LATEST) & _ends(entries.recipes, cells.owners[rows])
            entries = entries[(cells.places[rows] & places == places) | is_latest]
        if operation in _ON_ONE:
            entries.values = _ON_ONE[operation](cells, entries.fields, entries.cells)
        elif operation in _ON_TWO:
            read, combine = _ON_TWO[operation]
            entries, *other = _beside(cells, entries, self._others)
            values = combine(read(cells, entries.fields, entries.cells), read(cells, *other))
            entries.values = rounded(values)
            entries = entries[np.isfinite(values)]
        return entries


def _ends(recipes: np.ndarray, owners: np.ndarray) -> np.ndarray:
    ends = np.ones(len(recipes), bool)
    ends[:-1] = (recipes[1:] != recipes[:-1]) | (owners[1:] != owners[:-1])
    return ends


def _beside(
    cells: Cells, entries: Entries, others: np.ndarray
) -> tuple[Entries, np.ndarray, np.ndarray]:
    """The entries beside which another field has a value, with that field and its cell."""
    fields = others[entries.recipes]
    found, exists = cells.beside(entries.fields, entries.cells, fields)
    return entries[exists], fields[exists], found[exists]


def _following(cells: Cells, entries: Entries) -> np.ndarray:
    """Which entries have one before them in their bag."""
    follows = np.zeros(len(entries.cells), bool)
    follows[1:] = ~_ends(entries.recipes, cells.parents[cells.rows[entries.cells]])[:-1]
    return follows


def _change(cells: Cells, entries: Entries) -> Entries:
    values = cells.numbers(entries.fields, entries.cells)
    values[1:] -= values[:-1]
    entries.values = rounded(values)
    return entries[_following(cells, entries)]


def _succession(cells: Cells, entries: Entries) -> Entries:
    entries.values = cells.codes(entries.fields, entries.cells)
    entries.values[1:] += entries.values[:-1] * cells.arrays.widths[entries.fields[1:]]
    return entries[_following(cells, entries)]


def _total(cells: Cells, entries: Entries) -> Entries:
    firsts = ~_following(cells, entries)
    sums = np.bincount(firsts.cumsum() - 1, cells.numbers(entries.fields, entries.cells))
    return attrs.evolve(entries[firsts], values=sums)


def _age(cells: Cells, fields: np.ndarray, found: np.ndarray) -> np.ndarray:
    which, everywhere = cells.of(cells.arrays.times)
    times, latest = (
        cells.numbers(cells.arrays.times[which], everywhere),
        np.full(cells.documents, -np.inf),
    )
    np.maximum.at(latest, cells.owners[cells.rows[everywhere]], times)
    return rounded(latest[cells.owners[cells.rows[found]]] - cells.numbers(fields, found))


type _Reader = Callable[[Cells, np.ndarray, np.ndarray], np.ndarray]

_ON_NEIGHBOURS: dict[int, Callable[[Cells, Entries], Entries]] = {
    Operation.CHANGE: _change,
    Operation.TOTAL: _total,
    Operation.SUCCESSION: _succession,
}
_ON_ONE: dict[int, _Reader] = {
    Operation.VALUE: Cells.numbers,
    Operation.AGE: _age,
    Operation.CODE: Cells.codes,
}
_ON_TWO: dict[int, tuple[_Reader, np.ufunc]] = {
    Operation.DIFFERENCE: (Cells.numbers, np.subtract),
    Operation.RATIO: (Cells.numbers, np.divide),
    Operation.DIAGONAL: (Cells.stored, np.add),
    Operation.ANTIDIAGONAL: (Cells.stored, np.subtract),
}
