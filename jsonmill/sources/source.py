"""What every origin of documents offers: parts for workers, and columns for extractors."""

import abc
from collections.abc import Iterator
from typing import Any

from jsonmill.sources.column import Column


class Part(abc.ABC):
    """A picklable run of consecutive documents, which a worker can read by itself."""

    @abc.abstractmethod
    def columns(self) -> Iterator[Column]:
        """The documents, in chunks that are small enough to stay in the processor's cache."""


class Source(abc.ABC):
    """Documents, cut into parts at places that depend on the input alone."""

    @abc.abstractmethod
    def parts(self) -> Iterator[Part]:
        """The parts, in order."""

    def columns(self) -> Iterator[Column]:
        """The chunks of all parts, in order."""
        for part in self.parts():
            yield from part.columns()

    def __iter__(self) -> Iterator[Any]:
        for column in self.columns():
            yield from column.to_list()
