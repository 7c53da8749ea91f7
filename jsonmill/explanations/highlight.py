"""A document as HTML, with some of its parts highlighted."""

import json
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import islice
from typing import Any, NamedTuple

from jsonmill.explanations.fragments import Location, format_location
from jsonmill.tree.errors import brief
from jsonmill.tree.paths import printable

# Past so many values only highlighted ones are shown, and past twice as many, none.
_MOST_VALUES = 1500
_MOST_INLINE = 8
_LONGEST_TEXT = 300
# Translucent colours under the page's own text colour suit light and dark themes alike.
_RAISES, _LOWERS = "255,150,0", "60,140,255"
_FAINT = '<span style="opacity:.6">{}</span>'


class Highlight(NamedTuple):
    """A part that was kept: its score, and whether it is one value, kept with all that it holds."""

    score: float
    is_whole: bool


def highlighted(
    headline: str, doc: Any, marks: Mapping[Location, Highlight], notes: Sequence[str] | None = None
) -> str:
    """A fragment that shows a document under its `notes`, or else a legend.

    `marks` holds the parents of its parts too.
    """
    legend = f"{_mark('raises', _RAISES, 0.6)} {_mark('lowers', _LOWERS, 0.6)}"
    if notes is not None:
        legend = "".join(f"<br>{_text(note)}" for note in notes)
    return (
        '<div style="font-family:monospace;line-height:1.6;overflow-wrap:anywhere">'
        f'<div style="margin-bottom:.4em"><b>{_text(headline)}</b> {legend}</div>'
        f"{_Page(marks).block(doc, ())}</div>"
    )


class _Page:
    def __init__(self, marks: Mapping[Location, Highlight]) -> None:
        self.marks, self.room = marks, _MOST_VALUES
        self.parents = {location[:-1] for location in marks}
        ends = (abs(mark.score) for where, mark in marks.items() if where not in self.parents)
        self.largest = max(ends, default=0) or 1

    def block(self, value: Any, location: Location) -> str:
        """A value on a line of its own, or on several that can be folded."""
        if _fits_a_line(value):
            return f'<div style="margin-left:1.1em">{self.inline(value, location)}</div>'
        self.room -= 1
        lines, hidden = [], 0
        for key, each in _entries(value):
            if self.room <= (-_MOST_VALUES if (*location, key) in self.marks else 0):
                hidden += 1
                continue
            lines += [_more(hidden), self.block(each, (*location, key))]
            hidden = 0
        count = f"{len(value):,} {'key' if isinstance(value, dict) else 'item'}"
        summary = self.styled(f"{_key(location)}{count}{'s' * (len(value) != 1)}", location)
        if not (is_open := not location or location in self.parents):
            summary += _FAINT.format(_preview(value))
        return (
            f"<details{' open' * is_open}><summary>{summary}</summary>"
            f'<div style="margin-left:1.2em">{"".join(lines)}{_more(hidden)}</div></details>'
        )

    def inline(self, value: Any, location: Location) -> str:
        self.room -= 1
        is_split = location in self.marks and not self.marks[location].is_whole
        if not is_split and location not in self.parents:
            self.room -= len(value) if isinstance(value, dict | list) else 0
            return self.styled(_key(location) + _json(value), location)
        inside = ", ".join(self.inline(each, (*location, key)) for key, each in _entries(value))
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        return f"{self.styled(_key(location) + opening, location)}{inside}{closing}"

    def styled(self, html: str, location: Location) -> str:
        if location in self.parents or not location:
            return html
        if location not in self.marks:
            return _FAINT.format(html)
        score = self.marks[location].score
        colour = _LOWERS if score < 0 else _RAISES
        mark = _mark(html, colour, abs(score) / self.largest, format_location(location))
        return f"{mark}<sup>{score:+.3g}</sup>"


def _preview(value: Any) -> str:
    """The first few single values, which tell one folded item from the next."""
    first = [each for _, each in islice(_entries(value), 3) if not isinstance(each, dict | list)]
    return f": {_json(first, 50)[1:].removesuffix(']')}" if first else ""


def _mark(html: str, colour: str, strength: float, title: str = "") -> str:
    style = f"background:rgba({colour},{0.2 + 0.35 * strength:.2f});color:inherit;padding:1px 3px"
    return f'<mark style="{style};border-radius:3px" title="{escape(title)}">{html}</mark>'


def _entries(value: Any) -> Iterator[tuple[Any, Any]]:
    return iter(value.items()) if isinstance(value, dict) else enumerate(value)


def _fits_a_line(value: Any) -> bool:
    if not isinstance(value, dict | list):
        return True
    is_short = len(value) <= _MOST_INLINE
    return is_short and not any(isinstance(e, dict | list) and e for _, e in _entries(value))


def _key(location: Location) -> str:
    return f"{_json(location[-1])}: " if location and isinstance(location[-1], str) else ""


def _json(value: Any, longest: int = _LONGEST_TEXT) -> str:
    return _text(json.dumps(value, ensure_ascii=False, default=brief), longest)


def _text(text: str, longest: int = _LONGEST_TEXT) -> str:
    cut = text[:longest] + "…" * (len(text) > longest)
    # Notebooks would typeset whatever stands between two dollar signs in one element.
    return escape(printable(cut), quote=False).replace("$", "<span>$</span>")


def _more(hidden: int) -> str:
    return f'<div style="margin-left:1.1em;opacity:.6">… {hidden:,} more</div>' if hidden else ""
