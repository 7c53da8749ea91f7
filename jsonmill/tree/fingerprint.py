"""A short name for some settings, which is the same in every process and after saving."""

import dataclasses
import hashlib
import inspect
import re
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from jsonmill.tree.registry import registered_name, settings_of

_PLAIN = {type(None), bool, int, float, str, bytes}
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def fingerprint(value: Any) -> str:
    """Sixteen characters that depend on what a value holds, and not on the order of its keys.

    >>> fingerprint({"a": [1, 2], "b": None}) == fingerprint({"b": None, "a": (1, 2)})
    True
    """
    return hashlib.blake2b(ascii(_plain(value)).encode(), digest_size=8).hexdigest()


def telling_settings(instance: Any) -> dict[str, Any]:
    """The settings that set an instance apart from others of its class.

    Defaults are left out, so that a class can gain a setting and keep its fingerprints. So are
    the attributes of a plain class that it was not given, which tend to be caches and counters.
    """
    settings = settings_of(instance)
    if not attrs.has(type(instance)):
        given = list(inspect.signature(type(instance).__init__).parameters.values())[1:]
        names = {each.name for each in given if each.kind not in _VARIADIC}
        if names <= {name.lstrip("_") for name in settings}:
            return {name: value for name, value in settings.items() if name.lstrip("_") in names}
        # It keeps an argument in another form, and any public attribute may be that.
        return {name: value for name, value in settings.items() if not name.startswith("_")}
    for field in attrs.fields(type(instance)):
        value = settings.get(field.alias)
        is_default = type(value) is type(field.default) and _plain(value) == _plain(field.default)
        if not field.eq or is_default:
            settings.pop(field.alias, None)
    return settings


def _plain(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, list | tuple):
        return list(value) if set(map(type, value)) <= _PLAIN else list(map(_plain, value))
    if isinstance(value, Mapping):
        return sorted(ascii([_plain(key), _plain(each)]) for key, each in value.items())
    if isinstance(value, set | frozenset):
        return sorted(ascii(_plain(each)) for each in value)
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype == object or not value.ndim:
            return _plain(value.tolist())
        return [value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, re.Pattern):
        return [value.pattern, value.flags]
    if isinstance(name := getattr(value, "__name__", None), str):
        return name
    kind = type(value)
    # Of any other object only the class counts, since its state may change as it is used.
    is_settings = attrs.has(kind) or dataclasses.is_dataclass(kind) or registered_name(kind)
    return [kind.__name__, _plain(telling_settings(value)) if is_settings else None]
