"""SQL over the views ``parents`` and ``children``, and warnings of the rows that it misses."""

import os
import warnings

from jsonmill.sources.grouping.database import Database
from jsonmill.sources.grouping.staging import Staged
from jsonmill.tree.errors import SkippedWarning, brief
from jsonmill.tree.paths import Path, format_path


def same_keys(keys: list[Path], one: str = "parents", other: str = "children") -> str:
    """The condition that two rows match. A row matches itself unless a key is null."""
    return " AND ".join(f"{one}.key{number} = {other}.key{number}" for number in range(len(keys)))


def count_orphans(database: Database, keys: list[Path]) -> int:
    """How many children match no parent."""
    return database.run(f"SELECT count(*) FROM children ANTI JOIN parents ON {same_keys(keys)}")[0]


def items_query(database: Database, children: Staged, condition: str) -> str:
    """The query for the texts of all children, in their final order."""
    order = ""
    if "order" in children.ranks:
        columns = _rank_columns(database, "children", children, "order", "come last")
        order = "".join(f"{each} NULLS LAST, " for each in columns)
    return (
        f"SELECT parents.place, children.text FROM children JOIN parents ON {condition} "
        f"ORDER BY parents.place, {order} children.place"
    )


def earlier(database: Database, parents: Staged, children: Staged) -> str:
    """The condition that a child is strictly earlier than its parent."""
    late = _rank_columns(database, "parents", parents, "time", "get no children", children)
    early = _rank_columns(database, "children", children, "time", "are left out", parents)
    return f"{early[0]} <= {late[0]} AND ({early[0]} < {late[0]} OR {early[1]} < {late[1]})"


def _rank_columns(
    database: Database, view: str, staged: Staged, role: str, fate: str, *others: Staged
) -> list[str]:
    """The two columns to compare some rows by. Rows without a value there are counted."""
    ranks = staged.ranks[role]
    readings = ranks.chosen(*(each.ranks[role] for each in others))
    columns = [f"{view}.{role}_{reading}" for reading in readings]
    (unread,) = database.run(f"SELECT count(*) FROM {view} WHERE {columns[0]} IS NULL")
    warn_of(unread, staged, f"have no time or number at {format_path(ranks.path)}, and {fate}")
    return columns


def warn_of(count: int, staged: Staged, what: str) -> None:
    """Warn that so many of some rows, if any, met a fate."""
    if count:
        message = f"{count:,} of {staged.count:,} {staged.name} {what}"
        warnings.warn(message, SkippedWarning, skip_file_prefixes=(os.path.dirname(__file__),))


def example_key(database: Database, view: str, keys: list[Path]) -> str:
    """A phrase that shows the first key of some rows."""
    columns = ", ".join(f"key{number}" for number in range(len(keys)))
    row = database.run(f"SELECT {columns} FROM {view} WHERE {same_keys(keys, view, view)} LIMIT 1")
    if row is None:
        return f"only null at {shown_keys(keys)}"
    values = ", ".join(brief(each.decode(errors="replace")) for each in row)
    return f"keys such as {values} at {shown_keys(keys)}"


def shown_keys(keys: list[Path]) -> str:
    """The paths of a key, for a message."""
    return " and ".join(map(format_path, keys))
