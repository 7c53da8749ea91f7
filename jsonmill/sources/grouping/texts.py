"""Documents and their keys, as bytes that DuckDB carries and compares."""

import json
from typing import Any

import orjson
import pyarrow as pa

from jsonmill.columns.column import Column
from jsonmill.columns.values import KIND_OF_TYPE, STRING, as_json, check_depth, key_text
from jsonmill.tree.errors import ReadError, brief
from jsonmill.tree.paths import Path, format_path


def json_texts(values: list[Any]) -> pa.Array:
    """Each value as one line of JSON, which reads back as the same value."""
    try:
        texts = list(map(orjson.dumps, values))
    except TypeError:
        texts = list(map(_json_text, values))
    return pa.array(texts, pa.large_binary())


def _json_text(value: Any, sort_keys: bool = False) -> bytes:
    try:
        return orjson.dumps(value, as_json, orjson.OPT_SORT_KEYS if sort_keys else 0)
    except TypeError:  # A long integer, a lone surrogate, or a key that is no string.
        check_depth([value])
        return json.dumps(_plain(value, ()), separators=(",", ":"), sort_keys=sort_keys).encode()


def _plain(value: Any, path: Path) -> Any:
    if type(value := as_json(value)) not in KIND_OF_TYPE:
        raise ReadError(
            f"{format_path(path)} holds {brief(value)}, and a {type(value).__name__} has no JSON "
            "counterpart; convert or remove it"
        )
    if isinstance(value, dict):
        return {key_text(k): _plain(each, (*path, key_text(k))) for k, each in value.items()}
    return [_plain(each, path) for each in value] if isinstance(value, list) else value


def key_texts(column: Column) -> pa.Array:
    """The values as keys, null where missing. ``1``, ``1.0`` and ``"1"`` give the same bytes."""
    values = column.to_list()
    try:
        if column.kinds().keys() <= {STRING}:
            return pa.array(values, pa.large_binary())
        if set(map(type, values)) <= {int, type(None)}:
            return pa.array(values, pa.int64()).cast(pa.large_string()).cast(pa.large_binary())
    except UnicodeError, OverflowError, pa.ArrowInvalid:
        pass
    return pa.array(list(map(_key_text, values)), pa.large_binary())


def _key_text(value: Any) -> bytes | None:
    if value is None:
        return None
    if isinstance(value, str):
        return value.encode("utf-8", "surrogatepass")
    is_whole = isinstance(value, float) and value.is_integer()
    return _json_text(int(value) if is_whole else value, sort_keys=True)
