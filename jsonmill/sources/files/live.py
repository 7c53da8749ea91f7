"""Standard input, read while it is still being written."""

import contextlib
import select as polling
from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.objects import ObjectColumn
from jsonmill.columns.parsing import WHITESPACE, Broken, Fatal, is_value, parse
from jsonmill.sources.chunks import CHUNK_BYTES
from jsonmill.sources.files.copies import copy_of_blocks
from jsonmill.sources.files.decoding import as_utf8
from jsonmill.sources.files.reading import FileSource, read, standard_input
from jsonmill.sources.files.text.frame_layouts import frame_layout
from jsonmill.sources.files.text.layouts import SAVED, holds_lines
from jsonmill.sources.files.text.lines import Cursor, read_lines, whole_lines
from jsonmill.sources.notes import Fault, ReadNotes
from jsonmill.sources.selection import select
from jsonmill.sources.source import Part, Source, unique_stamp
from jsonmill.tree.errors import LimitError, ReadError
from jsonmill.tree.paths import Path, parse_path

_NAME = "<stdin>"
# Input that has not shown itself to be JSON Lines by then is copied, and read as a file.
_PATIENCE_BYTES, _PATIENCE_BLOCKS = 1 << 22, 1000


def read_live(names: list[str], at: str | None, on_error: Literal["raise", "skip"]) -> Source:
    """`read` for one pass, in which the JSON Lines of a lone ``-`` come as soon as they arrive."""
    if names != ["-"]:
        return read(names, at=at, on_error=on_error)
    return _Live(standard_input(), None if at is None else parse_path(at), on_error == "skip")


@attrs.frozen
class _Live(Source):
    stream: Any
    at: Path | None
    skip: bool

    reiterable = False

    @override
    def parts(self) -> Iterator[Part]:
        blocks, head = as_utf8(_arrivals(self.stream)), b""
        try:
            for count, block in enumerate(blocks):
                head += block
                if _starts_as_lines(head[: head.rfind(b"\n") + 1]):
                    yield _LivePart(self, chain([head], blocks))
                    return
                if len(head) > _PATIENCE_BYTES or count > _PATIENCE_BLOCKS:
                    break
            copy = copy_of_blocks(chain([head], blocks), _NAME, "stream")
        except Broken as broken:
            raise _LineFault(0, broken).error() from None
        yield from FileSource([copy], self.at, self.skip).parts()


def _arrivals(stream: Any) -> Iterator[bytes]:
    """Each block holds what is waiting, up to a chunk. Only its first byte is waited for."""
    while block := stream.read1(CHUNK_BYTES):
        with contextlib.suppress(OSError):  # Not every stream can be asked.
            while len(block) < CHUNK_BYTES and polling.select([stream], [], [], 0)[0]:
                if not (more := stream.read1(CHUNK_BYTES - len(block))):
                    yield block
                    return
                block += more
        yield block


def _starts_as_lines(lines: bytes) -> bool:
    if b"\n" in (text := lines.strip(WHITESPACE)):
        return holds_lines(lines)
    # A lone array may hold the documents, and jq prints {} before indented documents too.
    if not text.startswith(b"{") or SAVED.match(text) or not is_value(text):
        return False
    return bool(document := parse(text)) and not frame_layout(document, _NAME)


@attrs.frozen
class _LineFault(Fault):
    line: int
    broken: Broken

    @override
    def error(self) -> ReadError:
        kind, line = LimitError if self.broken.limit else ReadError, self.line + self.broken.line
        return kind(f"{_NAME}, line {line + 1}: {self.broken.cause}")


class _LivePart(Part, Cursor):
    notes: ReadNotes

    def __init__(self, source: _Live, blocks: Iterator[bytes]) -> None:
        self.source, self.blocks, self.notes = source, blocks, ReadNotes(filled=True)

    @override
    def fingerprint(self) -> str:
        return unique_stamp()

    @override
    def columns(self) -> Iterator[Column]:
        try:
            for documents, _ in read_lines(whole_lines(self.blocks), self):
                if (at := self.source.at) is not None:
                    documents = select(ObjectColumn(documents), at, self.notes, _NAME).inputs()
                if documents:
                    yield ObjectColumn(documents)
        except Broken as broken:
            raise _LineFault(self.line, broken).error() from None
        self.notes.complete = True

    @override
    def skip(self, text: bytes, broken: Broken) -> None:
        fault = _LineFault(self.line, broken)
        if not self.source.skip or isinstance(broken, Fatal):
            raise fault.error() from None
        self.notes.skipped += 1
        self.notes.first_fault = self.notes.first_fault or fault
