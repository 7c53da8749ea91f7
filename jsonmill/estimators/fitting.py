"""From documents and labels to a blend of learners, and its saved form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, override

import attrs
import joblib
import numpy as np

from jsonmill.estimators.base import JsonEstimator, seed_from
from jsonmill.estimators.examples import Examples
from jsonmill.estimators.extraction import seen_in_training
from jsonmill.estimators.items import Items, array_of, checked_array
from jsonmill.estimators.leaks import warn_of_leaks
from jsonmill.estimators.migration import fitted_from_version_1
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
from jsonmill.nodes import Node
from jsonmill.tree.errors import StorageError

_MODEL_OPTIONS = ("layer", "pooling", "layers", "poolings", "modules", "tie")


@dataclass(kw_only=True, eq=False, repr=False)
class JsonBlend(JsonEstimator):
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
    learning_rate: float = 8e-3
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
        ordered = named = tuple(checked_array(training.extractor, path) for path in given)
        if (path := array_of(examples.label)) is not None:
            items = Items.fit(data, path, ordered)
            data, counts = items.of(data)
            examples.check_items(counts)
            rows, structure = observations.rows, data[:0]
            ordered = tuple(each for each in named if each.startswith(items.path))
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
        if items is not None:  # Learners see the order around an item only through its node.
            board = attrs.evolve(ensemble.leaderboard, ordered=named)
            ensemble = attrs.evolve(ensemble, leaderboard=board)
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
