"""One fitted estimator, and the labelled documents that it is scored on."""

import copy
from typing import Any

import numpy as np

from jsonmill.estimators.evaluation.outcomes import Answers
from jsonmill.estimators.examples import Examples, is_extracted
from jsonmill.estimators.importances import importances_of
from jsonmill.explanations.explain import Explanation, explain_value
from jsonmill.explanations.importances import PathImportances
from jsonmill.nodes import offsets as segments

_SHUFFLED_DOCUMENTS = 500


class Exam:
    """The answers, and what it takes to look into them later."""

    def __init__(self, estimator: Any, examples: Examples) -> None:
        # A copy, which stays as it is if the estimator is fitted again.
        self.estimator, self.examples = copy.copy(estimator), examples
        outputs, self.observations = estimator._judged(examples)
        self.answers = Answers(estimator._target, outputs, self.observations.labels)
        self._owners, self._items = places_of(examples)

    @property
    def groups(self) -> np.ndarray:
        """For each label, its group or else its document, which may be scored more than once."""
        examples = self.examples
        return (examples.rows if examples.groups is None else examples.groups)[self._owners]

    def place(self, row: int) -> str:
        """Where a label is, in words."""
        number = self.examples.rows[self._owners[row]]
        return (
            f"Document {number}"
            if self._items is None
            else f"Item {self._items[row]} of document {number}"
        )

    def importances(self) -> PathImportances | None:
        """How much the loss rests on each path, or None if too few labels have a loss."""
        examples, target = self.examples, self.estimator._target
        if target.has_loss(target.encode(self.observations.labels)).sum() < 2:
            return None
        return importances_of(self.estimator, examples, 1, _SHUFFLED_DOCUMENTS, 0)

    def explanations(self, wanted: dict[int, Any]) -> dict[int, Explanation]:
        """For some rows, why a class or a number of each came out as it did.

        Extracted documents cannot be taken apart, and have none.
        """
        if not wanted or is_extracted(self.examples.data):
            return {}
        owners = np.unique(self._owners[list(wanted)])
        docs = dict(zip(owners.tolist(), self.examples.take(owners).documents))
        return {
            row: explain_value(
                self.estimator,
                docs[self._owners[row]],
                None,
                False,
                label,
                item=None if self._items is None else int(self._items[row]),
            )
            for row, label in wanted.items()
        }


def places_of(examples: Examples) -> tuple[np.ndarray, np.ndarray | None]:
    """For each label, the position of its document among the rows, and of its item in that."""
    if (observations := examples.observations()) is examples:
        return np.arange(len(examples.rows)), None
    offsets = segments.from_sized(examples.labels)
    owners = segments.owners(offsets)[observations.rows]
    return owners, observations.rows - offsets[owners]
