"""Documents that sit inside a wrapper."""

import shlex
from itertools import islice

from jsonmill.columns.column import Column
from jsonmill.columns.values import ARRAY, OBJECT
from jsonmill.sources.notes import ReadNotes
from jsonmill.sources.source import Source
from jsonmill.tree.errors import nearest
from jsonmill.tree.paths import ITEMS, VALUES, Path, format_path

_KEYS_TRIED, _KEYS_SHOWN = 1000, 8
_WRAPPER_LEVELS = 4


def select(column: Column, path: Path, notes: ReadNotes, name: str) -> Column:
    """The values at a path, or their items where they are arrays, as a root column."""
    found = follow(column, path, notes, name, "at")
    return column._like([]) if found is None else found._items()[0]


def follow(
    column: Column, path: Path, notes: ReadNotes, name: str, option: str = "path"
) -> Column | None:
    """The values at a path. If there are none, the notes get the message for that."""
    for number, step in enumerate(path):
        if isinstance(step, str):
            found = step in column.key_counts()
        else:
            found = bool(column.kinds()) if step is ITEMS else OBJECT in column.kinds()
        if not found:
            if not notes.matched and len(column) and (not notes.miss or number > notes.miss[0]):
                notes.miss = number, _explain(column, path, number, name, option)
            return None
        if isinstance(step, str):
            (column,) = column._fields((step,))
        else:
            column = column._entries(())[1] if step is VALUES else column._items()[0]
    notes.matched = True
    return column


def _explain(column: Column, path: Path, number: int, name: str, option: str) -> str:
    above, step, below = path[:number], path[number], path[number + 1 :]
    problem = f"{option}={format_path(path)!r} matches nothing in {name}"
    keys = list(islice(column.key_counts(), _KEYS_TRIED))
    if keys and isinstance(step, str):
        key = nearest(step, keys) or step
        shown = ", ".join(format_path((*above, each)) for each in keys[:_KEYS_SHOWN])
        more = " and more" if len(keys) > _KEYS_SHOWN else ""
        offer = format_path((*above, key, *below))
        return f"{problem}; did you mean {offer}? There is {shown}{more}"
    if ARRAY in column.kinds():
        return f"{problem}; did you mean {format_path((*above, ITEMS, step, *below))}?"
    held = " or ".join(column.kinds()) or "null"
    return f"{problem}: {format_path(above)} has no keys, and is of kind {held}"


def wrapper_hint(documents: Source, path: Path) -> str:
    """If a path is found in the items of an array in the first documents, a sentence on `at`."""
    level: list[tuple[Path, Column]] = [((), each) for each in islice(documents.columns(), 1)]
    for _ in range(_WRAPPER_LEVELS):
        below = []
        for above, column in level:
            keys = list(islice(column.key_counts(), _KEYS_TRIED))
            below += [((*above, key), field) for key, field in zip(keys, column._fields(keys))]
        for at, column in (level := below):
            if ARRAY in column.kinds() and follow(column._items()[0], path, ReadNotes(), ""):
                text = format_path(at)
                return (
                    f"the items of {text} have {format_path(path)}; if those are the documents, "
                    f"read them with at={text!r}, or --at {shlex.quote(text)}"
                )
    return ""
