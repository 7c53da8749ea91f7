"""The arguments of `group` and `nest`, checked before anything is read."""

from collections.abc import Sequence
from typing import Any

from jsonmill.tree.errors import PathError, brief
from jsonmill.tree.paths import Path, parse_path

type Key = str | Sequence[str]


def pair_of(value: Any, option: str) -> Sequence[Any]:
    """What an option says for the parent, and for the child."""
    if value is None or isinstance(value, str):
        return value, value
    if not isinstance(value, Sequence) or len(value) != 2:
        raise TypeError(f"{option} is a path, or the parent's and the child's; not {brief(value)}")
    return value


def keys_of_both(on: Any) -> list[list[Path]]:
    """The parent's key and the child's. A list of paths is one key, as it is for `group`."""
    is_one_key = isinstance(on, list) and all(isinstance(each, str) for each in on)
    own, keys = (key_paths(each, "on") for each in ((on, on) if is_one_key else pair_of(on, "on")))
    if len(own) != len(keys):
        raise ValueError(f"on needs as many paths for the parent as for the child: {brief(on)}")
    return [own, keys]


def key_paths(key: Key, option: str) -> list[Path]:
    """The paths that make up a key."""
    texts = key if isinstance(key, list | tuple) and key else [key]
    return [_keys_of(text, option) for text in texts]


def optional_path(text: str | None, option: str) -> Path | None:
    """The path of one value in each row, if one is given."""
    return None if text is None else _keys_of(text, option)


def _keys_of(text: Any, option: str) -> Path:
    if not (path := parse_path(text)) or not all(isinstance(step, str) for step in path):
        raise PathError(f"{option} needs one value in each row, as in $.a.b; not {brief(text)}")
    return path


def checked_name(into: str) -> str:
    """The name of the new field."""
    if not isinstance(into, str):
        raise TypeError(f"into is the name of a field, not {brief(into)}")
    return into
