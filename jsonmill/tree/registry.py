"""Names for classes and functions, so that a saved file can refer to code without holding any."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

_REGISTERED: dict[str, Callable[..., Any]] = {}
_DEFERRED: dict[str, Callable[[str], object]] = {}


def register[Named: Callable[..., Any]](thing: Named) -> Named:
    """Let `save` and `load` find a class or a function by its name.

    Registering a name again replaces it, as running a notebook cell twice does. jsonmill's own
    names carry a prefix, so that yours never replace them.

    >>> @register
    ... def split_at_commas(text):
    ...     return text.split(",")
    >>> lookup(registered_name(split_at_commas)) is split_at_commas
    True
    """
    if not getattr(thing, "__name__", "").isidentifier():
        raise TypeError(f"only a named function or a class can be registered, not {thing!r}")
    _REGISTERED[_name(thing)] = thing
    return thing


def _name(thing: Callable[..., Any]) -> str:
    own = (getattr(thing, "__module__", None) or "").startswith("jsonmill.")
    return ("jsonmill." if own else "") + getattr(thing, "__name__", "")


def registered_name(thing: Callable[..., Any]) -> str | None:
    """The name of a registered class or function, or of an earlier definition of it."""
    name = _name(thing)
    current = _REGISTERED.get(name)
    return name if current is not None and current.__module__ == thing.__module__ else None


def defer(names: Iterable[str], load: Callable[[str], object]) -> None:
    """Tell `lookup` of a package's lazy public names, which register classes as they load."""
    _DEFERRED.update(dict.fromkeys(names, load))


def lookup(name: str) -> Callable[..., Any] | None:
    """The class or function that is registered under a name, if any.

    For one of jsonmill's own, deferred names are loaded until it appears, its namesake first.
    """
    if name not in _REGISTERED and name.startswith("jsonmill."):
        for public in sorted(_DEFERRED, key=lambda public: f"jsonmill.{public}" != name):
            _DEFERRED[public](public)
            if name in _REGISTERED:
                break
    return _REGISTERED.get(name)


def settings_of(instance: Any) -> dict[str, Any]:
    """What `from_settings` needs to make an instance again: its fields, or else its attributes."""
    cls = type(instance)
    if attrs.has(cls):
        return {f.alias: getattr(instance, f.name) for f in attrs.fields(cls) if f.init}
    if dataclasses.is_dataclass(cls):
        return {f.name: getattr(instance, f.name) for f in dataclasses.fields(cls) if f.init}
    cached = functools.cached_property
    return {k: v for k, v in vars(instance).items() if not isinstance(getattr(cls, k, 0), cached)}


def from_settings(cls: type, settings: Mapping[str, Any]) -> Any:
    """Make an instance from the result of `settings_of`."""
    if attrs.has(cls) or dataclasses.is_dataclass(cls):
        return cls(**settings)
    instance: Any = object.__new__(cls)
    vars(instance).update(settings)
    return instance
