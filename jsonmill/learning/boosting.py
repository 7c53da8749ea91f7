"""Gradient boosting of any loss, with LightGBM to grow the trees. Importing this loads it."""

from collections.abc import Sequence
from typing import Any

import attrs
import lightgbm
import numpy as np
import scipy.sparse
from scipy.special import expit
from tqdm import tqdm

from jsonmill.learning.forest import Forest, outputs_of
from jsonmill.learning.losses import Loss
from jsonmill.learning.task import Task

#: The positions of the rows to train on, and of those to hold out.
type Split = tuple[np.ndarray, np.ndarray]

_SETTINGS = {
    "objective": "none",
    "metric": "none",
    "verbose": -1,
    # One thread gives one model on any machine, and starts no OpenMP pool beside torch's.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "min_data_in_bin": 1,
    "use_missing": False,
    "feature_pre_filter": False,
}
_ROUNDS_PER_CHECK = 10
_ROUNDS_WITHOUT_FOLDS = 100
_LEAST_GAIN = 1e-3


@attrs.frozen(eq=False)
class Problem:
    """Some `rows` of a task. Trees fit `width` scores, which are added to the task's prior."""

    task: Task
    rows: np.ndarray

    @property
    def width(self) -> int:
        """The number of trees in a round. Two classes need one."""
        is_binary = self.task.loss.name == "softmax" and self.task.outputs == 2
        return 1 if is_binary else self.task.outputs

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """The task's outputs for scores of shape (rows, width)."""
        return outputs_of(scores, self.task.prior)

    def losses(self, positions: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The weighted loss of some of the rows."""
        task, rows = self.task, self.rows[positions]
        return task.loss.each(self.outputs(scores), task.values[rows]) * task.weights[rows]

    def objective(self, positions: np.ndarray) -> Any:
        """The function from the scores of some rows to their loss's first two derivatives."""
        task, width, prior = self.task, self.width, self.task.prior
        values, weights = (each[self.rows[positions]] for each in (task.values, task.weights))
        if task.loss.name == "softmax":
            values = values[:, None] == np.arange(task.outputs)[-width:]
        weights = np.repeat(weights[:, None], width, axis=1)

        def derivatives(scores: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
            scores = scores.reshape(-1, width)
            if width < task.outputs:
                means = expit(scores + (prior[1] - prior[0]))
            else:
                means = task.loss.means(scores + prior)
            curvature = _curvature(task.loss, means, values)
            return ((means - values) * weights).squeeze(), (curvature * weights).squeeze()

        return derivatives


def _curvature(loss: Loss, means: np.ndarray, values: np.ndarray) -> np.ndarray | float:
    if loss.gives_chances:
        return means * (1 - means)
    # Far below its label, Poisson's own curvature would allow a huge step.
    return np.maximum(means, (means + values) / 2) if loss.name == "poisson" else 1


def binned(matrix: scipy.sparse.csc_array) -> lightgbm.Dataset:
    """A table as LightGBM's histograms need it. No column may be constant."""
    return lightgbm.Dataset(
        scipy.sparse.csc_matrix(matrix), np.zeros(matrix.shape[0]), params=_SETTINGS
    ).construct()


class Booster:
    """Trees that grow on one split of a problem. Make and use it in one thread."""

    def __init__(
        self,
        problem: Problem,
        data: lightgbm.Dataset,
        split: Split,
        settings: dict[str, Any],
    ) -> None:
        self.problem, (train, self.held) = problem, split
        settings = {**_SETTINGS, **settings, "num_class": problem.width}
        self._booster = lightgbm.Booster(settings, data.subset(train.tolist()))
        if len(self.held):
            self._booster.add_valid(data.subset(self.held.tolist()), "held out")
        self._objective = problem.objective(train)

    def grow(self, rounds: int) -> None:
        """Add a tree for each score, so many times."""
        for _ in range(rounds):
            self._booster.update(fobj=self._objective)

    def held_out(self) -> np.ndarray:
        """The scores of the rows that are held out."""
        scores = np.empty((len(self.held), self.problem.width))

        def copy(found: np.ndarray, _: Any) -> list[Any]:
            scores[:] = found.reshape(scores.shape)
            return []

        if len(scores):
            self._booster.eval_valid(copy)
        return scores

    def gains(self) -> np.ndarray:
        """How much each column has lowered the training loss."""
        return self._booster.feature_importance("gain")

    @property
    def size(self) -> int:
        """The number of rounds that found a split."""
        return self._booster.current_iteration()

    def forest(self, size: int) -> Forest:
        """The trees that there were at some `size`."""
        text = self._booster.model_to_string(size) if size else ""
        return Forest.of_lightgbm(text, self.problem.width)


def grow_together(boosters: Sequence[Booster], most: int) -> tuple[list[Forest], np.ndarray]:
    """Grow each split's trees while their joint held-out loss falls. Gives them, and their scores.

    One number of rounds for all splits is chosen on all rows, so the held-out loss flatters less.
    """
    problem = boosters[0].problem
    task = problem.task
    held = np.concatenate([booster.held for booster in boosters])
    most = most if len(held) else _ROUNDS_WITHOUT_FOLDS
    least, best_round, sizes = np.inf, 0, [0] * len(boosters)
    best = np.full((len(problem.rows), problem.width), np.nan)
    checks = range(_ROUNDS_PER_CHECK, most + 1, _ROUNDS_PER_CHECK)
    try:
        for rounds in tqdm(checks, "growing trees", disable=not task.shows_progress, leave=False):
            for booster in boosters:
                booster.grow(_ROUNDS_PER_CHECK)
            scores = np.concatenate([booster.held_out() for booster in boosters])
            loss = problem.losses(held, scores).sum() if len(held) else 1 / rounds
            if loss < least * (1 - _LEAST_GAIN):
                least, best_round, sizes = loss, rounds, [booster.size for booster in boosters]
                best[held] = scores
            if rounds >= best_round * 1.1 + _ROUNDS_PER_CHECK or task.stop.is_set():
                break
    except KeyboardInterrupt:
        if not best_round:
            raise
        task.stop.set()
    return [booster.forest(size) for booster, size in zip(boosters, sizes)], best
