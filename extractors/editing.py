"""New trees from old: replacing and dropping at a path."""

from collections.abc import Iterable, Iterator
from typing import Any

from jsonmill.tree.errors import PathError
from jsonmill.tree.paths import ITEMS, VALUES, Path, format_path, parse_path
from jsonmill.tree.walk import Route, descend, locate, nothing_at, routes

#: `Extractor` calls these functions, so they know it by its methods alone.
type Editable = Any


def replace(tree: Editable, path: str, new: Editable, map_key: bool) -> Editable:
    """See `Extractor.replace`. A key that was left out, or that a map read, becomes a field."""
    steps = _checked(tree, parse_path(path), map_key)
    if steps and isinstance(steps[-1], str) and any(_owners(tree, steps)):
        return set_field(tree, steps, new)
    for route in locate(tree, path):
        tree = _put(tree, route, new)
    return tree


def add(tree: Editable, path: str, new: Editable) -> Editable:
    """See `Extractor.add`."""
    steps = parse_path(path)
    if not steps or not isinstance(steps[-1], str):
        raise PathError(f"a field is added at a key, and {format_path(steps)} ends in none")
    locate(tree, format_path(steps[:-1]))
    owners = list(_objects(tree, steps))
    if not owners:
        raise PathError(f"no object is read at {format_path(steps[:-1])}, so it takes no field")
    if any(steps[-1] in getattr(owner, "fields", ()) for _, owner in owners):
        raise PathError(f"{format_path(steps)} is read already; use replace to change how")
    # One view of a value is enough.
    route, owner = min(owners, key=lambda each: each[0])
    return _put(tree, route, owner.with_field(steps[-1], new))


def set_field(tree: Editable, path: Path, new: Editable) -> Editable:
    """A tree that reads the last key of a path as a field, with another extractor."""
    for route, owner in _owners(tree, path):
        tree = _put(tree, route, owner.with_field(path[-1], new))
    return tree


def drop(tree: Editable, paths: Iterable[str], map_key: bool) -> Editable:
    """See `Extractor.drop`. All paths are checked first, as one may lie below another."""
    for steps in [_checked(tree, droppable(path), map_key) for path in paths]:
        tree = drop_if_read(tree, steps)
    return tree


def droppable(path: str) -> Path:
    """The steps of a path, after making sure that it is not the whole document."""
    steps = parse_path(path)
    if all(step is ITEMS for step in steps):
        raise PathError(f"dropping {format_path(steps)} would leave nothing to read")
    return steps


def drop_if_read(tree: Editable, path: Path) -> Editable:
    """A tree that does not read a path, whether or not this one does."""
    if not path:
        return tree
    step, rest = path[0], path[1:]
    if tree.hides_keys() and not _is_known(tree, path, True):
        raise PathError(
            f"cannot drop {format_path(path)[1:]} inside {type(tree).__name__}, which may read it "
            "by code of its own; drop or replace that extractor, or set its `expects` to the kinds "
            "that it reads"
        )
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


def _is_map(tree: Editable) -> bool:
    return any(tree.step(name) is VALUES for name in tree.branches())


def _checked(tree: Editable, path: Path, map_key: bool) -> Path:
    """A path, after making sure that the tree reads it or has left it out."""
    if _is_known(tree, path, map_key):
        return path
    remedy = "; for a key of a map, pass map_key=True" * _is_known(tree, path, True)
    raise nothing_at(path, [*tree.paths(), *tree.reasons()], remedy)


def _is_known(tree: Editable, path: Path, map_key: bool) -> bool:
    if not path:
        return True
    known = tree.knows(path[0]) if isinstance(path[0], str) else None
    if known and len(path) == 1:
        return True
    return (known is not False or map_key) and any(
        _is_known(tree.branches()[name], path[1:] if used else path, map_key)
        for name, used in tree.follow(path[0])
    )


def _owners(tree: Editable, path: Path) -> Iterator[tuple[Route, Any]]:
    """`_objects` that know the key: a view must not gain a field that only another view has."""
    return (each for each in _objects(tree, path) if _is_known(each[1], path[-1:], True))


def _objects(tree: Editable, path: Path) -> Iterator[tuple[Route, Any]]:
    """The extractors of the objects in which the last step of a path is a key."""
    pending = list(routes(tree, path[:-1]))
    while pending:
        route = pending.pop()
        owner = descend(tree, route)[1]
        if hasattr(owner, "with_field"):
            yield route, owner
        else:
            pending.extend((*route, name) for name, used in owner.follow(path[-1]) if not used)


def _put(tree: Editable, route: Route, new: Editable) -> Editable:
    if not route:
        return new
    children = tree.branches()
    return tree.with_children({**children, route[0]: _put(children[route[0]], route[1:], new)})
