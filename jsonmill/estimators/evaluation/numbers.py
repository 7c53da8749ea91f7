"""The outcomes of a regressor."""

from collections.abc import Sequence
from typing import override

import numpy as np
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from jsonmill.estimators.evaluation.charts import Axis, Chart
from jsonmill.estimators.evaluation.outcomes import Answers, Mistake, Outcomes, Score
from jsonmill.estimators.evaluation.resampling import Resamples, ratio
from jsonmill.learning.targets import as_numbers
from jsonmill.tree.errors import LabelError

_MOST_PLOTTED = 3


class NumberOutcomes(Outcomes):
    """True and predicted numbers, of shape (rows, numbers). `names` are the paths of several."""

    def __init__(
        self, answers: Sequence[Answers], weights: np.ndarray, names: Sequence[str] | None
    ) -> None:
        predicted = np.concatenate([each.target.decode(each.outputs) for each in answers])
        truth = as_numbers([label for each in answers for label in each.labels])
        self.truth, self.predicted = (each.reshape(len(each), -1) for each in (truth, predicted))
        if self.truth.shape != (shape := self.predicted.shape):
            raise LabelError(f"a label is {shape[1]} number(s) here, not {self.truth.shape[1]}")
        self.weights, self.names = weights, names or [f"number {i}" for i in range(shape[1])]
        self.notes = [f"Each score is the mean over {shape[1]:,} numbers."] * (shape[1] > 1)
        # Squares must neither overflow nor vanish.
        self._size = np.abs([self.truth, self.predicted]).max(axis=(0, 1)).clip(min=1e-300)

    @override
    def scores(self, resamples: Resamples) -> dict[str, Score]:
        truth, predicted = self.truth / self._size, self.predicted / self._size
        mean = np.average(truth, axis=0, weights=self.weights)
        squares, centred = resamples.means((truth - predicted) ** 2), truth - mean
        variance = resamples.means(centred**2) - resamples.means(centred) ** 2
        metrics = {
            "r2": (r2_score, 1 - ratio(squares, variance), np.ones(len(mean)), -np.inf, 1.0),
            "rmse": (root_mean_squared_error, np.sqrt(squares), self._size, 0.0, np.inf),
            "mae": (
                mean_absolute_error,
                resamples.means(abs(truth - predicted)),
                self._size,
                0.0,
                np.inf,
            ),
        }
        scores = {}
        for name, (metric, resampled, size, *bounds) in metrics.items():
            value, baseline = (
                float(
                    np.mean(
                        metric(truth, guess, sample_weight=self.weights, multioutput="raw_values")
                        * size
                    )
                )
                for guess in (predicted, np.broadcast_to(mean, truth.shape))
            )
            interval = resamples.interval(value, size @ resampled / len(size), *bounds)
            scores[name] = Score(value, interval, baseline)
        return scores

    @override
    def charts(self) -> list[Chart]:
        charts = []
        for name, truth, predicted in zip(
            self.names[:_MOST_PLOTTED], self.truth.T, self.predicted.T
        ):
            of = f": {name}" * (len(self.names) > 1)
            # In the order of the errors, so that thinning keeps the largest of either sign.
            order = (truth - predicted).argsort()
            truth, predicted = truth[order], predicted[order]
            x, errors = Axis.around("predicted", truth, predicted), truth - predicted
            ends, y = (x.low, x.high), Axis.around("true minus predicted", errors, -errors)
            charts += [
                Chart(
                    f"Predictions{of}",
                    "Exact ones lie on the dashed line.",
                    x,
                    x._replace(title="true"),
                    (ends, ends),
                    dots=(predicted, truth),
                ),
                Chart(
                    f"Residuals{of}",
                    "A bend or a funnel is a pattern that was missed.",
                    x,
                    y,
                    (ends, (0, 0)),
                    dots=(predicted, errors),
                ),
            ]
        return charts

    @override
    def mistakes(self, most: int) -> list[Mistake]:
        truth = self.truth / self._size
        errors = ratio(np.abs(truth - self.predicted / self._size), truth.std(axis=0))
        rows = (-errors.max(axis=1)).argsort(kind="stable")[:most].tolist()
        return [
            Mistake(
                row, _shown(self.truth[row]), _shown(self.predicted[row]), int(errors[row].argmax())
            )
            for row in rows
            if errors[row].any()
        ]


def _shown(numbers: np.ndarray) -> float | list[float]:
    rounded = [float(f"{number:.6g}") for number in numbers]
    return rounded if len(rounded) > 1 else rounded[0]
