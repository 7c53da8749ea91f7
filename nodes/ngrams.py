"""Strings that stand for their hashed byte n-grams."""

from collections.abc import Callable, Sequence
from typing import Any, override

import attrs
import numpy as np

from jsonmill.nodes import offsets as segments
from jsonmill.nodes.buffers import Buffer, Tokens
from jsonmill.nodes.strings import Strings
from jsonmill.tree.errors import StructureError
from jsonmill.tree.registry import register


@register
@attrs.define(eq=False, repr=False)
class NGrams(Buffer):
    """Strings, which are hashed when a model or `to_dense` first needs their codes.

    A string is padded with ``n - 1`` start bytes (2) and end bytes (3). Each run of `n` bytes is
    read as a number in `base`, modulo `width`. These are the codes that Mill.jl gives.

    >>> NGrams(Strings.of(["a"]), n=3, base=256, width=2053).tokens().codes
    array([ 289, 1932, 1675], dtype=int32)
    """

    strings: Strings
    n: int
    base: int
    width: int
    _tokens: Tokens | None = attrs.field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.strings.offsets) - 1

    def _scheme(self) -> str:
        return f"{self.n}-grams" + ("" if self.base == 256 else f" of base {self.base}")

    @override
    def form(self) -> str:
        return f"{self._scheme()} in {self.width} codes"

    def tokens(self) -> Tokens:
        """The codes of each string, in order."""
        if self._tokens is None:
            from jsonmill.nodes.hashing import hash_ngrams

            codes, offsets = hash_ngrams(self.strings, self.n, self.base, self.width)
            self._tokens = Tokens(codes, offsets, self.width, self._scheme())
        return self._tokens

    @override
    def take(self, rows: segments.Rows) -> NGrams:
        return NGrams(self.strings.take(rows), self.n, self.base, self.width)

    @override
    def join(self, parts: Sequence[Any]) -> Buffer:
        if not all(isinstance(part, NGrams) for part in parts):
            return self.tokens().join(parts)
        return NGrams(Strings.join([part.strings for part in parts]), self.n, self.base, self.width)

    @override
    def spread(self, rows: np.ndarray, count: int) -> NGrams:
        strings = Strings(self.strings.data, segments.spread(self.strings.offsets, rows, count))
        return NGrams(strings, self.n, self.base, self.width)

    @override
    def to_list(self, names: Sequence[Any]) -> list[Any]:
        return self.strings.to_list()

    @property
    @override
    def device(self) -> None:
        return None

    @override
    def map_arrays(self, change: Callable[[Any], Any]) -> Tokens:
        return self.tokens().map_arrays(change)

    @override
    def arrays(self) -> tuple[Any, ...]:
        return self.tokens().arrays()

    @override
    def to_dense(self) -> np.ndarray:
        return self.tokens().to_dense()

    @override
    def check(self) -> None:
        data, sizes = self.strings.data, (self.n, self.base, self.width)
        if data.dtype != np.uint8 or data.ndim != 1:
            raise StructureError(f"strings are a flat array of bytes, not {data.dtype}{data.shape}")
        if min(sizes) < 1 or self.width > 1 << 31:
            raise StructureError(f"n, base and width are positive, and codes 32-bit, not {sizes}")
        segments.checked(self.strings.offsets, len(data))

    @override
    def equals(self, other: Buffer) -> bool:
        return self.strings == other.strings if isinstance(other, NGrams) else super().equals(other)
