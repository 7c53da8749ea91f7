"""Python objects, as parts."""

import io
import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, override

import orjson

from jsonmill.columns.column import Column
from jsonmill.columns.objects import ObjectColumn
from jsonmill.columns.values import as_json
from jsonmill.sources.chunks import chunk_length, is_wide
from jsonmill.sources.source import Part, Source, digest, unique_stamp
from jsonmill.tree.errors import ReadError

_SAMPLE = 16
_CHUNKS_IN_PART = 8
# A small sample can mislead, so its word is taken only so far.
_LONGEST_CHUNK = 4096


class _ObjectPart(Part):
    """Documents in memory, with the length of their chunks."""

    def __init__(self, documents: list[Any], length: int) -> None:
        self.documents, self.length = documents, length

    @override
    def columns(self) -> Iterator[Column]:
        for start in range(0, len(self.documents), self.length):
            yield ObjectColumn(self.documents[start : start + self.length])

    @override
    def fingerprint(self) -> str:
        pickler = pickle.Pickler(buffer := io.BytesIO(), 5)
        pickler.fast = True  # Equal documents give equal bytes, whatever objects they share.
        try:
            pickler.dump(self.documents)
        except pickle.PicklingError, AttributeError, TypeError, ValueError, RecursionError:
            return unique_stamp()
        return digest(buffer.getbuffer())


class ObjectSource(Source):
    """Any iterable of Python values."""

    def __init__(self, documents: Iterable[Any], reiterable: bool = True) -> None:
        self.documents, self.reiterable = documents, reiterable

    @override
    def parts(self) -> Iterator[Part]:
        documents, empty = iter(self.documents), True
        while taken := list(islice(documents, _SAMPLE)):
            empty, length = False, len(taken)
            if length == _SAMPLE:
                size = _text_size(taken[::4])
                length = min(chunk_length(4, size, is_wide(taken)), _LONGEST_CHUNK)
                taken += islice(documents, max(length * _CHUNKS_IN_PART - _SAMPLE, 0))
            yield _ObjectPart(taken, length)
        if empty and not self.reiterable:
            raise ReadError("the iterator of documents yields nothing; was it used up already?")

    @override
    def columns(self) -> Iterator[Column]:
        documents = self.documents
        if type(documents) is list and 0 < len(documents) < _SAMPLE:
            return iter((ObjectColumn(documents),))
        return (column for part in self.parts() for column in part.columns())


def _text_size(documents: list[Any]) -> int:
    try:
        return len(orjson.dumps(documents, _plain, orjson.OPT_NON_STR_KEYS))
    except TypeError:  # A lone surrogate, a huge integer or endless nesting.
        return 1000 * len(documents)


def _plain(value: Any) -> Any:
    converted = as_json(value)
    return None if converted is value else converted
