"""One run of new documents, held against an estimator's expectations."""

import functools
import warnings
from typing import Any

import numpy as np

from jsonmill.columns.column import Column
from jsonmill.estimators.drift.expectations import Expectations
from jsonmill.estimators.drift.presence import Presence
from jsonmill.estimators.drift.reliance import RELIED_ON
from jsonmill.estimators.drift.whereabouts import KnownPaths, Whereabouts
from jsonmill.nodes import Node
from jsonmill.tree.errors import PACKAGE, DriftError, DriftWarning, brief
from jsonmill.tree.paths import Path, format_path

#: Of so many documents, so large a share lacks a path that is lost.
BATCH, _NEARLY_ALL = 20, 0.9
_LONG_RUN = 100
#: What a document with the path takes off a run, so that only one of nearly all can grow.
_SETBACK = round(_NEARLY_ALL / (1 - _NEARLY_ALL))
_FEWEST_WITNESSES, _SHOWN = 3, 3


def check_on_drift(on_drift: Any) -> None:
    """Refuse a mistyped choice."""
    if on_drift not in ("raise", "warn", "ignore"):
        raise ValueError(f"on_drift is 'raise', 'warn' or 'ignore', not {brief(on_drift)}")


class Watch:
    """Call `see` on each chunk in order, and then `finish`. Either may raise `DriftError`."""

    def __init__(self, estimator: Any) -> None:
        check_on_drift(estimator.on_drift)
        self._estimator, self._on_drift = estimator, estimator.on_drift
        self._expected: Expectations = estimator._expectations
        # One that was saved by jsonmill 0.1 has no expectations.
        self._is_on = self._on_drift != "ignore" and bool(self._expected and self._expected.lacked)
        self._documents = 0
        self._lacking: dict[Path, int] = {}
        self._runs: dict[Path, int] = {}
        self._examples: dict[Path, list[Any]] = {}
        self._has_warned = False

    def see(self, x: Node, column: Column | None = None) -> None:
        """Take in a chunk: its node, and its documents if there are any."""
        if not self._is_on or not (count := len(x)):
            return
        self._documents += count
        x = x if x.device is None else x.numpy()
        if self._expected.are_surely_met(x):
            if self._runs:
                self._runs = {
                    p: run - _SETBACK * count
                    for p, run in self._runs.items()
                    if run > _SETBACK * count
                }
            return
        presence = Presence(x, set(self._expected.ignored))
        documents = functools.cache(column.to_list) if column is not None else None
        lost, odd = {}, {}
        for path, lacked in self._expected.paths.items():
            lacks = ~presence.had(presence.below[path])
            if not (lacking := int(np.count_nonzero(lacks))) and path not in self._runs:
                continue
            total = self._lacking[path] = self._lacking.get(path, 0) + lacking
            longest, end = self._run(path, lacks)
            is_nearly_all = total >= _NEARLY_ALL * self._documents
            foretold = lacked / self._expected.documents * count
            # Sorted documents bring all of a rare kind together, so a run must outdo all of those.
            if is_nearly_all and self._documents >= BATCH and total > 2 * lacked:
                lost[path] = self._counted(path)
            elif longest >= max(_LONG_RUN, 2 * lacked):
                number = self._documents - count + end
                lost[path] = f"a long run of documents up to number {number:,}"
            elif lacking >= _NEARLY_ALL * count:
                odd[path] = 1
            elif lacking >= 2 * foretold + _FEWEST_WITNESSES and path not in self._examples:
                odd[path] = _FEWEST_WITNESSES
            if documents and (path in lost or path in odd):
                self._examples[path] = [documents()[row] for row in lacks.nonzero()[0][-BATCH:]]
        if not self._alarm(lost) and not self._has_warned:
            self._warn_of_moves(odd)

    def finish(self) -> None:
        """Judge the documents as a whole."""
        if self._is_on and self._documents >= BATCH:
            least = _NEARLY_ALL * self._documents
            self._alarm({p: self._counted(p) for p, n in self._lacking.items() if n >= least})

    def _run(self, path: Path, lacks: np.ndarray) -> tuple[int, int]:
        """The length of the longest run in which nearly all lack a path, and the row at its end."""
        sums = self._runs.pop(path, 0) + np.where(lacks, 1, -_SETBACK).cumsum()
        runs = sums - np.minimum.accumulate(sums).clip(max=0)
        if runs[-1]:
            self._runs[path] = int(runs[-1])
        return int(runs.max()), int(runs.argmax())

    def _counted(self, path: Path) -> str:
        return (
            f"{self._lacking[path]:,} of {self._documents:,} document{'s' * (self._documents > 1)}"
        )

    def _alarm(self, lost: dict[Path, str]) -> bool:
        if not (message := self._message(lost)):
            return False
        self._is_on = False
        if self._on_drift == "raise":
            raise DriftError(f"{message}.\nTo go on, use on_drift='warn', or --on-drift warn")
        warnings.warn(message, DriftWarning, skip_file_prefixes=(PACKAGE,))
        return True

    def _warn_of_moves(self, odd: dict[Path, int]) -> None:
        """A few documents may lack anything. It takes a new key in its place to be worth a word."""
        moved = {
            path: self._counted(path)
            for path, fewest in odd.items()
            if self._whereabouts(path).witnesses
            >= max(fewest, _NEARLY_ALL * len(self._examples.get(path, ())))
        }
        if message := self._message(moved):
            self._has_warned = True
            warnings.warn(message, DriftWarning, skip_file_prefixes=(PACKAGE,))

    def _message(self, lost: dict[Path, str]) -> str:
        """The words for some lost paths, or none if nothing relies on them."""
        if not lost or (whole := self._expected.reliance_on(lost)) < RELIED_ON:
            return ""
        # The innermost say most, unless what is relied on lies beside them.
        parents = {path[:-1] for path in lost if path}
        named = [path for path in lost if path not in parents]
        if self._expected.reliance_on(named) < whole / 2:
            named = [path for path in lost if not path or path[:-1] not in lost]
        named.sort(key=lambda path: -self._expected.reliance_on([path]))
        first = self._expected.reliance_on(named[:1])
        shown = [
            p for p in named[:_SHOWN] if self._expected.reliance_on([p]) >= min(first, RELIED_ON)
        ]
        sentences = [
            f"{format_path(path)}, which the estimator relies on, is absent, null or unreadable in "
            f"{lost[path]}{self._whereabouts(path).text}"
            for path in shown
        ]
        if more := len(named) - len(shown):
            sentences.append(f"{more:,} more {'path is' if more == 1 else 'paths are'} lost too")
        return ". ".join(sentences)

    def _whereabouts(self, path: Path) -> Whereabouts:
        if not (docs := self._examples.get(path)):
            return Whereabouts("")
        if self._expected.known is None:
            self._expected.known = KnownPaths(self._estimator.extractor_, self._estimator.schema_)
        return self._expected.known.search(docs, path)
