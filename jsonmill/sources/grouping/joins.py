"""`group` and `nest`."""

from functools import partial
from typing import Any

from jsonmill.sources.documents import as_source
from jsonmill.sources.grouping.arguments import (
    Key,
    checked_name,
    key_paths,
    keys_of_both,
    optional_path,
    pair_of,
)
from jsonmill.sources.grouping.database import temporary_database
from jsonmill.sources.grouping.heads import head_around, parent_heads
from jsonmill.sources.grouping.queries import (
    count_orphans,
    earlier,
    example_key,
    items_query,
    same_keys,
    shown_keys,
    warn_of,
)
from jsonmill.sources.grouping.staging import Staged
from jsonmill.sources.source import Source
from jsonmill.tree.errors import ReadError, brief


def group(rows: Any, by: Key, into: str = "rows", *, order_by: str | None = None) -> Source:
    """One document for each key, holding the key and the rows that have it.

    Documents come in the order of their first rows. Rows with no key are counted in a warning.

    Parameters
    ----------
    rows : iterable of JSON values, result of `read`, or table
    by : path, or list of paths
        The key. ``1``, ``1.0`` and ``"1"`` are the same one.
    into : str
        The name of the field that holds the rows.
    order_by : path, optional
        A time or a number to sort each document's rows by. Otherwise they keep their order.

    Examples
    --------
    >>> list(group([{"a": 1, "t": 9}, {"a": "1", "t": 2}], by="a", order_by="t"))
    [{'a': 1, 'rows': [{'a': '1', 't': 2}, {'a': 1, 't': 9}]}]
    """
    source, keys, ranked = (
        as_source(rows),
        key_paths(by, "by"),
        {"order": optional_path(order_by, "order_by")},
    )
    pieces = head_around(keys, checked_name(into))
    columns = ", ".join(f"key{number}" for number in range(len(keys)))
    with temporary_database() as database:
        staged = Staged(source, database.file("rows"), "rows", keys, ranked, spellings=True)
        database.add("children", staged)
        database.run(
            f"CREATE TABLE parents AS SELECT min(place) AS place, {columns} FROM children "
            f"WHERE {same_keys(keys, 'children', 'children')} GROUP BY ALL"
        )
        if (keyless := count_orphans(database, keys)) == staged.count:
            raise ReadError(f"no row has a value at {shown_keys(keys)}")
        warn_of(keyless, staged, f"have no value at {shown_keys(keys)}, and are left out")
        text = " || ".join(f"spelled{each}" if isinstance(each, int) else "?" for each in pieces)
        heads = database.write(
            "heads",
            f"SELECT place, {text} AS text FROM children SEMI JOIN parents USING (place) "
            "ORDER BY place",
            *(each for each in pieces if isinstance(each, bytes)),
        )
        items = items_query(database, staged, same_keys(keys))
        return database.documents(heads, items, staged, f"groups by {shown_keys(keys)}")


def nest(
    parents: Any,
    children: Any,
    on: Key | tuple[Key, Key],
    into: str = "rows",
    *,
    before: str | tuple[str, str] | None = None,
    order_by: str | None = None,
) -> Source:
    """The parents in their order, each with an array of the children that have its key.

    Children that match no parent are counted in a warning. If none matches, that is an error.

    Parameters
    ----------
    parents, children : iterable of JSON values, result of `read`, or table
    on : path, or a tuple of the parent's path and the child's
        The key; a list in place of a path makes one of several fields. ``1``, ``1.0`` and ``"1"``
        are the same key, and null matches nothing.
    into : str
        The name of the new field.
    before : path, or the parent's path and the child's
        Times or numbers. A parent gets only the children that are strictly earlier than it.
    order_by : path, optional
        A time or a number to sort each parent's children by. Otherwise they keep their order.

    Examples
    --------
    >>> list(nest([{"id": 1}, {"id": 2}], [{"user": 2}], on=("id", "user"), into="visits"))
    [{'id': 1, 'visits': []}, {'id': 2, 'visits': [{'user': 2}]}]
    """
    parents, children = as_source(parents), as_source(children)
    own, keys = keys_of_both(on)
    deadline, time = (optional_path(each, "before") for each in pair_of(before, "before"))
    ranked = {"order": optional_path(order_by, "order_by"), "time": time}
    write = partial(parent_heads, checked_name(into))
    with temporary_database() as database:
        above = Staged(parents, database.file("above"), "parents", own, {"time": deadline}, write)
        below = Staged(children, database.file("below"), "children", keys, ranked)
        database.add("parents", above)
        database.add("children", below)
        if (orphans := count_orphans(database, keys)) == below.count:
            raise ReadError(
                "no child matches a parent: "
                f"the parents have {example_key(database, 'parents', own)}, "
                f"and the children have {example_key(database, 'children', keys)}"
            )
        warn_of(orphans, below, f"match no parent at {shown_keys(own)}, and are left out")
        condition = same_keys(keys)
        if before is not None:
            condition += f" AND {earlier(database, above, below)}"
        items = items_query(database, below, condition)
        return database.documents(above.file, items, below, f"parents with their {brief(into)}")
