"""A file that holds one array, whose items are the documents."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from jsonmill.columns.parsing import WHITESPACE, Broken, check_size, parse, parse_items
from jsonmill.sources.files.text.lines import Cursor, Piece

_STEP = np.zeros(256, np.int32)
_STEP[list(b"[{")], _STEP[list(b"]}")] = 1, -1


class _Scanner:
    """Follows strings and brackets from one block of text to the next."""

    def __init__(self, depth: int) -> None:
        self._depth, self._quoted, self._escaped = depth, False, False

    def scan(self, block: bytes) -> tuple[Iterator[int], int | None]:
        """The commas between the array's items, last first; and where it closes, if it does."""
        if self._escaped:
            block = b"_" + block[1:]
        if b"\\" in block:
            block = block.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        self._escaped = block.endswith(b"\\")
        text = np.frombuffer(block, np.uint8)
        folded = text | 32  # Square brackets become braces.
        places = np.flatnonzero((text == 34) | (folded == 123) | (folded == 125))
        marks = text.take(places)
        # Entry i of these is the state in the gap before mark i.
        quoted = np.logical_xor.accumulate(np.concatenate(([self._quoted], marks == 34)))
        steps = np.concatenate(([self._depth], _STEP.take(marks) * ~quoted[1:]), dtype=np.int32)
        depths = steps.cumsum(dtype=np.int32)
        self._depth, self._quoted = int(depths[-1]), bool(quoted[-1])
        closed = np.flatnonzero(depths <= 0)
        stop = closed[0] if len(closed) else len(depths)
        gaps = np.flatnonzero((depths[:stop] == 1) & ~quoted[:stop])
        bounds = np.concatenate(([0], places, [len(block)]))
        return _commas(block, bounds, gaps), int(places[stop - 1]) if len(closed) else None


def _commas(block: bytes, bounds: np.ndarray, gaps: np.ndarray) -> Iterator[int]:
    for gap in gaps[::-1]:
        start, end = bounds[gap : gap + 2].tolist()
        while (end := block.rfind(b",", start, end)) >= 0:
            yield end


def find_cuts(blocks: Iterable[bytes], several_lines: bool) -> list[int] | None:
    """Where to cut a text that starts with an array: at its brackets, and a comma in each block.

    None if the array does not close, is followed by more, or lacks the `several_lines` asked for.
    """
    scanner, cuts, position, closed = _Scanner(1), list[int](), 0, False
    for block in blocks:
        if not cuts:
            if (start := block.find(b"[")) < 0:
                position += len(block)
                continue
            cuts.append(position + start)
            block, position = block[start + 1 :], position + start + 1
        rest = block
        if block and not closed:
            commas, end = scanner.scan(block)
            several_lines &= b"\n" not in block[:end]
            if end is None:
                cuts += [position + comma for comma in [next(commas, -1)] if comma >= 0]
            elif several_lines or block[end : end + 1] != b"]":
                return None
            else:
                cuts.append(position + end)
                rest, closed = block[end + 1 :], True
            check_size(position + (len(block) if end is None else end) - cuts[0])
        if closed and rest.strip(WHITESPACE):
            return None
        position += len(block)
    return cuts if closed else None


def read_array(blocks: Iterable[bytes], cuts: list[int], cursor: Cursor) -> Iterator[Piece]:
    """The items of an array, given the result of `find_cuts`."""
    texts = _between(iter(blocks), cuts)
    cursor.line += next(texts).count(b"\n")
    for text in texts:
        if len(cuts) == 2 and not text.strip(WHITESPACE):
            return
        documents = parse_items(text)
        if documents is None:
            documents = _read_singly(text, cursor)
        else:
            cursor.line += text.count(b"\n")
        yield documents, len(text)


def _between(blocks: Iterator[bytes], cuts: list[int]) -> Iterator[bytes]:
    buffer = bytearray()
    for start, end in pairwise([-1, *cuts]):
        while len(buffer) < end - start:
            if (block := next(blocks, None)) is None:
                raise Broken("the file was shortened while it was read")
            buffer += block
        text = bytes(memoryview(buffer)[: end - start - 1])
        del buffer[: end - start]
        yield text


def _read_singly(text: bytes, cursor: Cursor) -> list[Any]:
    documents = []
    for start, end in pairwise([-1, *sorted(_Scanner(1).scan(text)[0]), len(text)]):
        item = text[start + 1 : end]
        try:
            if not item.strip(WHITESPACE):
                raise Broken("invalid JSON: a comma has no value beside it")
            documents.append(parse(item))
        except Broken as broken:
            cursor.skip(item, broken)
        cursor.line += item.count(b"\n")
    return documents
