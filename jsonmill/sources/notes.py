"""What a pass over the documents has to tell the caller, wherever its parts were read."""

import abc
import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator

import attrs

from jsonmill.tree.errors import PathError, ReadError, SkippedWarning


class Fault(abc.ABC):
    """Something that could not be read. Finding its line can be slow, so that waits for `error`."""

    @abc.abstractmethod
    def error(self) -> ReadError:
        """The error that says where and why."""


@attrs.define
class ReadNotes:
    """What happened while parts were read."""

    #: Whether every part was read to its end.
    complete: bool = False
    skipped: int = 0
    first_fault: Fault | None = None
    #: Whether any file held something, and the name of one that did not.
    filled: bool = False
    blank: str | None = None
    #: Whether `at` matched; if not, how many of its steps did, and the message for that.
    matched: bool = False
    miss: tuple[int, str] | None = None
    #: The files in which it matched nothing.
    unmatched: list[str] = attrs.Factory(list)
    #: How many values the files held; and if each held a frame, not a document, what to say.
    values: int = 0
    doubt: str | None = None

    def add(self, later: ReadNotes) -> None:
        """Take in the notes of the next part."""
        self.complete &= later.complete
        self.skipped += later.skipped
        self.first_fault = self.first_fault or later.first_fault
        self.filled |= later.filled
        self.blank = self.blank or later.blank
        self.matched |= later.matched
        self.unmatched += later.unmatched
        if later.values:
            self.doubt = (later.doubt and self.doubt) if self.values else later.doubt
            self.values += later.values
        if later.miss and (self.miss is None or later.miss[0] > self.miss[0]):
            self.miss = later.miss

    def report(self) -> None:
        """Warn of skipped lines, and raise for what only a whole pass can show."""
        if self.first_fault is not None:
            lines = "1 line" if self.skipped == 1 else f"{self.skipped:,} lines"
            message = f"skipped {lines} that could not be read; first: {self.first_fault.error()}"
            warnings.warn(message, SkippedWarning, stacklevel=2)
        if self.complete and self.doubt:
            warnings.warn(self.doubt, UserWarning, stacklevel=2)
        if self.complete and self.blank and not self.filled:
            raise ReadError(f"{self.blank} is empty; expected JSON documents")
        if self.complete and self.miss and not self.matched:
            raise PathError(self.miss[1])
        if self.matched and (count := len(self.unmatched)):
            files = "1 file" if count == 1 else f"{count:,} files"
            message = f"found no documents at the given path in {files}; first: {self.unmatched[0]}"
            warnings.warn(message, SkippedWarning, stacklevel=2)


@contextlib.contextmanager
def progress_bar(total: int | None) -> Iterator[Callable[[int], object]]:
    """Give a function that moves a bar over `total` bytes to a position. None shows no bar."""
    if total is None or not sys.stderr.isatty():
        yield int
        return
    from tqdm import tqdm

    with tqdm(total=total, unit="B", unit_scale=True, leave=False, file=sys.stderr) as bar:
        yield lambda position: bar.update(position - bar.n)
