"""Knowing a frame that pandas' ``to_json`` saved as one object, which could be a document too."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

# Row numbers, epoch times and ISO dates.
_ROW_LABEL = re.compile(r"[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}.*")
# With other labels, a small grid is more likely an ordinary document.
_MANY_ROWS = 10


class Frame(NamedTuple):
    """What to tell the user of a value that seems to be a frame, and whether it surely is."""

    message: str
    is_certain: bool


def frame_layout(value: Any, name: str) -> Frame | None:
    """The frame that the only value in a file seems to be."""
    if type(value) is not dict or (orient := _orientation(value)) is None:
        return None
    remedy = "at='data' (--at data)" if orient == "table" else f"pd.read_json(path, {orient=})"
    is_certain = _is_certain(value, orient)
    verdict = "is" if is_certain else "was read as one document, but seems to be"
    message = (
        f"{name} {verdict} a pandas frame saved with {orient=}; for its rows use {remedy}, or "
        "save it with orient='records'. If it is one document, at='$' says so"
    )
    return Frame(message, is_certain)


def _is_certain(value: dict[str, Any], orient: str) -> bool:
    """Whether it has pandas' own keys, or names across and pandas' own numbering down."""
    if orient in ("split", "table"):
        return orient == "table" or "index" in value
    inner = next(iter(value.values()))
    rows, names = (inner, value) if orient == "columns" else (value, inner)
    is_numbered = rows.keys() == set(map(str, range(len(rows))))
    return is_numbered and len(rows) >= _MANY_ROWS and not _label_rows(names)


def _orientation(value: dict[str, Any]) -> str | None:
    if isinstance(value.get("data"), list):
        if value.keys() - {"index"} in ({"columns", "data"}, {"name", "data"}) and (
            "index" in value or "columns" in value
        ):
            return "split"
        if isinstance(schema := value.get("schema"), dict) and "pandas_version" in schema:
            return "table"
    inner = next(iter(value.values()), None)
    if type(inner) is not dict or not inner:
        return None
    if not all(type(each) is dict and each.keys() == inner.keys() for each in value.values()):
        return None
    if _label_rows(inner) != _label_rows(value):
        return "columns" if _label_rows(inner) else "index"
    if _label_rows(inner) or max(len(inner), len(value)) >= _MANY_ROWS:
        return "columns" if len(inner) >= len(value) else "index"
    return None


def _label_rows(keys: Collection[str]) -> bool:
    return all(map(_ROW_LABEL.fullmatch, keys))
