"""What an explanation has to keep: a class with its confidence, or a number."""

from typing import Any

import numpy as np

from jsonmill.learning.targets import Classes, LabelSets, Numbers
from jsonmill.tree.errors import LabelError, brief

# The same document rounds differently in another batch, which must not count as a change.
_ROUNDING = 1e-6


class SameClass:
    """A class, with a probability within `tolerance` of the whole document's.

    By default that is the predicted class. One that is predicted has to stay so. The methods
    take the outputs for several documents, of shape (documents, classes).
    """

    #: The least effect that counts as speaking for the prediction, and the unit of the scores.
    noticeable, unit = 0.1, 1.0

    def __init__(
        self, target: Classes | LabelSets, outputs: np.ndarray, tolerance: float | None, label: Any
    ) -> None:
        self._are_rivals = isinstance(target, Classes)
        classes = target if isinstance(target, Classes) else target.classes
        self._margins = target.margins
        self._code = int(
            self._margins(outputs).argmax() if label is None else classes.encode([label])[0]
        )
        if self._code < 0:
            raise LabelError(
                f"{brief(label)} is none of the classes {brief(target.labels.tolist())}"
            )
        self._label = target.labels.tolist()[self._code]
        self._tolerance = 0.05 if tolerance is None else max(tolerance, _ROUNDING)
        self._confidence, lead = self._probability(outputs)[0], self._lead(outputs)[0]
        # A batch rounds differently from one document, so the class must not win by a hair.
        self._least_lead = min(1e-3, lead / 2) if lead >= 0 else -np.inf

    def _rivals(self, outputs: np.ndarray) -> np.ndarray:
        """Where a document may have several classes, each is up against its own absence."""
        if self._are_rivals:
            return np.delete(outputs, self._code, axis=1)
        return np.zeros((len(outputs), 1))

    def value(self, outputs: np.ndarray) -> np.ndarray:
        """The log-odds of the class, which still move where the probability is all but 1."""
        return outputs[:, self._code] - np.logaddexp.reduce(self._rivals(outputs), axis=1)

    def support(self, effects: np.ndarray) -> np.ndarray:
        """How much parts with these effects on `value` speak for the prediction."""
        return effects

    def holds(self, outputs: np.ndarray) -> np.ndarray:
        """Whether each document gives nearly the same result as the whole one."""
        near = np.abs(self._probability(outputs) - self._confidence) <= self._tolerance
        return near & (self._lead(outputs) > self._least_lead)

    def describe(self, outputs: np.ndarray) -> tuple[Any, float | None]:
        """The class, and its probability for the first document."""
        return self._label, float(self._probability(outputs)[0])

    def _probability(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, -self.value(outputs)))

    def _lead(self, outputs: np.ndarray) -> np.ndarray:
        margins = self._margins(outputs)
        return margins[:, self._code] - self._rivals(margins).max(axis=1)


class SameNumber:
    """One predicted number, to within `tolerance` standard deviations of its training labels."""

    noticeable = 0.02

    def __init__(
        self, target: Numbers, outputs: np.ndarray, tolerance: float | None, column: Any
    ) -> None:
        if column is None and target.outputs == 1:
            column = 0
        if not isinstance(column, int | np.integer) or not 0 <= column < target.outputs:
            raise LabelError(
                f"say which of the {target.outputs} number(s) to explain: label= takes its path or "
                f"its position, not {brief(column)}"
            )
        self._target, self._column = target, column
        self.unit = float(np.ravel(target.spread)[column]) or 1.0
        self._center = float(np.ravel(target.center)[column])
        self._value = self.value(outputs)[0]
        self._tolerance = 0.1 if tolerance is None else max(tolerance, _ROUNDING)

    def _numbers(self, outputs: np.ndarray) -> np.ndarray:
        return self._target.decode(outputs).reshape(len(outputs), -1)[:, self._column]

    def value(self, outputs: np.ndarray) -> np.ndarray:
        return self._numbers(outputs) / self.unit - self._center / self.unit

    def support(self, effects: np.ndarray) -> np.ndarray:
        return np.abs(effects)

    def holds(self, outputs: np.ndarray) -> np.ndarray:
        return np.abs(self.value(outputs) - self._value) <= self._tolerance

    def describe(self, outputs: np.ndarray) -> tuple[Any, float | None]:
        return float(self._numbers(outputs)[0]), None


type Goal = SameClass | SameNumber


def goal_for(target: Any, outputs: np.ndarray, tolerance: float | None, label: Any) -> Goal:
    """The goal for the outputs of a whole document."""
    return (SameNumber if isinstance(target, Numbers) else SameClass)(
        target, outputs, tolerance, label
    )
