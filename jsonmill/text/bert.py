"""BERT's normalisation and word splitting, in a compiled pass over UTF-8 bytes."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy import uint64 as u64

from jsonmill.nodes.strings import Strings
from jsonmill.text.characters import normal_form
from jsonmill.text.kernels import Array, loop, padded, unsigned

# What a byte does. Above these flags, its rule holds the byte to write in its place.
_WRITTEN, _OPENS, _CLOSES, _DROPPED, _SLOW = map(u64, (1, 2, 4, 8, 16))
_0, _1, _2, _3, _8 = map(u64, (0, 1, 2, 3, 8))
_PAGE = 128
_PAGES = 0x110000 // _PAGE
# A normal form has at most three times the bytes of its character, blanks aside.
_GROWTH = 3


class Splitter:
    """Turns texts into the words that BERT looks up. Special tokens stay as they are."""

    def __init__(self, lowercase: bool, special_tokens: Sequence[str]) -> None:
        self._lowercase = lowercase
        special = Strings.of(sorted(special_tokens, key=len, reverse=True))
        self._special = padded(special.data), unsigned(special.offsets)
        rules = [_rule(normal_form(chr(code), lowercase)) for code in range(128)]
        rules += [u64(byte << 8) | _WRITTEN | _SLOW for byte in range(128, 256)]
        self._rules = np.array(rules, u64)
        self._rules[special.data[special.offsets[:-1]]] |= _SLOW

    def split(self, texts: Strings, trace: bool = False) -> tuple[Strings, Array, Array]:
        """Gives the words, each text's offsets into them, and the origins of their bytes.

        With `trace`, row ``i`` of the origins is the span of the character behind byte ``i``.
        """
        room = _GROWTH * len(texts.data) + 1
        letters, bounds = np.empty(room, np.uint8), np.empty(len(texts.data) + 1, np.int64)
        offsets, origins = np.empty(len(texts) + 1, np.int64), np.empty((room * trace, 2), np.int64)
        forms, wanted = _forms(self._lowercase), np.zeros(_PAGES, bool)
        source = padded(texts.data), unsigned(texts.offsets), self._rules, *self._special
        while not _split(*source, forms, wanted, letters, bounds, offsets, origins):
            for page in wanted.nonzero()[0].tolist():
                _fill(forms, page, self._lowercase)
        bounds = bounds[: offsets[-1] + 1]
        return Strings(letters[: bounds[-1]], bounds), offsets, origins


def _rule(form: str) -> u64:
    if not form.strip():
        return _CLOSES if form else _DROPPED
    return u64(ord(form.strip()) << 8) | _WRITTEN | (_OPENS | _CLOSES if " " in form else _0)


@functools.cache
def _forms(lowercase: bool) -> Array:
    """A row for each character: where its normal form ends (0 until it is filled), then its bytes.

    Filling them all takes seconds, and a text needs few. Untouched rows take no memory.
    """
    return np.zeros((_PAGES * _PAGE, 16), np.uint8)


def _fill(forms: Array, page: int, lowercase: bool) -> None:
    codes = range(page * _PAGE, (page + 1) * _PAGE)
    encoded = [normal_form(chr(code), lowercase).encode() for code in codes]
    rows = forms[codes.start : codes.stop]
    rows[:, 1:] = np.array(encoded, "S15").view(np.uint8).reshape(_PAGE, 15)
    # Last, so that another thread never takes a half-written row for a finished one.
    rows[:, 0] = [len(form) + 1 for form in encoded]


@loop
def _special_size(data: Array, at: u64, end: u64, special: Array, bounds: Array) -> u64:
    for token in range(len(bounds) - 1):
        start, size, same = bounds[token], bounds[token + 1] - bounds[token], _0
        while same < size and at + same < end and data[at + same] == special[start + same]:
            same += _1
        if same == size:
            return size
    return _0


@loop
def _decode(data: Array, at: u64) -> tuple[u64, u64]:
    """The code point at a position, and its size."""
    lead = data[at]
    size = 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0xFF >> size)
    for i in range(1, size):
        code = code << 6 | data[at + u64(i)] & 0x3F
    return u64(min(code, 0x10FFFF)), u64(size)


@loop
def _write(
    rule: u64, state: tuple[u64, u64, u64], letters: Array, bounds: Array
) -> tuple[u64, u64, u64]:
    """Follow a byte's rule. It has no branch, because word ends are too hard to predict."""
    size, words, closed = state
    letters[size], bounds[words] = rule >> _8, size
    words += rule & _WRITTEN & (closed | rule >> _1)
    return size + (rule & _WRITTEN), words, (rule >> _2 | closed & rule >> _3) & _1


@loop
def _split(
    data: Array, texts: Array, rules: Array, special: Array, special_bounds: Array, forms: Array,
    wanted: Array, letters: Array, bounds: Array, offsets: Array, origins: Array,
) -> bool:  # fmt: skip
    """Returns False if it met characters without a form yet, whose pages are then `wanted`."""
    state, complete, offsets[0] = (_0, _0, _1), True, 0
    for text in range(len(texts) - 1):
        at = texts[text]
        end = texts[text + 1]
        while at < end:
            rule, before, size = rules[data[at]], state[0], _1
            if not rule & _SLOW:
                state = _write(rule, state, letters, bounds)
            elif _special_size(data, at, end, special, special_bounds):
                size = _special_size(data, at, end, special, special_bounds)
                state = _write(_CLOSES, state, letters, bounds)
                for i in range(at, at + size):
                    state = _write(u64(data[i]) << _8 | _WRITTEN, state, letters, bounds)
                state = _write(_CLOSES, state, letters, bounds)
            else:
                code, size = _decode(data, at)
                if not forms[code, 0]:
                    wanted[code // u64(_PAGE)], complete = True, False
                for i in range(1, forms[code, 0]):
                    state = _write(rules[forms[code, i]], state, letters, bounds)
            if len(origins):
                for i in range(before, state[0]):
                    origins[i, 0], origins[i, 1] = at, at + size
            at += u64(size)
        state = _write(_CLOSES, state, letters, bounds)
        offsets[text + 1] = state[1]
    bounds[state[1]] = state[0]
    return complete
