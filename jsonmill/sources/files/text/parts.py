"""The parts of a file of JSON text."""

import codecs
import json
from collections.abc import Iterator
from itertools import chain
from typing import Any, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.objects import ObjectColumn
from jsonmill.columns.parsing import WHITESPACE, Broken, Fatal
from jsonmill.sources.chunks import chunk_length, is_full, is_wide
from jsonmill.sources.files.decoding import Damaged, blocks_of
from jsonmill.sources.files.file import File, check_end
from jsonmill.sources.files.names import is_web
from jsonmill.sources.files.text import joined
from jsonmill.sources.files.text.arrays import find_cuts, read_array
from jsonmill.sources.files.text.frame_layouts import Frame, frame_layout
from jsonmill.sources.files.text.layouts import SAVED, holds_lines, other_format, take_head
from jsonmill.sources.files.text.lines import Cursor, Piece, read_lines, whole_lines
from jsonmill.sources.files.text.pretty import read_pretty, read_records
from jsonmill.sources.notes import Fault, ReadNotes
from jsonmill.sources.selection import select
from jsonmill.sources.source import PART_BYTES, Part, digest
from jsonmill.tree.errors import LimitError, ReadError
from jsonmill.tree.paths import ITEMS, Path


def text_parts(file: File, at: Path | None, skip: bool) -> Iterator[Part]:
    """Byte ranges of a large, plain JSON Lines file; any other file whole."""
    size, version = file.stat()
    if size <= PART_BYTES or not _has_plain_lines(file):
        yield _TextPart(file, version, at, skip, size)
        return
    for start in range(0, size, PART_BYTES):
        yield _TextPart(file, version, at, skip, min(PART_BYTES, size - start), start)


def _has_plain_lines(file: File) -> bool:
    if file.compression or is_web(file.path):
        return False
    with file.open() as stream:
        if not json.detect_encoding(stream.read(4)).startswith("utf-8"):
            return False
    try:
        return holds_lines(b"".join(take_head(file.blocks())))
    except Broken as broken:
        raise _Fault(file, 0, 0, broken.cause, broken.limit).error() from None


@attrs.frozen
class _Fault(Fault):
    file: File
    #: The byte at which the part's first line starts, and the line counted from there.
    offset: int
    line: int
    cause: str
    limit: bool

    @override
    def error(self) -> ReadError:
        line, left = self.line + 1, self.offset
        if left:
            with self.file.open() as stream:
                while left and (block := stream.read(min(left, PART_BYTES))):
                    line, left = line + block.count(b"\n"), left - len(block)
        cause = self.cause
        try:
            if other := other_format(next(self.file.blocks(), b"")):
                cause = f"the file seems to be {other}"
        except Damaged:
            pass
        return (LimitError if self.limit else ReadError)(f"{self.file.name}, line {line}: {cause}")


@attrs.define(slots=False)
class _TextPart(Part):
    file: File
    version: str
    at: Path | None
    skip: bool
    size: int
    #: For a range of JSON Lines, its first byte. It holds the lines that start inside it.
    start: int | None = None

    @override
    def fingerprint(self) -> str:
        return digest(self.version, self.at, self.skip, self.size, self.start)

    @override
    def columns(self) -> Iterator[Column]:
        self.notes = ReadNotes()
        # No variable holds a chunk while it is worked on, so it is freed as soon as that ends.
        return map(ObjectColumn, _chunks(_Reader(self, self.notes).pieces()))


class _Reader(Cursor):
    """One reading of a part."""

    _frame: Frame | None = None
    _is_array = False

    def __init__(self, part: _TextPart, notes: ReadNotes) -> None:
        self.part, self.file, self.notes, self.at, self.offset = part, part.file, notes, part.at, 0

    @override
    def skip(self, text: bytes, broken: Broken) -> None:
        fault = _Fault(self.file, self.offset, self.line + broken.line, broken.cause, broken.limit)
        if not self.part.skip or isinstance(broken, Fatal):
            raise fault.error() from None
        self.notes.filled = True
        self.notes.skipped += text.strip(WHITESPACE).count(b"\n") + 1
        self.notes.first_fault = self.notes.first_fault or fault

    def pieces(self) -> Iterator[Piece]:
        try:
            for documents, size in self._whole() if self.part.start is None else self._range():
                if self.at is None:
                    self._watch_for_lone_value(documents)
                for key, value in self.file.partition:
                    _add_field(documents, key, value)
                if self.at is not None:
                    name = self.file.name
                    documents[:] = select(
                        ObjectColumn(documents), self.at, self.notes, name
                    ).inputs()
                yield documents, size
        except Broken as broken:
            self.skip(b"", broken)
        if self.part.start is None:
            self._judge_file()
        self.notes.complete = True

    def _watch_for_lone_value(self, documents: list[Any]) -> None:
        notes = self.notes
        if documents:
            notes.values += len(documents)
            self._frame = frame_layout(documents[0], self.file.name) if notes.values == 1 else None

    def _judge_file(self) -> None:
        """Note what only a whole file shows, where other files would hide that it gave no rows."""
        if self.notes.miss and not self.notes.matched:
            self.notes.unmatched.append(self.file.name)
        if self._frame is not None and not self._is_array:
            if self._frame.is_certain:
                raise ReadError(self._frame.message)
            self.notes.doubt = self._frame.message

    def _whole(self) -> Iterator[Piece]:
        rest = self.file.blocks(self.part.moved, self.part.size)
        if not (head := take_head(rest)):
            self.notes.blank = self.file.name
            return iter(())
        self.notes.filled = True
        start, blocks = b"".join(head), chain(head, rest)
        if SAVED.match(start):
            raise ReadError(
                f"{self.file.name} holds no documents: it is a model or something else that "
                "jsonmill saved, which jm.load opens; a command takes MODEL before FILES"
            )
        if holds_lines(start):
            return read_lines(whole_lines(blocks), self)
        if start.lstrip(WHITESPACE).startswith(joined.RECORD_SEPARATOR):
            return read_records(joined.sequence(blocks), self)
        if joined.starts_back_to_back(start):
            return read_records(joined.back_to_back(blocks), self)
        if start.lstrip(WHITESPACE).startswith(b"[") and (cuts := self._find_cuts()):
            self._is_array = True
            if self.at is not None:  # The path may start at the array, or at its items.
                self.at = self.at[self.at[0] is ITEMS :] if self.at else None
            return read_array(blocks, cuts, self)
        return read_pretty(whole_lines(blocks), self)

    def _find_cuts(self) -> list[int] | None:
        return find_cuts(self.file.blocks(size=self.part.size), self.file.named_as_lines)

    def _range(self) -> Iterator[Piece]:
        self.notes.filled = True
        return read_lines(whole_lines(self._range_blocks(self.part.start or 0)), self)

    def _range_blocks(self, start: int) -> Iterator[bytes]:
        stop = start + self.part.size
        with self.file.open() as stream:
            if start:
                stream.seek(position := start - 1)
                for block in blocks_of(stream):
                    position += block.find(b"\n") + 1 or len(block)
                    if b"\n" in block or position >= stop:
                        break
            else:
                position = 3 if stream.read(3) == codecs.BOM_UTF8 else 0
            check_end(position, start)
            self.offset = position
            stream.seek(position)
            for block in blocks_of(stream) if position < stop else ():
                end = block.find(b"\n", max(stop - 1 - position, 0)) + 1
                position += len(block)
                self.part.moved(min(position, stop) - start)
                yield block[:end] if end else block
                if end:
                    return
            check_end(position, stop)


def _add_field(documents: list[Any], key: str, value: Any) -> None:
    for document in documents:
        if type(document) is dict:
            document.setdefault(key, value)


def _chunks(pieces: Iterator[Piece]) -> Iterator[list[Any]]:
    """Join small pieces and cut large ones. Each piece is emptied, as its reader still holds it."""
    held: list[Any] = []
    total, wide = 0, None
    for documents, size in pieces:
        held += documents
        documents.clear()
        if not held:
            continue
        wide = is_wide(held) if wide is None else wide
        if is_full(len(held), total := total + size, wide):
            length, total = chunk_length(len(held), total, wide), 0
            if len(held) > 2 * length:
                yield from (held[start : start + length] for start in range(0, len(held), length))
                held.clear()
            else:
                yield _drain(held)
    if held:
        yield _drain(held)


def _drain(documents: list[Any]) -> list[Any]:
    taken = documents.copy()
    documents.clear()
    return taken
