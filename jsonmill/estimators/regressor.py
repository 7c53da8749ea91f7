"""The estimator for numbers."""

from typing import Any, override

import numpy as np
from sklearn.base import RegressorMixin

from jsonmill.columns.values import parse_decimal
from jsonmill.estimators.examples import Examples, Paths
from jsonmill.estimators.supervised import JsonPredictor
from jsonmill.learning.targets import Numbers, Target
from jsonmill.tree.registry import register


@register
class JsonRegressor(RegressorMixin, JsonPredictor):
    """Predicts a number, or several, on any scale. See `JsonBlend` for the parameters.

    For several numbers, `y` is a list of paths, or has the shape (documents, numbers).

    >>> docs = [{"sizes": [i % 5, i % 3]} for i in range(15)]
    >>> y = [1000 * sum(doc["sizes"]) for doc in docs]
    >>> JsonRegressor(random_state=0).fit(docs, y).score(docs, y) > 0.9
    True
    """

    score = JsonPredictor.score

    @override
    def _examples(self, X: Any, y: Any, sample_weight: Any, **splitting: Any) -> Examples:
        if isinstance(y, list | tuple) and y and all(map(_is_path, y)) and len(set(y)) == len(y):
            y = Paths(y)
        return Examples.of(X, y, sample_weight, whole=True, **splitting)

    @override
    def _prepare_targets(self, examples: Examples) -> tuple[Target, np.ndarray, np.ndarray]:
        numbers = Numbers.of(examples.labels)
        return numbers, numbers.encode(examples.labels), examples.weights

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _is_path(label: Any) -> bool:
    return isinstance(label, str) and parse_decimal(label) is None
