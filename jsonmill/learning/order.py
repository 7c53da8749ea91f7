"""Finding the arrays whose order says something about the label that their contents do not."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from jsonmill.features.contrasts import Contrast, order_contrasts
from jsonmill.learning.task import Task
from jsonmill.learning.tree_table import TreeTable, in_bins

_DOCUMENTS, _WIDTH, _UNSAMPLED = 4000, 300, 100
# At most this is the chance that an array in a random order passes for an ordered one.
_FALSE_ALARMS = 1e-3
# The order must lower the held-out loss by this share, and by so many standard errors.
_LEAST_GAIN, _LEAST_SCORE = 0.01, 2.5
_QUICK = {"learning_rate": 0.3, "num_leaves": 8, "lambda_l2": 3}
_TREES = 25


def ordered_arrays(task: Task) -> tuple[str, ...]:
    """The paths of the arrays whose order lowers the held-out loss of a few quick trees.

    Cheap tests come first, and most arrays end there: the order must not be random, its features
    must go with the labels, and then with the errors of trees that see no order.
    """
    if task.folds is None:
        return ()
    rows, rng = task.sample(_DOCUMENTS), np.random.default_rng(task.seed)
    found = list(order_contrasts(task.nodes(rows), task.extractor, rng))
    tests = (task.outputs + 1) * sum(each.real.shape[1] for each in found)
    needed = 2 * np.log(2 * max(tests, 1) / _FALSE_ALARMS)
    errors = _errors(task, rows, task.prior)
    found = [e for e in found if min(_disorder(e, errors), _evidence(e.real, errors)) > needed]
    if not found:
        return ()
    blind = TreeTable.of(task, (), _WIDTH, len(rows), derived=False).matrix
    # Under sampling, a mere copy of a good column would help, so only a wide table is sampled.
    share = float(np.clip(_UNSAMPLED / max(blind.shape[1], 1), 0.3, 1))
    held_out = partial(_held_out, task, rows, _QUICK | {"feature_fraction": share})
    outputs = held_out(blind)
    errors = _errors(task, rows, outputs)

    def helps(contrast: Contrast) -> bool:
        both = scipy.sparse.hstack([blind, in_bins(contrast.real)[0]], "csc")
        pair = outputs, held_out(both)
        before, after = (task.loss.each(o, task.values[rows]) * task.weights[rows] for o in pair)
        noise = (before - after).std() / len(rows) ** 0.5
        return (before - after).mean() > max(_LEAST_SCORE * noise, _LEAST_GAIN * before.mean())

    found = [each for each in found if _evidence(each.real, errors) > needed / 2]
    return tuple(sorted(each.path for each in found if helps(each)))


def _errors(task: Task, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    values = task.values[rows]
    expected = values if values.ndim == 2 else values[:, None] == np.arange(task.outputs)
    return (expected - task.loss.means(outputs)) * task.weights[rows, None]


def _disorder(contrast: Contrast, errors: np.ndarray) -> float:
    """The largest squared z-score of what a shuffle changes, alone or times an output's errors.

    For an array in a random order each change is as likely as its negative, so a score is above t
    with a chance of at most ``2 exp(-t / 2)``, by Hoeffding's inequality.
    """
    changes = contrast.real - contrast.shuffled
    factors = np.column_stack([errors, np.ones(len(errors))])
    return _largest(changes.T @ factors, changes.power(2).T @ factors**2)


def _evidence(matrix: scipy.sparse.sparray, errors: np.ndarray) -> float:
    """The largest squared z-score of the covariance of a column and an output's errors."""
    matrix, errors = matrix.astype(np.float64), errors - errors.mean(axis=0)
    means, squares = matrix.mean(axis=0)[:, None], errors**2
    variances = matrix.power(2).T @ squares - 2 * means * (matrix.T @ squares)
    # A rare column meets few of the large errors, which must not pass for certainty.
    usual = (matrix.power(2).sum(axis=0)[:, None] - len(errors) * means**2) * squares.mean(axis=0)
    return _largest(
        matrix.T @ errors, np.maximum(variances + means**2 * squares.sum(axis=0), usual)
    )


def _largest(sums: np.ndarray, variances: np.ndarray) -> float:
    return float((sums**2 / np.maximum(variances, 1e-12)).max(initial=0))


def _held_out(
    task: Task, rows: np.ndarray, settings: dict[str, Any], bins: scipy.sparse.csc_array
) -> np.ndarray:
    """Held-out outputs for some rows, from a few trees on their table."""
    from jsonmill.learning.boosting import Booster, Problem, binned

    problem = Problem(task, rows)
    scores = np.zeros((len(rows), problem.width))
    if bins.shape[1]:
        data = binned(bins)
        for split in task.splits(2, rows):
            booster = Booster(problem, data, split, settings | {"seed": task.seed})
            booster.grow(max(10, _TREES // problem.width))
            scores[booster.held] = booster.held_out()
    return problem.outputs(scores)
