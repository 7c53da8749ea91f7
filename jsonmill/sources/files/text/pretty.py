"""Documents that may take several lines each, as ``jq`` prints them.

Inside a JSON value, two values never meet without a comma or a colon, and no string holds a raw
newline. So a document starts wherever one line can end a value and the next can start one.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from jsonmill.columns.parsing import (
    SEPARATOR,
    WHITESPACE,
    check_size,
    is_value,
    parse_separated,
)
from jsonmill.sources.files.decoding import Damaged
from jsonmill.sources.files.text.lines import Cursor, Fragments, Piece

_GOES_ON, _CARRIES_ON = (np.isin(np.arange(256), list(marks)) for marks in (b",:[{", b",:]}"))
# A document that is spread over lines with no indentation, whose items look like documents.
_FLAT = re.compile(rb'\s*(?:\[\s*\n[^ \t]|\{\s*\n")')


def document_starts(text: bytes, before: int = 0) -> tuple[list[int], int]:
    """Where documents start in a block of whole lines; and its last mark, the next `before`."""
    squeezed = np.frombuffer(text.translate(None, b" \t\r"), np.uint8)
    ends = np.flatnonzero(squeezed == 10)
    begins = np.concatenate(([0], ends + 1))[:-1]
    filled = np.flatnonzero(begins < ends)
    lasts = np.concatenate(([before], squeezed[ends[filled] - 1]))
    lines = filled[~_GOES_ON[lasts[:-1]] & ~_CARRIES_ON[squeezed[begins[filled]]]]
    offsets = np.concatenate(([0], np.flatnonzero(np.frombuffer(text, np.uint8) == 10) + 1))
    return offsets[lines].tolist(), int(lasts[-1])


def read_pretty(texts: Iterable[bytes], cursor: Cursor) -> Iterator[Piece]:
    """The documents in blocks of whole lines."""
    return read_records(_records(texts), cursor)


def read_records(runs: Iterable[list[bytes]], cursor: Cursor) -> Iterator[Piece]:
    """The documents in texts that should each hold one."""
    fragments = Fragments()
    for records in runs:
        size, documents = sum(map(len, records)), None
        if len(records) > 16 and not fragments.expected:
            documents = parse_separated(SEPARATOR.join([*records, b""]), len(records))
        if documents is not None:
            cursor.line += b"".join(records).count(b"\n")
        else:
            documents = []
            for record in records:
                _read_record(record, documents, fragments, cursor)
        records.clear()
        yield documents, size


def _records(texts: Iterable[bytes]) -> Iterator[list[bytes]]:
    pending: list[bytes] = []
    size = last = 0
    try:
        for text in texts:
            starts, last = document_starts(text, last)
            check_size(size := size + (starts[0] if starts else len(text)))
            if starts:
                records = [b"".join([*pending, text[: starts[0]]])] if size else []
                records += [text[start:end] for start, end in pairwise(starts)]
                pending, size = [], len(text) - starts[-1]
                yield records
            pending.append(text[starts[-1] :] if starts else text)
    except Damaged:
        if is_value(record := b"".join(pending)):
            yield [record]
        raise
    pending[:] = [b"".join(pending)]
    yield pending


def _read_record(record: bytes, documents: list[Any], fragments: Fragments, cursor: Cursor) -> None:
    for text in _untangled(record):
        if text.strip(WHITESPACE):
            fragments.read(text, documents, cursor)
        cursor.line += text.count(b"\n")


def _untangled(record: bytes) -> list[bytes]:
    """Part a broken document from the good ones that it ran into, or that ran into it."""
    opener = record[:1]
    if opener not in (b"{", b"[") or _FLAT.match(record):
        return [record]
    cuts = [match.start() + 1 for match in re.finditer(rb"\n" + re.escape(opener), record)]
    if first := re.match(rb"(?:[^\n]*\n(?:[ \t][^\n]*\n)++)?+[^\n]*\n(?=[,:\]}])", record):
        cuts += [first.end()] if is_value(first[0]) else []
    if not cuts or is_value(record):
        return [record]
    texts = [record[start:end] for start, end in pairwise([0, *sorted(cuts), len(record)])]
    # Values with commas after them are the items of one array.
    items = (text.rstrip(WHITESPACE) for text in texts)
    return [record] if any(t.endswith(b",") and is_value(t[:-1]) for t in items) else texts
