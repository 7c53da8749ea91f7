"""Labels as what a model is trained on: classes, or numbers on a standard scale."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from torch import Tensor

from jsonmill.columns.values import as_json, parse_decimal, to_float
from jsonmill.tree.errors import LabelError, brief
from jsonmill.tree.registry import register


@register
@attrs.frozen(eq=False)
class Classes:
    """Labels of any type, each one output. `labels` are sorted, as scikit-learn expects."""

    labels: np.ndarray

    #: The most that the blend of the paths may sum to.
    most_blend = math.inf

    @classmethod
    def of(cls, labels: Sequence[Any]) -> Classes:
        """The classes among some labels."""
        try:
            distinct = [label for _, label in dict.fromkeys(map(_tagged, labels))]
        except TypeError:
            odd = next(label for label in labels if not _is_hashable(label))
            raise LabelError(f"a label must be one value, not {brief(odd)}") from None
        if len(distinct) < 2:
            raise LabelError(f"there is one class, {brief(distinct[0])}; at least two are needed")
        try:
            distinct.sort()
        except TypeError:
            distinct.sort(key=lambda label: (type(label).__name__, repr(label)))
        kinds = {float if type(label) is int else type(label) for label in distinct}
        if kinds in ({str}, {float}, {bool}) and np.array(distinct).tolist() == distinct:
            return cls(np.array(distinct))
        return cls(np.fromiter(distinct, object, len(distinct)))

    @property
    def outputs(self) -> int:
        """The number of outputs of the model."""
        return len(self.labels)

    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        """The position of each label; -1 for one that is not a class."""
        codes = {_tagged(label): code for code, label in enumerate(self.labels.tolist())}
        return np.array([codes.get(_tagged(label), -1) for label in labels], np.int64)

    def loss(self, outputs: Tensor, codes: Tensor) -> Tensor:
        """The cross-entropy of each row, from outputs of shape (..., rows, classes)."""
        chosen = codes[:, None].expand(*outputs.shape[:-1], 1)
        return -outputs.log_softmax(-1).gather(-1, chosen)[..., 0]

    def prior(self, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The best outputs that know nothing of the document."""
        scores = np.log(np.bincount(codes, weights / weights.mean(), self.outputs) + 0.01)
        return scores - scores.mean()

    def weights(self, codes: np.ndarray, class_weight: Mapping[Any, float] | str) -> np.ndarray:
        """The weight of each row, as scikit-learn's ``class_weight`` gives it."""
        if isinstance(class_weight, str):
            if class_weight != "balanced":
                raise ValueError(f"class_weight is 'balanced' or a dict, not {class_weight!r}")
            return (len(codes) / self.outputs / np.bincount(codes))[codes]
        given, weights = self.encode(list(class_weight)), np.ones(self.outputs)
        # A fold may lack a class, but then no other class lacks a weight.
        if (given < 0).any() and (given >= 0).sum() < self.outputs:
            unknown = list(class_weight)[given.argmin()]
            raise LabelError(f"class_weight names {brief(unknown)}, which is not a class")
        values = np.array(list(class_weight.values()), np.float64)
        if not (np.isfinite(values) & (values >= 0)).all():
            raise LabelError("class_weight must hold finite numbers, none below zero")
        weights[given[given >= 0]] = values[given >= 0]
        return weights[codes]


@register
@attrs.frozen
class Numbers:
    """A number, which the model gives as ``(y - center) / spread``."""

    center: float
    spread: float

    outputs = 1
    # Stretching to reach a few huge labels would push all the ordinary ones away from the mean.
    most_blend = 1

    @classmethod
    def of(cls, labels: Sequence[Any]) -> Numbers:
        """The scale of some labels."""
        values = as_numbers(labels)
        size = float(np.abs(values).max()) or 1.0
        return cls(float((values / size).mean() * size), float((values / size).std() * size))

    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        """The labels on the standard scale."""
        # Halves, so that no difference overflows.
        halves = as_numbers(labels) / 2 - self.center / 2
        return (halves / (self.spread or 1) * 2).astype(np.float32)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """Outputs of shape (rows, 1) on the labels' own scale."""
        halves = outputs[:, 0].astype(np.float64) / 2 * self.spread + self.center / 2
        return halves.clip(-sys.float_info.max / 2, sys.float_info.max / 2) * 2

    def loss(self, outputs: Tensor, values: Tensor) -> Tensor:
        """The squared error of each row, from outputs of shape (..., rows, 1)."""
        return (outputs[..., 0] - values).square()

    def prior(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The best output that knows nothing of the document."""
        return np.array([np.average(values, weights=weights)])


def as_numbers(labels: Sequence[Any]) -> np.ndarray:
    """Labels as floats. They may be numbers, booleans or decimal literals."""
    values = []
    for label in labels:
        value = parse_decimal(label) if isinstance(label, str) else as_json(label)
        if not isinstance(value, int | float) or not math.isfinite(value := to_float(value)):
            raise LabelError(f"regression needs numbers as labels, not {brief(label)}")
        values.append(value)
    return np.array(values, np.float64)


def _tagged(label: Any) -> tuple[bool, Any]:
    """``True == 1`` in Python, but they are different labels."""
    # `item` would turn a time in nanoseconds into an integer.
    is_scalar = isinstance(label, np.generic) and label.dtype.kind not in "mM"
    label = label.item() if is_scalar else label
    return type(label) is bool, label


def _is_hashable(label: Any) -> bool:
    try:
        hash(label)
    except TypeError:
        return False
    return True
