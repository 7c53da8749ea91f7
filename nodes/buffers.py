"""What a leaf can hold: dense numbers, one code for each row, or several tokens for each row."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, Self, override

import attrs
import numpy as np

from jsonmill.nodes import offsets as segments
from jsonmill.nodes.tensors import concatenate, detach_to_numpy, is_tensor
from jsonmill.tree.errors import StructureError
from jsonmill.tree.registry import register


class Buffer(abc.ABC):
    """The rows of an `ArrayNode`. Each stands for a vector of `width` numbers."""

    width: int

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def form(self) -> str:
        """A description without the data. Buffers of one form can be joined."""

    @abc.abstractmethod
    def take(self, rows: segments.Rows) -> Buffer:
        """The rows at these positions."""

    @abc.abstractmethod
    def join(self, parts: Sequence[Any]) -> Buffer:
        """The rows of several buffers of this form."""

    @abc.abstractmethod
    def spread(self, rows: np.ndarray, count: int) -> Buffer:
        """A buffer of `count` rows: these at ascending `rows`, and blanks between them."""

    @abc.abstractmethod
    def to_list(self, names: Sequence[Any]) -> list[Any]:
        """The rows as Python values, with each code as its name."""

    @abc.abstractmethod
    def map_arrays(self, change: Callable[[Any], Any]) -> Buffer:
        """The same buffer, with each array that a model reads passed through `change`."""

    @abc.abstractmethod
    def to_dense(self) -> np.ndarray:
        """A new array of shape (rows, width)."""

    @abc.abstractmethod
    def arrays(self) -> tuple[Any, ...]:
        """The arrays that a model reads."""

    def to_dense_tensor(self, dtype: Any) -> Any:
        """`to_dense` for a buffer on tensors. Codes become floats of `dtype`."""
        raise NotImplementedError

    @property
    def device(self) -> Any:
        """The torch device of the arrays, or None while they are numpy's."""
        return next((array.device for array in self.arrays() if is_tensor(array)), None)

    def check(self) -> None:  # noqa: B027
        """Raise a `StructureError` if the buffer breaks an invariant."""

    def equals(self, other: Buffer) -> bool:
        """Whether a buffer of the same form holds the same rows."""
        pairs = zip(self.arrays(), other.arrays())
        return all(np.array_equal(ours, theirs, equal_nan=True) for ours, theirs in pairs)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self)} rows of {self.form()})"


@register
@attrs.define(eq=False, repr=False)
class Dense(Buffer):
    """Floats of shape (rows, width)."""

    values: Any

    @property
    @override
    def width(self) -> int:  # type: ignore[override]
        return self.values.shape[1]

    def __len__(self) -> int:
        return len(self.values)

    @override
    def form(self) -> str:
        return "1 number" if self.width == 1 else f"{self.width} numbers"

    @override
    def take(self, rows: segments.Rows) -> Dense:
        return Dense(segments.pick(self.values, rows))

    @override
    def join(self, parts: Sequence[Self]) -> Dense:
        return Dense(concatenate([part.values for part in parts]))

    @override
    def spread(self, rows: np.ndarray, count: int) -> Dense:
        return Dense(_among_zeros(self.values, rows, count))

    @override
    def to_list(self, names: Sequence[Any]) -> list[Any]:
        # By way of text, so that a float32 0.1 does not show as 0.10000000149.
        values = self.values.astype(str).astype(float)
        return (values[:, 0] if self.width == 1 else values).tolist()

    @override
    def to_dense_tensor(self, dtype: Any) -> Any:
        return self.values

    @override
    def map_arrays(self, change: Callable[[Any], Any]) -> Dense:
        return Dense(change(self.values))

    @override
    def arrays(self) -> tuple[Any, ...]:
        return (self.values,)

    @override
    def to_dense(self) -> np.ndarray:
        return self.values.copy()

    @override
    def check(self) -> None:
        if self.values.ndim != 2:
            raise StructureError(f"dense data has shape (rows, width), not {self.values.shape}")


def _among_zeros(values: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    spread = np.zeros((count, *values.shape[1:]), values.dtype)
    spread[rows] = values
    return spread


def _as_codes(values: Any) -> Any:
    if type(values) is not list:
        return values
    # Anything but integers keeps its type, for `check` to refuse.
    return np.array(values, np.int64 if all(type(each) is int for each in values) else None)


@register
@attrs.define(eq=False, repr=False)
class Codes(Buffer):
    """One of `width` codes for each row: a category, a word or a word piece.

    Attributes
    ----------
    values : integer array of shape (rows,)
    width : int
    pad : int, optional
        The code that `BagNode.to_padded` fills with. By default it is `width`, which no row has.
    vectors : float array of shape (width, dim), optional
        Embeddings for a model to start from.
    frozen : bool
        Whether the model keeps `vectors` as they are.
    """

    values: Any = attrs.field(converter=_as_codes)
    width: int
    pad: int | None = None
    vectors: np.ndarray | None = None
    frozen: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(detach_to_numpy(self.values), dtype, copy=copy)

    @override
    def form(self) -> str:
        return f"one of {self.width} codes"

    def _holding(self, values: Any) -> Codes:
        return Codes(values, self.width, self.pad, self.vectors, self.frozen)

    @override
    def take(self, rows: segments.Rows) -> Codes:
        return self._holding(segments.pick(self.values, rows))

    @override
    def join(self, parts: Sequence[Self]) -> Codes:
        return self._holding(np.concatenate([part.values for part in parts]))

    @override
    def spread(self, rows: np.ndarray, count: int) -> Codes:
        return self._holding(_among_zeros(self.values, rows, count))

    @override
    def to_list(self, names: Sequence[Any]) -> list[Any]:
        return [names[code] for code in self.values.tolist()]

    @override
    def to_dense_tensor(self, dtype: Any) -> Any:
        dense = self.values.new_zeros((len(self), self.width), dtype=dtype)
        return dense.scatter_(1, self.values.long()[:, None], 1)

    @override
    def map_arrays(self, change: Callable[[Any], Any]) -> Codes:
        return self._holding(change(self.values))

    @override
    def arrays(self) -> tuple[Any, ...]:
        return (self.values,)

    @override
    def to_dense(self) -> np.ndarray:
        dense = np.zeros((len(self), self.width), np.float32)
        dense[np.arange(len(self)), self.values] = 1
        return dense

    @override
    def check(self) -> None:
        _check_codes(self.values, self.width)


@register
@attrs.define(eq=False, repr=False)
class Tokens(Buffer):
    """Any number of codes for each row, which stands for the count of each code.

    Row ``i`` holds ``codes[offsets[i]:offsets[i + 1]]``. `scheme` says what the codes mean.
    """

    codes: Any = attrs.field(converter=_as_codes)
    offsets: Any = attrs.field(converter=_as_codes)
    width: int
    scheme: str = "tokens"

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @override
    def form(self) -> str:
        return f"{self.scheme} in {self.width} codes"

    def tokens(self) -> Tokens:
        """This buffer; `NGrams` has the same method."""
        return self

    @override
    def take(self, rows: segments.Rows) -> Tokens:
        offsets, elements = segments.take(self.offsets, rows)
        return Tokens(segments.pick(self.codes, elements), offsets, self.width, self.scheme)

    @override
    def join(self, parts: Sequence[Any]) -> Tokens:
        parts = [part.tokens() for part in parts]
        codes = np.concatenate([part.codes for part in parts])
        offsets = segments.join([part.offsets for part in parts])
        return Tokens(codes, offsets, self.width, self.scheme)

    @override
    def spread(self, rows: np.ndarray, count: int) -> Tokens:
        return attrs.evolve(self, offsets=segments.spread(self.offsets, rows, count))

    @override
    def to_list(self, names: Sequence[Any]) -> list[Any]:
        return segments.split([names[code] for code in self.codes.tolist()], self.offsets)

    @override
    def to_dense_tensor(self, dtype: Any) -> Any:
        import torch

        owners = torch.repeat_interleave(self.offsets.diff(), output_size=len(self.codes))
        dense = self.codes.new_zeros((len(self), self.width), dtype=dtype)
        return dense.index_put_((owners, self.codes.long()), dense.new_ones(()), accumulate=True)

    @override
    def map_arrays(self, change: Callable[[Any], Any]) -> Tokens:
        return Tokens(change(self.codes), change(self.offsets), self.width, self.scheme)

    @override
    def arrays(self) -> tuple[Any, ...]:
        return self.codes, self.offsets

    @override
    def to_dense(self) -> np.ndarray:
        dense = np.zeros((len(self), self.width), np.float32)
        np.add.at(dense, (segments.owners(self.offsets), self.codes), np.float32(1))
        return dense

    @override
    def check(self) -> None:
        _check_codes(self.codes, self.width)
        segments.checked(detach_to_numpy(self.offsets), len(self.codes))


def _check_codes(codes: np.ndarray, width: int) -> None:
    if not isinstance(codes := detach_to_numpy(codes), np.ndarray):
        raise StructureError(
            f"codes are a list, an array or a tensor, not a {type(codes).__name__}"
        )
    if codes.ndim != 1 or codes.dtype.kind not in "iu":
        raise StructureError(f"codes are a flat array of integers, not {codes.dtype}{codes.shape}")
    if len(codes) and not 0 <= codes.min() <= codes.max() < width:
        raise StructureError(f"codes must be from 0 to {width - 1}")
