"""Encoders: each gives the rows of a leaf as sparse features.

A missing row has no features, and every present row has some. The learned vector for a missing
value is therefore part of its level's bias, and missing values cost no time.
"""

import abc
from typing import Any, NamedTuple, override

import numpy as np

from jsonmill.nodes import Codes, NGrams, Tokens
from jsonmill.nodes.buffers import Buffer, Dense
from jsonmill.nodes.offsets import lengths_of
from jsonmill.tree.errors import StructureError

# Numbers pass almost unchanged up to this size, and grow logarithmically beyond.
_KNEE = 4


class Entries(NamedTuple):
    """Row ``i`` has the next ``counts[i]`` of the `features` and of their `values`."""

    counts: np.ndarray
    features: np.ndarray
    values: np.ndarray


class Encoder(abc.ABC):
    """Turns a leaf's rows into `size` features, which the model numbers from `first`."""

    first = 0

    def __init__(self, buffer: Buffer, size: int) -> None:
        self.form, self.size = buffer.form(), size

    @abc.abstractmethod
    def encode(self, buffer: Any) -> Entries:
        """The features of rows that are all present, numbered from 0."""


class DenseEncoder(Encoder):
    """A feature for each column, tamed by `tame`, and a last one that says the row is present."""

    def __init__(self, buffer: Dense) -> None:
        super().__init__(buffer, buffer.width + 1)

    @override
    def encode(self, buffer: Dense) -> Entries:
        values = np.ones((len(buffer), self.size), np.float32)
        values[:, :-1] = tame(buffer.values, np)
        values[~np.isfinite(values)] = 0
        features = np.empty(values.shape, np.int32)
        features[:] = np.arange(self.size)
        return Entries(np.full(len(values), self.size), features.ravel(), values.ravel())


class CodeEncoder(Encoder):
    """A feature for each code."""

    def __init__(self, buffer: Codes) -> None:
        super().__init__(buffer, buffer.width)

    @override
    def encode(self, buffer: Codes) -> Entries:
        count = len(buffer)
        codes = buffer.values.astype(np.int32, copy=False)
        return Entries(np.ones(count, np.int64), codes, np.ones(count, np.float32))


class TokenEncoder(Encoder):
    """A feature for each code, divided by the root of their number; a last one for no codes."""

    def __init__(self, buffer: Tokens | NGrams) -> None:
        super().__init__(buffer, buffer.width + 1)

    @override
    def encode(self, buffer: Tokens | NGrams) -> Entries:
        tokens = buffer.tokens()
        counts, codes = lengths_of(tokens.offsets), tokens.codes.astype(np.int32, copy=False)
        if not counts.all():
            codes = np.insert(codes, tokens.offsets[:-1][counts == 0], self.size - 1)
            counts = np.maximum(counts, 1)
        return Entries(counts, codes, (1 / np.sqrt(counts, dtype=np.float32)).repeat(counts))


_ENCODERS: dict[type, Any] = {
    Dense: DenseEncoder,
    Codes: CodeEncoder,
    Tokens: TokenEncoder,
    NGrams: TokenEncoder,
}


def encoder_for(buffer: Buffer) -> Encoder:
    """The encoder for a kind of leaf."""
    if type(buffer) not in _ENCODERS:
        raise StructureError(f"no encoder reads a leaf of {type(buffer).__name__}")
    return _ENCODERS[type(buffer)](buffer)


def tame(numbers: Any, library: Any) -> Any:
    """Keep ordinary numbers, and bring extreme ones within a few hundred; in numpy or torch."""
    return library.asinh(numbers / _KNEE) * _KNEE
