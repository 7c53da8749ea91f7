"""One bounded printer for every tree: text for terminals, collapsible HTML for notebooks."""

from collections import deque
from collections.abc import Iterator, Mapping
from html import escape
from itertools import islice
from typing import Any, NamedTuple, Protocol

from jsonmill.tree.errors import brief
from jsonmill.tree.paths import printable

MAX_LINES = 60
#: How many values `preview` shows.
PREVIEWED = 5
_MAX_HTML_LINES = 500
_MAX_WIDTH = 160


class Printable(Protocol):
    """What the printer asks of a tree; see `Tree`."""

    def branches(self) -> Mapping[str, Any]: ...

    def label(self, name: str) -> str: ...

    def caption(self) -> str: ...

    def preview(self) -> str: ...

    def remarks(self) -> list[str]: ...


class _Line(NamedTuple):
    text: str
    below: list[_Line]


def preview(first: list[Any], count: int) -> str:
    """The first of `count` values, in a line."""
    return ", ".join([*map(brief, first), *["…"] * (count > len(first))])


def _caption(tree: Printable, values: bool) -> str:
    return tree.caption() + (f": {shown}" if values and (shown := tree.preview()) else "")


def _outline(tree: Printable, max_lines: int | None, values: bool) -> _Line:
    """Spend the lines breadth first, so that a large tree loses its depths and keeps its shape."""
    root = _Line(_fit(_caption(tree, values)), [])
    pending, used = deque([(tree, root)]), 1
    while pending:
        parent, line = pending.popleft()
        children, remarks = parent.branches(), parent.remarks()
        room = len(children) + len(remarks)
        if max_lines is not None:
            # Each line that still waits may need one more, to say what is hidden below it.
            room = min(room, max(0, (max_lines - used - len(pending) - 1) // 2))
        for name, child in islice(children.items(), room):
            line.below.append(_Line(_fit(f"{parent.label(name)}: {_caption(child, values)}"), []))
            if child.branches() or child.remarks():
                pending.append((child, line.below[-1]))
        line.below.extend(_Line(_fit(text), []) for text in remarks[: room - len(line.below)])
        if hidden := len(children) + len(remarks) - len(line.below):
            line.below.append(_Line(f"… {hidden:,} more", []))
        used += len(line.below)
    return root


def _fit(text: str) -> str:
    return printable(text if len(text) <= _MAX_WIDTH else text[: _MAX_WIDTH - 1] + "…")


def to_text(tree: Printable, max_lines: int | None, values: bool) -> str:
    """Draw a tree with box characters."""
    root = _outline(tree, max_lines, values)
    return "\n".join([root.text, *_draw(root, "")])


def _draw(line: _Line, margin: str) -> Iterator[str]:
    for child in line.below:
        last = child is line.below[-1]
        yield margin + ("└─ " if last else "├─ ") + child.text
        yield from _draw(child, margin + ("   " if last else "│  "))


def to_html(tree: Printable) -> str:
    """Draw a tree as nested ``<details>``, with its first levels open."""
    body = _details(_outline(tree, _MAX_HTML_LINES, values=True), open_levels=3)
    return f'<div style="font-family:monospace;line-height:1.5">{body}</div>'


def _details(line: _Line, open_levels: int) -> str:
    if not line.below:
        return f'<div style="margin-left:1.1em">{escape(line.text)}</div>'
    below = "".join(_details(child, open_levels - 1) for child in line.below)
    return (
        f"<details{' open' if open_levels > 0 else ''}><summary>{escape(line.text)}</summary>"
        f'<div style="margin-left:1.2em">{below}</div></details>'
    )
