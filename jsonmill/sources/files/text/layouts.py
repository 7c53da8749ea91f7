"""Telling from the start of a text how its documents are laid out."""

import io
import re
from collections.abc import Iterator
from itertools import islice, pairwise

from jsonmill.columns.parsing import WHITESPACE, check_size, is_value
from jsonmill.sources.files.text.pretty import document_starts

_HEAD_LINES, _HEAD_BYTES = 3, 1 << 22
# How many broken lines may come first in a file that is still taken for JSON Lines.
_BROKEN_LINES = 50
_LONE_BRACKET = re.compile(rb"\n[\[{]\r?\n")
# What ``jq`` prints for absent keys, which says nothing of how it prints the others.
_EMPTY_VALUES = re.compile(rb"(?:\s*+(?:null|\{\}|\[\])\r?\n){1000}")
_TABLE = re.compile(rb"[,;\t|]")
# The mark of POSIX or GNU tar, which follows the name and the owner of the first member.
_TAR_MARKS, _TAR_OFFSET = (b"ustar\0", b"ustar  \0"), 257
_FORMATS = {
    (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): (
        "compressed; give it by a path that ends in .gz, .bz2, .xz or .zst"
    ),
    (b"PAR1",): "Parquet; give it a name that ends in .parquet",
    (b"PK\x03\x04",): "a zip archive or a spreadsheet, not JSON",
    (b"<",): "HTML or XML, not JSON",
    (b"```",): "Markdown; remove the lines of backticks",
    (b"//", b"/*", b"#"): "headed by a comment, which JSON does not allow",
}


#: How the files that `jm.save` and `jm.write_dataset` write start.
SAVED = re.compile(rb'\{"format":"jsonmill[a-z-]*","version":\d')


def take_head(blocks: Iterator[bytes]) -> list[bytes]:
    """The first blocks, with a few lines unless those are huge. Empty if all are blank."""
    head: list[bytes] = []
    blank = size = lines = 0
    for block in blocks:
        head.append(block)
        if not size and not block.strip(WHITESPACE):
            check_size(blank := blank + len(block))
            head[-1] = b"\n" * block.count(b"\n")
            continue
        size += len(block)
        lines += len(list(islice(_filled_lines(block), _HEAD_LINES + 1))) - 1
        if lines >= _HEAD_LINES or size >= _HEAD_BYTES:
            break
    return head if size else []


def holds_lines(head: bytes) -> bool:
    """Whether a text starts as JSON Lines of more than one line."""
    if SAVED.match(head):
        return False
    if bracket := _LONE_BRACKET.search(b"\n" + head):
        text = head[bracket.start() :]
        if head.startswith((b" ", b"\t"), bracket.end() - 1) or _starts_with_value(text):
            return False
    if _EMPTY_VALUES.match(head):
        return False
    lines = list(islice(_filled_lines(head), 2))
    if len(lines) < 2:
        return False
    if is_value(lines[0]):
        return True
    # The first line is broken, or it starts a document that takes several.
    sample = list(islice(_filled_lines(head), _BROKEN_LINES))
    good = [line[:1] not in b" \t" and is_value(line) for line in sample]
    return any(map(all, pairwise(good))) and not _starts_with_value(b"".join(sample))


def _starts_with_value(text: bytes) -> bool:
    ends = [start for start in document_starts(text + b"\n")[0] if start]
    return is_value(text[: ends[0]] if ends else text)


def other_format(head: bytes) -> str | None:
    """What a file that starts like this seems to be, if not JSON."""
    if head.startswith(_TAR_MARKS, _TAR_OFFSET):
        return "a tar archive; read its members with a URL such as 'tar://**/*.json*::data.tar'"
    head = head.lstrip(WHITESPACE)
    for starts, name in _FORMATS.items():
        if head.startswith(starts):
            return name
    lines = list(islice(_filled_lines(head), 5))
    has_json = any(line.lstrip()[:1] in b"[{" or is_value(line) for line in lines)
    if not has_json and any(map(_TABLE.search, lines)):
        return "CSV, not JSON; load it with pandas or Polars, and pass the frame as the documents"
    return None


def _filled_lines(text: bytes) -> Iterator[bytes]:
    return (line for line in io.BytesIO(text) if line.strip(WHITESPACE))
