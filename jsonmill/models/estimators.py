"""scikit-learn estimators that take raw documents."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state

from jsonmill.extractors import Extractor, running
from jsonmill.extractors.mismatches import Report
from jsonmill.models.builder import build_model
from jsonmill.models.examples import Examples, check_count, is_extracted
from jsonmill.models.leaks import warn_of_leaks
from jsonmill.models.model import Model
from jsonmill.models.targets import Classes, Numbers, as_numbers
from jsonmill.models.training import Budget, train
from jsonmill.nodes import Node, ProductNode, extractempty
from jsonmill.schema import infer_schema, suggest_extractor
from jsonmill.schema.rich_rules import RICH_RULES
from jsonmill.sources.documents import as_source
from jsonmill.sources.source import each_column
from jsonmill.storage.labels import check_unread
from jsonmill.tree.errors import LabelError, SchemaError, StorageError, StructureError
from jsonmill.tree.registry import register
from jsonmill.tree.walk import walk

_CHUNK = 1024
_LEAK_SAMPLE = 5000
_FITTED = ("model_", "history_", "label_", "n_unlabelled_", "_target")
K = {}


class JsonEstimator(TransformerMixin, BaseEstimator):
    """What `JsonClassifier` and `JsonRegressor` share.

    Parameters
    ----------
    drop : paths that are not to be read
    overrides : mapping of path to extractor
    extractor : Extractor, optional
        Use this one, and infer no schema. Its empty vocabularies are filled.
    dim : int
        The width of the model, and of `transform`.
    epochs, batch_size : optional
        By default both follow from the number of documents.
    learning_rate : float
    dropout : float, optional
    random_state : int, optional
    device : str
    verbose : bool, optional
        Whether to show a progress bar. By default, in terminals and notebooks.

    Attributes
    ----------
    extractor_ : Extractor
    model_ : Model
    history_ : dict of lists
        The ``step``, the ``epoch`` and the training ``loss``, at some forty points.
    label_ : str or None
        The path of the label, if `y` was one.
    n_unlabelled_ : int
        The number of documents that were left out for want of a label.
    """

    _default_dropout: float
    _target: Any

    def __init__(
        self,
        *,
        drop: Sequence[str] = (),
        overrides: Mapping[str, Extractor] | None = None,
        extractor: Extractor | None = None,
        dim: int = 128,
        epochs: float | None = None,
        batch_size: int | None = None,
        learning_rate: float = 3e-3,
        dropout: float | None = None,
        random_state: Any = None,
        device: Any = "cpu",
        verbose: bool | None = None,
    ) -> None:
        self.drop, self.overrides, self.extractor = drop, overrides, extractor
        self.dim, self.epochs, self.batch_size = dim, epochs, batch_size
        self.learning_rate, self.dropout = learning_rate, dropout
        self.random_state, self.device, self.verbose = random_state, device, verbose

    def _prepare_targets(self, examples: Examples) -> tuple[Any, np.ndarray, np.ndarray]:
        """The kind of target, the encoded labels, and the weight of each."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the schema, the vocabularies and the model.

        Parameters
        ----------
        X : documents, a table, or a data set on disk
        y : one label for each document, or the path of the labels
            A path is kept out of the features. A data set on disk may bring its own labels.
        sample_weight : one number for each document, optional
        """
        examples = Examples.of(X, y, sample_weight)
        target, targets, weights = self._prepare_targets(examples)
        extractor, data, rows = self._extract(examples)
        dropout = self._default_dropout if self.dropout is None else self.dropout
        with _own_state(self.random_state, torch.device(self.device)):
            model = build_model(
                extractor, self.dim, outputs=target.outputs, linear=K.get("linear", True), dropout=dropout, members=K.get("m", 4) if self.dim % 4 == 0 else 1, standardised=K.get("std", True), **K.get("build", {})
            ).to(self.device)
            model.only_tokens, model.feature_dropout = K.get("ot", 0), K.get("fd", 0)
            sample = np.sort(np.random.default_rng(0).permutation(len(rows))[:_LEAK_SAMPLE])
            warn_of_leaks(model.root, data[rows[sample]].numpy(), targets[sample])
            data = model.pack(data) if isinstance(data, Node) else data
            if K.get('std', True): model.standardise(data[rows[sample[:1024]]])
            budget = Budget.of(len(rows), self.epochs, self.batch_size)
            self.history_ = train(
                *(model, lambda chosen: data[rows[chosen]], target.loss, targets, weights),
                *(budget, self.learning_rate, self._shows_progress()),
            )
        self.extractor_, self.model_, self._target = extractor, model, target
        self.label_, self.n_unlabelled_ = examples.label, examples.unlabelled
        return self

    def _extract(self, examples: Examples) -> tuple[Extractor, Any, np.ndarray]:
        """The extractor, the extracted documents, and the rows of those to train on."""
        data, drop = examples.data, [self.drop] if isinstance(self.drop, str) else list(self.drop or ())
        extractor = getattr(data, "extractor", self.extractor)
        if self.extractor not in (None, extractor):
            raise StructureError("the data set was not written with the given extractor")
        if is_extracted(data) and (extractor is None or drop or self.overrides):
            raise ValueError("extracted documents need their extractor, and no drop or overrides")
        if extractor is None:
            schema = infer_schema(examples.documents)
            check_count(schema.count, len(examples.rows))
            dropped = drop if examples.label is None else [*drop, examples.label]
            extractor = suggest_extractor(
                schema, drop=dropped, overrides=self.overrides, rules=RICH_RULES
            )
        else:
            for path, chosen in (self.overrides or {}).items():
                extractor = extractor.replace(path, chosen)
            extractor = extractor.drop(*drop)
        if examples.label is not None:
            check_unread(extractor, examples.label)
        if is_extracted(data):
            return extractor, data, examples.rows
        if any(each.learner() for _, each in walk(extractor)):
            with _mismatches_ignored():
                extractor = extractor.fit(examples.documents)
        if all(isinstance(node, ProductNode) for _, node in walk(extractor(extractempty))):
            raise SchemaError(f"there is nothing to learn from: {extractor.reasons()}"[:500])
        x = extractor.batch(examples.documents)
        check_count(len(x), len(examples.rows))
        return extractor, x, np.arange(len(x))

    def _shows_progress(self) -> bool:
        if self.verbose is None:
            return sys.stderr.isatty() or "ipykernel" in sys.modules
        return bool(self.verbose)

    def _run(self, X: Any, compute: Any) -> np.ndarray:
        """`compute(model, node)` over all documents, a chunk at a time."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

        def on_node(node: Node) -> np.ndarray:
            return compute(self.model_, node).numpy(force=True)

        with torch.no_grad():
            if is_extracted(X):
                if getattr(X, "extractor", self.extractor_) != self.extractor_:
                    raise StructureError("the data set was not written with this estimator's extractor_")
                results = [on_node(X[i : i + _CHUNK]) for i in range(0, len(X), _CHUNK)]
            else:
                report = Report()
                extract = partial(running.extract_chunk, self.extractor_, report, False)
                results = list(map(on_node, each_column(as_source(X), extract)))
                report.announce(strict=False)
            return np.concatenate(results or [on_node(self.extractor_(extractempty))])

    def transform(self, X: Any) -> np.ndarray:
        """An embedding of each document, of shape (documents, dim)."""
        return self._run(X, Model.embed)

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> np.ndarray:
        """`fit`, then `transform`."""
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X, y, **options).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`."""
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(self.model_.dim)], object)

    def _outputs(self, X: Any) -> np.ndarray:
        return self._run(X, Model.__call__)

    def _scored(self, X: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, Examples]:
        """The outputs for the documents that have a label."""
        is_stored = is_extracted(X)
        examples = Examples.of(X, self.label_ if y is None and not is_stored else y, sample_weight)
        outputs = self._outputs(examples.data)
        check_count(len(outputs), examples.count)
        return outputs[examples.rows], examples

    def explain(self, doc: Any, **options: Any) -> Any:
        """A small part of a document that gives the same prediction; see `Explanation`."""
        from jsonmill.models.explain import explain

        return explain(self, doc, **options)

    def path_importances(self, X: Any, y: Any = None, **options: Any) -> Any:
        """How much the predictions rely on each path; see `PathImportances`."""
        from jsonmill.models.importances import path_importances

        return path_importances(self, X, y, **options)

    def plot_history(self, ax: Any = None) -> Any:
        """Plot the training loss on matplotlib axes, and return them."""
        from jsonmill.models.plots import plot_history

        return plot_history(self.history_, ax)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.dict = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def saved_state(self) -> dict[str, Any]:
        """What `save` writes: the parameters, and all that `fit` has learned."""
        parameters = self.get_params(deep=False) | {"device": str(self.device)}
        if isinstance(self.random_state, np.random.RandomState):
            parameters["random_state"] = None
        fitted = {name: getattr(self, name) for name in _FITTED if self.__sklearn_is_fitted__()}
        return {"parameters": parameters, "fitted": fitted}

    @classmethod
    def from_saved_state(cls, state: Mapping[str, Any]) -> Self:
        """The estimator that `saved_state` describes. Its model is on the CPU."""
        estimator = cls(**state["parameters"])
        if state["fitted"]:
            for name in _FITTED:
                setattr(estimator, name, state["fitted"][name])
            if estimator.model_.recipe["outputs"] != estimator._target.outputs:
                raise StorageError("its model and its labels do not belong together")
            estimator.extractor_ = estimator.model_.recipe["extractor"]
        return estimator


@register
class JsonClassifier(ClassifierMixin, JsonEstimator):
    """Predicts a class, of any type, from raw documents.

    It takes the parameters of `JsonEstimator`, and ``class_weight``: a dict, or ``"balanced"``.

    >>> docs = [{"tags": ["a", "b"][: 1 + i % 2], "n": i % 3} for i in range(18)]
    >>> JsonClassifier(random_state=0).fit(docs, ["one", "two"] * 9).predict(docs[:2]).tolist()
    ['one', 'two']
    """

    _default_dropout = 0.3

    def __init__(
        self,
        *,
        drop: Sequence[str] = (),
        overrides: Mapping[str, Extractor] | None = None,
        extractor: Extractor | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        dim: int = 128,
        epochs: float | None = None,
        batch_size: int | None = None,
        learning_rate: float = 3e-3,
        dropout: float | None = None,
        random_state: Any = None,
        device: Any = "cpu",
        verbose: bool | None = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, so it has to list them all.
        given = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        self.class_weight = given.pop("class_weight")
        super().__init__(**given)

    def _prepare_targets(self, examples: Examples) -> tuple[Any, np.ndarray, np.ndarray]:
        classes, weights = Classes.of(examples.labels), examples.weights
        codes = classes.encode(examples.labels)
        if self.class_weight is not None:
            weights = weights * classes.weights(codes, self.class_weight)
        if not weights.any():
            raise LabelError("every class has a weight of zero")
        return classes, codes, weights

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the columns of `predict_proba`."""
        return self._target.labels

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, of shape (documents, classes)."""
        scores = self._outputs(X).astype(np.float64)
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each document."""
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy. `y` may be a path, and by default is the one that was trained on."""
        outputs, examples = self._scored(X, y, sample_weight)
        right = outputs.argmax(axis=1) == self._target.encode(examples.labels)
        return float(np.average(right, weights=examples.weights))


@register
class JsonRegressor(RegressorMixin, JsonEstimator):
    """Predicts a number, on any scale, from raw documents. See `JsonEstimator` for parameters.

    >>> docs = [{"sizes": [i % 5, i % 3]} for i in range(15)]
    >>> y = [1000 * sum(doc["sizes"]) for doc in docs]
    >>> JsonRegressor(random_state=0).fit(docs, y).score(docs, y) > 0.9
    True
    """

    _default_dropout = 0.1

    def _prepare_targets(self, examples: Examples) -> tuple[Any, np.ndarray, np.ndarray]:
        numbers = Numbers.of(examples.labels)
        return numbers, numbers.encode(examples.labels), examples.weights

    def predict(self, X: Any) -> np.ndarray:
        """The predicted number for each document."""
        outputs = self._outputs(X)
        return self._target.decode(outputs)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R². `y` may be a path, and by default is the one that was trained on."""
        outputs, examples = self._scored(X, y, sample_weight)
        truth, predicted = as_numbers(examples.labels), self._target.decode(outputs)
        size = np.abs(truth).max() or 1  # Squares must neither overflow nor vanish.
        return float(r2_score(truth / size, predicted / size, sample_weight=examples.weights))


@contextlib.contextmanager
def _own_state(random_state: Any, device: torch.device) -> Iterator[None]:
    """Seed torch and use one thread, then give the caller's random state and threads back."""
    # Without a seed, scikit-learn would draw one from numpy's global state, and so change it.
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    threads, on_cpu = torch.get_num_threads(), device.type == "cpu"
    with torch.random.fork_rng([] if on_cpu else None, device_type=device.type):
        seed = int(source.randint(2**31))
        (torch.default_generator.manual_seed if on_cpu else torch.manual_seed)(seed)
        # The operations are too small to share out, and a seed then gives one model on any machine.
        torch.set_num_threads(1)
        try:
            with torch.enable_grad():
                yield
        finally:
            torch.set_num_threads(threads)


@contextlib.contextmanager
def _mismatches_ignored() -> Iterator[None]:
    import warnings

    from jsonmill.tree.errors import MismatchWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MismatchWarning)
        yield
