"""What the classifier and the regressor answer: predictions, scores, vectors and explanations."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from jsonmill.estimators.base import rereadable
from jsonmill.estimators.embedding import document_vectors, item_vectors
from jsonmill.estimators.evaluation.exam import Exam
from jsonmill.estimators.evaluation.result import Evaluation
from jsonmill.estimators.examples import Examples, check_count, is_extracted
from jsonmill.estimators.fitting import JsonBlend
from jsonmill.estimators.importances import importances_of
from jsonmill.estimators.items import array_of, by_document, checked_array
from jsonmill.explanations.explain import Explanation, explain
from jsonmill.explanations.importances import PathImportances
from jsonmill.explanations.plots import plot_history
from jsonmill.nodes import catobs
from jsonmill.tree.errors import LabelError
from jsonmill.tree.paths import ITEMS


class JsonPredictor(TransformerMixin, JsonBlend):
    """Puts a fitted blend to use. See `JsonBlend` for the parameters."""

    def _outputs(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The outputs for every document or item, and how many rows of them each document has."""
        outputs, counts = zip(*self._each_chunk(X, self._observe))
        return np.concatenate(outputs), np.concatenate(counts)

    def predict(self, X: Any) -> Any:
        """The prediction for each document, or a list of those for its items."""
        outputs, counts = self._outputs(X)
        found = self._target.decode(outputs)
        if self._items is None:
            return found
        return by_document(found if isinstance(found, list) else found.tolist(), counts)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy, or R². `y` may be a path, and by default is the one that was trained on."""
        outputs, observations = self._judged(self._labelled(X, y, sample_weight))
        return self._target.score(outputs, observations.labels, observations.weights)

    def _judged(self, examples: Examples) -> tuple[np.ndarray, Examples]:
        """The outputs for each label, and those labels."""
        is_stored, observations = is_extracted(examples.data), examples.observations()
        outputs, counts = self._outputs(examples.data if is_stored else examples.documents)
        check_count(len(counts), examples.count if is_stored else len(examples.rows))
        if self._items is not None:
            examples.check_items(counts)
        elif not is_stored:
            return outputs, observations
        return outputs[observations.rows], observations

    def evaluate(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None
    ) -> Evaluation:
        """Several scores, each with an interval and beside a trivial guess; see `Evaluation`.

        The arguments are those of `score`. With `groups`, as for `fit`, the intervals allow for
        documents of one group being alike.
        """
        return Evaluation([Exam(self, self._labelled(X, y, sample_weight, groups=groups))])

    def _labelled(self, X: Any, y: Any, sample_weight: Any = None, **splitting: Any) -> Examples:
        self._check_fitted()
        y = self.label_ if y is None and not is_extracted(X) else y
        examples = self._examples(X, y, sample_weight, **splitting)
        if array_of(examples.label) != array_of(self.label_):
            raise LabelError(f"y must be on the same values as the training label, {self.label_}")
        return examples

    def transform(self, X: Any, at: str | None = None) -> Any:
        """The network's embedding of each document, of shape (documents, dim).

        With the path of an array's items as `at`, it is a `BagNode` of their embeddings.
        """
        model = self.model_
        if at is None:
            return np.concatenate(
                self._each_chunk(X, partial(document_vectors, model, self._items))
            )
        path = checked_array(self.extractor_, at) + ITEMS.value
        return catobs(self._each_chunk(X, partial(item_vectors, model, self._items, path)))

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> np.ndarray:
        """`fit`, then `transform`."""
        return self.fit(X := rereadable(X), y, **options).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`."""
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(self.model_.dim)], object)

    def explain(self, doc: Any, label: Any = None, **options: Any) -> Explanation:
        """A small part of a document that gives the same prediction; see `Explanation`."""
        self._check_fitted()
        return explain(self, doc, label, **options)

    def path_importances(
        self,
        X: Any,
        y: Any = None,
        *,
        n_repeats: int = 3,
        max_documents: int = 1000,
        random_state: int | None = 0,
    ) -> PathImportances:
        """Rank paths by how much the loss rises when the values at each are shuffled.

        Parameters
        ----------
        X, y : as for `score`
            Held-out documents show what generalises; training documents also what was memorised.
        n_repeats : int
            The number of shuffles of each path.
        max_documents : int
            Of more documents than this, a random sample is used, and only that is extracted.
        random_state : int or None
        """
        if n_repeats < 1 or max_documents < 2:
            raise ValueError("n_repeats is at least 1, and max_documents at least 2")
        return importances_of(self, self._labelled(X, y), n_repeats, max_documents, random_state)

    def plot_history(self, ax: Any = None) -> Any:
        """Plot the network's training loss on matplotlib axes, and return them."""
        return plot_history(self.history_, ax)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
