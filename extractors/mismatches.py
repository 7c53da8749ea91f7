"""The report of the values that one call could not read."""

import inspect
import warnings
from collections.abc import Collection

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import OBJECT
from jsonmill.extractors.one_by_one import nested_mismatches
from jsonmill.tree.errors import MismatchError, MismatchWarning, brief
from jsonmill.tree.paths import format_path
from jsonmill.tree.registry import register

_SHOWN = 10


@register
@attrs.frozen
class _Finding:
    count: int
    document: int
    expected: str
    example: str


@register
class Report:
    """Mismatches by path, gathered over the chunks of a call. Workers can send it back."""

    def __init__(self) -> None:
        self.documents = 0
        self.findings: dict[str, _Finding] = {}
        # Objects with keys that the root does not know. They count only if it knows no key at all.
        self._strangers: _Finding | None = None
        self._recognised = False

    def add(self, column: Column, known_keys: Collection[str] | None) -> None:
        """Take in a root column that has been extracted."""
        for where, rows, expected in column.mismatches or ():
            path, row = format_path(where.path), int(rows[0])
            document = int(where.documents[row])
            earlier = self.findings.get(path)
            if earlier is not None and earlier.document <= document:
                self._note(path, attrs.evolve(earlier, count=len(rows)))
            else:
                self._note(path, _Finding(len(rows), document, expected, brief(where.value(row))))
        if known_keys and not self._recognised:
            self._recognised = column.holds_any(known_keys)
            if not self._recognised and column.key_counts():
                self._note_strangers(column, known_keys)
        self.documents += len(column)

    def _note_strangers(self, column: Column, known_keys: Collection[str]) -> None:
        objects = zip(column.positions(OBJECT).tolist(), column.values(OBJECT))
        found = [(row, each) for row, each in objects if each]
        row, example = found[0]
        expected = f"an object with some of the keys {brief(list(known_keys))}"
        finding = _Finding(len(found), self.documents + row, expected, brief(example))
        self._strangers = _combined(self._strangers, finding)

    def _note(self, path: str, finding: _Finding) -> None:
        self.findings[path] = _combined(self.findings.get(path), finding)

    def extend(self, later: Report) -> None:
        """Take in the report of the documents that come next."""

        def shifted(finding: _Finding) -> _Finding:
            return attrs.evolve(finding, document=finding.document + self.documents)

        for path, finding in later.findings.items():
            self._note(path, shifted(finding))
        if later._strangers is not None:
            self._strangers = _combined(self._strangers, shifted(later._strangers))
        self._recognised |= later._recognised
        self.documents += later.documents

    def announce(self, strict: bool) -> None:
        """Warn once, or raise, if anything was not read."""
        if self._strangers is not None and not self._recognised:
            self._note("$", self._strangers)
        if not self.findings:
            return
        if strict:
            raise MismatchError(f"some values cannot be read:{self._lines()}")
        if (outer := nested_mismatches.get()) is not None:
            outer.extend(finding.expected for finding in self.findings.values())
        else:
            message = f"some values cannot be read, and are taken as missing:{self._lines()}"
            warnings.warn(message, MismatchWarning, stacklevel=_callers_level())

    def _lines(self) -> str:
        lines = [
            f"\n  {path}: {f.count:,} value{'s' * (f.count > 1)}, first in document {f.document}: "
            f"expected {f.expected}, got {f.example}"
            for path, f in list(self.findings.items())[:_SHOWN]
        ]
        hidden = len(self.findings) - len(lines)
        return "".join(lines) + (f"\n  and at {hidden:,} more paths" if hidden else "")


def _combined(earlier: _Finding | None, finding: _Finding) -> _Finding:
    if earlier is None:
        return finding
    first = earlier if earlier.document <= finding.document else finding
    return attrs.evolve(first, count=earlier.count + finding.count)


def _callers_level() -> int:
    """The stack level of the first code that is not jsonmill's."""
    level, frame = 0, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("jsonmill."):
        level, frame = level + 1, frame.f_back
    return level
