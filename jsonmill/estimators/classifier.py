"""The estimator for classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, override

import attrs
import numpy as np
from sklearn.base import ClassifierMixin

from jsonmill.columns.values import as_json
from jsonmill.estimators.examples import Examples
from jsonmill.estimators.items import by_document
from jsonmill.estimators.supervised import JsonPredictor
from jsonmill.estimators.thresholds import check_threshold, positive_class, with_threshold
from jsonmill.learning.targets import Classes, LabelSets, Target
from jsonmill.learning.targets.label_sets import SEVERAL
from jsonmill.tree.errors import LabelError
from jsonmill.tree.registry import register

# Up to so many numbers with a fraction may be the steps of a scale, such as half stars.
_FEW_FRACTIONS = 10


@register
@dataclass(kw_only=True, eq=False, repr=False)
class JsonClassifier(ClassifierMixin, JsonPredictor):
    """Predicts a class of any type, or a list of classes, from raw documents.

    It takes the parameters of `JsonBlend`, and these.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
    threshold : float, "f1", {"precision": share} or {"recall": share}, optional
        The probability above which the positive class, or each label of a list, is predicted; or
        what to choose it for, on held-out outputs. The result is ``threshold_``.
    positive : optional
        Of two classes, the one that is looked for. By default it is the later one, such as True or
        1, unless the first is a word that less than a third of the documents have.

    Examples
    --------
    >>> docs = [{"tags": ["a", "b"][: 1 + i % 2], "n": i % 3} for i in range(18)]
    >>> JsonClassifier(random_state=0).fit(docs, ["one", "two"] * 9).predict(docs[:2]).tolist()
    ['one', 'two']
    """

    class_weight: Mapping[Any, float] | str | None = None
    threshold: float | str | Mapping[str, float] | None = None
    positive: Any = None

    score = JsonPredictor.score

    @override
    def _examples(self, X: Any, y: Any, sample_weight: Any, **splitting: Any) -> Examples:
        if len(shape := getattr(y, "shape", ())) > 1 and shape[1:] != (1,):
            raise LabelError(
                f"y is one label, or a list of labels, for each document, not an array of shape "
                f"{tuple(shape)}"
            )
        return super()._examples(X, y, sample_weight, **splitting)

    @override
    def _prepare_targets(self, examples: Examples) -> tuple[Target, np.ndarray, np.ndarray]:
        labels, weights = examples.labels, examples.weights
        if any(isinstance(label, SEVERAL) for label in labels):
            if self.class_weight is not None:
                raise LabelError("class_weight needs one class for each document, not lists")
            check_threshold(self.threshold, sets := LabelSets.of(labels))
            return sets, sets.encode(labels), weights
        classes = Classes.of(labels)
        if are_measurements(classes.labels.tolist(), len(labels)):
            raise LabelError(
                f"{classes.outputs:,} of the {len(labels):,} labels differ, and they are "
                "numbers with fractions; use JsonRegressor, or pass strings if they are classes"
            )
        codes = classes.encode(labels)
        if self.class_weight is not None:
            weights = classes.weighted(codes, weights, self.class_weight)
        if not weights.any():
            raise LabelError("every class has a weight of zero")
        check_threshold(self.threshold, classes)
        positive = positive_class(classes, codes, self.positive)
        return attrs.evolve(classes, positive=positive), codes, weights

    @override
    def _tuned(self, target: Any, held_out: np.ndarray, values: np.ndarray, weights: Any) -> Target:
        if self.threshold is None:
            return target
        return with_threshold(target, self.threshold, held_out, values, weights)

    @property
    def threshold_(self) -> float:
        """The probability above which the positive class, or a label of a list, is predicted."""
        self._check_fitted()
        return self._target.threshold

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the columns of `predict_proba`."""
        self._check_fitted()
        return self._target.labels

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class, of shape (documents, classes).

        Where items have labels, it is a list with an array of shape (items, classes) for each.
        """
        outputs, counts = self._outputs(X)
        chances = self._target.loss.means(outputs)
        return chances if self._items is None else by_document(chances, counts)


def are_measurements(distinct: Sequence[Any], count: int) -> bool:
    """Whether the different values among `count` labels are amounts, and not classes."""
    fractions = sum(isinstance(n, float) and not n.is_integer() for n in map(as_json, distinct))
    return fractions > _FEW_FRACTIONS and len(distinct) > count / 2
