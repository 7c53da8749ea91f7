"""Names that a person can read, each of which starts with a JSON path."""

from collections import Counter
from collections.abc import Iterable

from jsonmill.features.cells import Place
from jsonmill.features.layout import Layout, Role
from jsonmill.features.recipes import NONE, Operation, Recipe
from jsonmill.features.summaries import Summary
from jsonmill.features.survey import Survey

_PLACES: dict[int, str] = {
    Place.FIRST: "[0]",
    Place.LAST: "[-1]",
    Place.SECOND_LAST: "[-2]",
    Place.THIRD_LAST: "[-3]",
}
_OPERATIONS: dict[int, str] = {
    Operation.CHANGE: " change",
    Operation.AGE: " age",
    Operation.TOTAL: " total",
    Operation.DIFFERENCE: " minus {}",
    Operation.RATIO: " over {}",
    Operation.DIAGONAL: " along {}",
    Operation.ANTIDIAGONAL: " across {}",
}
_SUMMARIES: dict[int, str] = {Summary.TIMES: "count", Summary.CODES: "count"}


def name_of(survey: Survey, recipe: Recipe, code: int, summary: int) -> str:
    """The name of one feature, such as ``$.atoms[*].charge: mean``."""
    layout, (operation, field, other, group, place) = survey.layout, recipe
    name = _subject(layout, field, place)
    if operation in _OPERATIONS:
        name += _OPERATIONS[operation].format(other != NONE and _subject(layout, other, place))
    if summary in (Summary.TIMES, Summary.SHARE):
        code, own = divmod(code, layout.source_of(field).width)
        verb = " has " if layout.fields[field].role == Role.TOKEN else "="
        name += verb + _code(survey, field, own)
        if operation == Operation.SUCCESSION:
            name += f" after {_code(survey, field, code)}"
    if group != NONE:
        name += f" where {_subject(layout, group, place)}={_code(survey, group, code)}"
    if place == Place.LATEST:
        return f"{name}: latest"
    if not _is_single(layout, field, place):
        return f"{name}: {_SUMMARIES.get(summary, Summary(summary).name.lower())}"
    if summary in (Summary.COUNT, Summary.CODES):
        return f"{_subject(layout, field, place, labelled=False)}: present"
    return name


def _code(survey: Survey, field: int, code: int) -> str:
    return survey.codes[survey.layout.fields[field].source][code]


def _is_single(layout: Layout, field: int, place: int) -> bool:
    levels = [layout.levels[level] for level in layout.around(layout.level_of(field))]
    return all(level.kind in ("tokens", "parts") or (place and level.ordered) for level in levels)


def _subject(layout: Layout, field: int, place: int, labelled: bool = True) -> str:
    source, label = layout.source_of(field), layout.fields[field].label * labelled
    path, step = source.path, _PLACES.get(place)
    for level in map(layout.levels.__getitem__, layout.around(source.level)):
        if step and level.ordered:
            path = level.path.removesuffix("[*]") + step + path[len(level.path) :]
            step = _PLACES[Place.FIRST if place == Place.FIRST else Place.LAST]
    label = f" {label}" if label and not label.startswith("[") else label
    return path + (f" ({source.view})" if source.view else "") + label


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after any that came before."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return result
