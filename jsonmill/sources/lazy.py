"""The parts of a source that a user writes."""

from collections.abc import Callable, Iterator
from typing import Any, override

from jsonmill.columns.column import Column
from jsonmill.sources.documents import as_source
from jsonmill.sources.notes import ReadNotes
from jsonmill.sources.source import Part, digest, unique_stamp


class LazyPart(Part):
    """The documents that ``load(*arguments)`` gives, in whichever process needs them.

    Parameters
    ----------
    load : function
        Gives anything that counts as documents: an iterable, a table, the result of `read`.
        It is pickled for workers with its arguments, so it opens its own connections.
    version : str, optional
        A text that names these documents, and changes when they do. Without one, an interrupted
        `write_dataset` reads the part again.

    Examples
    --------
    >>> from jsonmill import Source
    >>> class Counting(Source):
    ...     def parts(self):
    ...         for start in (0, 2):
    ...             yield LazyPart(range, start, start + 2)
    >>> list(Counting())
    [0, 1, 2, 3]
    """

    def __init__(self, load: Callable[..., Any], *arguments: Any, version: str | None = None):
        self.load, self.arguments, self.version = load, arguments, version

    @override
    def columns(self) -> Iterator[Column]:
        self.notes = notes = ReadNotes(complete=True)
        source = as_source(self.load(*self.arguments), fresh=True)
        for part in source.parts():
            yield from part.columns()
            notes.add(part.notes or ReadNotes())

    @override
    def fingerprint(self) -> str:
        return unique_stamp() if self.version is None else digest(self.version, self.arguments)
