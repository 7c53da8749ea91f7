"""Many strings in one buffer."""

from collections.abc import Sequence
from itertools import pairwise, repeat

import attrs
import numpy as np

from jsonmill.nodes import offsets as segments
from jsonmill.tree.registry import register

# Strings shorter than this on average are cheaper to encode together than one at a time.
_SHORT = 64
_BLOCK = 256


@register
@attrs.define(eq=False, repr=False)
class Strings:
    """Strings as UTF-8 bytes laid end to end. A lone surrogate takes its usual three bytes.

    Attributes
    ----------
    data : uint8 array
    offsets : int64 array
        String ``i`` is ``data[offsets[i]:offsets[i + 1]]``.

    >>> Strings.of(["né", "", "x"]).offsets
    array([0, 3, 3, 4])
    """

    data: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> Strings:
        """Encode strings. Anything else among them is a `TypeError`."""
        offsets = segments.from_sized(texts)
        if offsets[-1] > _SHORT * len(texts) and not all(map(str.isascii, texts)):
            encoded = list(map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass")))
            return cls(np.frombuffer(b"".join(encoded), np.uint8), segments.from_sized(encoded))
        data = np.frombuffer(_encoded(texts), np.uint8)
        if len(data) > offsets[-1]:
            # The offsets count characters, which start at every byte but 0b10xxxxxx.
            offsets = np.append(data.view(np.int8) >= -0x40, True).nonzero()[0].take(offsets)
        return cls(data, offsets)

    @classmethod
    def join(cls, parts: Sequence[Strings]) -> Strings:
        """Lay several runs of strings end to end."""
        data = np.concatenate([part.data for part in parts])
        return cls(data, segments.join([part.offsets for part in parts]))

    def take(self, rows: segments.Rows) -> Strings:
        """The strings at these positions."""
        if isinstance(rows, np.ndarray) and len(self.data) > _SHORT * len(self):
            # An index for each byte would take eight times the memory of the text.
            starts, ends, text = self.offsets[rows], self.offsets[rows + 1], self.data.data
            joined = b"".join([text[a:b] for a, b in zip(starts.tolist(), ends.tolist())])
            return Strings(np.frombuffer(joined, np.uint8), segments.from_lengths(ends - starts))
        offsets, elements = segments.take(self.offsets, rows)
        return Strings(segments.pick(self.data, elements), offsets)

    def to_list(self) -> list[str]:
        """Decode the strings."""
        raw = self.data.tobytes()
        bounds = pairwise(self.offsets.tolist())
        return [raw[start:end].decode("utf-8", "surrogatepass") for start, end in bounds]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Strings):
            return NotImplemented
        return np.array_equal(self.offsets, other.offsets) and np.array_equal(self.data, other.data)

    def __repr__(self) -> str:
        return f"Strings({len(self)} strings, {len(self.data)} bytes)"


def _encoded(texts: Sequence[str]) -> bytes:
    if len(texts) <= _BLOCK:
        return "".join(texts).encode("utf-8", "surrogatepass")
    # One wide character slows the joining and the encoding of all strings around it.
    return b"".join([_encoded(texts[i : i + _BLOCK]) for i in range(0, len(texts), _BLOCK)])
