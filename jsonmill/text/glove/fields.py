"""The texts at paths of JSON documents."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from jsonmill.columns.column import Column
from jsonmill.columns.values import ARRAY, STRING
from jsonmill.tree.errors import MismatchWarning, PathError, nearest
from jsonmill.tree.paths import ITEMS, VALUES, Path, format_path, parse_path

_KEYS_TRIED = 1000


class _Field:
    """A path, and what it has met so far."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.kinds: Counter[str] = Counter()
        # The deepest step that had values to look in, and the keys that they held.
        self.depth = 0
        self.keys: dict[str, None] = {}

    def texts(self, column: Column) -> list[str]:
        for depth, step in enumerate(self.path):
            if step is not ITEMS:
                column = _flattened(column)
            if depth > self.depth and column.kinds():
                self.depth, self.keys = depth, {}
            if depth == self.depth and len(self.keys) < _KEYS_TRIED and not self.kinds:
                self.keys.update(dict.fromkeys(islice(column.key_counts(), _KEYS_TRIED)))
            if isinstance(step, str):
                column = column.field(step)
            else:
                column = column.entries()[1] if step is VALUES else column.items()[0]
        column = _flattened(column)
        self.kinds.update(column.kinds())
        return column.values(STRING) if STRING in column.kinds() else []

    def report(self) -> None:
        name, others = format_path(self.path), self.kinds.total() - self.kinds[STRING]
        kinds = " or ".join(sorted(self.kinds.keys() - {STRING}))
        if not self.kinds[STRING]:
            found = f": it holds values of kind {kinds}" if others else self._offer()
            raise PathError(f"the path {name} matches no string{found}")
        if others:
            message = f"{name}: expected strings, and left out {others} of kind {kinds}"
            warnings.warn(message, MismatchWarning, stacklevel=3)

    def _offer(self) -> str:
        step = self.path[self.depth] if self.path else None
        if not (isinstance(step, str) and self.keys):
            return ""
        if step in self.keys:
            return f": {format_path(self.path[: self.depth + 1])} is always null or empty"
        above, below = self.path[: self.depth], self.path[self.depth + 1 :]
        return f"; did you mean {format_path((*above, nearest(step, self.keys), *below))}?"


def _flattened(column: Column) -> Column:
    while ARRAY in column.kinds():
        column = column.items()[0]
    return column


def field_texts(columns: Iterable[Column], paths: Sequence[str]) -> Iterator[str]:
    """Each string at the paths, or in arrays there. A path with none ends in a `PathError`."""
    fields = [_Field(path) for path in dict.fromkeys(map(parse_path, paths))]
    for column in columns:
        for field in fields:
            yield from field.texts(column)
    for field in fields:
        field.report()
