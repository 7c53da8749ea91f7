"""Several learners, fitted on the same folds and blended."""

import time
import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import attrs
import numpy as np

from jsonmill.learning.blending import best_weights, blended, mean_loss
from jsonmill.learning.leaderboard import Leaderboard
from jsonmill.learning.learner import Learner
from jsonmill.learning.task import MOST_JUDGED, Task
from jsonmill.nodes import Node
from jsonmill.tree.errors import PACKAGE, StructureError
from jsonmill.tree.registry import register

#: A learner's held-out outputs, and its seconds.
type Result = tuple[np.ndarray, float]


@register
@attrs.frozen(eq=False)
class Ensemble:
    """The learners that earned a weight, and the outputs that take what those leave of 1."""

    learners: dict[str, Learner]
    prior: np.ndarray
    leaderboard: Leaderboard

    def predict(self, x: Node) -> np.ndarray:
        """The blended outputs, of shape (len(x), outputs)."""
        weights = np.array([self.leaderboard[name]["weight"] for name in self.learners])
        outputs = np.array([learner.predict(x) for learner in self.learners.values()], np.float64)
        return blended(outputs.reshape(len(weights), len(x), len(self.prior)), weights, self.prior)


def fit_ensemble(learners: Mapping[str, Learner], task: Task) -> tuple[Ensemble, np.ndarray]:
    """Fit learners in place. Gives their blend, and its held-out outputs, NaN where it has none."""
    trusted = {name: each for name, each in learners.items() if each.trust(task)} or learners
    results = _fit_each(trusted, task)
    usual = np.array([learners[name].trust(task) or 1 for name in results])
    weights, rows = usual / usual.sum(), task.sample(MOST_JUDGED)
    outputs = np.stack([held_out[rows] for held_out, _ in results.values()])
    is_held = np.isfinite(outputs).all(axis=2)
    # A learner that held nothing out cannot be judged, and keeps its usual share.
    judged, held_out, losses, loss = is_held.any(axis=1), task.blank(), {}, None
    if judged.any() and (common := is_held[judged].all(axis=0)).any():
        rows, outputs = rows[common], outputs[judged][:, common]
        best = best_weights(task, rows, outputs, usual[judged])
        weights[judged] = best * weights[judged].sum()
        held_out[rows] = blended(outputs, best, task.prior)
        names = np.array(list(results), object)[judged]
        losses = {name: mean_loss(task, rows, each) for name, each in zip(names, outputs)}
        loss = mean_loss(task, rows, held_out[rows])
    board = {name: {"loss": None, "weight": 0.0, "seconds": 0.0} for name in learners} | {
        name: {"loss": losses.get(name), "weight": weight, "seconds": results[name][1]}
        for name, weight in zip(results, weights.tolist())
    }
    kept = {name: learner for name, learner in learners.items() if board[name]["weight"]}
    leaderboard = Leaderboard(board, loss, task.loss.measure, task.ordered)
    return Ensemble(kept, task.prior, leaderboard), held_out


def _fit_each(learners: Mapping[str, Learner], task: Task) -> dict[str, Result]:
    """The result of each learner that got done. Ctrl-C stops those at work, and starts no more."""
    results: dict[str, Result] = {}
    fit = partial(_fit, task, results)
    # The first stays in this thread, which is the one that hears of Ctrl-C.
    here = len(learners) if task.n_jobs == 1 else 1
    with ThreadPoolExecutor(max(1, task.n_jobs - 1)) as pool:
        try:
            others = [pool.submit(fit, *entry) for entry in list(learners.items())[here:]]
            for entry in list(learners.items())[:here]:
                fit(*entry)
            for other in others:
                other.result()
        except BaseException as error:
            task.stop.set()
            if not (isinstance(error, KeyboardInterrupt) and results):
                raise
    if task.stop.is_set():
        warnings.warn(
            "training was interrupted; the best model so far is kept", skip_file_prefixes=(PACKAGE,)
        )
    return {name: results[name] for name in learners if name in results}


def _fit(task: Task, results: dict[str, Result], name: str, learner: Learner) -> None:
    if task.stop.is_set():
        return
    start = time.perf_counter()
    held_out = learner.fit(task)
    if np.shape(held_out) != (shape := (len(task), task.outputs)):
        raise StructureError(
            f"the learner {name} must give held-out outputs of shape {shape}, as task.blank() has, "
            f"not {np.shape(held_out)}"
        )
    results[name] = np.asarray(held_out), time.perf_counter() - start
