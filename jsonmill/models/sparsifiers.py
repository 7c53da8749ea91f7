"""Sparsifiers: each gives the rows of one kind of leaf as sparse features.

A missing row has no features, and every present row has some. The learned vector for a missing
value is therefore part of its level's bias, and missing values cost no time.
"""

import abc
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple, override

import numpy as np

from jsonmill.nodes import Codes, NGrams, Tokens
from jsonmill.nodes.buffers import Buffer, Dense
from jsonmill.nodes.offsets import from_lengths
from jsonmill.tree.errors import StructureError
from jsonmill.tree.jit import kernel

# Numbers pass almost unchanged up to this size, and grow logarithmically beyond.
_KNEE = 4
# From so many tokens on, a row repeats enough of them for one entry each to pay.
_LONG = 256
_ONE, _UNIT = np.ones(1, np.int64), np.ones(1, np.float32)

#: Values, and each row's offsets into them; without offsets, every row has equally many.
type Trait = tuple[np.ndarray, np.ndarray | None]


class Entries(NamedTuple):
    """Row ``i`` has the next ``counts[i]`` of the `features` and of their `values`."""

    counts: np.ndarray
    features: np.ndarray
    values: np.ndarray


class Sparsifier(abc.ABC):
    """Turns a leaf's rows into `size` features. `sparsifier_for` picks one for a buffer."""

    size: int

    @abc.abstractmethod
    def entries(self, buffer: Any) -> Entries:
        """The features of rows that are all present, numbered from 0."""

    def traits(self, buffer: Any) -> Iterator[Trait]:
        """All that tells these rows apart. A subclass may know something quicker to compare."""
        counts, features, values = self.entries(buffer)
        yield features, from_lengths(counts)
        yield values, from_lengths(counts)


@functools.singledispatch
def sparsifier_for(buffer: Buffer) -> Sparsifier:
    """The sparsifier of a leaf's buffer. ``sparsifier_for.register(kind, make)`` adds one."""
    raise StructureError(
        f"no sparsifier reads a leaf of {type(buffer).__name__}; register one with "
        "jsonmill.models.sparsifier_for, or give build_model a module for its path in modules="
    )


class DenseSparsifier(Sparsifier):
    """A feature for each column, tamed by `tame`, and a last one that says the row is present."""

    def __init__(self, buffer: Dense) -> None:
        self.size = buffer.width + 1
        # Repeating an array is the quickest way to fill a short one.
        self._size, self._features = np.array([self.size]), np.arange(self.size, dtype=np.int32)

    def matrix(self, buffer: Dense) -> np.ndarray:
        """The features as an array of shape (rows, size)."""
        values = np.empty((len(buffer), self.size), np.float32)
        _finish_rows(tame(buffer.values, np).astype(np.float32, order="C", copy=False), values)
        return values

    @override
    def entries(self, buffer: Dense) -> Entries:
        count = len(buffer)
        features = self._features[None].repeat(count, 0).ravel()
        return Entries(self._size.repeat(count), features, self.matrix(buffer).ravel())

    @override
    def traits(self, buffer: Dense) -> Iterator[Trait]:
        yield buffer.values, None


class CodeSparsifier(Sparsifier):
    """A feature for each code."""

    def __init__(self, buffer: Codes) -> None:
        self.size = buffer.width

    @override
    def entries(self, buffer: Codes) -> Entries:
        count = len(buffer)
        return Entries(_ONE.repeat(count), buffer.values, _UNIT.repeat(count))

    @override
    def traits(self, buffer: Codes) -> Iterator[Trait]:
        yield buffer.values, None


class TokenSparsifier(Sparsifier):
    """A feature for each code, divided by the root of their number; a last one for no codes."""

    def __init__(self, buffer: Tokens | NGrams) -> None:
        self.size = buffer.width + 1

    @override
    def entries(self, buffer: Tokens | NGrams) -> Entries:
        tokens = buffer.tokens()
        counts, codes = tokens.offsets[1:] - tokens.offsets[:-1], tokens.codes
        if not counts.all():
            codes = np.insert(
                codes.astype(np.int32), tokens.offsets[:-1][counts == 0], self.size - 1
            )
            counts = np.maximum(counts, 1)
        shares = 1 / np.sqrt(counts, dtype=np.float32)
        if len(codes) < _LONG or counts.max() < _LONG:
            return Entries(counts, codes, shares.repeat(counts))
        merged = Entries(counts.astype(np.int64), codes.astype(np.int32), shares.repeat(counts))
        end = _merge_repeats(*merged, np.zeros(self.size, np.int64))
        return Entries(merged.counts, merged.features[:end], merged.values[:end])

    @override
    def traits(self, buffer: Tokens | NGrams) -> Iterator[Trait]:
        if isinstance(buffer, NGrams):
            yield buffer.strings.data, buffer.strings.offsets
        else:
            yield buffer.codes, buffer.offsets


sparsifier_for.register(Dense, DenseSparsifier)
sparsifier_for.register(Codes, CodeSparsifier)
sparsifier_for.register(Tokens | NGrams, TokenSparsifier)


def tame(numbers: Any, library: Any) -> Any:
    """Keep ordinary numbers, and bring extreme ones within a few hundred; in numpy or torch."""
    return library.asinh(numbers / _KNEE) * _KNEE


@kernel(boundscheck=True)
def _merge_repeats(
    counts: np.ndarray, codes: np.ndarray, values: np.ndarray, ends: np.ndarray
) -> int:
    """Add up the entries of each code in each long row, in place. Gives how many are left."""
    read = written = 0
    for row in range(len(counts)):
        first, is_long = written, counts[row] >= _LONG
        for entry in range(read, read + counts[row]):
            code, value = codes[entry], values[entry]
            if is_long and ends[code] > first:
                values[ends[code] - 1] += 1
            else:
                codes[written], values[written] = code, 1 if is_long else value
                written += 1
                ends[code] = written
        if is_long:
            values[first:written] /= np.float32(np.sqrt(counts[row]))
        read, counts[row] = read + counts[row], written - first
    return written


@kernel
def _finish_rows(numbers: np.ndarray, rows: np.ndarray) -> None:
    """Copy the finite numbers, with zeros for the others, and end each row in a 1."""
    for row in range(len(rows)):
        for column in range(numbers.shape[1]):
            number = numbers[row, column]
            rows[row, column] = number if np.isfinite(number) else 0
        rows[row, -1] = 1
