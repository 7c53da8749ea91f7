"""Whatever users pass as documents, as a source."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import attrs

from jsonmill.sources.column import Column
from jsonmill.sources.objects import ObjectColumn
from jsonmill.sources.source import Part, Source
from jsonmill.tree.errors import ReadError

_CHUNK = 1024


@attrs.frozen
class _ObjectPart(Part):
    documents: list[Any]

    def columns(self) -> Iterator[Column]:
        yield ObjectColumn(self.documents)


@attrs.frozen
class _ObjectSource(Source):
    documents: Iterable[Any]

    def parts(self) -> Iterator[Part]:
        documents, empty = iter(self.documents), True
        while chunk := list(islice(documents, _CHUNK)):
            empty = False
            yield _ObjectPart(chunk)
        if empty and documents is self.documents:
            raise ReadError("the iterator of documents yields nothing; was it used up already?")


def as_source(documents: Any) -> Source:
    """Check what was passed as documents, and give it as a source."""
    if isinstance(documents, Source):
        return documents
    if isinstance(documents, Mapping | str | bytes) or not isinstance(documents, Iterable):
        raise TypeError(f"expected documents, not a {type(documents).__name__}")
    return _ObjectSource(documents)
