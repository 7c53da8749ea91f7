"""Labels that sit inside the documents."""

from collections.abc import Mapping
from typing import Any

from jsonmill.columns.column import Column
from jsonmill.columns.values import OBJECT, key_text
from jsonmill.extractors import ExtractNothing, Extractor
from jsonmill.extractors.editing import drop_if_read, singled_out
from jsonmill.extractors.extraction import Extraction
from jsonmill.extractors.positions import arrays_of, item_at
from jsonmill.tree.errors import LabelError, PathError
from jsonmill.tree.paths import Path, format_path, parse_path
from jsonmill.tree.walk import descend, routes

# So many documents of a chunk, each with another label, are extracted with and without it.
_TRIED = 16


def _steps(path: str | Path) -> Path:
    return path if isinstance(path, tuple) else parse_path(path, positions=True)


def label_keys(path: str | Path) -> tuple[str | int, ...]:
    """The keys, and the positions in arrays, that lead to a label."""
    steps = _steps(path)
    keys = tuple(step for step in steps if isinstance(step, str | int))
    if not keys or keys != steps:
        raise LabelError(f"a label path is keys alone, such as $.a.b, not {format_path(steps)}")
    return keys


def labels_of(column: Column, path: str | Path) -> list[Any]:
    """The value at a path of keys in each document of a root column, or None where it is absent.

    >>> from jsonmill.columns.objects import ObjectColumn
    >>> labels_of(ObjectColumn([{"a": {"y": 1}}, {"a": 2}, {"a": {"y": "b"}}]), "a.y")
    [1, None, 'b']
    """
    for key in label_keys(path):
        if isinstance(key, int):
            column = item_at(column, arrays_of(column), key)
        else:
            column = column.only(OBJECT).field(key)
    return column.to_list()


def check_unread(extractor: Extractor, path: str | Path) -> None:
    """Refuse an extractor that would put the label among the features."""
    keys = _steps(path)
    extractor = singled_out(extractor, keys)
    readers = (descend(extractor, route)[1] for route in routes(extractor, keys))
    if not all(isinstance(reader, ExtractNothing) for reader in readers):
        name = format_path(keys)
        raise LabelError(
            f"the extractor reads the label {name}, which would leak into the features; "
            f"use extractor.drop({name!r})"
        )


def may_read(extractor: Extractor, path: str | Path) -> bool:
    """Whether a user's own code sees the object that holds the label, so that no path tells."""
    try:
        drop_if_read(extractor, _steps(path))
    except PathError:
        return True
    return False


def unread_labels(extractor: Extractor, column: Column, path: str | Path) -> list[Any]:
    """`labels_of`, after making sure that a user's own code gives the same nodes without them."""
    keys, labels = label_keys(path), labels_of(column, path)
    if not may_read(extractor, keys):
        return labels
    firsts: dict[str, Any] = {}
    for label, doc in zip(labels, column.to_list()):
        if label is not None:
            firsts.setdefault(repr(label), doc)
    docs = list(firsts.values())[:_TRIED]
    node = Extraction(extractor).of(docs)
    blanked = [_blanked(doc, keys) for doc in docs]
    error = LabelError(
        f"the extractor's own code reads the label {format_path(keys)}, which would leak into the "
        "features; make it pass over that key"
    )
    try:
        is_same = Extraction(extractor).of(blanked) == node
    except Exception as cause:  # It ran with the label, so it needs the label.
        raise error from cause
    if not is_same:
        raise error
    return labels


def _blanked(value: Any, keys: tuple[str | int, ...]) -> Any:
    if not keys:
        return None
    if isinstance(keys[0], int):
        if not isinstance(value, list):
            return value if keys[0] else _blanked(value, keys[1:])
        return [_blanked(v, keys[1:]) if i == keys[0] else v for i, v in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    return {k: _blanked(v, keys[1:]) if key_text(k) == keys[0] else v for k, v in value.items()}
