"""The leaf node."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, override

import numpy as np

from jsonmill.nodes.base import Node
from jsonmill.nodes.buffers import Buffer, Codes, Dense
from jsonmill.nodes.ngrams import NGrams
from jsonmill.nodes.offsets import Rows, pick
from jsonmill.nodes.tensors import detach_to_numpy, is_tensor, placed
from jsonmill.tree.errors import StructureError, brief
from jsonmill.tree.paths import Path
from jsonmill.tree.printer import PREVIEWED, preview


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

    role = "leaf"

    buffer: Buffer
    present: Any
    # The type that `to` cast to, which a leaf of codes has no floats to show.
    _dtype: Any = None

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
        self.device = self.buffer.device
        self.present = placed(flags.astype(bool, copy=False), self.device)
        if self.device is not None:
            self.buffer = self.buffer.map_arrays(lambda array: placed(array, self.device))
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

    @property
    def is_named(self) -> bool:
        """Whether the extractor has names for the columns."""
        names = None if self.mark is None else self.mark.names
        return names is not None and len(names) == self.width

    def _names(self) -> Sequence[Any]:
        return self.mark.names if self.is_named else range(self.width)  # type: ignore

    @override
    def column_names(self) -> list[str]:
        """A name for each column of `to_dense`: the extractor's, or else its number."""
        return list(map(str, self._names()))

    def filled(self) -> tuple[np.ndarray, Buffer]:
        """The positions of the rows that are present, and a numpy buffer of those alone."""
        node = self.numpy()
        rows = node.present.nonzero()[0]
        return rows, node.buffer if len(rows) == len(node) else node.buffer.take(rows)

    def compact(self) -> tuple[np.ndarray, ArrayNode]:
        """`filled` as a bare node, for a leaf whose mask is numpy's."""
        rows, buffer = self.filled()
        return rows, ArrayNode.trusted(buffer, np.ones(len(rows), bool))

    def hashed(self) -> ArrayNode:
        """This leaf with `Tokens` in place of `NGrams`, so that no reader need hash them."""
        if not isinstance(self.buffer, NGrams):
            return self
        return self._pass_on(self._like(self.buffer.tokens(), self.present))

    @override
    def to_dense(self) -> Any:
        if self.device is None:
            dense = self.buffer.to_dense()
            dense[~self.present] = 0
            return dense
        import torch

        dense = self.buffer.to_dense_tensor(self._dtype or torch.float32)
        return dense.where(self.present[:, None], 0)

    def to_ids(self) -> Any:
        """The codes as int64 of shape (nobs,), for an ``nn.Embedding(leaf.width + 1, dim)``.

        A missing row has the id `width`. An unseen value has a code of its own already.

        >>> from jsonmill import ExtractCategorical
        >>> ExtractCategorical(["a", "b"]).batch(["a", "z", None]).to_ids()
        array([0, 2, 3])
        """
        if not isinstance(self.buffer, Codes):
            is_dense = isinstance(self.buffer, Dense)
            remedy = "to_dense()" if is_dense else "data.tokens() for an nn.EmbeddingBag"
            raise StructureError(f"a leaf of {self.form()} has no one id for a row; use {remedy}")
        if self.device is None:
            return np.where(self.present, self.buffer.values.astype(np.int64), self.width)
        return self.buffer.values.long().where(self.present, self.width)

    @override
    def to_list(self) -> list[Any]:
        rows, buffer = self.filled()
        values = dict(zip(rows.tolist(), buffer.to_list(self._names())))
        return list(map(values.get, range(len(self))))

    def __len__(self) -> int:
        return len(self.present)

    @override
    def form(self) -> str:
        return self.buffer.form()

    def _missing(self) -> int:
        return 0 if getattr(self.present, "is_meta", False) else len(self) - int(self.present.sum())

    @override
    def caption(self) -> str:
        return super().caption() + (f", {absent:,} missing" if (absent := self._missing()) else "")

    @override
    def preview(self) -> str:
        if getattr(self.device, "type", None) == "meta":
            return ""
        return preview(self.numpy()[:PREVIEWED].to_list(), len(self))

    def _like(self, buffer: Buffer, present: Any) -> ArrayNode:
        node = ArrayNode.__new__(ArrayNode)
        node.buffer, node.present = buffer, present
        if self._dtype is not None:
            node._dtype = self._dtype
        return node

    @override
    def _take(self, rows: Rows) -> ArrayNode:
        return self._like(self.buffer.take(rows), pick(self.present, rows))

    @override
    def _join(self, parts: Sequence[ArrayNode], path: Path) -> ArrayNode:
        buffer = self.buffer.join([part.buffer for part in parts])
        return self._like(buffer, np.concatenate([part.present for part in parts]))

    @override
    def _equals(self, other: ArrayNode) -> bool:
        (rows, ours), (others, theirs) = self.filled(), other.filled()
        return np.array_equal(rows, others) and ours.equals(theirs)

    @override
    def _map_arrays(self, change: Callable[[Any], Any], children: Mapping[str, Node]) -> ArrayNode:
        return self._like(self.buffer.map_arrays(change), change(self.present))


def _floats(data: Any) -> Any:
    if is_tensor(data):
        data = data if data.is_floating_point() else data.float()
    else:
        try:
            data = np.asarray(data, getattr(data, "dtype", np.float32))
            data = data if data.dtype == np.float64 else data.astype(np.float32, copy=False)
        except (TypeError, ValueError) as error:
            raise StructureError(
                f"dense data must be rows of numbers, not {brief(data)}"
            ) from error
    return data[:, None] if data.ndim == 1 else data
