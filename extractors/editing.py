"""New trees from old: replacing and dropping at a path."""

import difflib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from jsonmill.tree.errors import PathError
from jsonmill.tree.paths import ITEMS, VALUES, Path, format_path, parse_path
from jsonmill.tree.walk import Route, descend, locate, routes

if TYPE_CHECKING:
    from jsonmill.extractors.base import Extractor


def replace(tree: "Extractor", path: str, new: "Extractor") -> "Extractor":
    """See `Extractor.replace`. A key that was left out, or that a map read, becomes a field."""
    if _ends_at_a_key(tree, steps := parse_path(path)):
        return set_field(tree, steps, new)
    for route in locate(tree, path):
        tree = _put(tree, route, new)
    return tree


def set_field(tree: "Extractor", path: Path, new: "Extractor") -> "Extractor":
    """A tree that reads the last key of a path as a field, with another extractor."""
    for route, owner in _owners(tree, path):
        tree = _put(tree, route, owner.with_field(path[-1], new))
    return tree


def drop(tree: "Extractor", path: str) -> "Extractor":
    """See `Extractor.drop`."""
    if not _ends_at_a_key(tree, steps := droppable(path)):
        locate(tree, path)
    return drop_if_read(tree, steps)


def droppable(path: str) -> Path:
    """The steps of a path, after making sure that it is not the whole document."""
    steps = parse_path(path)
    if all(step is ITEMS for step in steps):
        raise PathError(f"dropping {format_path(steps)} would leave nothing to read")
    return steps


def drop_if_read(tree: "Extractor", path: Path) -> "Extractor":
    """A tree that does not read a path, whether or not this one does."""
    if not path:
        return tree
    step, rest = path[0], path[1:]
    # Dropping the items drops the array, and the values their map: a count or a key could leak.
    is_last = all(later is ITEMS for later in rest)
    if is_last and isinstance(step, str):
        tree = tree.excluding(step) or tree
    for name, used in list(tree.follow(step)):
        child = tree.branches()[name]
        below = rest if used else path
        if (used and is_last) or (below == (VALUES,) and _is_map(child)):
            tree = tree.without(name)
        elif (new := drop_if_read(child, below)) is not child:
            tree = tree.with_children({**tree.branches(), name: new})
    return tree


def _is_map(tree: "Extractor") -> bool:
    return any(tree.step(name) is VALUES for name in tree.branches())


def _ends_at_a_key(tree: "Extractor", path: Path) -> bool:
    key = path[-1] if path else None
    return isinstance(key, str) and any(_has(owner, key) for _, owner in _owners(tree, path))


def _owners(tree: "Extractor", path: Path) -> Iterator[tuple[Route, Any]]:
    """The extractors of the objects in which the last step of a path is a key."""
    pending = list(routes(tree, path[:-1]))
    while pending:
        route = pending.pop()
        owner = descend(tree, route)[1]
        if hasattr(owner, "with_field"):
            yield route, owner
        else:
            pending.extend((*route, name) for name, used in owner.follow(path[-1]) if not used)


def _has(owner: "Extractor", key: str) -> bool:
    """Whether an object's extractor reads a key, or has left it out."""
    fields = [name for name in owner.branches() if owner.step(name) == name]
    if key in fields or key in owner.omissions():
        return True
    # A map takes any key, so a mistyped field would pass for one of the map's.
    if owner.excluding(key) and (near := difflib.get_close_matches(key, fields, n=1, cutoff=0.75)):
        raise PathError(f"there is no field {key!r}; the nearest is {near[0]!r}")
    return owner.excluding(key) is not None


def _put(tree: "Extractor", route: Route, new: "Extractor") -> "Extractor":
    if not route:
        return new
    children = tree.branches()
    return tree.with_children({**children, route[0]: _put(children[route[0]], route[1:], new)})
