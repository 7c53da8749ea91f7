"""The fields that Hive, Spark and pandas keep in the names of folders, as ``key=value``.

pyarrow's `HivePartitioning` would make 7 of "007".
"""

import os
import re
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

#: The key and the value of each folder, outermost first.
type Partition = tuple[tuple[str, str | int | None], ...]

_NULL = "__HIVE_DEFAULT_PARTITION__"
# Only spellings that the number gives back, so that no two folders become one value.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


def partition_of(relative: str) -> Partition:
    """The fields in the folders of a file's path, with their values as text."""
    fields: dict[str, str | None] = {}
    for folder in relative.split("/")[:-1]:
        key, equals, value = map(_decoded, folder.partition("="))
        if key and equals:
            fields.setdefault(key, None if value == _NULL else value)
    return tuple(fields.items())


def _decoded(text: str) -> str:
    return unquote_to_bytes(os.fsencode(text)).decode(errors="backslashreplace")


def with_integers(partitions: Sequence[Partition]) -> list[Partition]:
    """The same fields, with numbers for each key whose values are all integers."""
    texts = {key for fields in partitions for key, value in fields if _is_text(value)}
    return [
        tuple((key, value if value is None or key in texts else int(value)) for key, value in each)
        for each in partitions
    ]


def _is_text(value: str | int | None) -> bool:
    return isinstance(value, str) and not (_INTEGER.fullmatch(value) and abs(int(value)) < 1 << 63)
