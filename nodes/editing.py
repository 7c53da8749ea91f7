"""Finding and replacing the part of a node at a path."""

from typing import Any

from jsonmill.tree.errors import PathError, StructureError, brief
from jsonmill.tree.paths import DEEP, format_path, parse_pattern
from jsonmill.tree.walk import Route, descend, locate, subtree


def at(node: Any, path: str) -> Any:
    """See `Node.at`."""
    return node[path] if path in node else descend(node, _route(node, path))[1]


def replace(node: Any, path: str, new: Any) -> Any:
    """See `Node.replace`."""
    if path not in node:
        return _put(node, _route(node, path), new)
    route: Route = ()
    inner = node
    # A key reaches through bags, so the new node comes wrapped in those same bags.
    while inner.role == "bag":
        if new.role != "bag" or not inner.has_lengths_of(new) or new.instances is None:
            raise StructureError(
                f"to replace the key {brief(path)} of a bag, give a bag of the same lengths; "
                "to give the instances alone, start the path with [*]"
            )
        route, inner, new = (*route, "data"), inner.instances, new.instances
    return _put(node, (*route, path), new)


def _route(node: Any, path: str) -> Route:
    steps, found = parse_pattern(path), locate(node, path)
    if DEEP in steps:
        subtree(node, path)  # It refuses a key that is at several paths.
    if len(found) > 1:
        view = next(ours for ours, theirs in zip(*found[:2]) if ours != theirs)
        raise PathError(
            f"several views read {format_path(steps)}; put the name of one, such as {view!r}, "
            "into the path"
        )
    return found[0]


def _put(node: Any, route: Route, new: Any) -> Any:
    if not route:
        return new
    children = node.branches()
    return node.with_children({**children, route[0]: _put(children[route[0]], route[1:], new)})
