"""The held-out part of the documents, and the score on it."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import r2_score

from jsonmill.estimators.examples import Examples
from jsonmill.learning.targets import Classes, as_numbers


def draw(labels: list[Any], classify: bool, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of the rows, drawn at random and from each class alike.

    One row of every class is always left to train on.

    >>> int(draw(["a"] * 10 + ["b"] * 5, True, 0.2, seed=0)[10:].sum())
    1
    """
    codes = Classes.of(labels).encode(labels) if classify else np.zeros(len(labels), int)
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.random(len(codes)), codes))
    # Even steps through the sorted rows give each class its share, to within one row.
    steps = np.floor(np.arange(len(codes) + 1) * share + rng.random())
    held = np.zeros(len(codes), bool)
    held[order] = np.diff(steps) > 0
    left = np.bincount(codes, weights=~held)
    held[np.unique(codes, return_index=True)[1][left == 0]] = False
    return held


def evaluate(estimator: Any, examples: Examples, held: np.ndarray) -> str:
    """Fit on the rows that are not held out, and say how well the others are predicted."""
    weights = np.zeros(examples.count)
    weights[examples.rows[~held]] = 1
    estimator.fit(examples.data, examples.label, weights)
    predicted = estimator.predict(_documents(examples, held))
    if is_classifier(estimator):
        classes = Classes(estimator.classes_)
        codes = classes.encode(examples.labels)
        accuracy = np.mean(classes.encode(predicted) == codes[held])
        majority = np.mean(codes[held] == np.bincount(codes[~held]).argmax())
        return f"Held-out accuracy: {accuracy:.3f} (majority rate: {majority:.3f})"
    values = as_numbers(examples.labels)
    truth, mean = values[held], np.full(held.sum(), values[~held].mean())
    return (
        f"Held-out R²: {r2_score(truth, predicted):.3f} "
        f"(always the mean: {r2_score(truth, mean):.3f}); "
        f"mean absolute error: {np.abs(truth - predicted).mean():.4g} "
        f"(always the mean: {np.abs(truth - mean).mean():.4g})"
    )


def _documents(examples: Examples, chosen: np.ndarray) -> Any:
    return examples.take(np.flatnonzero(chosen)).documents
