"""Labels that sit inside the documents."""

from typing import Any

from jsonmill.extractors import ExtractNothing, Extractor
from jsonmill.sources.column import Column
from jsonmill.sources.values import OBJECT
from jsonmill.tree.errors import LabelError
from jsonmill.tree.paths import Path, format_path, parse_path
from jsonmill.tree.walk import descend, routes


def label_keys(path: str | Path) -> tuple[str, ...]:
    """The keys that lead to a label."""
    steps = path if isinstance(path, tuple) else parse_path(path)
    keys = tuple(step for step in steps if isinstance(step, str))
    if not keys or keys != steps:
        raise LabelError(f"a label path is keys alone, such as $.a.b, not {format_path(steps)}")
    return keys


def labels_of(column: Column, path: str | Path) -> list[Any]:
    """The value at a path of keys in each document of a root column, or None where it is absent.

    >>> from jsonmill.sources.objects import ObjectColumn
    >>> labels_of(ObjectColumn([{"a": {"y": 1}}, {"a": 2}, {"a": {"y": "b"}}]), "a.y")
    [1, None, 'b']
    """
    for key in label_keys(path):
        column = column.only(OBJECT).field(key)
    return column.to_list()


def check_unread(extractor: Extractor, path: str | Path) -> None:
    """Refuse an extractor that would put the label among the features."""
    keys = label_keys(path)
    readers = (descend(extractor, route)[1] for route in routes(extractor, keys))
    if not all(isinstance(reader, ExtractNothing) for reader in readers):
        name = format_path(keys)
        raise LabelError(
            f"the extractor reads the label {name}, which would leak into the features; "
            f"use extractor.drop({name!r})"
        )
