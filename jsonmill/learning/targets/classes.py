"""One class for each document."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, override

import attrs
import numpy as np
from scipy.special import logit

from jsonmill.learning.losses import Softmax
from jsonmill.learning.targets.base import Target
from jsonmill.learning.targets.spelling import Key, key_of, meaning
from jsonmill.tree.errors import LabelError, brief
from jsonmill.tree.registry import register


@register
@attrs.frozen(eq=False)
class Classes(Target):
    """Labels of any type, each one output. `labels` are sorted, as scikit-learn expects.

    Of two classes, the one at `positive` is predicted where its probability is above `threshold`.
    """

    labels: np.ndarray
    positive: int = 1
    threshold: float = 0.5

    loss = Softmax()

    @classmethod
    def of(cls, labels: Iterable[Any]) -> Classes:
        """The classes among some labels. A string that spells one of the others is that class."""
        keys = dict.fromkeys(map(key_of, labels))
        values = {meaning(label) for _, label in keys if not isinstance(label, str)}
        distinct = [
            label for _, label in keys if not isinstance(label, str) or meaning(label) not in values
        ]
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
    @override
    def outputs(self) -> int:
        return len(self.labels)

    @override
    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        """The position of each label, however it is spelled; -1 for one that is not a class."""
        code = functools.cache(self._code)
        return np.array([code(key_of(label)) for label in labels], np.int64)

    @functools.cached_property
    def _codes(self) -> tuple[dict[Key, int], dict[Key, int]]:
        numbered = list(enumerate(self.labels.tolist()))
        exact = {key_of(label): code for code, label in numbered}
        return exact, {meaning(label): code for code, label in reversed(numbered)}

    def _code(self, key: Key) -> int:
        exact, by_meaning = self._codes
        if key in exact:
            return exact[key]
        is_bool, value = meaning(key[1])
        return by_meaning.get((is_bool, value), by_meaning.get((not is_bool, value), -1))

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        """The outputs, moved by the threshold so that the largest in each row is predicted."""
        if self.threshold == 0.5:
            return outputs
        return outputs - logit(self.threshold) * (np.arange(self.outputs) == self.positive)

    @override
    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return self.labels[self.margins(outputs).argmax(axis=1)]

    @override
    def score(self, outputs: np.ndarray, labels: Sequence[Any], weights: np.ndarray) -> float:
        right = self.margins(outputs).argmax(axis=1) == self.encode(labels)
        return float(np.average(right, weights=weights))

    @override
    def has_loss(self, values: np.ndarray) -> np.ndarray:
        return values >= 0

    def weighted(
        self, codes: np.ndarray, weights: np.ndarray, class_weight: Mapping[Any, float] | str
    ) -> np.ndarray:
        """The weights of the rows, times those that scikit-learn's ``class_weight`` gives."""
        if isinstance(class_weight, str):
            if class_weight != "balanced":
                raise ValueError(f"class_weight is 'balanced' or a dict, not {class_weight!r}")
            return weights * weights.sum() / self.outputs / np.bincount(codes, weights)[codes]
        given, factors = self.encode(list(class_weight)), np.ones(self.outputs)
        # A fold may lack a class, but then no other class lacks a weight.
        if (given < 0).any() and (given >= 0).sum() < self.outputs:
            unknown = list(class_weight)[given.argmin()]
            raise LabelError(f"class_weight names {brief(unknown)}, which is not a class")
        values = np.array(list(class_weight.values()), np.float64)
        if not (np.isfinite(values) & (values >= 0)).all():
            raise LabelError("class_weight must hold finite numbers, none below zero")
        factors[given[given >= 0]] = values[given >= 0]
        return weights * factors[codes]
