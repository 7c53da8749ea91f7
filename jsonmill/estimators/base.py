"""What all scikit-learn classes share: reading documents as nodes, and saving."""

import copy
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from jsonmill.columns.column import Column
from jsonmill.estimators.drift.expectations import Expectations
from jsonmill.estimators.drift.report import drift_from, schema_to_save
from jsonmill.estimators.drift.watch import Watch, check_on_drift
from jsonmill.estimators.examples import Examples, is_extracted, joined
from jsonmill.estimators.extraction import Extracted, extracted, schema_of
from jsonmill.extractors import Extractor
from jsonmill.extractors.embedding import with_embedding
from jsonmill.extractors.extraction import Extraction
from jsonmill.nodes import Node, extractempty
from jsonmill.schema import Schema
from jsonmill.schema.drift.changes import SchemaDiff
from jsonmill.sources.documents import as_source
from jsonmill.sources.source import each_column
from jsonmill.tree.errors import StructureError

_CHUNK = 1024


@dataclass(kw_only=True, eq=False, repr=False)
class JsonEstimator(BaseEstimator):
    """Takes raw documents where scikit-learn's estimators take a table.

    Parameters
    ----------
    drop, keep : paths that are not to be read, or the only ones that are
    overrides : mapping of path to extractor
    rules : list of suggestion rules, by default `RICH_RULES`
    extractor : Extractor, optional
        Use this one, and suggest none. Its empty vocabularies are filled.
    text_model : str or path, optional
        A pretrained encoder, from the hub or a folder, whose embedding is one more view of prose.
    on_drift : "raise", "warn" or "ignore"
        What to do when new documents have lost a path that is relied on; see `DriftError`.
    verbose : bool, optional
        Whether to show progress bars. By default, in terminals and notebooks.

    Attributes
    ----------
    extractor_ : Extractor
    schema_ : Schema or None
        That of the training documents, unless they came extracted.
    """

    drop: Sequence[str] = ()
    keep: Sequence[str] | None = None
    overrides: Mapping[str, Extractor] | None = None
    rules: Sequence[Any] | None = None
    extractor: Extractor | None = None
    text_model: Any = None
    on_drift: str = "raise"
    verbose: bool | None = None

    #: The attributes that `fit` sets, which are saved.
    _FITTED: ClassVar[tuple[str, ...]] = ("extractor_", "schema_", "_expectations")
    #: The outputs for some nodes, which show what is relied on. Without any, everything is.
    _respond: ClassVar[Any] = None

    def _extract(self, examples: Examples) -> Extracted:
        """The training documents as nodes. `_adopt` keeps the result, once all else is fitted."""
        check_on_drift(self.on_drift)
        return extracted(examples, self)

    def _amended(self, extractor: Extractor) -> Extractor:
        """The extractor to use, from the one that was suggested or given."""
        if self.text_model is None:
            return extractor
        return with_embedding(extractor, self.text_model, str(getattr(self, "device", "cpu")))

    def _adopt(self, training: Extracted) -> None:
        self.extractor_: Extractor = training.extractor
        self.schema_: Schema | None = training.schema
        self._expectations: Expectations | None = None
        # A copy goes on responding as this fit does, whatever becomes of the estimator.
        self._expectations = Expectations.of(training.data, training.rows, copy.copy(self)._respond)

    def _each_chunk[Result](self, X: Any, work: Callable[[Node], Result]) -> list[Result]:
        """`work` on the nodes of new documents, a chunk at a time, and at least once."""
        self._check_fitted()
        watch, extraction = Watch(self), Extraction(self.extractor_)

        def on_node(x: Node, column: Column | None = None) -> Result:
            result = work(x)  # First, as it refuses a node of another structure.
            watch.see(x, column)
            return result

        if is_extracted(X := joined(X)):
            self._check_written_alike(X)
            results = [on_node(X[i : i + _CHUNK]) for i in range(0, len(X), _CHUNK)]
        else:
            results = list(each_column(as_source(X), lambda each: on_node(extraction(each), each)))
        watch.finish()
        extraction.announce()
        return results or [work(self.extractor_(extractempty))]

    def drift(self, X: Any) -> SchemaDiff:
        """What has changed from `schema_` to some documents, the most relied-on paths first."""
        self._check_fitted()
        return drift_from(self, schema_of(X, self))

    def _check_written_alike(self, data: Any) -> None:
        if not isinstance(data, Node) and data.extractor != self.extractor_:
            raise StructureError("the data set was not written with this estimator's extractor_")

    def _shows_progress(self) -> bool:
        if self.verbose is None:
            return sys.stderr.isatty() or "ipykernel" in sys.modules
        return bool(self.verbose)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "extractor_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.dict = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def saved_state(self) -> dict[str, Any]:
        """What `save` writes: the parameters, and all that `fit` has learned."""
        parameters = {name: _savable(value) for name, value in self.get_params(deep=False).items()}
        fitted = {
            name: getattr(self, name) for name in self._FITTED if self.__sklearn_is_fitted__()
        }
        if self.__sklearn_is_fitted__() and self._expectations is not None:
            self._expectations.settled()
            fitted["schema_"] = self.schema_ and schema_to_save(self.schema_, self.extractor_)
        return {"parameters": parameters, "fitted": fitted}

    @classmethod
    def from_saved_state(cls, state: Mapping[str, Any]) -> Self:
        """The estimator that `saved_state` describes."""
        estimator = cls(**state["parameters"])
        for name in cls._FITTED if state["fitted"] else ():
            setattr(estimator, name, ({"_expectations": None} | state["fitted"])[name])
        return estimator


def _savable(parameter: Any) -> Any:
    if isinstance(parameter, Set):
        return sorted(parameter)
    if isinstance(parameter, os.PathLike):
        return os.fspath(parameter)
    return None if isinstance(parameter, np.random.RandomState) else parameter


def rereadable(X: Any) -> Any:
    """Documents that `fit_transform` can read twice."""
    return list(X) if isinstance(X, Iterator) else X


def seed_from(random_state: Any) -> int:
    """The seed of one fit."""
    # Without a seed, scikit-learn would draw one from numpy's global state, and so change it.
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(source.randint(2**31 - 2))
