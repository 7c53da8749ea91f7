"""New trees from old: replacing, dropping and keeping at a path."""

from collections.abc import Iterable, Iterator
from typing import Any

from jsonmill.columns.values import ARRAY
from jsonmill.tree.errors import PathError
from jsonmill.tree.paths import ITEMS, VALUES, Path, Step, format_path, parse_path, parse_pattern
from jsonmill.tree.walk import (
    Route,
    descend,
    has_key,
    locate,
    may_have_key,
    nothing_at,
    routes,
    spelled_out,
    walk,
)

#: `Extractor` calls these functions, so they know it by its methods alone.
type Editable = Any


def replace(tree: Editable, path: str, new: Editable, map_key: bool) -> Editable:
    """See `Extractor.replace`. A key that was left out, or that a map read, becomes a field."""
    for steps in _matches(tree, parse_pattern(path), map_key):
        tree = singled_out(tree, steps)
        if steps and isinstance(steps[-1], str) and any(_owners(tree, steps)):
            tree = set_field(tree, steps, new)
        else:
            for route in locate(tree, format_path(steps)):
                tree = _put(tree, route, new)
    return tree


def add(tree: Editable, path: str, new: Editable) -> Editable:
    """See `Extractor.add`."""
    steps = parse_path(path, positions=True)
    tree = singled_out(tree, steps)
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
    patterns = list(map(droppable, paths))
    for pattern in patterns:
        _matches(tree, pattern, map_key)
    for pattern in patterns:
        tree = drop_if_read(tree, pattern)
    return tree


def keep(tree: Editable, paths: Iterable[str], map_key: bool) -> Editable:
    """See `Extractor.keep`."""
    kept = [steps for path in paths for steps in _matches(tree, parse_pattern(path), map_key)]
    return keep_if_read(tree, kept)


def keep_if_read(tree: Editable, paths: list[Path]) -> Editable:
    """A tree that reads only what this one reads at some plain paths, and below them."""
    for path in paths:
        tree = singled_out(tree, path, (int, str))
    if (kept := _kept(tree, paths)) is None:
        asked = ", ".join(map(format_path, paths[:5])) or "no path"
        raise PathError(f"keeping {asked} would leave nothing to read")
    return kept


def _kept(tree: Editable, paths: list[Path]) -> Editable | None:
    if any(all(step is ITEMS for step in path) for path in paths):
        return tree
    below: dict[str, list[Path]] = {}
    for path in paths:
        _check_open(tree, path, "keep")
        for name, used in tree.follow(path[0]):
            below.setdefault(name, []).append(path[1:] if used else path)
    children = tree.branches()
    kept = {name: new for name in below if (new := _kept(children[name], below[name])) is not None}
    if not kept:
        return None
    if hasattr(tree, "keeping"):
        return tree.keeping(kept)
    tree = tree.with_children({**children, **kept})
    for name in children.keys() - kept.keys():
        tree = tree.without(name)
    return tree


def singled_out(tree: Editable, path: Path, kinds: Any = int) -> Editable:
    """A tree that reads the same, in which each step of these types has a child of its own."""
    if not any(isinstance(step, kinds) for step in path):
        return tree
    if isinstance(path[0], kinds) and hasattr(tree, "singling_out"):
        tree = tree.singling_out(path[0]) or tree
    for name, used in list(tree.follow(path[0])):
        child = tree.branches()[name]
        if (new := singled_out(child, path[1:] if used else path, kinds)) is not child:
            tree = tree.with_children({**tree.branches(), name: new})
    return tree


def droppable(path: str) -> Path:
    """The steps of a path, after making sure that it is not the whole document."""
    steps = parse_pattern(path)
    if all(step is ITEMS for step in steps):
        raise PathError(f"dropping {format_path(steps)} would leave nothing to read")
    return steps


def drop_if_read(tree: Editable, pattern: Path) -> Editable:
    """A tree that does not read a path, whether or not this one does."""
    tree = singled_out(tree, pattern)
    # A key at any depth may turn up in any map, and a user's code may read it unseen.
    for path in spelled_out(tree, pattern, lambda e, key: may_have_key(e, key) or e.hides_keys()):
        tree = _dropped(singled_out(tree, path), path)
    return tree


def _check_open(tree: Editable, path: Path, verb: str) -> None:
    is_whole = not (tree.branches() or tree.leaves_out or hasattr(tree, "singling_out"))
    hides_position = isinstance(path[0], int) and is_whole and ARRAY in tree.expects
    if (hides_position or tree.hides_keys()) and not _is_known(tree, path, True):
        raise PathError(
            f"cannot {verb} {format_path(path)[1:]} inside {type(tree).__name__}, which may read "
            "it by code of its own; drop or replace that extractor, or set its `expects` to the "
            "kinds that it reads"
        )


def _dropped(tree: Editable, path: Path) -> Editable:
    if not path:
        return tree
    step, rest = path[0], path[1:]
    _check_open(tree, path, "drop")
    # Dropping the items drops the array, and the values their map: a count or a key could leak.
    is_last = all(later is ITEMS for later in rest)
    if is_last and isinstance(step, str):
        tree = tree.excluding(step) or tree
    for name, used in list(tree.follow(step)):
        child = tree.branches()[name]
        below = rest if used else path
        if (used and is_last) or (below == (VALUES,) and _is_map(child)):
            tree = tree.without(name)
        elif (new := _dropped(child, below)) is not child:
            tree = tree.with_children({**tree.branches(), name: new})
    return _without_idle_presence(tree) if isinstance(step, str) and tree.knows(step) else tree


def _without_idle_presence(tree: Editable) -> Editable:
    """Where an object held nothing but what was dropped, its presence would stand for that."""
    if not getattr(tree, "presence", False):
        return tree
    bare = tree.evolve(presence=False)
    return tree if any(each.makes_leaves for _, each in walk(bare)) else bare


def _is_map(tree: Editable) -> bool:
    return any(tree.step(name) is VALUES for name in tree.branches())


def _matches(tree: Editable, pattern: Path, map_key: bool) -> list[Path]:
    """The plain paths of a pattern, after making sure that the tree reads one or left it out."""

    def known(map_key: bool) -> list[Path]:
        def holds(each: Editable, key: Step) -> Any:
            return has_key(each, key) or each.knows(key) or (map_key and may_have_key(each, key))

        paths = spelled_out(singled_out(tree, pattern), pattern, holds)
        return [path for path in paths if _is_known(singled_out(tree, path), path, map_key)]

    if found := known(map_key):
        return found
    remedy = "; for a key of a map, pass map_key=True" * bool(known(True))
    raise nothing_at(pattern, [*tree.paths(), *tree.reasons()], remedy)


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
