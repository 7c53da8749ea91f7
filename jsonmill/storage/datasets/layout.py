"""A node as the flat arrays of a shard, named by their place in the data set's empty node."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from jsonmill.nodes import ArrayNode, BagNode, Codes, NGrams, Node, ProductNode, Strings, Tokens
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.buffers import Buffer, Dense
from jsonmill.nodes.sites import sites
from jsonmill.nodes.sparse import checked_rows, spread
from jsonmill.storage.saved.container import dumps
from jsonmill.tree.errors import StorageError, StructureError
from jsonmill.tree.paths import format_path
from jsonmill.tree.walk import walk


def flatten(node: Node, metadata: bool = True) -> dict[str, np.ndarray]:
    """The arrays of a node. The number in each name counts the nodes, parents first."""
    arrays: dict[str, np.ndarray] = {}
    parts = list(walk(node))
    # All parts or none, since shards with the same arrays are read together.
    is_sparse = _is_mostly_sparse([each for _, each in parts])
    for number, (path, each) in enumerate(parts):
        try:
            if is_sparse and each.role in ("leaf", "bag") and not each.is_subclass:
                held, compact = each.compact()
                own = _own_arrays(compact) | {"rows": held}
            else:
                own = _own_arrays(each)
            if metadata and each.metadata is not None:
                rows = list(map(dumps, each.metadata))
                own["metadata"] = np.frombuffer(b"".join(rows), np.uint8)
                own["metadata_offsets"] = segments.from_sized(rows)
        except StorageError as error:
            raise StorageError(f"in the node at {format_path(path)}: {error}") from None
        arrays |= {f"{number}.{name}": array for name, array in own.items()}
    return arrays


def _is_mostly_sparse(parts: list[Node]) -> bool:
    stored = sum(len(each) for each in parts if each.role != "product")
    return 10 * sum(len(each) for each in parts if each.is_sparse) > 9 * stored


def _own_arrays(node: Node) -> dict[str, np.ndarray]:
    if node.per_observation:
        raise StorageError(
            f"a data set cannot hold {type(node).__name__}.{node.per_observation[0]}; "
            "keep values for each observation in a leaf or in the metadata"
        )
    if isinstance(node, ProductNode):
        return {}
    if isinstance(node, BagNode):
        weights = {} if node.weights is None else {"weights": node.weights}
        return {"offsets": np.asarray(node.offsets, np.int64), **weights}
    if not isinstance(node, ArrayNode):
        raise StorageError(f"a data set cannot hold a {type(node).__name__}")
    buffer = node.buffer
    if isinstance(buffer, Dense | Codes):
        return {"present": node.present, "values": buffer.values}
    if isinstance(buffer, NGrams):
        name, values, offsets = "text", buffer.strings.data, buffer.strings.offsets
    elif isinstance(buffer, Tokens):
        name, values, offsets = "codes", buffer.codes, buffer.offsets
    else:
        raise StorageError(f"a data set cannot hold a {type(buffer).__name__}")
    return {"present": node.present, name: values, f"{name}_offsets": np.asarray(offsets, np.int64)}


class Reader(Protocol):
    """Gives the part of each array that a span covers. A span is the reader's own notion."""

    def __contains__(self, name: str) -> bool: ...

    def count(self, span: Any) -> int:
        """The number of rows in a span."""

    def rows(self, name: str, span: Any) -> np.ndarray:
        """The rows of an array."""

    def offsets(self, name: str, span: Any) -> tuple[np.ndarray, Any]:
        """The offsets of the rows, and the span of the elements that they hold."""

    def held(self, name: str, span: Any) -> tuple[np.ndarray, Any]:
        """Where in a span lie the rows that an array lists, and their span among the listed."""

    def objects(self, content: np.ndarray, offsets: np.ndarray) -> list[Any] | None:
        """The metadata in some bytes."""


def assemble(empty: Node, reader: Reader, span: Any, numbers: Iterator[int] | None = None) -> Node:
    """A node like `empty`, on the arrays that a reader gives."""
    numbers = numbers or itertools.count()
    at = f"{next(numbers)}."
    held, own = reader.held(at + "rows", span) if at + "rows" in reader else (None, span)
    node: Node
    if isinstance(empty, ArrayNode):
        buffer = _buffer(empty.buffer, reader, own, at)
        node = ArrayNode.trusted(buffer, reader.rows(at + "present", own))
    elif isinstance(empty, BagNode):
        offsets, items = reader.offsets(at + "offsets", own)
        child = empty.instances
        node = BagNode.trusted(
            None if child is None else assemble(child, reader, items, numbers), offsets
        )
        if at + "weights" in reader:
            node.weights = reader.rows(at + "weights", items)
    else:
        children = {k: assemble(c, reader, span, numbers) for k, c in empty.children.items()}
        node = ProductNode.trusted(children, reader.count(span))
    if held is not None:
        node = spread(node, held, reader.count(span))
    node = empty._pass_on(node)
    has_metadata = at + "metadata" in reader
    node.metadata = (
        reader.objects(*_ragged(reader, at + "metadata", span)) if has_metadata else None
    )
    return node


def _buffer(empty: Any, reader: Reader, span: Any, at: str) -> Buffer:
    if type(empty) is Dense:
        return Dense(reader.rows(at + "values", span))
    if type(empty) is Codes:
        values = reader.rows(at + "values", span)
        return Codes(values, empty.width, empty.pad, empty.vectors, empty.frozen)
    if at + "text" in reader:
        return NGrams(
            Strings(*_ragged(reader, at + "text", span)), empty.n, empty.base, empty.width
        )
    return Tokens(*_ragged(reader, at + "codes", span), empty.width, empty.tokens().scheme)


def _ragged(reader: Reader, name: str, span: Any) -> tuple[np.ndarray, np.ndarray]:
    offsets, elements = reader.offsets(name + "_offsets", span)
    return reader.rows(name, elements), offsets


class _Checker:
    """Reads a whole shard, in which a span is the number of rows that an array must have."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = arrays

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def count(self, span: int) -> int:
        return span

    def rows(self, name: str, span: int) -> np.ndarray:
        if len(array := self.arrays[name]) != span:
            raise StructureError(f"the array {name} has {len(array)} rows, not {span}")
        return array

    def offsets(self, name: str, span: int) -> tuple[np.ndarray, int]:
        if (offsets := self.rows(name, span + 1)).dtype != np.int64:
            raise StructureError(f"the array {name} holds {offsets.dtype}, not int64")
        return segments.checked(offsets, offsets[-1]), int(offsets[-1])

    def held(self, name: str, span: int) -> tuple[np.ndarray, int]:
        count = len(self.arrays[name])
        return checked_rows(self.arrays[name], count, span), count

    def objects(self, content: np.ndarray, offsets: np.ndarray) -> None:
        return None


def check(empty: Node, arrays: Mapping[str, np.ndarray], documents: int) -> None:
    """Raise unless arrays make a sound node. They are later read without bounds checks."""
    node = assemble(empty, _Checker(arrays), documents)
    for (_, part), (_, model) in zip(walk(node), walk(empty)):
        each = part.compact()[1] if part.is_sparse else part
        if isinstance(each, ArrayNode):
            ArrayNode(each.buffer, each.present)
        elif isinstance(each, BagNode):
            BagNode(each.data, each.offsets, each.weights)
        if each.form() != model.form():
            raise StructureError(f"expected {model.form()}, not {each.form()}")


def instance_counts(node: Node) -> np.ndarray:
    """For each observation, the number of instances in its bags, at every depth."""
    counts = np.zeros(len(node), np.int64)
    for site in sites(node.numpy()):
        if isinstance(site.node, BagNode):
            rows, offsets = site.node.filled()
            np.add.at(counts, site.owners_of(rows), np.diff(offsets))
    return counts
