"""The estimator for classes."""

from collections.abc import Mapping, Sequence
from typing import Any, override

import numpy as np
from sklearn.base import ClassifierMixin

from jsonmill.columns.values import as_json
from jsonmill.estimators.base import JsonEstimator
from jsonmill.estimators.examples import Examples
from jsonmill.extractors import Extractor
from jsonmill.learning.targets import Classes
from jsonmill.learning.training import Regime
from jsonmill.tree.errors import LabelError
from jsonmill.tree.registry import register

# Up to so many numbers with a fraction may be the steps of a scale, such as half stars.
_FEW_FRACTIONS = 10


@register
class JsonClassifier(ClassifierMixin, JsonEstimator):
    """Predicts a class, of any type, from raw documents.

    It takes the parameters of `JsonEstimator`, and ``class_weight``: a dict, or ``"balanced"``.

    >>> docs = [{"tags": ["a", "b"][: 1 + i % 2], "n": i % 3} for i in range(18)]
    >>> JsonClassifier(random_state=0).fit(docs, ["one", "two"] * 9).predict(docs[:2]).tolist()
    ['one', 'two']
    """

    _regime = Regime(passes=12, dropout=0.2, linear_rate=4, ridge=0)

    def __init__(
        self,
        *,
        drop: Sequence[str] = (),
        overrides: Mapping[str, Extractor] | None = None,
        extractor: Extractor | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        dim: int = 256,
        epochs: float | None = None,
        batch_size: int | None = None,
        learning_rate: float = 6e-3,
        dropout: float | None = None,
        random_state: Any = None,
        device: Any = "cpu",
        verbose: bool | None = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, so it has to list them all.
        super().__init__(
            drop=drop,
            overrides=overrides,
            extractor=extractor,
            dim=dim,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            dropout=dropout,
            random_state=random_state,
            device=device,
            verbose=verbose,
        )
        self.class_weight = class_weight

    @override
    def _prepare_targets(self, examples: Examples) -> tuple[Any, np.ndarray, np.ndarray]:
        classes, weights = Classes.of(examples.labels), examples.weights
        if are_measurements(classes.labels.tolist(), len(examples.labels)):
            raise LabelError(
                f"{classes.outputs:,} of the {len(examples.labels):,} labels differ, and they are "
                "numbers with fractions; use JsonRegressor, or pass strings if they are classes"
            )
        codes = classes.encode(examples.labels)
        if self.class_weight is not None:
            weights = weights * classes.weights(codes, self.class_weight)
        if not weights.any():
            raise LabelError("every class has a weight of zero")
        return classes, codes, weights

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the columns of `predict_proba`."""
        return self._target.labels

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, of shape (documents, classes)."""
        scores = self._outputs(X).astype(np.float64)
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each document."""
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy. `y` may be a path, and by default is the one that was trained on."""
        outputs, examples = self._scored(X, y, sample_weight)
        right = outputs.argmax(axis=1) == self._target.encode(examples.labels)
        return float(np.average(right, weights=examples.weights))


def are_measurements(distinct: Sequence[Any], count: int) -> bool:
    """Whether the different values among `count` labels are amounts, and not classes."""
    fractions = sum(isinstance(n, float) and not n.is_integer() for n in map(as_json, distinct))
    return fractions > _FEW_FRACTIONS and len(distinct) > count / 2
