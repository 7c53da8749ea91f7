"""One fitted estimator, and the labelled documents that it is scored on."""

import copy
from typing import Any

import numpy as np

from jsonmill.estimators.evaluation.outcomes import Answers
from jsonmill.estimators.examples import Examples, is_extracted
from jsonmill.explanations.explain import Explanation, explain_value
from jsonmill.explanations.importances import PathImportances

_SHUFFLED_DOCUMENTS = 500


class Exam:
    """The answers, and what it takes to look into them later."""

    def __init__(self, estimator: Any, examples: Examples) -> None:
        # A copy, which stays as it is if the estimator is fitted again.
        self.estimator, self.examples = copy.copy(estimator), examples
        outputs, self.observations = estimator._judged(examples)
        self.answers = Answers(estimator._target, outputs, self.observations.labels)

    def importances(self) -> PathImportances | None:
        """How much the loss rests on each path, or None if too few labels have a loss."""
        examples, target = self.examples, self.estimator._target
        if target.has_loss(target.encode(examples.labels)).sum() < 2:
            return None
        return self.estimator._importances(examples, 1, _SHUFFLED_DOCUMENTS, 0)

    def explanations(self, wanted: dict[int, Any]) -> dict[int, Explanation]:
        """For some rows, why a class or a number of each came out as it did.

        Extracted documents cannot be taken apart, and have none.
        """
        if not wanted or is_extracted(self.examples.data):
            return {}
        rows = sorted(wanted)
        docs = list(self.examples.take(np.array(rows)).documents)
        return {
            row: explain_value(self.estimator, doc, None, False, wanted[row])
            for row, doc in zip(rows, docs)
        }
