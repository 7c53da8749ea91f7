"""Many strings in one buffer."""

from collections.abc import Sequence
from itertools import pairwise

import attrs
import numpy as np

from jsonmill.nodes import offsets as segments
from jsonmill.tree.registry import register

# Strings shorter than this on average are cheaper to encode together than one at a time.
_SHORT = 64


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
    def of(cls, texts: Sequence[str]) -> "Strings":
        """Encode strings. Anything else among them is a `TypeError`."""
        if len(texts) > 64 and len("".join(texts[:: len(texts) // 16])) < 16 * _SHORT:
            marked = "\0".join(texts).encode("utf-8", "surrogatepass")
            ends = (np.frombuffer(marked, np.uint8) == 0).nonzero()[0]
            if len(ends) == len(texts) - 1:
                data = np.frombuffer(marked.replace(b"\0", b""), np.uint8)
                return cls(data, np.concatenate(([0], ends - np.arange(len(ends)), [len(data)])))
        joined = "".join(texts)
        if joined.isascii():
            return cls(np.frombuffer(joined.encode(), np.uint8), segments.from_sized(texts))
        encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
        return cls(np.frombuffer(b"".join(encoded), np.uint8), segments.from_sized(encoded))

    @classmethod
    def join(cls, parts: Sequence["Strings"]) -> "Strings":
        """Lay several runs of strings end to end."""
        data = np.concatenate([part.data for part in parts])
        return cls(data, segments.join([part.offsets for part in parts]))

    def take(self, rows: segments.Rows) -> "Strings":
        """The strings at these positions."""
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
