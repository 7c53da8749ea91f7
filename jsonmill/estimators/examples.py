"""What an estimator is given, as labelled documents."""

import warnings
from collections.abc import Iterator
from itertools import chain, compress
from typing import Any

import attrs
import numpy as np

from jsonmill.columns.values import as_json
from jsonmill.estimators.items import array_of, item_labels_of
from jsonmill.estimators.splitting import group_codes, moments
from jsonmill.nodes import Node, catobs
from jsonmill.nodes.tensors import detach_to_numpy
from jsonmill.schema import infer_schema
from jsonmill.sources.documents import as_source
from jsonmill.sources.selection import wrapper_hint
from jsonmill.sources.source import each_column
from jsonmill.storage.datasets.dataset import Dataset
from jsonmill.storage.datasets.labels import label_keys, labels_of
from jsonmill.tree.errors import PACKAGE, LabelError, PathError, SkippedWarning, brief
from jsonmill.tree.paths import parse_path


class Paths(list[str]):
    """The paths of several numbers that make one label."""


@attrs.frozen
class Examples:
    """Documents with their labels and weights. Those without a label are left out.

    Attributes
    ----------
    data : Source, Node or data set on disk
        All the documents.
    rows : int array
        Those that have a label, to which `labels`, `weights`, `groups` and `times` belong.
    label : str, list of str or None
        The path of the labels, if they are inside the documents.
    hidden : tuple of str
        The paths that must not be features: those of the labels and of the groups.
    groups, times : array or None
        A code for each row's group, and a number that sorts as its time does.
    """

    data: Any
    count: int
    rows: np.ndarray
    labels: list[Any]
    weights: np.ndarray
    label: str | list[str] | None = None
    unlabelled: int = 0
    hidden: tuple[str, ...] = ()
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        docs: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        whole: bool = False,
    ) -> Examples:
        """Read the labels. With `whole`, a list of values is a label only if none is missing."""
        data = _kept(docs := joined(docs))
        if is_extracted(data):
            labels = _stored_labels(data, y)
            y = data.label if y is None else y
        elif y is None:
            raise LabelError(
                "fit requires y to be passed, but the target y is None: "
                "y is needed, as one label for each document or the path of the labels"
            )
        else:
            labels = _values(data, y)
        if hasattr(docs, "__len__"):
            check_count(len(docs), len(labels))
        weights = _weights(sample_weight, len(labels))
        label = y if isinstance(y, str) else _paths(y) or None
        if array_of(label) is None:
            known = [_is_known(each, whole) for each in labels]
        else:
            known = [any(_is_known(each, whole) for each in items) for items in labels]
        if not any(known):
            _refuse_unlabelled(data, y, len(labels))
        if unlabelled := known.count(False):
            message = f"{unlabelled:,} of {len(known):,} documents have no label, and are left out"
            warnings.warn(message, SkippedWarning, skip_file_prefixes=(PACKAGE,))
        rows = np.flatnonzero(np.array(known) & (weights > 0))
        if not len(rows):
            raise LabelError("every document with a label has a sample weight of zero")

        def beside(name: str, given: Any) -> list[Any]:
            values = _values(data, given, name)
            check_count(len(labels), len(values), f"values of {name}")
            chosen = [values[row] for row in rows.tolist()]
            if all(as_json(value) is None for value in chosen):
                _refuse_unlabelled(data, given, len(labels), f"a value of {name}")
            return chosen

        return cls(
            data,
            len(labels),
            rows,
            [labels[row] for row in rows.tolist()],
            weights[rows],
            label,
            unlabelled,
            (*_paths(y), *_paths(groups)),
            None if groups is None else group_codes(beside("groups", groups)),
            None if time is None else moments(beside("time", time)),
        )

    @classmethod
    def without_labels(cls, docs: Any) -> Examples:
        """All documents, for an estimator that needs no labels."""
        data = _kept(docs := joined(docs))
        count = len(docs) if hasattr(docs, "__len__") else sum(each_column(data, len))
        if not count:
            raise LabelError("there are no documents")
        return cls(data, count, np.arange(count), [None] * count, np.ones(count))

    def observations(self) -> Examples:
        """A row for each label. Those of items count the items of these rows' documents."""
        if array_of(self.label) is None:
            return self
        labels = list(chain.from_iterable(self.labels))
        rows = np.flatnonzero([_is_known(each, isinstance(self.label, list)) for each in labels])
        owners = np.repeat(np.arange(len(self.rows)), list(map(len, self.labels)))[rows]
        return attrs.evolve(
            self,
            data=None,
            count=len(labels),
            rows=rows,
            labels=[labels[row] for row in rows.tolist()],
            weights=self.weights[owners],
            label=None,
            # The items of one document are never split.
            groups=owners if self.groups is None else self.groups[owners],
            times=None if self.times is None else self.times[owners],
        )

    def check_items(self, counts: np.ndarray) -> None:
        """Refuse labels that do not line up with the items that were extracted for these rows."""
        check_count(len(counts), len(self.rows))
        if len(wrong := np.flatnonzero(counts != list(map(len, self.labels)))):
            raise LabelError(
                f"the items with the labels {self.label} are not in an array in every document, "
                f"such as number {self.rows[wrong[0]]:,}"
            )

    def take(self, positions: np.ndarray) -> Examples:
        """Some of the rows, by their rising positions among `rows`."""
        arrays = {name: getattr(self, name) for name in ("rows", "weights", "groups", "times")}
        taken = {name: array[positions] for name, array in arrays.items() if array is not None}
        return attrs.evolve(self, labels=[self.labels[i] for i in positions.tolist()], **taken)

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


def check_count(documents: int, labels: int, what: str = "labels") -> None:
    """Refuse labels that do not line up with the documents."""
    if documents != labels:
        raise LabelError(f"there are {documents:,} documents, but {labels:,} {what}")


def _kept(docs: Any) -> Any:
    """The documents in a form that can be read again."""
    if is_extracted(docs):
        return docs
    source = as_source(docs)
    return source if source.reiterable else as_source(list(source))


def _paths(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else list(given) if isinstance(given, Paths) else []


def _is_known(label: Any, whole: bool) -> bool:
    value = as_json(label)
    if whole and isinstance(value, list):
        return all(as_json(each) is not None for each in value)
    return value is not None


def _values(data: Any, given: Any, name: str = "y") -> list[Any]:
    """A value for each document, from their path or from any container."""
    if paths := _paths(given):
        if is_extracted(data):
            raise LabelError(f"extracted documents have no paths to read; give {name} as an array")
        on_items = name == "y" and array_of(paths) is not None
        read = item_labels_of if on_items else labels_of
        chunks = list(each_column(data, lambda column: [read(column, p) for p in paths]))
        columns = [[each for chunk in chunks for each in chunk[i]] for i in range(len(paths))]
        if isinstance(given, str):
            return columns[0]
        return [list(map(list, zip(*row)) if on_items else row) for row in zip(*columns)]
    given = detach_to_numpy(given)
    if hasattr(given, "to_pylist") and not hasattr(given, "columns"):
        return given.to_pylist()
    if hasattr(given, "__array__"):
        array = np.asanyarray(given)
        if array.ndim not in (1, 2):
            raise LabelError(f"{name} has a value for each document, not the shape {array.shape}")
        if array.shape[1:] not in ((), (1,)):
            return array.tolist()
        if array.dtype.kind == "f" and hasattr(given, "to_list"):
            return given.to_list()  # numpy makes floats of a series of integers with a gap.
        return list(array.ravel()) if array.dtype.kind in "mM" else array.ravel().tolist()
    if isinstance(given, dict | set | bytes):
        raise TypeError(f"{name} is one label for each document, in order, not {brief(given)}")
    return list(given)


def _stored_labels(data: Any, y: Any) -> list[Any]:
    if y is not None and not isinstance(y, str):
        return _values(data, y)
    stored = data.label if isinstance(data, Dataset) else None
    if stored is None or (y is not None and label_keys(y) != label_keys(stored)):
        raise LabelError("these extracted documents do not hold those labels; give them as y")
    return data.labels


def _weights(sample_weight: Any, count: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(count)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (count,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise LabelError(f"sample_weight must be {count:,} finite numbers, none below zero")
    return weights


def _refuse_unlabelled(data: Any, given: Any, count: int, what: str = "a label") -> None:
    if count and _paths(given) and not is_extracted(data):
        schema = infer_schema(data, unread=["$"])
        for path in _paths(given):
            if hint := wrapper_hint(data, parse_path(path, positions=True)):
                raise PathError(f"no document has {what}, but {hint}")
            schema[path]  # A mistyped path raises here, and is offered the nearest one.
    raise LabelError(f"no document has {what}" if count else "there are no documents")
