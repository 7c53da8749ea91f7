"""Documents as a sparse table, for any scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import attrs
import numpy as np
import scipy.sparse
from sklearn.base import TransformerMixin

from jsonmill.estimators.base import JsonEstimator
from jsonmill.estimators.examples import Examples
from jsonmill.features import FeatureTable, Scaling
from jsonmill.tree.errors import brief
from jsonmill.tree.registry import register


@register
@dataclass(kw_only=True, eq=False, repr=False)
class JsonVectorizer(TransformerMixin, JsonEstimator):
    """Turns raw documents into a sparse matrix of named features.

    Each path gives its value, or its summaries over the arrays and maps around it. It takes the
    parameters of `JsonEstimator`, and these.

    Parameters
    ----------
    ordered : paths of arrays
        Their first and last items get columns too. The order of other arrays plays no part.
    max_features : int
        The most columns. Those that the most documents have are kept, values before words.
    scale : bool
        Whether to centre numbers, tame outliers and weigh all paths alike, as linear models and
        distances need. Without it, values are in the documents' own units.

    >>> docs = [{"items": [{"price": 3}, {"price": 5.5}]}, {"items": [{"price": 2.5}]}]
    >>> vectorizer = JsonVectorizer(scale=False).fit(docs)
    >>> column = list(vectorizer.get_feature_names_out()).index("$.items[*].price: sum")
    >>> vectorizer.transform(docs)[:, [column]].toarray().tolist()
    [[8.5], [2.5]]
    """

    ordered: Sequence[str] = ()
    max_features: int = 10_000
    scale: bool = True

    _FITTED = (*JsonEstimator._FITTED, "_table", "_scaling")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the extractor, the columns and their scale.

        `y` is ignored, unless it is the path of a label, which is then kept out of the features.
        """
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> scipy.sparse.csr_array:
        """`fit` and `transform`, with the documents extracted once."""
        if not isinstance(self.max_features, Integral) or self.max_features < 1:
            raise ValueError(f"max_features is 1 or more, not {brief(self.max_features)}")
        examples = Examples.without_labels(X)
        training = self._extract(
            attrs.evolve(examples, hidden=(y,)) if isinstance(y, str) else examples
        )
        table = FeatureTable.fit(
            training.data, training.extractor, self.ordered or (), self.max_features
        )
        matrix = table.transform(training.data)
        self._table: FeatureTable = table
        self._scaling: Scaling | None = Scaling.fit(table, matrix) if self.scale else None
        self._adopt(training)
        return self._scaled(matrix)

    def transform(self, X: Any) -> scipy.sparse.csr_array:
        """A matrix of shape (documents, features): float32 if scaled, and otherwise float64."""
        parts = self._each_chunk(X, lambda node: self._scaled(self._table.transform(node)))
        return parts[0] if len(parts) == 1 else scipy.sparse.vstack(parts, "csr")

    def _scaled(self, matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        return matrix if self._scaling is None else self._scaling.transform(matrix)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each column, which starts with its JSON path."""
        self._check_fitted()
        return np.array(self._table.names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
