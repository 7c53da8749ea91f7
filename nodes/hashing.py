"""The kernel that hashes byte n-grams. It has a file of its own because it loads numba."""

import functools

import numpy as np

from jsonmill.nodes.strings import Strings
from jsonmill.tree.jit import kernel

_START, _END = 2, 3


def hash_ngrams(strings: Strings, n: int, base: int, modulo: int) -> tuple[np.ndarray, np.ndarray]:
    """The n-gram codes of all strings, and each string's offsets into them."""
    # The kernel is compiled for read-only input alone, so that it is compiled only once.
    data, offsets = strings.data.view(), strings.offsets.view()
    data.flags.writeable = offsets.flags.writeable = False
    codes = np.empty(len(data) + (n - 1) * len(strings), np.int32)
    code_offsets = np.empty(len(offsets), np.int64)
    padded = np.empty(len(codes) + (n - 1) * (len(strings) + 1), np.uint8)
    _hash(data, offsets, _terms(n, base, modulo), modulo, padded, codes, code_offsets)
    return codes, code_offsets


@functools.lru_cache(maxsize=32)
def _terms(n: int, base: int, modulo: int) -> np.ndarray:
    """What each byte adds to the code at each place in an n-gram, so that no loop divides."""
    places = [pow(base, n - 1 - place, modulo) for place in range(n)]
    return np.outer(places, np.arange(256)) % modulo


@kernel
def _hash(
    data: np.ndarray,
    offsets: np.ndarray,
    terms: np.ndarray,
    modulo: int,
    padded: np.ndarray,
    codes: np.ndarray,
    code_offsets: np.ndarray,
) -> None:
    n = len(terms)
    written = code_offsets[0] = 0
    for row in range(len(offsets) - 1):
        text = data[offsets[row] : offsets[row + 1]]
        for i in range(n - 1):
            padded[i] = _START
            padded[n - 1 + len(text) + i] = _END
        for i in range(len(text)):
            padded[n - 1 + i] = text[i]
        for i in range(len(text) + n - 1):
            code = 0
            for place in range(n):
                code += terms[place, padded[i + place]]
                code -= modulo * (code >= modulo)
            codes[written + i] = code
        written += len(text) + n - 1
        code_offsets[row + 1] = written
