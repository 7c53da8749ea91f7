"""Fitting on some documents, and scoring on the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from tqdm import tqdm

from jsonmill.estimators.base import rereadable, seed_from
from jsonmill.estimators.evaluation.exam import Exam, places_of
from jsonmill.estimators.evaluation.result import Evaluation
from jsonmill.estimators.evaluation.splits import Split, Splitter
from jsonmill.learning.targets import Classes
from jsonmill.tree.errors import LabelError, brief


def cross_validate(
    estimator: Any,
    docs: Any,
    y: Any = None,
    *,
    cv: Any = 5,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
) -> Evaluation:
    """Score copies of an estimator, each on documents that it was not trained on.

    The predictions of all folds are scored together.

    Parameters
    ----------
    estimator : JsonClassifier or JsonRegressor
        It is left as it is. Its ``random_state`` decides the folds; without one they are fixed.
    docs, y, sample_weight : as for ``fit``
    cv : int or scikit-learn splitter
    groups : a value for each document, or their path, optional
        No group is both trained on and scored.
    time : a time or a number for each document, or their path, optional
        The documents are cut into ``cv + 1`` periods. Each but the first is scored by a model that
        was trained on all earlier documents.

    Examples
    --------
    >>> from jsonmill import JsonClassifier
    >>> docs = [{"user": i // 4, "tag": "ab"[i % 2], "y": i % 2} for i in range(24)]
    >>> clf = JsonClassifier(learners=["linear"], epochs=20)
    >>> cross_validate(clf, docs, "y", cv=2, groups="user").metrics["roc_auc"]
    1.0
    """
    validation = Validation(estimator, docs, y, sample_weight, groups=groups, time=time)
    return validation.run(validation.splitter.folds(cv))


class Validation:
    """An estimator and the arguments of its ``fit``, to be tried on any splits."""

    def __init__(
        self, estimator: Any, docs: Any, y: Any, sample_weight: Any = None, **splitting: Any
    ) -> None:
        if not hasattr(estimator, "evaluate"):
            raise TypeError(f"expected a JsonClassifier or a JsonRegressor, not {brief(estimator)}")
        self._estimator, self._y = clone(estimator), rereadable(y)
        self._splitting = {name: rereadable(given) for name, given in splitting.items()}
        self.examples = examples = estimator._examples(
            docs, self._y, sample_weight, **self._splitting
        )
        if estimator.on_drift == "raise":  # What a fold loses by drift belongs in the score.
            self._estimator.set_params(on_drift="warn")
        target, values, _ = estimator._prepare_targets(examples.observations())
        if isinstance(target, Classes) and target.outputs == 2:  # All folds look for one class.
            self._estimator.set_params(positive=target.labels.tolist()[target.positive])
        seed = 0 if estimator.random_state is None else seed_from(self._estimator.random_state)
        strata, (owners, items) = target.strata(values), places_of(examples)
        if items is not None:
            strata = np.bincount(owners, strata) / np.bincount(owners)
        self.splitter = Splitter(strata, examples.groups, examples.times, seed)

    def run(self, splits: Sequence[Split]) -> Evaluation:
        """Fit a copy on each split, and score them together."""
        quiet = len(splits) < 2 or not self._estimator._shows_progress()
        exams = []
        for train, test in tqdm(splits, "folds", leave=False, disable=quiet):
            try:
                fitted = self._fitted(train)
            except LabelError as error:
                where = f"in the {len(train):,} documents that are left to train on"
                raise LabelError(f"{where}, {error}") from None
            exams.append(Exam(fitted, self.examples.take(test)))
        folds = f" in {len(splits)} folds" * (len(splits) > 1)
        return Evaluation(exams, f", held out {self.splitter.manner}{folds}")

    def _fitted(self, train: np.ndarray) -> Any:
        # The others stay, with no weight, so that paths are checked against all the documents.
        weights = np.zeros(self.examples.count)
        weights[self.examples.rows[train]] = self.examples.weights[train]
        fitted = clone(self._estimator).fit(self.examples.data, self._y, weights, **self._splitting)
        if fitted.interrupted_:  # Half a model has no score to be trusted.
            raise KeyboardInterrupt
        return fitted
