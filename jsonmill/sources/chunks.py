"""How many documents are worked on at once. That depends on the input alone."""

from collections import defaultdict
from itertools import islice
from typing import Any

#: The size, as JSON text, of a chunk whose objects stay in the processor's cache.
CHUNK_BYTES = 1 << 18
# Each column of a chunk has a fixed cost, so with many paths a chunk may outgrow the cache.
_MANY_PATHS, _FEW_DOCUMENTS, _LARGE_CHUNK_BYTES = 40, 1024, 1 << 20
_SAMPLE = 32


def is_wide(documents: list[Any]) -> bool:
    """Whether the first few documents have many paths."""
    columns = [documents]
    for values in columns:
        below = defaultdict[Any, list[Any]](list)
        for value in values[:_SAMPLE]:
            if type(value) is dict:
                for key, child in islice(value.items(), _MANY_PATHS):
                    below[key].append(child)
            elif type(value) is list:
                below[None] += value[:_SAMPLE]
        columns += below.values()
        if len(columns) > _MANY_PATHS:
            return True
    return False


def is_full(documents: int, size: int, wide: bool) -> bool:
    """Whether so many documents, of so many bytes together, make a chunk."""
    return size >= (_LARGE_CHUNK_BYTES if wide and documents < _FEW_DOCUMENTS else CHUNK_BYTES // 2)


def chunk_length(documents: int, size: int, wide: bool) -> int:
    """How many documents make a chunk, given the size of some of them."""
    each = max(size / max(documents, 1), 16)
    enough = min(_FEW_DOCUMENTS * each, _LARGE_CHUNK_BYTES) if wide else 0
    return max(int(max(CHUNK_BYTES, enough) / each), 1)
