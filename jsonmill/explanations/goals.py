"""What an explanation has to keep: a class with its confidence, or a number."""

from typing import Any

import numpy as np

from jsonmill.learning.targets import Classes, Numbers

# The same document rounds differently in another batch, which must not count as a change.
_ROUNDING = 1e-6


class SameClass:
    """The predicted class, with a probability within `tolerance` of the whole document's.

    The methods take the model's outputs for several documents, of shape (documents, classes).
    """

    #: The least effect that counts as speaking for the prediction, and the unit of the scores.
    noticeable, unit = 0.1, 1.0

    def __init__(self, target: Classes, outputs: np.ndarray, tolerance: float | None) -> None:
        self._labels, self._code = target.labels, int(outputs[0].argmax())
        self._tolerance = 0.05 if tolerance is None else max(tolerance, _ROUNDING)
        self._confidence = self._probability(outputs)[0]
        # A batch rounds differently from one document, so the class must not win by a hair.
        self._least_lead = min(1e-3, self._lead(outputs)[0] / 2)

    def value(self, outputs: np.ndarray) -> np.ndarray:
        """The log-odds of the class, which still move where the probability is all but 1."""
        others = np.delete(outputs, self._code, axis=1)
        return outputs[:, self._code] - np.logaddexp.reduce(others, axis=1)

    def support(self, effects: np.ndarray) -> np.ndarray:
        """How much parts with these effects on `value` speak for the prediction."""
        return effects

    def holds(self, outputs: np.ndarray) -> np.ndarray:
        """Whether each document gives nearly the same result as the whole one."""
        near = np.abs(self._probability(outputs) - self._confidence) <= self._tolerance
        return near & (self._lead(outputs) > self._least_lead)

    def describe(self, outputs: np.ndarray) -> tuple[Any, float | None]:
        """The prediction and the confidence for the first document."""
        return self._labels.tolist()[outputs[0].argmax()], float(self._probability(outputs)[0])

    def _probability(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(outputs[:, self._code] - np.logaddexp.reduce(outputs, axis=1))

    def _lead(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, self._code] - np.delete(outputs, self._code, axis=1).max(axis=1)


class SameNumber:
    """The predicted number, to within `tolerance` standard deviations of the training labels."""

    noticeable = 0.02

    def __init__(self, target: Numbers, outputs: np.ndarray, tolerance: float | None) -> None:
        self._target, self._value, self.unit = target, outputs[0, 0], target.spread
        self._tolerance = 0.1 if tolerance is None else max(tolerance, _ROUNDING)

    def value(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def support(self, effects: np.ndarray) -> np.ndarray:
        return np.abs(effects)

    def holds(self, outputs: np.ndarray) -> np.ndarray:
        return np.abs(outputs[:, 0] - self._value) <= self._tolerance

    def describe(self, outputs: np.ndarray) -> tuple[Any, float | None]:
        return float(self._target.decode(outputs)[0]), None


Goal = SameClass | SameNumber
