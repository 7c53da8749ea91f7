"""JSON Lines: one document on each line."""

import abc
import io
from collections.abc import Iterable, Iterator
from typing import Any

from jsonmill.columns.parsing import (
    SEPARATOR,
    WHITESPACE,
    Broken,
    check_size,
    parse,
    parse_separated,
)
from jsonmill.sources.files.text.brackets import SEAM, cut_at_seams

#: Some documents, and the bytes of text that they took.
type Piece = tuple[list[Any], int]


class Cursor(abc.ABC):
    """Where a reader is in its text, and what it does with text that it cannot read."""

    #: The line, from 0, at which the text in hand starts.
    line = 0

    @abc.abstractmethod
    def skip(self, text: bytes, broken: Broken) -> None:
        """Raise an error about the text at `line`, or count it as skipped."""


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same text in blocks that end with a newline."""
    pending: list[bytes | memoryview] = []
    size = 0
    for block in blocks:
        if end := block.rfind(b"\n") + 1:
            check_size(size + block.find(b"\n"))
            text = b"".join([*pending, memoryview(block)[:end]])
            pending, size = [], 0
            yield text
        pending.append(block[end:])
        check_size(size := size + len(block) - end)
    if size:
        text = b"".join([*pending, b"\n"])
        pending.clear()
        yield text


def read_lines(texts: Iterable[bytes], cursor: Cursor) -> Iterator[Piece]:
    """The documents in blocks of whole lines."""
    fragments, clean = Fragments(), True
    for text in texts:
        documents = None
        # Small texts are not worth the padding; and blank lines or NaN seldom come alone.
        if clean and 4096 < len(text) < 1 << 24 and not fragments.expected:
            marked = text.replace(b"\n", SEPARATOR)
            count = (len(marked) - len(text)) // (len(SEPARATOR) - 1)
            documents = parse_separated(marked, count)
        if documents is not None:
            cursor.line += len(documents)
        else:
            documents, first = [], cursor.line
            for line in io.BytesIO(text):
                if line.strip(WHITESPACE):
                    fragments.read(line, documents, cursor)
                cursor.line += 1
            clean = len(documents) == cursor.line - first
        yield documents, len(text)


class Fragments:
    """Reads texts one by one, and knows the indented remains of a broken document."""

    def __init__(self) -> None:
        self._broken: Broken | None = None
        self._indent = 0

    @property
    def expected(self) -> bool:
        """Whether the last text was broken."""
        return self._broken is not None

    def read(self, text: bytes, documents: list[Any], cursor: Cursor) -> None:
        """Add the value in a text to the documents, or skip the text."""
        if self._broken is not None and indent_of(text) > self._indent:
            cursor.skip(text, self._broken)
            return
        try:
            documents.append(parse(text))
            self._broken = None
        except Broken as broken:
            if joined := _back_to_back(text):
                documents += joined
                self._broken = None
                return
            cursor.skip(text, broken)
            # Only a text that leaves a bracket open can go on in the next one.
            is_open = text.count(b"{") + text.count(b"[") > text.count(b"}") + text.count(b"]")
            spans = b"\n" in text.strip(WHITESPACE) or text.rstrip(WHITESPACE)[-1:] in b"{["
            self._broken = broken.with_traceback(None) if is_open and spans else None
            self._indent = indent_of(text)


def _back_to_back(text: bytes) -> list[Any] | None:
    """The documents in a text that holds several, if all of it can be read."""
    if not SEAM.search(text) or len(texts := cut_at_seams(text)) < 2:
        return None
    try:
        return list(map(parse, texts))
    except Broken:
        return None


def indent_of(text: bytes) -> int:
    """The number of spaces and tabs that a text starts with."""
    start = text[:1024]
    return len(start) - len(start.lstrip(b" \t"))
