"""Splitting many strings at white space, with numpy alone."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from jsonmill.nodes import offsets as segments
from jsonmill.nodes.strings import Strings

_CHUNK_BYTES = 1 << 17
_NARROW_SPACES = b"\t\n\v\f\r\x1c\x1d\x1e\x1f "
_WIDE_SPACES = (0x1680, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
_THREE_BYTE_SPACES = np.array([int.from_bytes(chr(code).encode()) for code in _WIDE_SPACES])


def split_words(strings: Strings) -> tuple[Strings, np.ndarray]:
    """Split as `str.split` does. Gives the words, and each string's offsets into them.

    >>> words, offsets = split_words(Strings.of(["Turn it  up", "", "né"]))
    >>> words.to_list(), offsets.tolist()
    (['Turn', 'it', 'up', 'né'], [0, 3, 3, 4])
    """
    data = _with_narrow_spaces(strings.data)
    starts, ends, offsets = _spans(data, strings.offsets)
    letters = np.frombuffer(data.tobytes().translate(None, _NARROW_SPACES), np.uint8)
    return Strings(letters, segments.from_lengths(ends - starts)), offsets


def word_spans(strings: Strings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`split_words` without the copy: where words start and end in the data, and the offsets."""
    return _spans(_with_narrow_spaces(strings.data), strings.offsets)


def in_chunks(
    function: Callable[[Strings], tuple[np.ndarray, np.ndarray]], strings: Strings
) -> tuple[np.ndarray, np.ndarray]:
    """Join the values and offsets that a function gives for runs of strings that fit in cache."""
    if len(strings.data) <= _CHUNK_BYTES:
        return function(strings)
    firsts = strings.offsets.searchsorted(np.arange(0, len(strings.data), _CHUNK_BYTES))
    bounds = pairwise(sorted({*firsts.tolist(), len(strings)}))
    values, offsets = zip(*(function(strings.take(slice(*run))) for run in bounds))
    return np.concatenate(values), segments.join(offsets)


def _spans(data: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    inside = np.zeros(len(data) + 2, bool)
    # The narrow spaces are two runs of five bytes, and the subtraction wraps around.
    np.logical_and(data - np.uint8(9) > 4, data - np.uint8(28) > 4, out=inside[1:-1])
    before, after = inside[:-1], inside[1:]
    opens, closes = after > before, before > after
    opens[bounds], closes[bounds] = after[bounds], before[bounds]
    starts = opens.nonzero()[0]
    return starts, closes.nonzero()[0], starts.searchsorted(bounds)


def _with_narrow_spaces(data: np.ndarray) -> np.ndarray:
    """The data, with a blank for each byte of white space beyond ASCII."""
    if data.max(initial=0) < 0xC2:
        return data
    pairs = (data == 0xC2).nonzero()[0]
    second = data[pairs + 1]
    pairs = pairs[(second == 0x85) | (second == 0xA0)]
    triples = (data - np.uint8(0xE1) < 3).nonzero()[0]
    codes = data[triples].astype(np.int64) << 16 | data[triples + 1].astype(np.int64) << 8
    codes |= data[triples + 2]
    nearest = _THREE_BYTE_SPACES.take(_THREE_BYTE_SPACES.searchsorted(codes), mode="clip")
    triples = triples[nearest == codes]
    data = data.copy()
    data[np.concatenate((pairs, pairs + 1, triples, triples + 1, triples + 2))] = ord(" ")
    return data
