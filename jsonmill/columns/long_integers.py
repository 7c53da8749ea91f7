"""Finding integers past 64 bits in JSON text, as orjson would round them without a word."""

import numpy as np

_DIGITS = 19
_ZEROS = bytes(48 if 48 <= byte <= 57 else 32 for byte in range(256))
_BEFORE_NUMBER = np.isin(np.arange(256), list(b"[,: \t\r\n"))
_SHORT_TEXT = 4096


def holds_long_integer(text: bytes) -> bool:
    """Whether a text may hold an integer outside -2^63 to 2^64 - 1. A string can look like one.

    >>> [holds_long_integer(b"[%d]" % n) for n in (2**64 - 1, 2**64, -(2**63), -(2**63) - 1)]
    [False, True, False, True]
    """
    if not _may_hold_long_run(text):
        return False
    padded = np.frombuffer(b"".join((b"  ", text, b"  ")), np.uint8)
    digits = padded - 48 < 10
    runs = digits
    for shift in (1, 2, 4, 8, _DIGITS - 16):
        runs = runs[:-shift] & runs[shift:]
    starts = np.flatnonzero(runs[1:] & ~digits[: len(runs) - 1]) + 1
    negative = padded[starts - 1] == ord("-")
    # The digits of a fraction follow a point, and those of a quoted id follow a quote.
    is_number = _BEFORE_NUMBER[padded[starts - 1 - negative]]
    starts, negative = starts[is_number], negative[is_number]
    length = np.where(negative, _DIGITS, _DIGITS + 1)
    spelled = padded[starts[:, None] + np.arange(_DIGITS + 1)].view(f"S{_DIGITS + 1}")[:, 0]
    # No byte sorts after 0xff, so what follows the 19 digits of a negative number plays no part.
    limits = np.where(negative, b"%d\xff" % 2**63, b"%d" % (2**64 - 1))
    is_past = digits[starts + length] | (spelled > limits)
    return bool((digits[starts + length - 1] & is_past).any())


def _may_hold_long_run(text: bytes) -> bool:
    if len(text) < _SHORT_TEXT:
        return b"0" * _DIGITS in text.translate(_ZEROS)
    # Any 19 digits cover four aligned words, so ordinary text is cleared four bytes at a time.
    words = np.frombuffer(text, np.uint32, len(text) // 4) & 0xF0F0F0F0 == 0x30303030
    pairs = words[:-1] & words[1:]
    return bool((pairs[:-2] & pairs[2:]).any())
