"""A file that holds one array, whose items are the documents."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from jsonmill.columns.parsing import WHITESPACE, Broken, Fatal, check_size, parse, parse_items
from jsonmill.sources.files.text.brackets import Scanner
from jsonmill.sources.files.text.lines import Cursor, Piece


def find_cuts(blocks: Iterable[bytes], several_lines: bool) -> list[int] | None:
    """Where to cut a text that starts with an array: at its brackets, and a comma in each block.

    None if the array does not close, is followed by more, or lacks the `several_lines` asked for.
    """
    scanner, cuts, position, closed = Scanner(1), list[int](), 0, False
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
                raise Fatal("the file was shortened while it was read")
            buffer += block
        text = bytes(memoryview(buffer)[: end - start - 1])
        del buffer[: end - start]
        yield text


def _read_singly(text: bytes, cursor: Cursor) -> list[Any]:
    documents = []
    for start, end in pairwise([-1, *sorted(Scanner(1).scan(text)[0]), len(text)]):
        item = text[start + 1 : end]
        try:
            if not item.strip(WHITESPACE):
                raise Broken("invalid JSON: a comma has no value beside it")
            documents.append(parse(item))
        except Broken as broken:
            cursor.skip(item, broken)
        cursor.line += item.count(b"\n")
    return documents
