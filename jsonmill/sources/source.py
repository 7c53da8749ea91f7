"""What every origin of documents offers: parts for workers, and columns for extractors."""

import abc
import contextlib
import gc
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from jsonmill.columns.column import Column
from jsonmill.sources.notes import ReadNotes, progress_bar
from jsonmill.tree.errors import ReadError, brief

#: The size, as JSON text, of a part that is worth a worker's time.
PART_BYTES = 1 << 23


class Part(abc.ABC):
    """A picklable run of consecutive documents, which a worker can read by itself."""

    #: The bytes that the part takes in its file.
    size = 0
    #: Is told how many of those have been read.
    moved: Callable[[int], object] = int
    #: What the latest call of `columns` met, in a part of a file.
    notes: ReadNotes | None = None

    @abc.abstractmethod
    def columns(self) -> Iterator[Column]:
        """The documents, in chunks that are small enough to stay in the processor's cache."""

    @abc.abstractmethod
    def fingerprint(self) -> str:
        """A short text that changes whenever the documents may have changed."""


class Source(abc.ABC):
    """Documents, cut into parts at places that depend on the input alone.

    A source of your own defines `parts`, which yields a `LazyPart` for each run of documents.
    """

    #: Whether the documents can be read more than once.
    reiterable = True

    @abc.abstractmethod
    def parts(self) -> Iterator[Part]:
        """The parts, in order. `columns` and `map_parts` also report on the pass as a whole."""

    def progress_total(self) -> int | None:
        """The size of all parts together, if a progress bar is wanted."""
        return None

    def columns(self) -> Iterator[Column]:
        """The chunks of all parts, in order."""
        with watch(self) as watcher:
            for part in self.parts():
                yield from watcher.follow(part).columns()
                watcher.finish(part.size, part.notes)

    def __iter__(self) -> Iterator[Any]:
        for column in self.columns():
            yield from column.to_list()

    def __repr__(self) -> str:
        return f"<documents from {type(self).__name__}>"


class Watcher:
    """Adds up the notes of one pass, and moves its progress bar."""

    def __init__(self, move: Callable[[int], object]) -> None:
        self.notes, self._move, self._done = ReadNotes(complete=True), move, 0

    def follow(self, part: Part) -> Part:
        """Let a part that is read in this process move the bar."""
        if self._move is not int:
            part.moved = lambda position: self._move(self._done + position)
        return part

    def finish(self, size: int, notes: ReadNotes | None) -> None:
        """Count a part as done."""
        self._done += size
        self._move(self._done)
        self.notes.add(notes or ReadNotes())


@contextlib.contextmanager
def watch(source: Source) -> Iterator[Watcher]:
    """Watch one pass over a source, and report at its end."""
    with progress_bar(source.progress_total()) as move:
        yield (watcher := Watcher(move))
    watcher.notes.report()


def each_column[Result](
    documents: Part | Source, work: Callable[[Column], Result]
) -> Iterator[Result]:
    """The result of `work` on each chunk, in order.

    Parsed JSON holds no cycles, yet Python's cycle collector would double the time of parsing it.
    So the collector is paused while a chunk is parsed, worked on and freed, and only then.
    """
    columns = documents.columns()
    while True:
        if collecting := gc.isenabled():  # If not, another thread may be about to restore it.
            gc.disable()
        try:
            column = next(columns, None)
            if column is None:
                return
            result = work(column)
            del column
        finally:
            if collecting:
                gc.enable()
        yield result


def check_names(names: list[str]) -> None:
    """Refuse a table whose rows would lose a cell as objects."""
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise ReadError(f"the table has several columns named {brief(name)}; rename them")


def unique_stamp() -> str:
    """The fingerprint of what cannot be shown to be unchanged. It equals no other."""
    return digest(os.urandom(16))


def digest(*contents: Any) -> str:
    """A fingerprint of buffers and of plain values."""
    state = hashlib.sha256()
    for content in contents:
        state.update(
            content if isinstance(content, bytes | memoryview) else ascii(content).encode()
        )
    return state.hexdigest()[:32]
