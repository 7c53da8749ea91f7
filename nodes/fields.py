"""The fields that a user's subclass adds to a node, and how they follow its observations."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from jsonmill.nodes.equality import same
from jsonmill.nodes.offsets import Rows, pick
from jsonmill.nodes.tensors import concatenate
from jsonmill.tree.errors import StructureError
from jsonmill.tree.paths import Path, format_path

_BUILT_IN = {
    *("device", "mark", "origin", "_metadata", "_shared"),
    *("buffer", "present", "_dtype"),
    *("instances", "offsets", "weights", "collapsed"),
    *("_children", "_nobs"),
}


def own_fields(node: Any) -> dict[str, Any]:
    """The attributes that a node has beyond those of its kind."""
    if not node.is_subclass:
        return {}
    cls, cached = type(node), functools.cached_property
    names = (name for name in vars(node) if not isinstance(getattr(cls, name, None), cached))
    return {name: vars(node)[name] for name in names if name not in _BUILT_IN}


def as_subclass(cls: type, plain: Any, fields: Mapping[str, Any]) -> Any:
    """A node of a subclass, on the arrays of a plain one. Its constructor may take anything."""
    if clash := fields.keys() & _BUILT_IN:
        raise StructureError(f"{min(clash)} belongs to every node, and is no field of a subclass")
    node: Any = object.__new__(cls)
    vars(node).update(vars(plain), **fields)
    return node


def taken(node: Any, rows: Rows) -> dict[str, Any]:
    """The fields of some observations."""
    fields = _checked(node)
    for name in node.per_observation:
        if fields.get(name) is not None:
            fields[name] = take_values(fields[name], rows)
    return fields


def _checked(node: Any) -> dict[str, Any]:
    fields = own_fields(node)
    for name in node.per_observation:
        if fields.get(name) is not None and (count := len(fields[name])) != len(node):
            raise StructureError(
                f"{type(node).__name__}.{name} has {count} values for {len(node)} observations"
            )
    return fields


def take_values(values: Any, rows: Rows) -> Any:
    """Some of the values in a list, an array or a tensor."""
    if isinstance(values, list | tuple) and not isinstance(rows, slice):
        return [values[row] for row in rows.tolist()]
    return pick(values, rows)


def joined(parts: Sequence[Any], path: Path) -> dict[str, Any]:
    """The fields of several nodes together. Those that are not per observation must agree."""
    first, each = parts[0], list(map(_checked, parts))
    fields = {}
    for name in dict.fromkeys(name for own in each for name in own):
        values: list[Any] = [own.get(name) for own in each]
        if name in first.per_observation and all(value is not None for value in values):
            is_list = isinstance(values[0], list | tuple)
            fields[name] = [v for part in values for v in part] if is_list else concatenate(values)
        elif all(same(values[0], value) for value in values):
            fields[name] = values[0]
        else:
            raise StructureError(
                f"cannot join nodes whose {name} differ at {format_path(path)}; a field with a "
                f"value for each observation is listed in {type(first).__name__}.per_observation"
            )
    return fields
