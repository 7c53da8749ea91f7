"""The estimator that finds odd documents, with no labels."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self, override

import numpy as np
from sklearn.base import OutlierMixin
from tqdm import tqdm

from jsonmill.columns.values import check_depth
from jsonmill.estimators.base import JsonEstimator, rereadable, seed_from
from jsonmill.estimators.examples import Examples
from jsonmill.estimators.watching import watching
from jsonmill.explanations.fragments import plain
from jsonmill.explanations.oddities import Oddity, explain_oddness
from jsonmill.extractors import Extractor
from jsonmill.extractors.extraction import Extraction
from jsonmill.learning.oddness.model import Oddness
from jsonmill.nodes import Node
from jsonmill.tree.errors import SchemaError, brief
from jsonmill.tree.paths import format_path
from jsonmill.tree.registry import register
from jsonmill.tree.walk import walk

_SAMPLE, _FEWEST_DOCUMENTS = 20_000, 3
# Three times as far from the median as the ninth of ten training documents lies.
_THRESHOLD = 6.0
_MOST_ANOMALIES, _JUDGED = 0.02, 4000


@register
@dataclass(kw_only=True, eq=False, repr=False)
class JsonAnomalyDetector(OutlierMixin, JsonEstimator):
    """Finds documents that are unlike the others. Those that it learns from may hold some.

    It takes the parameters of `JsonEstimator`, and these.

    Parameters
    ----------
    contamination : "auto" or float
        The share of the training documents that `predict` is to call anomalies. By default it is
        those whose score is far beyond the usual, which may be none, and at most about 2%.
    random_state : int, optional

    Attributes
    ----------
    offset_ : float
        The value of `score_samples` below which a document is an anomaly.

    >>> docs = [{"status": "ok", "ms": 100 + i % 20} for i in range(500)]
    >>> detector = JsonAnomalyDetector(random_state=0).fit(docs)
    >>> detector.predict([docs[5], {"status": "ok", "ms": 9000}]).tolist()
    [1, -1]
    """

    contamination: float | str = "auto"
    random_state: Any = None
    on_drift: str = "ignore"  # What is new is evidence here.

    _FITTED = (*JsonEstimator._FITTED, "offset_", "_oddness")

    @override
    def _amended(self, extractor: Extractor) -> Extractor:
        return watching(super()._amended(extractor))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what is usual, from a random sample of 20,000 documents at most. `y` is ignored."""
        share = self.contamination
        if not (0 < float(share) <= 0.5 if isinstance(share, Real) else share == "auto"):
            raise ValueError(f"contamination is 'auto' or a share up to 0.5, not {brief(share)}")
        examples, seed = Examples.without_labels(X), seed_from(self.random_state)
        if examples.count < _FEWEST_DOCUMENTS:
            raise SchemaError(f"{examples.count} sample document(s) cannot show what is usual")
        sample = np.random.default_rng(seed).permutation(examples.count)[:_SAMPLE]
        training = self._extract(examples.take(np.sort(sample)))
        x, extractor = training.data[training.rows].numpy(), training.extractor
        running = {format_path(path) for path, e in walk(extractor) if getattr(e, "limits", None)}
        self._oddness = Oddness.fit(x, extractor, running, seed)
        if isinstance(share, Real):
            self.offset_: float = float(np.quantile(self._scores(x), float(share)))
        else:
            # In skewed data a long tail is usual. A small sample may be allowed a few anomalies.
            most = min(0.5, max(_MOST_ANOMALIES, 3 / len(x)))
            self.offset_ = min(
                -_THRESHOLD, float(np.quantile(self._scores(x[:: len(x) // _JUDGED + 1]), most))
            )
        self._adopt(training)
        return self

    def _scores(self, x: Node) -> np.ndarray:
        return -self._oddness.scores(x).sum(axis=1)

    def score_samples(self, X: Any) -> np.ndarray:
        """How usual each document is: about -1 for a typical one, and lower the odder it is."""
        quiet = not self._shows_progress()
        with tqdm(desc="scoring", unit=" documents", leave=False, delay=2, disable=quiet) as bar:

            def scores(x: Node) -> np.ndarray:
                bar.update(len(x))
                return self._scores(x)

            return np.concatenate(self._each_chunk(X, scores))

    def decision_function(self, X: Any) -> np.ndarray:
        """`score_samples` less `offset_`, which is below zero for anomalies."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for each anomaly, and 1 for every other document."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit`, then `predict`."""
        return self.fit(X := rereadable(X)).predict(X)

    def explain(self, doc: Any) -> Oddity:
        """The odd part of one document, and why it is odd; see `Oddity`."""
        self._check_fitted()
        check_depth([doc])
        extract = Extraction(self.extractor_).of
        return explain_oddness(self._oddness, extract, plain(doc), -self.offset_)
