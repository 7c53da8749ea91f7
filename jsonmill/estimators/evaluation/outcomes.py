"""What was predicted for some documents, beside what was true."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jsonmill.estimators.evaluation.charts import Chart
from jsonmill.estimators.evaluation.resampling import Resamples


class Answers(NamedTuple):
    """The outputs of one fitted estimator, its target, and the true label of each row."""

    target: Any
    outputs: np.ndarray
    labels: Sequence[Any]


class Score(NamedTuple):
    """One metric: its value, its 95% interval, and its value for a guess that ignores documents."""

    value: float
    interval: tuple[float, float]
    baseline: float


class Mistake(NamedTuple):
    """A row that was predicted badly, and the class or the number of it to explain."""

    row: int
    truth: Any
    predicted: Any
    label: Any


class Confusion(NamedTuple):
    """A table of counts. `shares` run from 0 to 1 where a cell is right, and to -1 where wrong."""

    title: str
    rows: list[str]
    columns: list[str]
    counts: np.ndarray
    shares: np.ndarray


class Outcomes(abc.ABC):
    """The answers of one or more estimators, for one kind of label."""

    #: What a reader has to know to read the scores.
    notes: list[str]

    @abc.abstractmethod
    def scores(self, resamples: Resamples) -> dict[str, Score]:
        """Each metric, by its name."""

    @abc.abstractmethod
    def charts(self) -> list[Chart]:
        """The plots that suit this kind of label."""

    @abc.abstractmethod
    def mistakes(self, most: int) -> list[Mistake]:
        """The worst rows, the very worst first."""

    def confusion(self) -> Confusion | None:
        """What was taken for what."""
        return None
