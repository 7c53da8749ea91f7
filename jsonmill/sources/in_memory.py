"""Python objects, as parts."""

import io
import os
import pickle
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, override

import orjson

from jsonmill.columns.column import Column
from jsonmill.columns.objects import ObjectColumn
from jsonmill.columns.values import as_json
from jsonmill.sources.chunks import chunk_length, is_wide
from jsonmill.sources.source import Part, Source, digest, unique_stamp
from jsonmill.tree.errors import ReadError, brief

_SAMPLE = 16
_CHUNKS_IN_PART = 8
# A small sample can mislead, so its word is taken only so far.
_LONGEST_CHUNK = 4096
_FILE_NAME = re.compile(r"\.(?:\w*json\w*|parquet|pq)(?:\.\w+){0,2}$", re.IGNORECASE)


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
            if empty:
                _refuse_file_names(taken)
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
            _refuse_file_names(documents)
            return iter((ObjectColumn(documents),))
        return (column for part in self.parts() for column in part.columns())


def _refuse_file_names(documents: list[Any]) -> None:
    if isinstance(documents[0], str | os.PathLike) and all(map(_names_a_file, documents)):
        raise TypeError(
            f"expected documents, not names of files such as {brief(os.fspath(documents[0]))}; "
            "for the documents in them, use jm.read(names)"
        )


def _names_a_file(value: Any) -> bool:
    if not isinstance(value, str):
        return isinstance(value, os.PathLike)
    # A bare string is a document too, so the name must lead somewhere.
    return bool(_FILE_NAME.search(value[-80:])) and ("://" in value or os.path.exists(value))


def _text_size(documents: list[Any]) -> int:
    try:
        return len(orjson.dumps(documents, _plain, orjson.OPT_NON_STR_KEYS))
    except TypeError:  # A lone surrogate, a huge integer or endless nesting.
        return 1000 * len(documents)


def _plain(value: Any) -> Any:
    converted = as_json(value)
    return None if converted is value else converted
