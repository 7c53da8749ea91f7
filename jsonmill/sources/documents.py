"""Whatever users pass as documents, as a source."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jsonmill.sources.frames.libraries import table_source
from jsonmill.sources.in_memory import ObjectSource
from jsonmill.sources.source import Source
from jsonmill.tree.errors import brief


def as_source(documents: Any, fresh: bool = False) -> Source:
    """Check what was passed as documents, and give it as a source.

    `fresh` says that an iterator was just made, so that an empty one was not used up.

    >>> list(as_source([{"a": 1}, None]))
    [{'a': 1}, None]
    """
    if type(documents) is list:
        return ObjectSource(documents)
    if isinstance(documents, Source):
        return documents
    if (source := table_source(documents)) is not None:
        return source
    if isinstance(documents, str | bytes | bytearray | os.PathLike):
        path = brief(os.fspath(documents) if isinstance(documents, os.PathLike) else documents)
        remedy = "for the documents in a file, use jm.read(path); for one document, use [doc]"
        raise TypeError(f"expected documents, not the path or text {path}; {remedy}")
    if isinstance(documents, Mapping):
        raise TypeError("expected documents, not a dict; for one document, use [doc]")
    if hasattr(documents, "read") and hasattr(documents, "close"):
        raise TypeError("expected documents, not an open file; use jm.read(file)")
    if not (isinstance(documents, Iterable) or hasattr(documents, "__len__")):
        raise TypeError(f"expected a list or another iterable of documents, not {brief(documents)}")
    return ObjectSource(documents, fresh or not isinstance(documents, Iterator))
