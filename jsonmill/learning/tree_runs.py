"""How the trees are trained: on which columns and rows, and in which styles."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from jsonmill.learning.boosting import Booster, Problem, Split, binned, grow_together
from jsonmill.learning.forest import Forest

_MOST_COLUMNS, _MOST_ROUNDS, _MOST_TREES = 300, 800, 1500
# A pilot costs its rounds times the table's values, so on a full table it is short and on halves.
_PILOT_WORK, _PILOT_ROUNDS, _FULL_TABLE = 30_000_000, (30, 60), 300_000
# Trees on all rows are the best single run, and the folds' trees steady them.
_SHARE_OF_WHOLE = 0.4
_SHARES_OF_A_STYLE = (0.5, 0.15, 0.85)


class _Run(NamedTuple):
    """The rows and the columns of one booster."""

    split: Split
    columns: np.ndarray
    data: Any


def boosted(problem: Problem, matrix: scipy.sparse.csc_array) -> tuple[Forest, np.ndarray]:
    """A forest for a table of bins, and held-out scores of shape (rows, width)."""
    if not matrix.shape[1]:
        return Forest.join([]), np.zeros((len(problem.rows), problem.width))
    grow = partial(_grown, problem, *_runs(problem, matrix))
    forests, scores = zip(*problem.task.map(grow, _styles(problem)))
    mixes = [(1.0,)] if len(scores) == 1 else [(each, 1 - each) for each in _SHARES_OF_A_STYLE]
    mixed, rows = np.tensordot(mixes, scores, 1), np.arange(len(problem.rows))
    best = int(np.argmin([problem.losses(rows, each).sum() for each in mixed]))
    return Forest.join(list(map(Forest.scaled, forests, mixes[best]))), mixed[best]


def _usual(problem: Problem) -> dict[str, Any]:
    return {
        # Each output has trees of its own, so many outputs can afford few rounds.
        "learning_rate": min(0.3, 0.1 * problem.width**0.2),
        "num_leaves": int(np.clip(len(problem.rows) ** 0.5 / 4, 16, 64)),
        "min_data_in_leaf": int(np.clip(len(problem.rows) // 15, 1, 10)),
        "min_sum_hessian_in_leaf": 0.1,
        "lambda_l2": 5,
        "feature_fraction": 0.3,
        "seed": problem.task.seed,
    }


def _styles(problem: Problem) -> list[dict[str, Any]]:
    """Trees with the best thresholds find sharp edges, and those with random ones overfit less."""
    usual = _usual(problem)
    extra = usual | {"extra_trees": True, "learning_rate": 1.3 * usual["learning_rate"]}
    return [usual, extra] if problem.width <= 3 else [extra]


def _runs(problem: Problem, matrix: scipy.sparse.csc_array) -> tuple[list[_Run], _Run]:
    """A run for each fold, and one on all rows. In a wide table, quick pilots choose columns."""
    task, data, (rows, width) = problem.task, binned(matrix), matrix.shape
    splits, everything = task.splits(4, problem.rows), (np.arange(rows), np.arange(0))
    if width <= _MOST_COLUMNS // 3:
        *runs, whole = (_Run(each, np.arange(width), data) for each in [*splits, everything])
        return runs, whole

    def gains(split: Split) -> np.ndarray:
        settings = _usual(problem) | {"learning_rate": 0.25}
        pilot = Booster(problem, data, (split[0], everything[1]), settings)
        pilot.grow(max(4, int(np.clip(_PILOT_WORK / matrix.nnz, *_PILOT_ROUNDS)) // problem.width))
        return pilot.gains()

    def best(gains: np.ndarray) -> tuple[np.ndarray, Any]:
        count = np.clip(np.count_nonzero(gains), 1, _MOST_COLUMNS)
        columns = np.sort(np.argsort(-gains, kind="stable")[:count])
        return columns, binned(matrix[:, columns])

    # Columns that were chosen with a fold's labels would flatter its held-out loss.
    halves = task.splits(2, problem.rows)
    pilots = halves if matrix.nnz * problem.width > _FULL_TABLE and len(halves) > 1 else splits
    found, runs = task.map(gains, pilots), []
    for (seen, _), chosen in zip(pilots, map(best, found)):
        runs += [_Run(split, *chosen) for split in splits if not np.isin(split[1], seen).any()]
    return runs, _Run(everything, *best(np.sum(found, axis=0)))


def _grown(
    problem: Problem, runs: list[_Run], whole: _Run, settings: dict[str, Any]
) -> tuple[Forest, np.ndarray]:
    def booster(number: int, run: _Run) -> Booster:
        seed = (problem.task.seed + number) % (1 << 30)
        return Booster(problem, run.data, run.split, settings | {"seed": seed})

    most = int(np.clip(_MOST_TREES // problem.width, 30, _MOST_ROUNDS))
    forests, scores = grow_together([booster(*each) for each in enumerate(runs, 1)], most)
    folds = Forest.join([each.renumbered(run.columns) for each, run in zip(forests, runs)])
    if problem.task.stop.is_set():
        return folds.scaled(1 / len(runs)), scores
    # More rows bear a few more rounds.
    last = booster(0, whole)
    last.grow(int(1.15 * len(folds.roots) / problem.width / len(runs)))
    refitted = last.forest(last.size).renumbered(whole.columns).scaled(_SHARE_OF_WHOLE)
    return Forest.join([folds.scaled((1 - _SHARE_OF_WHOLE) / len(runs)), refitted]), scores
