"""The base of all four trees, and the walks that are written once for them."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from jsonmill.tree import printer
from jsonmill.tree.errors import PathError, nearest
from jsonmill.tree.paths import DEEP, Path, Step, format_path, format_step, parse_pattern

#: The names of the children that lead from a tree down to one of its subtrees.
type Route = tuple[str, ...]


class Tree:
    """A tree that mirrors JSON. It lists its children, and the step that leads to each."""

    def branches(self) -> Mapping[str, Any]:
        """The children, by name."""
        return {}

    def with_children(self, children: Mapping[str, Any]) -> Tree:
        """A tree like this one, with other children under the same names."""
        raise TypeError(f"a {type(self).__name__} cannot be rebuilt from its children")

    def step(self, name: str) -> Step | None:
        """The step in the JSON that leads to a child, or None if it reads this same value."""
        return None

    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        """The children that a step may lead into, and whether entering each uses the step up."""
        for name in self.branches():
            own = self.step(name)
            if own is None or own == step:
                yield name, own is not None

    def label(self, name: str) -> str:
        """What the printer calls a child."""
        step = self.step(name)
        return f"({name})" if step is None else format_step(step).removeprefix(".")

    def caption(self) -> str:
        """One line about this level, for the printer."""
        return type(self).__name__

    def preview(self) -> str:
        """The first values at this level, which a notebook shows after the caption."""
        return ""

    def remarks(self) -> list[str]:
        """Lines that the printer adds after the children."""
        return []

    def paths(self) -> list[str]:
        """Every path in the tree, each parent before its children."""
        return [format_path(path) for path in dict.fromkeys(path for path, _ in walk(self))]

    def to_text(self, max_lines: int | None = printer.MAX_LINES, values: bool = False) -> str:
        """Draw the tree. The deepest levels are cut to fit `max_lines`; None draws all.

        With `values`, a node shows its first values, as it does in a notebook.
        """
        return printer.to_text(self, max_lines, values)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return printer.to_html(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        # Children first: left to itself, `deepcopy` spends half a dozen frames on each level.
        subtrees = [each for _, each in walk(self)]
        memo.setdefault(id(memo), []).append(subtrees)
        for each in reversed(subtrees):
            if id(each) not in memo:
                _copy_level(each, memo)
        return memo[id(self)]


def _copy_level(tree: Any, memo: dict[int, Any]) -> None:
    make, arguments, *rest = tree.__reduce_ex__(4)
    memo[id(tree)] = new = make(*copy.deepcopy(arguments, memo))
    if rest and rest[0] is not None:
        getattr(new, "__setstate__", vars(new).update)(copy.deepcopy(rest[0], memo))


def walk(tree: Tree, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every subtree with its path, each parent before its children."""
    pending = [(path, tree)]
    while pending:
        path, tree = pending.pop()
        yield path, tree
        for name, child in reversed(list(tree.branches().items())):
            pending.append((extend(path, tree.step(name)), child))


def extend(path: Path, step: Step | None) -> Path:
    """The path of a child."""
    return path if step is None else (*path, step)


def map_tree(tree: Tree, change: Callable[[Any], Any]) -> Any:
    """Rebuild a tree from the leaves up, passing each subtree through `change`."""
    children = tree.branches()
    changed = {name: map_tree(child, change) for name, child in children.items()}
    if any(changed[name] is not child for name, child in children.items()):
        tree = tree.with_children(changed)
    return change(tree)


def routes(tree: Tree, path: Path) -> Iterator[Route]:
    """The way to each outermost subtree at a path. Several views of a value give several."""
    if not path:
        yield ()
        return
    if path[0] is DEEP:
        yield from (route for each in spelled_out(tree, path) for route in routes(tree, each))
        return
    for name, used in tree.follow(path[0]):
        for route in routes(tree.branches()[name], path[1:] if used else path):
            yield (name, *route)


def has_key(tree: Tree, key: Step) -> bool:
    """Whether a key leads to a child of its own."""
    return any(used and tree.step(name) == key for name, used in tree.follow(key))


def may_have_key(tree: Tree, key: Step) -> bool:
    """`has_key`, or whether a map at this level takes the key."""
    return any(used for _, used in tree.follow(key))


def spelled_out(tree: Tree, path: Path, holds: Callable[[Any, Step], Any] = has_key) -> list[Path]:
    """The plain paths that ``..key`` stands for: one for each subtree that `holds` the key.

    The steps after the last such key are not looked up.
    """
    if DEEP not in path:
        return [path]
    place = path.index(DEEP)
    found: dict[Path, None] = {}
    for route in routes(tree, path[:place]):
        for below, each in walk(descend(tree, route)[1], path[:place]):
            if holds(each, path[place + 1]):
                found[(*below, *path[place + 1 :])] = None
    return list(dict.fromkeys(plain for each in found for plain in spelled_out(tree, each, holds)))


def locate(tree: Tree, path: str) -> list[Route]:
    """`routes` for a path that a user wrote; it is an error if there is none."""
    steps = parse_pattern(path)
    if found := list(dict.fromkeys(routes(tree, steps))):
        return found
    raise nothing_at(steps, tree.paths())


def descend(tree: Tree, route: Route) -> tuple[Path, Any]:
    """The subtree at the end of a route, and its own path."""
    path: Path = ()
    for name in route:
        path, tree = extend(path, tree.step(name)), tree.branches()[name]
    return path, tree


def subtree(tree: Tree, path: str) -> Any:
    """The outermost subtree at a path that a user wrote."""
    found = [descend(tree, route) for route in locate(tree, path)]
    if DEEP in parse_pattern(path) and len(paths := dict(found)) > 1:
        shown = " and ".join(map(format_path, list(paths)[:2]))
        raise PathError(f"{len(paths)} paths match, such as {shown}; give one of them")
    return found[0][1]


def nothing_at(path: Path, known: Iterable[str], remedy: str = "") -> PathError:
    """The error for a path that matches nothing, which offers the nearest of the known ones."""
    text = format_path(path)
    if not remedy and any(isinstance(step, int) for step in path):
        remedy = "; a position has a part of its own only if keep, drop or overrides named it"
    return PathError(f"nothing is at {text}; the nearest path is {nearest(text, known)}{remedy}")
