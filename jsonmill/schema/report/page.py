"""The report: a schema and its suggested extractor, as a searchable tree in HTML."""

import datetime
import functools
from collections import defaultdict, deque
from itertools import islice
from typing import Any, NamedTuple

import attrs
import jinja2

from jsonmill.columns.values import to_float
from jsonmill.extractors import ExtractNothing
from jsonmill.schema.drift.changes import percent
from jsonmill.schema.report.histogram import Histogram
from jsonmill.schema.report.templates import templates_in
from jsonmill.schema.statistics.numbers import spelled_numbers
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.suggestion.amounts import amounts_at
from jsonmill.schema.suggestion.rules import RICH_RULES
from jsonmill.schema.suggestion.suggest import suggest_extractor
from jsonmill.schema.suggestion.times import times_at
from jsonmill.tree.paths import Path, format_step
from jsonmill.tree.walk import extend, walk

#: A notebook stores its outputs, so there the deepest paths past this number are left out.
_NOTEBOOK_PATHS = 1000
#: How tall the report is before any click, and how much of that a path's charts take.
_OPEN_ROWS, _CHART_ROWS = 45, 6
#: The first levels are unfolded even past that, unless they are as tall as this.
_OPEN_LEVELS, _MOST_OPEN_ROWS = 2, 400
_TOP_VALUES = 6
_LEFT_OUT = "left out"


class _Choice(NamedTuple):
    name: str
    settings: str
    reason: str


@attrs.define
class _Row:
    """One path, as the template shows it."""

    name: str
    schema: Profile
    steps: Path
    choices: list[_Choice]
    is_open: bool = False
    below: list[_Row] = attrs.Factory(list)

    def headline(self) -> str:
        """The extractor's name; of several views, the first one's."""
        names = [choice.name for choice in self.choices]
        return f"{names[1]} +" if names[0] == "ExtractMultiple" and names[1:] else names[0]

    def histograms(self) -> list[Histogram]:
        schema, found = self.schema, []
        if times := schema.once(times_at):
            found.append(Histogram.of("Dates", times.spelled.values, _date))
        elif amounts := schema.once(amounts_at):
            found.append(Histogram.of("Amounts", amounts.spelled.values, _number))
        elif spelled := spelled_numbers(schema):
            found.append(Histogram.of("Numbers", spelled.values, _number))
        elif numbers := schema.numbers:
            found.append(Histogram.of("Numbers", numbers, _number))
        if lengths := schema.lengths:
            found.append(Histogram.of("Array lengths", lengths, _number))
        return found


def to_html(schema: Profile) -> str:
    """See `Schema.to_html`."""
    return _render(schema, None, is_page=True)


def to_notebook(schema: Profile) -> str:
    """The same report as one element, which takes its colours from the page around it."""
    return _render(schema, _NOTEBOOK_PATHS, is_page=False)


def _render(schema: Profile, max_paths: int | None, is_page: bool) -> str:
    paths = schema.stats.size()
    rows = _rows(schema, max_paths or paths)
    left_out = sum(row.choices[0].name == _LEFT_OUT for row in rows if row.choices)
    return _template().render(
        root=rows[0], paths=paths, shown=len(rows), left_out=left_out, is_page=is_page
    )


def _rows(schema: Profile, max_paths: int) -> list[_Row]:
    """The rows breadth first, so that a large tree loses its depths and keeps its shape."""
    choices = _choices(schema)
    rows = [_Row(schema.path, schema, (), choices[()])]
    pending, visible = deque([(rows[0], True)]), 1
    while pending:
        row, is_visible = pending.popleft()
        children = row.schema.children
        height = len(children) + _CHART_ROWS * bool(row.schema.stats.tallies)
        room = _MOST_OPEN_ROWS if len(row.steps) <= _OPEN_LEVELS else _OPEN_ROWS
        fits = bool(children) and visible + height <= room
        row.is_open = is_visible and (fits or row is rows[0])
        visible += height * row.is_open
        for name, child in islice(children.items(), max_paths - len(rows)):
            steps = extend(row.steps, step := row.schema.step(name))
            chosen = (choices[steps] if step is not None else choices[steps][1:2]) or [
                _inherited(row)
            ]
            label = "(JSON)" if step is None else format_step(step).removeprefix(".")
            row.below.append(_Row(label, child, steps, chosen))
            pending.append((row.below[-1], row.is_open))
        rows += row.below
    return rows


def _choices(schema: Profile) -> dict[Path, list[_Choice]]:
    """The extractors that read each path, outermost first."""
    found: dict[Path, list[_Choice]] = defaultdict(list)
    for path, each in walk(suggest_extractor(schema, rules=RICH_RULES)) if schema.count else ():
        name = type(each).__name__
        shown = _LEFT_OUT if isinstance(each, ExtractNothing) else name
        found[path].append(_Choice(shown, each.summary().removeprefix(name), each.reason))
        for key, reason in each.omissions().items():
            found[(*path, key)].append(_Choice(_LEFT_OUT, "", reason))
    return found


def _inherited(parent: _Row) -> _Choice:
    """What becomes of a path that has no extractor of its own."""
    if parent.choices[0].name == _LEFT_OUT:
        return parent.choices[0]
    return _Choice("read above", "", "its parent's extractor reads the whole value")


def _number(number: float) -> str:
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number + 0.0:.5g}"


def _date(seconds: float) -> str:
    days = min(max(int(seconds // 86400) + 719163, 1), datetime.date.max.toordinal())
    return datetime.date.fromordinal(days).isoformat()


def _clipped(text: str, length: int = 100) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return f'"{_clipped(value)}"'
    return str(value).lower() if abs(value) < 1e40 else _number(to_float(value))


@functools.cache
def _template() -> jinja2.Template:
    environment = templates_in(
        "jsonmill.schema.report",
        percent=percent,
        literal=_literal,
        clipped=_clipped,
        grouped="{:,}".format,
    )
    return environment.get_template("report.html", globals={"TOP_VALUES": _TOP_VALUES})
