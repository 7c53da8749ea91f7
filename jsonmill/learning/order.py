"""Finding the arrays whose order says something about the label that their contents do not."""

import numpy as np
import scipy.sparse

from jsonmill.features.contrasts import Contrast, order_contrasts
from jsonmill.learning.task import Task
from jsonmill.learning.tree_table import TreeTable

_DOCUMENTS, _WIDTH = 4000, 300
# At most this is the chance that an array in a random order passes for an ordered one.
_FALSE_ALARMS = 1e-3
# One feature of the order must account for this share of the errors' variance, and for this many
# times what any order-blind feature still does.
_LEAST_SHARE, _MARGIN = 0.005, 1.5
_QUICK = {"learning_rate": 0.3, "num_leaves": 8, "lambda_l2": 3, "feature_fraction": 0.3}
_TREES = 25


def ordered_arrays(task: Task) -> tuple[str, ...]:
    """The paths of the arrays whose order accounts for held-out errors of order-blind trees."""
    if task.folds is None:
        return ()
    rows, rng = task.sample(_DOCUMENTS), np.random.default_rng(task.seed)
    found = list(order_contrasts(task.nodes(rows), task.extractor, rng))
    tests = (task.outputs + 1) * sum(each.real.shape[1] for each in found)
    needed = max(2 * np.log(2 * max(tests, 1) / _FALSE_ALARMS), _LEAST_SHARE * len(rows))
    # Most arrays fail on the labels themselves, and then no trees are needed.
    errors = _errors(task, rows, task.prior)
    print(round(needed), {e.path: (round(_disorder(e, errors)), round(_evidence(e.real, errors))) for e in found})  # DEBUG
    found = [e for e in found if min(_disorder(e, errors), _evidence(e.real, errors)) > needed]
    if not found:
        return ()
    blind = TreeTable.of(task, (), _WIDTH, len(rows), derived=False)
    errors = _errors(task, rows, _held_out(task, blind))
    needed = max(needed, _MARGIN * _evidence(blind.matrix, errors))
    print("  then", round(needed), {e.path: round(_evidence(e.real, errors)) for e in found})  # DEBUG
    return tuple(sorted(each.path for each in found if _evidence(each.real, errors) > needed))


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
    return _largest(matrix.T @ errors, np.maximum(variances + means**2 * squares.sum(axis=0), usual))


def _largest(sums: np.ndarray, variances: np.ndarray) -> float:
    return float((sums**2 / np.maximum(variances, 1e-12)).max(initial=0))


def _held_out(task: Task, found: TreeTable) -> np.ndarray:
    """Held-out outputs for the rows of a table, from a few trees."""
    from jsonmill.learning.boosting import Booster, Problem, binned

    problem = Problem(task, found.rows)
    scores = np.zeros((len(found.rows), problem.width))
    if len(found.table):
        data = binned(found.matrix)
        for train, held in task.splits(2, found.rows):
            if len(held):
                booster = Booster(problem, data, (train, held), _QUICK | {"seed": task.seed})
                booster.grow(max(10, _TREES // problem.width))
                scores[held] = booster.held_out()
    return problem.outputs(scores)
