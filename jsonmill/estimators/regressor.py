"""The estimator for numbers."""

from typing import Any, override

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from jsonmill.estimators.base import JsonEstimator
from jsonmill.estimators.examples import Examples
from jsonmill.learning.targets import Numbers, as_numbers
from jsonmill.learning.training import Regime
from jsonmill.tree.registry import register


@register
class JsonRegressor(RegressorMixin, JsonEstimator):
    """Predicts a number, on any scale, from raw documents. See `JsonEstimator` for parameters.

    >>> docs = [{"sizes": [i % 5, i % 3]} for i in range(15)]
    >>> y = [1000 * sum(doc["sizes"]) for doc in docs]
    >>> JsonRegressor(random_state=0).fit(docs, y).score(docs, y) > 0.9
    True
    """

    _regime = Regime(passes=30, dropout=0, linear_rate=10, ridge=0.05)

    @override
    def _prepare_targets(self, examples: Examples) -> tuple[Any, np.ndarray, np.ndarray]:
        numbers = Numbers.of(examples.labels)
        return numbers, numbers.encode(examples.labels), examples.weights

    def predict(self, X: Any) -> np.ndarray:
        """The predicted number for each document."""
        outputs = self._outputs(X)
        return self._target.decode(outputs)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R². `y` may be a path, and by default is the one that was trained on."""
        outputs, examples = self._scored(X, y, sample_weight)
        truth, predicted = as_numbers(examples.labels), self._target.decode(outputs)
        size = np.abs(truth).max() or 1  # Squares must neither overflow nor vanish.
        return float(r2_score(truth / size, predicted / size, sample_weight=examples.weights))
