"""The result of an evaluation."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jsonmill.estimators.evaluation.classes import ClassOutcomes
from jsonmill.estimators.evaluation.exam import Exam
from jsonmill.estimators.evaluation.numbers import NumberOutcomes
from jsonmill.estimators.evaluation.outcomes import Outcomes
from jsonmill.estimators.evaluation.page import Page, score_cells
from jsonmill.estimators.evaluation.resampling import Resamples
from jsonmill.learning.targets import Numbers
from jsonmill.tree.paths import printable


class Evaluation:
    """Scores on labelled documents, from `evaluate` or `cross_validate`. In a notebook, a page.

    Attributes
    ----------
    metrics : dict of float
        For classes ``roc_auc``, ``average_precision``, ``log_loss``, ``accuracy``,
        ``balanced_accuracy`` and ``f1``, and with a threshold ``precision`` and ``recall``. For
        numbers ``r2``, ``rmse`` and ``mae``. The first two are NaN if only one class occurs.
    intervals : dict of (low, high)
        For each, the 95% interval over samples of documents, or of groups.
    baseline : dict of float
        For each, the score of one guess for all: these documents' shares of classes, or mean.
    documents : int
        The number that were scored.
    estimators : list
        The fitted estimator of each fold.
    """

    def __init__(self, exams: Sequence[Exam], manner: str = "") -> None:
        parts, first = [exam.examples for exam in exams], exams[0].estimator
        weights = np.concatenate([exam.observations.weights for exam in exams])
        groups = np.concatenate([exam.groups for exam in exams])
        answers = [exam.answers for exam in exams]
        outcomes: Outcomes
        if isinstance(first._target, Numbers):
            names = first.label_ if isinstance(first.label_, list) else None
            outcomes = NumberOutcomes(answers, weights, names)
        else:
            outcomes = ClassOutcomes(answers, weights)
        scores = outcomes.scores(resamples := Resamples(groups, weights))
        self.metrics = {name: score.value for name, score in scores.items()}
        self.intervals = {name: score.interval for name, score in scores.items()}
        self.baseline = {name: score.baseline for name, score in scores.items()}
        self.documents = len(np.unique(np.concatenate([each.rows for each in parts])))
        self.estimators = [exam.estimator for exam in exams]
        grouped = f" in {resamples.count:,} group{'s' * (resamples.count != 1)}" * (
            parts[0].groups is not None
        )
        counted = f"{self.documents:,} document{'s' * (self.documents != 1)}"
        counted = f"{len(weights):,} items of " * (first._items is not None) + counted
        self._title = f"Scores on {counted}{grouped}{manner}"
        self._exams, self._outcomes, self._scores = exams, outcomes, scores

    def to_json(self) -> dict[str, Any]:
        """`documents`, `metrics`, `intervals` and `baseline`, with None for what is not finite."""

        def plain(number: float) -> float | None:
            return number if math.isfinite(number) else None

        return {
            "documents": self.documents,
            "metrics": {name: plain(value) for name, value in self.metrics.items()},
            "intervals": {name: list(map(plain, ends)) for name, ends in self.intervals.items()},
            "baseline": {name: plain(value) for name, value in self.baseline.items()},
        }

    def to_html(self) -> str:
        """One self-contained page. It shows the documents that were predicted worst."""
        return self._page.render(is_whole=True)

    def _repr_html_(self) -> str:
        return self._page.render(is_whole=False)

    @functools.cached_property
    def _page(self) -> Page:
        return Page(self._title, self._scores, self._outcomes, self._exams)

    def __repr__(self) -> str:
        rows = [("", "score", "95% interval", "trivial guess"), *score_cells(self._scores)]
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)])
            for name, *cells in rows
        ]
        return "\n".join(map(printable, [self._title, *lines, *self._outcomes.notes]))
