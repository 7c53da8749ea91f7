"""Which recipes are worth following for a layout. No label has a say in it."""

from collections.abc import Iterator
from typing import NamedTuple

from jsonmill.features.cells import Place
from jsonmill.features.layout import Layout, Reading, Role
from jsonmill.features.recipes import Operation, Recipe
from jsonmill.features.summaries import Summary


class Proposal(NamedTuple):
    """A recipe and its summaries. Where columns are short, `worth` weighs their documents."""

    recipe: Recipe
    summaries: tuple[Summary, ...]
    worth: float


EXTREMES = (Summary.LEAST, Summary.GREATEST)
_IN_BAGS: dict[str, tuple[Summary, ...]] = {
    Role.NUMBER: (Summary.MEAN, Summary.SUM, Summary.SPREAD, *EXTREMES),
    Role.LENGTH: (Summary.MEAN, Summary.SUM, Summary.SPREAD, *EXTREMES),
    Role.TIME: (Summary.MEAN, Summary.SPREAD, *EXTREMES),
    Role.POSITION: (Summary.MEAN, Summary.SPREAD, *EXTREMES),
    Role.CYCLE: (Summary.MEAN,),
    Role.CATEGORY: (Summary.TIMES, Summary.DISTINCT),
    Role.TOKEN: (Summary.TIMES,),
}
_WORTH: dict[str, float] = {Role.POSITION: 2, Role.CYCLE: 2, Role.LENGTH: 4, Role.TOKEN: 1}
_USUAL_WORTH = 8


def plain(layout: Layout) -> Iterator[Proposal]:
    """Each value or its summaries; the ends of ordered arrays; and the value of each map key."""
    keys = {
        source.level: number
        for number, field in enumerate(layout.fields)
        if field.role == Role.CATEGORY and is_key(layout, number)
        for source in [layout.source_of(number)]
    }
    for number, field in enumerate(layout.fields):
        source, worth = layout.source_of(number), _WORTH.get(field.role, _USUAL_WORTH)
        summaries = _IN_BAGS[field.role] if source.level else alone(layout, number)
        yield Proposal(value_of(layout, number), summaries + _presence(layout, number), worth)
        if is_in_ordered(layout, number):
            yield from at_places(
                layout, value_of(layout, number), (Place.FIRST, Place.LAST), worth / 2
            )
        key = next((keys[level] for level in layout.around(source.level) if level in keys), None)
        if key is not None and not is_key(layout, number) and _splits_by(layout, number, key):
            yield Proposal(value_of(layout, number)._replace(group=key), alone(layout, number), 2)


def _splits_by(layout: Layout, field: int, key: int) -> bool:
    role = layout.fields[field].role
    return (
        can_cross(layout, field, key) if role == Role.CATEGORY else role in (Role.NUMBER, Role.TIME)
    )


def value_of(layout: Layout, field: int) -> Recipe:
    """The recipe for a field as it is."""
    return Recipe(Operation.VALUE if layout.fields[field].is_number else Operation.CODE, field)


def alone(layout: Layout, field: int) -> tuple[Summary, ...]:
    """The summary that gives a lone value back."""
    return (Summary.MEAN if layout.fields[field].is_number else Summary.TIMES,)


def _presence(layout: Layout, number: int) -> tuple[Summary, ...]:
    """The summary that tells a missing value from zero, once for each leaf."""
    field, source = layout.fields[number], layout.source_of(number)
    if source.reading == Reading.CODES:
        return (Summary.CODES,) * (field.role == Role.CATEGORY)
    is_lone_bag = field.label == "length" and field.role == Role.LENGTH and not source.level
    return (Summary.COUNT,) * (field.is_number and not field.position and not is_lone_bag)


def at_places(
    layout: Layout, recipe: Recipe, places: tuple[Place, ...], worth: float
) -> Iterator[Proposal]:
    """A recipe for the items at each of some places."""
    for place in places:
        yield Proposal(recipe._replace(place=place), alone(layout, recipe.field), worth)


def is_in_ordered(layout: Layout, field: int) -> bool:
    """Whether any array around a field is ordered."""
    return any(layout.levels[level].ordered for level in layout.around(layout.level_of(field)))


def is_key(layout: Layout, field: int) -> bool:
    """Whether a field is read from the keys of the map on whose rows it lies."""
    source = layout.source_of(field)
    level = layout.levels[source.level]
    return level.kind == "map" and source.route[len(level.route) + 1] == "key"


def can_cross(layout: Layout, field: int, other: int) -> bool:
    """Whether the pairs of two fields' codes can be numbered."""
    return layout.source_of(field).width * layout.source_of(other).width < 1 << 31
