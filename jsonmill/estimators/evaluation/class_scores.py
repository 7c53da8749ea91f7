"""The metrics of a classifier. scikit-learn gives each value, and resampling its interval."""

from functools import partial

import attrs
import numpy as np
from sklearn import metrics

from jsonmill.estimators.evaluation.outcomes import Score
from jsonmill.estimators.evaluation.resampling import Resamples, ratio

_LEAST = np.finfo(np.float64).eps
_UNDEFINED = Score(np.nan, (np.nan, np.nan), np.nan)


@attrs.frozen(eq=False)
class Verdicts:
    """For each row and class: whether it is true, its probability, and whether it is predicted.

    A row has one class if they `are_rivals`. Of two such, only the `positive` one is judged.
    """

    truth: np.ndarray
    chances: np.ndarray
    decided: np.ndarray
    weights: np.ndarray
    are_rivals: bool
    positive: int | None

    @property
    def judged(self) -> np.ndarray:
        """The classes that scores are averaged over."""
        if self.positive is not None:
            return np.array([self.positive])
        seen = (self.truth | self.decided).any(axis=0)
        return np.flatnonzero(seen | ~seen.any())

    @property
    def shares(self) -> np.ndarray:
        """The share of the rows that each class has."""
        return np.average(self.truth, axis=0, weights=self.weights)

    def losses(self) -> np.ndarray:
        """The log loss of each row."""
        given = np.where(self.truth, self.chances, 1 if self.are_rivals else 1 - self.chances)
        losses = -np.log(given.clip(_LEAST, 1))
        return losses.sum(axis=1) if self.are_rivals else losses.mean(axis=1)


def class_scores(verdicts: Verdicts, resamples: Resamples, has_threshold: bool) -> dict[str, Score]:
    """All metrics. With a threshold, precision and recall are among them."""
    trials = resamples.count
    if verdicts.positive is not None:  # The rarer class is what there is little evidence on.
        trials = min(map(resamples.groups_among, verdicts.truth.T))
    scores = _rankings(verdicts, resamples, trials) | {"log_loss": _log_loss(verdicts, resamples)}
    shares, resampled = verdicts.shares, _resampled_decisions(verdicts, resamples)
    guesses = [np.arange(len(shares)) == shares.argmax() if verdicts.are_rivals else shares > 0.5]
    # To always raise the alarm gives a higher F1 than never to.
    if verdicts.positive is not None or not verdicts.are_rivals:
        guesses.append(np.isin(range(len(shares)), verdicts.judged))
    trivial = [_decisions(verdicts, np.tile(guess, (len(verdicts.truth), 1))) for guess in guesses]
    for name, value in _decisions(verdicts, verdicts.decided).items():
        if has_threshold or name not in ("precision", "recall"):
            count = resamples.count if name == "accuracy" else trials
            interval = resamples.share_interval(value, resampled[name], count)
            scores[name] = Score(value, interval, max(each[name] for each in trivial))
    return scores


def _rankings(verdicts: Verdicts, resamples: Resamples, trials: int) -> dict[str, Score]:
    judged = verdicts.judged
    varied = judged[(verdicts.truth.any(axis=0) & ~verdicts.truth.all(axis=0))[judged]]
    if not len(varied):
        return {"roc_auc": _UNDEFINED, "average_precision": _UNDEFINED}
    columns = [(verdicts.truth[:, code], verdicts.chances[:, code]) for code in varied]
    areas, precisions = np.mean([resamples.rankings(*column) for column in columns], axis=0)
    scores = {}
    for name, metric, resampled, baseline in [
        ("roc_auc", metrics.roc_auc_score, areas, 0.5),
        (
            "average_precision",
            metrics.average_precision_score,
            precisions,
            float(verdicts.shares[varied].mean()),
        ),
    ]:
        value = float(
            np.mean([metric(*column, sample_weight=verdicts.weights) for column in columns])
        )
        scores[name] = Score(value, resamples.share_interval(value, resampled, trials), baseline)
    return scores


def _log_loss(verdicts: Verdicts, resamples: Resamples) -> Score:
    def loss(chances: np.ndarray) -> float:
        truth, weights, width = verdicts.truth, verdicts.weights, len(verdicts.shares)
        if verdicts.are_rivals:
            return metrics.log_loss(
                truth.argmax(axis=1), chances, sample_weight=weights, labels=range(width)
            )
        return metrics.log_loss(
            truth.ravel(), chances.ravel(), sample_weight=weights.repeat(width), labels=[0, 1]
        )

    value, resampled = (
        loss(verdicts.chances.clip(max=1)),
        resamples.means(verdicts.losses()[:, None])[0],
    )
    baseline = loss(np.broadcast_to(verdicts.shares.clip(max=1), verdicts.truth.shape))
    return Score(value, resamples.interval(value, resampled, 0.0, np.inf), baseline)


def _decisions(verdicts: Verdicts, decided: np.ndarray) -> dict[str, float]:
    truth = verdicts.truth
    each = partial(
        metrics.precision_recall_fscore_support,
        average=None,
        sample_weight=verdicts.weights,
        zero_division=0,
    )
    precision, recall, f1, _ = each(truth, decided)
    recalls = recall[truth.any(axis=0)]
    if not verdicts.are_rivals:
        recalls = np.append(recalls, each(~truth, ~decided)[1][~truth.all(axis=0)])
    return {
        "accuracy": metrics.accuracy_score(truth, decided, sample_weight=verdicts.weights),
        "balanced_accuracy": float(recalls.mean()),
        "f1": float(f1[verdicts.judged].mean()),
        "precision": float(precision[verdicts.judged].mean()),
        "recall": float(recall[verdicts.judged].mean()),
    }


def _resampled_decisions(verdicts: Verdicts, resamples: Resamples) -> dict[str, np.ndarray]:
    truth, decided, judged = verdicts.truth, verdicts.decided, verdicts.judged
    true, given, hits = map(resamples.means, (truth, decided, truth & decided))
    recalls = ratio(hits, true)[truth.any(axis=0)]
    if not verdicts.are_rivals:
        spared = ratio(1 - true - given + hits, 1 - true)
        recalls = np.concatenate([recalls, spared[~truth.all(axis=0)]])
    return {
        "accuracy": resamples.means((truth == decided).all(axis=1, keepdims=True))[0],
        "balanced_accuracy": recalls.mean(axis=0),
        "f1": ratio(2 * hits, true + given)[judged].mean(axis=0),
        "precision": ratio(hits, given)[judged].mean(axis=0),
        "recall": ratio(hits, true)[judged].mean(axis=0),
    }
