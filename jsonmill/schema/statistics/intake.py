"""What one pass of inference refuses to take in."""

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import FOREIGN
from jsonmill.tree.errors import LimitError, ReadError, brief
from jsonmill.tree.limits import MAX_PATHS
from jsonmill.tree.paths import DEEP, ITEMS, VALUES, Path, format_path


@attrs.define
class Intake:
    """Refuses too many paths, and values that are not JSON unless their path is `unread`."""

    unread: tuple[Path, ...] = ()
    paths: int = 0

    def add_paths(self, count: int) -> None:
        """Note new paths, before they are built. Maps may yet fold some, hence the margin."""
        self.paths += count
        if self.paths > 2 * MAX_PATHS:
            raise too_many_paths()

    def check_foreign(self, column: Column) -> None:
        """Refuse a column that holds values with no JSON counterpart, unless none will be read."""
        if not any(_leads_to(pattern, column.path) for pattern in self.unread):
            value = column.values(FOREIGN)[0]
            raise ReadError(
                f"{format_path(column.path)} holds {brief(value)}, and a "
                f"{type(value).__name__} has no JSON counterpart; convert or drop it"
            )


def _leads_to(pattern: Path, path: Path) -> bool:
    """Whether a path lies at or below what a user's pattern names."""
    if not pattern or not path:
        return not pattern
    if pattern[0] is DEEP:
        return any(_leads_to(pattern[1:], path[start:]) for start in range(len(path)))
    if path[0] is ITEMS and pattern[0] is not ITEMS:
        return _leads_to(pattern[isinstance(pattern[0], int) :], path[1:])
    is_alike = pattern[0] == path[0] or VALUES in (pattern[0], path[0])
    return is_alike and _leads_to(pattern[1:], path[1:])


def too_many_paths() -> LimitError:
    """The refusal at the limit on paths."""
    return LimitError(
        f"the documents have more than {MAX_PATHS:,} paths after maps are folded, which is the "
        "limit; read a part of them with at="
    )
