"""What the scikit-learn estimators share: fitting, streaming predictions and saving."""

import contextlib
import math
import sys
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from jsonmill.estimators.examples import Examples, check_count, is_extracted, joined
from jsonmill.estimators.extraction import extracted
from jsonmill.estimators.leaks import warn_of_leaks
from jsonmill.extractors import Extractor, running
from jsonmill.extractors.mismatches import Report
from jsonmill.learning.training import Budget, Regime, Trainer
from jsonmill.models.builder import build_model
from jsonmill.models.model import Model
from jsonmill.nodes import Node, extractempty
from jsonmill.sources.documents import as_source
from jsonmill.sources.source import each_column
from jsonmill.tree.errors import StorageError, StructureError

_CHUNK = 1024
_MANY_DOCUMENTS, _DOCUMENTS_PER_FEATURE = 20_000, 5
_LEAK_SAMPLE = 5000
_FITTED = ("model_", "history_", "label_", "n_unlabelled_", "_target")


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
        The share of features that training drops: by default up to 0.2 for classes, 0 for numbers.
    random_state : int, optional
    device : str
    verbose : bool, optional
        Whether to show a progress bar. By default, in terminals and notebooks.

    Attributes
    ----------
    extractor_ : Extractor
    model_ : Model
    history_ : dict of lists
        The ``step``, the ``epoch``, the training ``loss`` and the ``held_out`` loss, at some thirty
        points. The last is None where it was not measured.
    label_ : str or None
        The path of the label, if `y` was one.
    n_unlabelled_ : int
        The number of documents that were left out for want of a label.
    """

    _regime: Regime
    _target: Any

    def __init__(
        self,
        *,
        drop: Sequence[str] = (),
        overrides: Mapping[str, Extractor] | None = None,
        extractor: Extractor | None = None,
        dim: int = 256,
        epochs: float | None = None,
        batch_size: int | None = None,
        learning_rate: float = 6e-3,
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
        extractor, data, rows = extracted(examples, self.extractor, self.drop, self.overrides)
        sample = np.sort(np.random.default_rng(0).permutation(len(rows))[:_LEAK_SAMPLE])
        budget = Budget.of(len(rows), self._regime, self.epochs, self.batch_size)
        with _own_state(self.random_state, torch.device(self.device)):
            model = self._build(extractor, target.outputs, len(rows))
            warn_of_leaks(model.root, data[rows[sample]].numpy(), targets[sample])
            data = model.pack(data) if isinstance(data, Node) else data
            trainer = Trainer(model, lambda chosen: data[rows[chosen]], target, targets, weights)
            trainer.run(budget, self.learning_rate, self._regime, self._shows_progress())
        self.history_ = trainer.history
        self.extractor_, self.model_, self._target = extractor, model, target
        self.label_, self.n_unlabelled_ = examples.label, examples.unlabelled
        return self

    def _build(self, extractor: Extractor, outputs: int, documents: int) -> Model:
        # Much data needs wider members, and many outputs make each member's linear path costly.
        most = 8 if documents <= _MANY_DOCUMENTS and outputs <= 32 else 4
        members = math.gcd(self.dim, most)
        while members > 1 and self.dim < 16 * members:
            members //= 2
        model = build_model(
            extractor,
            self.dim,
            outputs=outputs,
            linear=True,
            members=members,
            standardised=True,
            dropout=self.dropout or 0.0,
        )
        if self.dropout is None:
            # Much data regularises by itself, and few features give little to overfit.
            enough = min(_MANY_DOCUMENTS, _DOCUMENTS_PER_FEATURE * len(model.embedding))
            model.dropout = self._regime.dropout * min(1, enough / documents) ** 0.5
        return model.to(self.device)

    def _shows_progress(self) -> bool:
        if self.verbose is None:
            return sys.stderr.isatty() or "ipykernel" in sys.modules
        return bool(self.verbose)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _run(self, X: Any, compute: Any) -> np.ndarray:
        """`compute(model, node)` over all documents, a chunk at a time."""
        self._check_fitted()

        def on_node(node: Node) -> np.ndarray:
            return compute(self.model_, node).numpy(force=True)

        with torch.no_grad():
            if is_extracted(X := joined(X)):
                if getattr(X, "extractor", self.extractor_) != self.extractor_:
                    raise StructureError(
                        "the data set was not written with this estimator's extractor_"
                    )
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
        self._check_fitted()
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
        from jsonmill.explanations.explain import explain

        return explain(self, doc, **options)

    def path_importances(self, X: Any, y: Any = None, **options: Any) -> Any:
        """How much the predictions rely on each path; see `PathImportances`."""
        from jsonmill.explanations.importances import path_importances

        return path_importances(self, X, y, **options)

    def plot_history(self, ax: Any = None) -> Any:
        """Plot the training loss on matplotlib axes, and return them."""
        from jsonmill.estimators.plots import plot_history

        self._check_fitted()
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
        if isinstance(self.drop, Set):
            parameters["drop"] = sorted(self.drop)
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
