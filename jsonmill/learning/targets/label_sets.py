"""Any number of classes for each document."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, override

import attrs
import numpy as np
from scipy.special import logit

from jsonmill.columns.values import as_json
from jsonmill.learning.losses import Logistic
from jsonmill.learning.targets.base import Target
from jsonmill.learning.targets.classes import Classes
from jsonmill.tree.errors import LabelError, brief
from jsonmill.tree.registry import register

#: The types of a label that holds several. A tuple is one class.
SEVERAL = list | set | np.ndarray


@register
@attrs.frozen(eq=False)
class LabelSets(Target):
    """Lists of labels, with an output for each class. A lone label is a list of one."""

    classes: Classes
    threshold: float = 0.5

    loss = Logistic()

    @classmethod
    def of(cls, labels: Sequence[Any]) -> LabelSets:
        """The classes within some lists of labels."""
        lists = list(map(members, labels))
        if not (found := list(chain.from_iterable(lists))):
            raise LabelError("every list of labels is empty")
        classes = Classes.of(found)
        is_table = len(set(map(len, lists))) == 1 and len(lists[0]) > 1
        if is_table and classes.labels.tolist() == [0, 1]:
            raise LabelError(
                f"these labels are rows of flags, such as {brief(labels[0])}; give each document "
                "the list of the labels that it has"
            )
        return cls(classes)

    @property
    def labels(self) -> np.ndarray:
        """The classes, in the order of the outputs."""
        return self.classes.labels

    @property
    @override
    def outputs(self) -> int:
        return self.classes.outputs

    @override
    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        return self._marks(labels)[:, :-1].astype(np.float32)

    def _marks(self, labels: Sequence[Any]) -> np.ndarray:
        """Which classes each row holds, and in the last column whether it holds any other."""
        lists = list(map(members, labels))
        marks = np.zeros((len(lists), self.outputs + 1), bool)
        rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        marks[rows, self.classes.encode(list(chain.from_iterable(lists)))] = True
        return marks

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        """The outputs, moved by the threshold so that those above zero are predicted."""
        return outputs - logit(self.threshold)

    @override
    def decode(self, outputs: np.ndarray) -> list[list[Any]]:
        return [self.labels[chosen].tolist() for chosen in self.margins(outputs) > 0]

    @override
    def score(self, outputs: np.ndarray, labels: Sequence[Any], weights: np.ndarray) -> float:
        marks = self._marks(labels)
        right = ((self.margins(outputs) > 0) == marks[:, :-1]).all(axis=1) & ~marks[:, -1]
        return float(np.average(right, weights=weights))

    @override
    def strata(self, values: np.ndarray) -> np.ndarray:
        """Each row's rarest class, which is the one that a fold could most easily lack."""
        return (values / values.sum(axis=0).clip(min=1)).argmax(axis=1)


def members(label: Any) -> list[Any]:
    """The classes within one label."""
    each = label if isinstance(label, SEVERAL) else [label]
    return [member for member in each if as_json(member) is not None]
