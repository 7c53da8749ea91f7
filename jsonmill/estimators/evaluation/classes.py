"""The outcomes of a classifier: one class for each document, or a list of them."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import Any, override

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from jsonmill.estimators.evaluation.charts import Axis, Chart
from jsonmill.estimators.evaluation.class_scores import Verdicts, class_scores
from jsonmill.estimators.evaluation.outcomes import Answers, Confusion, Mistake, Outcomes, Score
from jsonmill.estimators.evaluation.resampling import Resamples, ratio
from jsonmill.learning.targets import Classes, LabelSets
from jsonmill.learning.targets.label_sets import members
from jsonmill.tree.errors import brief

_MOST_SHOWN, _BINS = 12, 10
_DIAGONAL = (0, 1), (0, 1)


class ClassOutcomes(Outcomes):
    """Answers over all the classes. An estimator gives no chance to one that it never saw."""

    def __init__(self, answers: Sequence[Answers], weights: np.ndarray) -> None:
        first, labels = answers[0].target, [label for each in answers for label in each.labels]
        are_rivals = isinstance(first, Classes)
        classes = _all_classes(answers, labels if are_rivals else [*chain(*map(members, labels))])
        chances, decided = [], []
        for target, outputs, _ in answers:
            margins, columns = target.margins(outputs), classes.encode(target.labels.tolist())
            chosen = (
                margins.argmax(axis=1)[:, None] == range(len(columns))
                if are_rivals
                else margins > 0
            )
            chances.append(_widened(target.loss.means(outputs), columns, classes.outputs))
            decided.append(_widened(chosen, columns, classes.outputs))
        self.labels, self.notes, positive = classes.labels.tolist(), [], None
        if not are_rivals:
            truth = LabelSets(classes).encode(labels) > 0
            self.notes.append("Accuracy counts whole lists; the rest are means over the labels.")
        else:
            truth = classes.encode(labels)[:, None] == range(classes.outputs)
            if classes.outputs == 2:
                positive = int(classes.encode([first.labels[first.positive]])[0])
                self.notes.append(f"The positive class is {brief(self.labels[positive])}.")
            else:
                self.notes.append("All but accuracy and log loss are means over the classes.")
        thresholds = sorted({f"{each.target.threshold:.3g}" for each in answers}, key=float)
        self._has_threshold = any(each.target.threshold != 0.5 for each in answers)
        if self._has_threshold:
            ends = dict.fromkeys([thresholds[0], thresholds[-1]])
            self.notes.append(f"The threshold is {' to '.join(ends)}.")
        self.verdicts = Verdicts(
            truth, np.concatenate(chances), np.concatenate(decided), weights, are_rivals, positive
        )

    @override
    def scores(self, resamples: Resamples) -> dict[str, Score]:
        return class_scores(self.verdicts, resamples, self._has_threshold)

    @override
    def charts(self) -> list[Chart]:
        verdicts, judged = self.verdicts, self.verdicts.judged
        truth, chances = verdicts.truth[:, judged].ravel(), verdicts.chances[:, judged].ravel()
        weights, pooled = (
            verdicts.weights.repeat(len(judged)),
            " All classes are pooled." * (len(judged) > 1),
        )
        charts = [_calibration(truth, chances, weights, pooled)]
        if truth.all() or not truth.any():
            return charts
        alarms, found, _ = roc_curve(truth, chances, sample_weight=weights)
        precision, recall, _ = precision_recall_curve(truth, chances, sample_weight=weights)
        decided, share = verdicts.decided[:, judged].ravel(), np.average(truth, weights=weights)
        hits, false = weights @ (decided & truth), weights @ (decided & ~truth)
        recalled = [hits / (weights @ truth)]
        note = f"The dot is what is predicted, and the dashes a guess.{pooled}"
        return [
            Chart(
                "ROC curve",
                note,
                Axis("false positive rate"),
                Axis("recall"),
                _DIAGONAL,
                (alarms, found),
                ([false / (weights @ ~truth)], recalled),
            ),
            Chart(
                "Precision and recall",
                note,
                Axis("recall"),
                Axis("precision"),
                ((0, 1), (share, share)),
                (recall.repeat(2)[1:-1], precision.repeat(2)[:-2]),
                (recalled, [hits / (hits + false or 1)]),
            ),
            *charts,
        ]

    @override
    def confusion(self) -> Confusion:
        truth, decided = self.verdicts.truth, self.verdicts.decided
        commonest = (-(truth | decided).sum(axis=0)).argsort(kind="stable")
        shown, rest = np.sort(commonest[:_MOST_SHOWN]), commonest[_MOST_SHOWN:]
        names = [brief(self.labels[code]) for code in shown]
        if self.verdicts.are_rivals:
            names += [f"{len(rest):,} more"] * bool(len(rest))
            places = np.full(len(self.labels), len(shown))
            places[shown] = range(len(shown))
            counts = np.zeros((len(names), len(names)), np.int64)
            np.add.at(counts, (places[truth.argmax(axis=1)], places[decided.argmax(axis=1)]), 1)
            title, columns = "True classes down, predicted ones across", names
            signs = 2 * np.diag(np.arange(len(names)) < len(shown)) - 1
            signs[len(shown) :, len(shown) :] = 0  # Those pooled may be right or wrong.
        else:
            cells = truth & decided, truth & ~decided, ~truth & decided
            counts, signs = np.sum(cells, axis=1).T[shown], np.array([1, -1, -1])
            title, columns = "The commonest labels", ["found", "missed", "wrongly given"]
        return Confusion(
            title, names, columns, counts, signs * ratio(counts, counts.sum(axis=1, keepdims=True))
        )

    @override
    def mistakes(self, most: int) -> list[Mistake]:
        verdicts = self.verdicts
        wrong = verdicts.truth != verdicts.decided
        rows = np.flatnonzero(wrong.any(axis=1))
        rows = rows[(-verdicts.losses()[rows]).argsort(kind="stable")[:most]]

        def named(chosen: np.ndarray) -> Any:
            labels = list(compress(self.labels, chosen))
            return labels[0] if verdicts.are_rivals else labels

        def worst(row: int) -> Any:
            """The class that was wrongly given, or the one that was most narrowly missed."""
            chances = verdicts.chances[row]
            return (
                self.labels[(chances * wrong[row] + verdicts.decided[row] * wrong[row]).argmax()]
                if (chances * wrong[row]).any()
                else None
            )

        return [
            Mistake(row, named(verdicts.truth[row]), named(verdicts.decided[row]), worst(row))
            for row in rows.tolist()
        ]


def _all_classes(answers: Sequence[Answers], labels: list[Any]) -> Classes:
    """Those of the estimators, and any others among the labels."""
    known = Classes.of(chain.from_iterable(each.target.labels.tolist() for each in answers))
    return Classes.of([*known.labels.tolist(), *compress(labels, known.encode(labels) < 0)])


def _widened(values: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    wide = np.zeros((len(values), width), values.dtype)
    np.add.at(wide.T, columns, values.T)
    return wide


def _calibration(truth: np.ndarray, chances: np.ndarray, weights: np.ndarray, pooled: str) -> Chart:
    bins = (chances * _BINS).astype(int).clip(max=_BINS - 1)
    totals = np.bincount(bins, weights)
    said, seen = (
        ratio(np.bincount(bins, weights * each), totals)[totals > 0] for each in (chances, truth)
    )
    note = f"Honest probabilities lie on the dashed line.{pooled}"
    axes = Axis("predicted probability"), Axis("share that is positive")
    return Chart("Calibration", note, *axes, _DIAGONAL, (said, seen), (said, seen))
