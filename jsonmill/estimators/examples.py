"""What an estimator is given, as labelled documents."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import chain, compress
from typing import Any

import attrs
import numpy as np

from jsonmill.columns.values import as_json
from jsonmill.nodes import Node, catobs
from jsonmill.nodes.tensors import detach_to_numpy
from jsonmill.schema import infer_schema
from jsonmill.sources.documents import as_source
from jsonmill.sources.source import each_column
from jsonmill.storage.datasets.dataset import Dataset
from jsonmill.storage.datasets.labels import label_keys, labels_of
from jsonmill.tree.errors import LabelError, SkippedWarning, brief


@attrs.frozen
class Examples:
    """Documents with their labels and weights. Those without a label are left out.

    Attributes
    ----------
    data : Source, Node or data set on disk
        All the documents.
    rows : int array
        Those that have a label, to which `labels` and `weights` belong.
    label : str or None
        The path of the labels, if they are inside the documents.
    """

    data: Any
    count: int
    rows: np.ndarray
    labels: list[Any]
    weights: np.ndarray
    label: str | None
    unlabelled: int

    @classmethod
    def of(cls, docs: Any, y: Any, sample_weight: Any = None) -> Examples:
        """Read the labels, and keep the documents if they could be read only once."""
        if is_extracted(docs := joined(docs)):
            data, labels = docs, _stored_labels(docs, y)
            y = getattr(docs, "label", None) if y is None else y
        else:
            data = as_source(docs)
            data = data if data.reiterable else as_source(list(data))
            labels = _labels(data, y)
        if hasattr(docs, "__len__"):
            check_count(len(docs), len(labels))
        weights = _weights(sample_weight, len(labels))
        known = [as_json(label) is not None for label in labels]
        if not any(known):
            _refuse_unlabelled(data, y, len(labels))
        if unlabelled := known.count(False):
            message = f"{unlabelled:,} of {len(known):,} documents have no label, and are left out"
            warnings.warn(message, SkippedWarning, stacklevel=3)
        rows = np.flatnonzero(np.array(known) & (weights > 0))
        if not len(rows):
            raise LabelError("every document with a label has a sample weight of zero")
        label = y if isinstance(y, str) else None
        kept = [labels[row] for row in rows.tolist()]
        return cls(data, len(labels), rows, kept, weights[rows], label, unlabelled)

    @property
    def documents(self) -> Any:
        """The documents that have a label, to be read as often as need be."""
        return self.data if len(self.rows) == self.count else _Chosen(self)


@attrs.frozen
class _Chosen:
    examples: Examples

    def __iter__(self) -> Iterator[Any]:
        chosen = np.zeros(self.examples.count, bool)
        chosen[self.examples.rows] = True
        count = 0
        for column in self.examples.data.columns():
            yield from compress(column.inputs(), chosen[count : count + len(column)])
            count += len(column)
        check_count(count, self.examples.count)


def is_extracted(docs: Any) -> bool:
    """Whether documents have been extracted already: a node, or a data set on disk."""
    return isinstance(docs, Node | Dataset)


def joined(docs: Any) -> Any:
    """A list of nodes as one node: that is how scikit-learn cuts extracted documents into folds."""
    is_nodes = isinstance(docs, list) and docs and all(isinstance(doc, Node) for doc in docs)
    return catobs(docs) if is_nodes else docs


def check_count(documents: int, labels: int) -> None:
    """Refuse labels that do not line up with the documents."""
    if documents != labels:
        raise LabelError(f"there are {documents:,} documents, but {labels:,} labels")


def _labels(source: Any, y: Any) -> list[Any]:
    if isinstance(y, str):
        return list(chain.from_iterable(each_column(source, partial(labels_of, path=y))))
    if y is None:
        raise LabelError("y is needed: one label for each document, or the path of the labels")
    y = detach_to_numpy(y)
    if hasattr(y, "to_pylist") and not hasattr(y, "columns"):
        return y.to_pylist()
    if hasattr(y, "shape"):
        array = np.asanyarray(y)
        if array.shape[1:] not in ((), (1,)):
            shape = array.shape
            raise LabelError(f"y is one label for each document, not an array of shape {shape}")
        if array.dtype.kind == "f" and hasattr(y, "to_list"):
            return y.to_list()  # numpy makes floats of a series of integers with a gap.
        return list(array.ravel()) if array.dtype.kind in "mM" else array.ravel().tolist()
    if isinstance(y, dict | set | bytes):
        raise TypeError(f"y is one label for each document, in order, not {brief(y)}")
    return list(y)


def _stored_labels(data: Any, y: Any) -> list[Any]:
    if y is not None and not isinstance(y, str):
        return _labels(None, y)
    stored = getattr(data, "label", None)
    if stored is None or (y is not None and label_keys(y) != label_keys(stored)):
        raise LabelError("these extracted documents do not hold those labels; give them as y")
    return _labels(None, data.labels)


def _weights(sample_weight: Any, count: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(count)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (count,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise LabelError(f"sample_weight must be {count:,} finite numbers, none below zero")
    return weights


def _refuse_unlabelled(data: Any, y: Any, count: int) -> None:
    if count and isinstance(y, str) and not is_extracted(data):
        # A mistyped path raises here, and is offered the nearest one.
        infer_schema(data)[y]
    raise LabelError("no document has a label" if count else "there are no documents")
