"""What a table reads from nodes: levels of rows, the arrays on them, and the fields in those."""

import enum
import functools
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from jsonmill.tree.registry import register
from jsonmill.tree.walk import Route


class Reading(enum.StrEnum):
    """Which array of a node a source is."""

    NUMBERS = "numbers"
    #: The sum of a number's bins, which rises with it.
    BINS = "bins"
    CODES = "codes"
    TOKENS = "tokens"
    #: The one token that stands for a whole string.
    WHOLE = "whole"
    LENGTHS = "lengths"


class Role(enum.StrEnum):
    """What a field's values are, which decides the features that make sense of it."""

    NUMBER = "number"
    #: In seconds.
    TIME = "time"
    #: One position of a vector.
    POSITION = "position"
    #: A sine or a cosine, whose sum or ratio means nothing.
    CYCLE = "cycle"
    LENGTH = "length"
    CATEGORY = "category"
    TOKEN = "token"


@register
@attrs.frozen
class Level:
    """Rows that line up: the documents, the items of a bag, or the tokens of a leaf."""

    route: Route
    parent: int
    depth: int
    #: The JSON path of its rows.
    path: str
    #: That of the bag, or "documents" or "tokens".
    kind: str
    ordered: bool = False


@register
@attrs.frozen(eq=False)
class Source:
    """One array of a node, with a row for each row of its level."""

    route: Route
    reading: str
    level: int
    path: str
    #: Tells it from other views of the same path.
    view: str = ""
    #: The width of its leaf, and the fingerprint of the extractor that made it.
    width: int = 1
    meaning: str | None = None
    #: For `Reading.WHOLE`, which codes stand for whole strings.
    whole: np.ndarray | None = None


@register
@attrs.frozen
class Field:
    """One column of a source. A number in the user's units is ``value * unit + center``."""

    source: int
    role: str
    position: int = 0
    label: str = ""
    center: float = 0.0
    unit: float = 1.0
    #: The stored values past which the extractor held a number back.
    least: float = -np.inf
    most: float = np.inf

    @property
    def is_number(self) -> bool:
        """Whether it holds numbers, and not codes."""
        return self.role not in (Role.CATEGORY, Role.TOKEN)


@attrs.frozen
class Arrays:
    """A layout's attributes as arrays, so that no step of a transform loops over the fields."""

    deepest: int
    # Of levels.
    parents: np.ndarray
    ordered: np.ndarray
    # Of sources.
    source_levels: np.ndarray
    source_strides: np.ndarray
    # Of fields.
    depths: np.ndarray
    sources: np.ndarray
    positions: np.ndarray
    strides: np.ndarray
    widths: np.ndarray
    centers: np.ndarray
    units: np.ndarray
    #: The least and the most of each field, unless none has any.
    limits: np.ndarray | None
    #: The fields that hold times.
    times: np.ndarray


@register
@attrs.frozen(eq=False)
class Layout:
    """Levels, sources and fields, which refer to each other by position. Parents come first."""

    levels: list[Level]
    sources: list[Source]
    fields: list[Field]

    def level_of(self, field: int) -> int:
        """The level on whose rows a field lies."""
        return self.source_of(field).level

    def source_of(self, field: int) -> Source:
        """The source that holds a field."""
        return self.sources[self.fields[field].source]

    def around(self, level: int) -> list[int]:
        """A level and those that enclose it, from the inside out, without the documents."""
        return [level, *self.around(self.levels[level].parent)] if level else []

    @functools.cached_property
    def arrays(self) -> Arrays:
        """The same as arrays."""
        levels, sources, fields = self.levels, self.sources, self.fields

        def each(things: Iterable[Any], name: str, dtype: type = np.int64) -> np.ndarray:
            return np.array([getattr(thing, name) for thing in things], dtype)

        holders, widths = each(fields, "source"), each(sources, "width")
        strides = np.where([source.reading == Reading.NUMBERS for source in sources], widths, 1)
        limits = np.array([each(fields, "least", float), each(fields, "most", float)])
        return Arrays(
            deepest=max(level.depth for level in levels),
            parents=each(levels, "parent"),
            ordered=each(levels, "ordered", bool),
            source_levels=each(sources, "level"),
            source_strides=strides,
            depths=each(levels, "depth")[each(sources, "level")[holders]],
            sources=holders,
            positions=each(fields, "position"),
            strides=strides[holders],
            widths=widths[holders],
            centers=each(fields, "center", float),
            units=each(fields, "unit", float),
            limits=limits if np.isfinite(limits).any() else None,
            times=np.flatnonzero([field.role == Role.TIME for field in fields]),
        )

    @functools.cached_property
    def parts(self) -> dict[Route, Source]:
        """The leaves and the bags that are read, each with a source that describes it."""
        bags = [Source(level.route, Reading.LENGTHS, 0, level.path) for level in self.levels[1:]]
        return {source.route: source for source in [*bags, *self.sources]}

    def keeping(self, fields: list[int]) -> Layout:
        """A layout of these fields, in this order, and of no more than they need."""
        sources = _numbered(self.fields[field].source for field in fields)
        needed = (each for source in sources for each in self.around(self.sources[source].level))
        levels = _numbered([0, *needed])
        return Layout(
            [attrs.evolve(self.levels[i], parent=levels[self.levels[i].parent]) for i in levels],
            [attrs.evolve(self.sources[i], level=levels[self.sources[i].level]) for i in sources],
            [attrs.evolve(self.fields[i], source=sources[self.fields[i].source]) for i in fields],
        )


def _numbered(positions: Iterable[int]) -> dict[int, int]:
    return {old: new for new, old in enumerate(sorted(set(positions)))}
