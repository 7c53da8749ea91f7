"""Which rows of a table are whose, and how a `state_dict` says so."""

from typing import NamedTuple

import torch
from torch import Tensor

#: In a `state_dict`, this comes before the name of a leaf or a bias.
ROWS_OF = "rows of "
_BYTES = 5


class Span(NamedTuple):
    """The rows of one leaf or bias, and a fingerprint of what its codes mean, if it has codes.

    Codes that word vectors or a user's module read have a meaning, and no rows.
    """

    start: int
    stop: int
    meaning: str | None = None

    @property
    def rows(self) -> range:
        """The positions in the table."""
        return range(self.start, self.stop)

    def has_other_codes_than(self, other: Span) -> bool:
        """Whether the two are known not to stand for the same things."""
        return self.meaning != other.meaning and None not in (self.meaning, other.meaning)

    def to_tensor(self) -> Tensor:
        """The span as bytes, which stay exact when a `state_dict` is cast to 16 bits."""
        ends = self.start.to_bytes(_BYTES) + self.stop.to_bytes(_BYTES)
        return torch.tensor([*ends, *(self.meaning or "").encode()], device="cpu")

    @classmethod
    def from_tensor(cls, tensor: Tensor) -> Span:
        """The opposite of `to_tensor`. An average of several state dicts has made floats of it."""
        raw = bytes(map(round, tensor.tolist()))
        start, stop = int.from_bytes(raw[:_BYTES]), int.from_bytes(raw[_BYTES : 2 * _BYTES])
        return cls(start, stop, raw[2 * _BYTES :].decode() or None)


def is_bookkeeping(key: str) -> bool:
    """Whether an entry of a model's `state_dict` only says where a part's rows are."""
    return key.rpartition(".")[2].startswith(ROWS_OF)


def other_codes(key: str) -> str:
    """What to say of weights whose codes mean other things."""
    return (
        f"{key} come from an extractor with other codes; delete the keys of that part, "
        "and load with strict=False, to leave it as it is"
    )
