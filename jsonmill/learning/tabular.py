"""Any scikit-learn estimator for tables, as a learner."""

from typing import Any, override

import attrs
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from jsonmill.features import FeatureTable, Scaling
from jsonmill.learning.foreign import Foreign
from jsonmill.learning.learner import Learner
from jsonmill.learning.losses import LOSSES
from jsonmill.learning.task import MOST_JUDGED, Task
from jsonmill.nodes import Node

_MOST_FEATURES = 2000


@attrs.define(eq=False)
class Tabular(Learner):
    """The mean of one copy of an estimator for each fold, on the table of `JsonVectorizer`.

    Where a label has several columns, each has copies of its own. Where a column has only one value
    in a fold, that stands for the copy.
    """

    estimator: Foreign
    loss: str = ""
    outputs: int = 0
    table: FeatureTable = None  # type: ignore[assignment]
    scaling: Scaling = None  # type: ignore[assignment]
    fitted: list[list[Foreign | float]] = attrs.Factory(list)

    @property
    @override
    def name(self) -> str:
        estimator = self.estimator.value
        return type(estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator).__name__

    @override
    def fit(self, task: Task) -> np.ndarray:
        if is_classifier(self.estimator.value) != task.loss.gives_chances:
            needed = "a classifier" if task.loss.gives_chances else "a regressor"
            raise TypeError(f"these labels need {needed} as a learner, which {self.name} is not")
        self.loss, self.outputs = task.loss.name, task.outputs
        x = task.nodes(rows := task.sample(MOST_JUDGED))
        self.table = FeatureTable.fit(x, task.extractor, task.ordered, _MOST_FEATURES)
        self.scaling = Scaling.fit(self.table, self.table.transform(x))
        matrix, held_out = self._matrix(x), task.blank()
        columns, weights = task.values[rows].reshape(len(rows), -1).T, task.weights[rows]

        def fit_fold(split: tuple[np.ndarray, np.ndarray]) -> list[Foreign | float]:
            train, held = split
            copies = [
                self._fit(matrix[train], y[train], weights[train], task.seed) for y in columns
            ]
            if len(held):
                held_out[rows[held]] = LOSSES[self.loss].link(self._means(copies, matrix[held]))
            return copies

        self.fitted = task.map(fit_fold, task.splits(4, rows))
        return held_out

    def _matrix(self, x: Node) -> Any:
        matrix = self.scaling.transform(self.table.transform(x))
        return matrix if get_tags(self.estimator.value).input_tags.sparse else matrix.toarray()

    def _fit(self, matrix: Any, y: np.ndarray, weights: np.ndarray, seed: int) -> Foreign | float:
        estimator, options = clone(self.estimator.value), {}
        parameters = estimator.get_params().items()
        unseeded = [k for k, value in parameters if k.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        if has_fit_parameter(estimator, "sample_weight") and np.ptp(weights):
            options["sample_weight"] = weights
        elif np.ptp(weights):
            drawn = np.random.default_rng(seed).choice(len(y), len(y), p=weights / weights.sum())
            matrix, y = matrix[drawn], y[drawn]
        return Foreign(estimator.fit(matrix, y, **options)) if np.ptp(y) else float(y[0])

    def _means(self, copies: list[Foreign | float], matrix: Any) -> np.ndarray:
        if self.loss == "softmax":
            return _chances(copies[0], matrix, self.outputs)
        if self.loss == "logistic":
            return np.column_stack([_chances(each, matrix, 2)[:, 1] for each in copies])
        return np.column_stack([_predictions(each, matrix) for each in copies])

    @override
    def predict(self, x: Node) -> np.ndarray:
        if not len(x):
            return np.empty((0, self.outputs))
        matrix, link = self._matrix(x), LOSSES[self.loss].link
        return np.mean([link(self._means(copies, matrix)) for copies in self.fitted], axis=0)


def _predictions(copy: Foreign | float, matrix: Any) -> np.ndarray:
    return np.full(matrix.shape[0], copy) if isinstance(copy, float) else copy.value.predict(matrix)


def _chances(copy: Foreign | float, matrix: Any, classes: int) -> np.ndarray:
    """The best that a classifier can say of each class. The blend calibrates it."""
    chances, estimator = np.zeros((matrix.shape[0], classes)), getattr(copy, "value", None)
    if estimator is not None and hasattr(estimator, "predict_proba"):
        chances[:, estimator.classes_.astype(int)] = estimator.predict_proba(matrix)
    elif estimator is not None and hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(matrix)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        chances[:, estimator.classes_.astype(int)] = LOSSES["softmax"].means(scores)
    else:
        chances[np.arange(len(chances)), _predictions(copy, matrix).astype(int)] = 1
    return chances
