"""The leaf node."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, override

import numpy as np

from jsonmill.nodes.base import Node
from jsonmill.nodes.buffers import Buffer, Dense
from jsonmill.nodes.offsets import Rows, pick
from jsonmill.nodes.tensors import detach_to_numpy, is_tensor
from jsonmill.tree.errors import StructureError, brief
from jsonmill.tree.paths import Path


class ArrayNode(Node):
    """One row for each observation.

    Parameters
    ----------
    data : array of shape (nobs, width), `Codes`, `Tokens` or `NGrams`
        A flat array is one number for each row.
    present : boolean array of shape (nobs,), optional
        False for the rows that are missing.
    metadata, shared : optional
        See `Node`.

    >>> ArrayNode([[1, 2], [3, 4]], present=[True, False]).to_dense()
    array([[1., 2.],
           [0., 0.]], dtype=float32)
    """

    buffer: Buffer
    present: Any

    def __init__(
        self,
        data: Any,
        present: Any = None,
        *,
        metadata: Sequence[Any] | None = None,
        shared: Mapping[str, Any] | None = None,
    ) -> None:
        self.buffer = data if isinstance(data, Buffer) else Dense(_floats(data))
        self.buffer.check()
        count = len(self.buffer)
        flags = np.ones(count, bool) if present is None else np.asarray(detach_to_numpy(present))
        if flags.shape != (count,) or (count and flags.dtype != bool):
            raise StructureError(f"present must be {count} booleans, not {brief(present)}")
        self.present = flags.astype(bool, copy=False)
        self.device = data.device if is_tensor(data) else None
        super().__init__(metadata, shared)

    @classmethod
    def trusted(cls, buffer: Buffer, present: np.ndarray) -> ArrayNode:
        """A node from parts that are known to be right, with no checks."""
        node = cls.__new__(cls)
        node.buffer, node.present = buffer, present
        return node

    @property
    def data(self) -> Any:
        """The array of a dense leaf; otherwise its `Codes`, `Tokens` or `NGrams`."""
        return self.buffer.values if type(self.buffer) is Dense else self.buffer

    @property
    def width(self) -> int:
        """The number of columns that `to_dense` gives."""
        return self.buffer.width

    def column_names(self) -> list[str]:
        """A name for each column of `to_dense`: the extractor's, or else its number."""
        names = None if self.mark is None else self.mark.names
        named = names is not None and len(names) == self.width
        return list(map(str, names if named and names else range(self.width)))

    def filled(self) -> tuple[np.ndarray, Buffer]:
        """The positions of the rows that are present, and a numpy buffer of those alone."""
        node = self.numpy()
        rows = node.present.nonzero()[0]
        return rows, node.buffer if len(rows) == len(node) else node.buffer.take(rows)

    def to_dense(self) -> np.ndarray:
        """An array of shape (nobs, width): codes are one-hot, and missing rows are zeros."""
        node = self.numpy()
        dense = node.buffer.to_dense()
        dense[~node.present] = 0
        return dense

    def __len__(self) -> int:
        return len(self.present)

    @override
    def form(self) -> str:
        return self.buffer.form()

    @override
    def caption(self) -> str:
        absent = len(self) - int(self.present.sum())
        return super().caption() + (f", {absent:,} missing" if absent else "")

    @override
    def _take(self, rows: Rows) -> ArrayNode:
        return ArrayNode.trusted(self.buffer.take(rows), pick(self.present, rows))

    @override
    def _join(self, parts: Sequence[ArrayNode], path: Path) -> ArrayNode:
        buffer = self.buffer.join([part.buffer for part in parts])
        return ArrayNode.trusted(buffer, np.concatenate([part.present for part in parts]))

    @override
    def _equals(self, other: ArrayNode) -> bool:
        if not np.array_equal(self.present, other.present):
            return False
        rows = self.present.nonzero()[0]
        return self.buffer.take(rows).equals(other.buffer.take(rows))

    @override
    def _map_arrays(self, change: Callable[[Any], Any]) -> ArrayNode:
        return ArrayNode.trusted(self.buffer.map_arrays(change), change(self.present))


def _floats(data: Any) -> Any:
    if not is_tensor(data):
        try:
            data = np.asarray(data, getattr(data, "dtype", np.float32))
            data = data if data.dtype == np.float64 else data.astype(np.float32, copy=False)
        except (TypeError, ValueError) as error:
            raise StructureError(
                f"dense data must be rows of numbers, not {brief(data)}"
            ) from error
    return data[:, None] if data.ndim == 1 else data
