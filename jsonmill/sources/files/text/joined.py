"""Documents that no newline parts: back to back, or as the sequences of RFC 7464."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from jsonmill.columns.parsing import WHITESPACE, Fatal, check_size, is_value
from jsonmill.sources.files.text.brackets import SEAM, Scanner

RECORD_SEPARATOR = b"\x1e"


def starts_back_to_back(head: bytes) -> bool:
    """Whether the first document is followed by another on its last line."""
    if not SEAM.search(head) or not (ends := Scanner(0).ends(head)):
        return False
    return bool(SEAM.match(head, ends[0] - 1)) and is_value(head[: ends[0]])


def back_to_back(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The text of each object or array, a block of them at a time."""
    for texts in _cut(blocks, Scanner(0).ends):
        # A bracket or a quote too few or too many makes one text of many documents.
        if any(not is_value(text) for text in filter(SEAM.search, texts)):
            raise Fatal(
                "one of the documents that stand back to back is broken, "
                "so those after it cannot be told apart"
            )
        yield texts


def sequence(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The text of each record, a block of them at a time."""
    for texts in _cut(blocks, _separators):
        yield [text.removeprefix(RECORD_SEPARATOR) for text in texts]


def _separators(block: bytes) -> list[int]:
    return np.flatnonzero(np.frombuffer(block, np.uint8) == RECORD_SEPARATOR[0]).tolist()


def _cut(blocks: Iterable[bytes], find: Callable[[bytes], list[int]]) -> Iterator[list[bytes]]:
    pending: list[bytes] = []
    size = 0
    for block in filter(None, blocks):
        cuts = find(block)
        check_size(size := size + (cuts[0] if cuts else len(block)))
        if cuts:
            first = b"".join([*pending, block[: cuts[0]]])
            pending, size = [], len(block) - cuts[-1]
            yield [first, *(block[start:end] for start, end in pairwise(cuts))]
        pending.append(block[cuts[-1] :] if cuts else block)
    if (last := b"".join(pending)).strip(WHITESPACE):
        yield [last]
