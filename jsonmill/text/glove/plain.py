"""Reading plain text files, whose lines may be larger than memory."""

import contextlib
import functools
import io
from collections.abc import Iterator
from typing import Any, TextIO, override

from jsonmill.sources.files import Damaged, File
from jsonmill.text.glove.batches import PIECE, Text, Tokenizer
from jsonmill.tree.errors import ReadError, brief

_MAX_WORD = 1 << 18


class _Stream(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), memoryview(b"")

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Any) -> int:
        block = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(block))
        buffer[:size], self._rest = block[:size], block[size:]
        return size


@contextlib.contextmanager
def open_text(file: File) -> Iterator[TextIO]:
    """A file as text, whatever its compression, its form of Unicode and its line ends."""
    if file.compression == "zip":
        raise ReadError(f"{file.name} is an archive; choose a file, as 'zip://NAME::{file.name}'")
    with _explained(file):
        yield io.TextIOWrapper(io.BufferedReader(_Stream(file.blocks())), "utf-8")


@contextlib.contextmanager
def _explained(file: File) -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        raise ReadError(f"{file.name}: {error.cause}") from None
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 12) : error.end + 12]
        raise ReadError(
            f"{file.name}: expected text, got {brief(near)}; save it as UTF-8"
        ) from None


def line_texts(file: File, tokenize: Tokenizer) -> Iterator[Text]:
    """A text for each line. A long one comes as lazy words, to be used up before the next."""
    with open_text(file) as text:
        parts = iter(functools.partial(text.readline, PIECE), "")
        for part in parts:
            yield part if part.endswith("\n") else _words(file, part, parts, tokenize)


def _words(file: File, start: str, parts: Iterator[str], tokenize: Tokenizer) -> Iterator[str]:
    with _explained(file):
        while not start.endswith("\n") and (part := next(parts, "")):
            # The last word may go on in the next part.
            cut = len(start) - (0 if start[-1].isspace() else len(start.rsplit(None, 1)[-1]))
            if len(start) - cut > _MAX_WORD:
                raise ReadError(
                    f"{file.name}: expected words, got {_MAX_WORD} characters with no white space "
                    f"in {brief(start)}"
                )
            yield from tokenize(start[:cut])
            start = start[cut:] + part
    yield from tokenize(start)
