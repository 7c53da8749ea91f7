"""What the classifier and the regressor share: from documents and labels to a blend of learners."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, override

import attrs
import joblib
import numpy as np
from sklearn.base import TransformerMixin

from jsonmill.estimators.base import JsonEstimator, rereadable, seed_from
from jsonmill.estimators.embedding import document_vectors, item_vectors
from jsonmill.estimators.evaluation.exam import Exam
from jsonmill.estimators.evaluation.result import Evaluation
from jsonmill.estimators.examples import Examples, check_count, is_extracted
from jsonmill.estimators.extraction import seen_in_training
from jsonmill.estimators.items import Items, array_of, by_document, checked_array
from jsonmill.estimators.leaks import warn_of_leaks
from jsonmill.estimators.migration import fitted_from_version_1
from jsonmill.explanations.explain import Explanation, explain
from jsonmill.explanations.importances import PathImportances, path_importances
from jsonmill.explanations.plots import plot_history
from jsonmill.learning.choices import DEFAULT_LEARNERS, learners_for
from jsonmill.learning.descent import History, Schedule
from jsonmill.learning.ensemble import Ensemble, fit_ensemble
from jsonmill.learning.folds import folds_of
from jsonmill.learning.foreign import Foreign, is_foreign
from jsonmill.learning.leaderboard import Leaderboard
from jsonmill.learning.network import Network
from jsonmill.learning.order import ordered_arrays
from jsonmill.learning.targets import Target
from jsonmill.learning.task import Task
from jsonmill.models import Model
from jsonmill.nodes import Node, catobs
from jsonmill.tree.errors import LabelError, StorageError
from jsonmill.tree.paths import ITEMS

_MODEL_OPTIONS = ("layer", "pooling", "layers", "poolings", "modules", "tie")


@dataclass(kw_only=True, eq=False, repr=False)
class JsonPredictor(TransformerMixin, JsonEstimator):
    """Learns labels from raw documents. It takes the parameters of `JsonEstimator`, and these.

    Parameters
    ----------
    learners : list
        Each is ``"network"``, ``"linear"``, ``"trees"``, a `Learner`, or a scikit-learn
        estimator for tables.
    ordered : paths, optional
        The arrays whose order the learners see. By default, those where held-out documents show
        that it matters.
    dim : int
        The width of the network, and of `transform`.
    epochs, batch_size : optional
        By default both follow from the number of documents.
    learning_rate : float
    dropout : float, optional
        The share of features that training drops: by default up to 0.2 for classes, 0 for numbers.
    layer, pooling, layers, poolings, modules, tie : optional
        As for `build_model`.
    random_state : int, optional
    n_jobs : int, optional
        The threads to spread learners and folds over. It changes no result.
    device : str

    Attributes
    ----------
    leaderboard_ : Leaderboard
    label_ : str, list of str or None
        The path of the label, if `y` was one.
    n_unlabelled_ : int
        The number of documents that were left out for want of a label.
    interrupted_ : bool
        Whether Ctrl-C cut the training short. It is not saved.
    """

    learners: Sequence[Any] = DEFAULT_LEARNERS
    ordered: Sequence[str] | None = None
    dim: int = 256
    epochs: float | None = None
    batch_size: int | None = None
    learning_rate: float = 6e-3
    dropout: float | None = None
    layer: Any = None
    pooling: Any = None
    layers: Mapping[str, Any] | None = None
    poolings: Mapping[str, Any] | None = None
    modules: Mapping[str, Any] | None = None
    tie: Sequence[Sequence[str]] | None = None
    random_state: Any = None
    n_jobs: int | None = None
    device: Any = "cpu"

    _FITTED = (
        *JsonEstimator._FITTED,
        "label_",
        "n_unlabelled_",
        "_target",
        "_ensemble",
        "_network",
        "_items",
    )

    def _examples(self, X: Any, y: Any, sample_weight: Any, **splitting: Any) -> Examples:
        return Examples.of(X, y, sample_weight, **splitting)

    def _prepare_targets(self, examples: Examples) -> tuple[Target, np.ndarray, np.ndarray]:
        """The kind of target, the encoded labels, and the weight of each."""
        raise NotImplementedError

    def _tuned(self, target: Any, held_out: np.ndarray, values: np.ndarray, weights: Any) -> Target:
        """The target, with whatever it learns from the blend's held-out outputs."""
        return target

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Learn the schema, the vocabularies, each learner and their blend.

        Parameters
        ----------
        X : documents, a table, or a data set on disk
        y : one label for each document, or the path of the labels
            A path is kept out of the features. A data set on disk may bring its own labels.
        sample_weight : one number for each document, optional
        groups, time : a value for each document, or their path, optional
            They decide the folds, so that learners are weighed by how they do on other groups, or
            in another period. The path of the groups is kept out of the features.
        """
        network = self._new_network()
        learners = learners_for(self.learners, network)
        examples = self._examples(X, y, sample_weight, groups=groups, time=time)
        observations = examples.observations()
        target, values, weights = self._prepare_targets(observations)
        training, seed = self._extract(examples), seed_from(self.random_state)
        data, rows, items = training.data, training.rows, None
        structure: Any = training.extractor
        given = seen_in_training(self.ordered, training.schema, examples, self)
        ordered = tuple(checked_array(training.extractor, path) for path in given)
        if (path := array_of(examples.label)) is not None:
            items = Items.fit(data, path, ordered)
            data, counts = items.of(data)
            examples.check_items(counts)
            rows, structure = observations.rows, data[:0]
            ordered = tuple(each for each in ordered if each.startswith(items.path))
        rng, strata = np.random.default_rng(seed), target.strata(values)
        task = Task(
            data,
            rows,
            structure,
            target.loss,
            target.outputs,
            values,
            weights / weights.mean(),
            folds_of(strata, rng, observations.groups, observations.times),
            seed,
            ordered,
            n_jobs=joblib.effective_n_jobs(self.n_jobs),
            shows_progress=self._shows_progress(),
        )
        if self.ordered is None and items is None:
            task = attrs.evolve(task, ordered=ordered_arrays(task))
        warn_of_leaks(task)
        ensemble, held_out = fit_ensemble(learners, task)
        self._target: Any = self._tuned(target, held_out, values, observations.weights)
        self._ensemble: Ensemble = ensemble
        self._network = None if network.model is None else network
        self._items = items
        self.label_, self.n_unlabelled_ = examples.label, examples.unlabelled
        self.interrupted_ = task.stop.is_set()
        self._adopt(training)
        return self

    def _new_network(self) -> Network:
        schedule = Schedule(self.epochs, self.batch_size, self.learning_rate)
        given = {name: getattr(self, name) for name in _MODEL_OPTIONS}
        options = {name: value for name, value in given.items() if value is not None}
        return Network(self.dim, schedule, self.dropout, str(self.device), options)

    @property
    def leaderboard_(self) -> Leaderboard:
        """Each learner's held-out loss, weight and seconds."""
        self._check_fitted()
        return self._ensemble.leaderboard

    @property
    def model_(self) -> Model:
        """The network, whatever weight it earned."""
        return self._fitted_network().model

    @property
    def history_(self) -> History:
        """The network's ``step``, ``epoch``, ``loss`` and ``held_out`` loss, at some 30 points.

        The last is None where it was not measured.
        """
        return self._fitted_network().history

    def _fitted_network(self) -> Network:
        self._check_fitted()
        if self._network is None:
            raise AttributeError("this needs the network, which is not among the fitted learners")
        return self._network

    def _observations(self, x: Node) -> tuple[Node, np.ndarray]:
        """What the learners take for some documents, and how many rows of it each has."""
        return (x, np.ones(len(x), np.int64)) if self._items is None else self._items.of(x)

    def _observe(self, x: Node) -> tuple[np.ndarray, np.ndarray]:
        observations, counts = self._observations(x)
        return self._ensemble.predict(observations), counts

    def _respond(self, x: Node) -> np.ndarray:
        return self._observe(x)[0]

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
        if array_of(y) != array_of(self.label_):
            raise LabelError(f"y must be on the same values as the training label, {self.label_}")
        return self._examples(X, y, sample_weight, **splitting)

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
        return self._importances(self._labelled(X, y), n_repeats, max_documents, random_state)

    def _importances(
        self, examples: Examples, n_repeats: int, max_documents: int, random_state: int | None
    ) -> PathImportances:
        rng, loss = np.random.default_rng(random_state), self._target.loss
        examples = examples.take(np.sort(rng.permutation(len(examples.rows))[:max_documents]))
        if is_extracted(examples.data):
            self._check_written_alike(examples.data)
            x = examples.data[examples.rows].numpy()
        else:
            x = self.extractor_.batch(examples.documents)
        check_count(len(x), len(examples.rows))
        (x, counts), observations = self._observations(x), examples.observations()
        if self._items is not None:
            examples.check_items(counts)
            x = x[observations.rows]
        values = self._target.encode(observations.labels)
        if not (usable := self._target.has_loss(values)).any():
            raise LabelError("none of these labels is a class that the estimator was trained on")
        x, values = x[usable], values[usable]
        return path_importances(
            lambda node: float(loss.each(self._ensemble.predict(node), values).mean()),
            loss.measure,
            x,
            rng.integers(2**31, size=n_repeats).tolist(),
            self._shows_progress(),
        )

    def plot_history(self, ax: Any = None) -> Any:
        """Plot the network's training loss on matplotlib axes, and return them."""
        return plot_history(self.history_, ax)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    @override
    def saved_state(self) -> dict[str, Any]:
        state = super().saved_state()
        state["parameters"]["device"] = str(self.device)
        if any(map(is_foreign, self.learners)):
            wrapped = [Foreign(each) if is_foreign(each) else each for each in self.learners]
            state["parameters"]["learners"] = wrapped
        if self.__sklearn_is_fitted__() and Network.name in self._ensemble.learners:
            state["fitted"]["_network"] = None  # It would be written twice.
        return state

    @classmethod
    @override
    def from_saved_state(cls, state: Mapping[str, Any]) -> Self:
        """The estimator that `saved_state` describes. Its network is on the CPU."""
        if "model_" in state["fitted"]:
            state = {**state, "fitted": fitted_from_version_1(state["fitted"])}
        estimator = super().from_saved_state(state)
        given = estimator.learners
        if any(isinstance(each, Foreign) for each in given):
            estimator.learners = [
                each.value if isinstance(each, Foreign) else each for each in given
            ]
        if state["fitted"]:
            ensemble: Any = estimator._ensemble
            estimator._network = ensemble.learners.get(Network.name, estimator._network)
            if len(ensemble.prior) != estimator._target.outputs:
                raise StorageError("its learners and its labels do not belong together")
        return estimator
