"""Following strings and brackets through JSON text, without parsing it."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

#: Where two documents meet. Inside one, only a string can hold this.
SEAM = re.compile(rb"[}\]][ \t\r]*[{\[]")
_STEP = np.zeros(256, np.int32)
_STEP[list(b"[{")], _STEP[list(b"]}")] = 1, -1


class Scanner:
    """Follows strings and brackets from one block of text to the next."""

    def __init__(self, depth: int) -> None:
        self._depth, self._quoted, self._escaped = depth, False, False

    def scan(self, block: bytes) -> tuple[Iterator[int], int | None]:
        """The commas between the array's items, last first; and where it closes, if it does."""
        block, places, depths, quoted = self._follow(block)
        closed = np.flatnonzero(depths <= 0)
        stop = closed[0] if len(closed) else len(depths)
        gaps = np.flatnonzero((depths[:stop] == 1) & ~quoted[:stop])
        bounds = np.concatenate(([0], places, [len(block)]))
        return _commas(block, bounds, gaps), int(places[stop - 1]) if len(closed) else None

    def ends(self, block: bytes) -> list[int]:
        """The positions just after the brackets that close an outermost value."""
        _, places, depths, _ = self._follow(block)
        return (places[(depths[:-1] == 1) & (depths[1:] == 0)] + 1).tolist()

    def _follow(self, block: bytes) -> tuple[bytes, np.ndarray, np.ndarray, np.ndarray]:
        """The block without escapes, the places of its marks, and the state around each."""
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
        return block, places, depths, quoted


def cut_at_seams(text: bytes) -> list[bytes]:
    """The objects and arrays that stand back to back in a text, and any rest."""
    texts = (text[a:b] for a, b in pairwise([0, *Scanner(0).ends(text), len(text)]))
    return [each for each in texts if each.strip()]


def _commas(block: bytes, bounds: np.ndarray, gaps: np.ndarray) -> Iterator[int]:
    for gap in gaps[::-1]:
        start, end = bounds[gap : gap + 2].tolist()
        while (end := block.rfind(b",", start, end)) >= 0:
            yield end
