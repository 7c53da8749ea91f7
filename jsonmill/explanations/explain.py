"""Why an estimator predicts what it does for one document."""

import contextlib
import json
from itertools import islice
from typing import Any

import attrs
import numpy as np

from jsonmill.columns.values import ARRAY, FOREIGN, KIND_OF_TYPE, as_json, check_depth
from jsonmill.explanations.fragments import Fragments, Location, format_location, plain
from jsonmill.explanations.goals import goal_for
from jsonmill.explanations.highlight import Highlight, highlighted
from jsonmill.explanations.pruning import prune, score
from jsonmill.explanations.subjects import Subject
from jsonmill.explanations.trials import Trials
from jsonmill.extractors import Extractor
from jsonmill.extractors.extraction import Extraction
from jsonmill.extractors.mismatches import Report
from jsonmill.tree.errors import brief
from jsonmill.tree.paths import ITEMS, format_path, parse_pattern, printable

_SHOWN_SCORES, _SHOWN_CHARACTERS = 10, 400


@attrs.frozen(repr=False)
class Explanation:
    """A small part of a document that gives nearly the same prediction as all of it.

    Attributes
    ----------
    document : JSON value
        That part. It can be passed to the estimator like any other document.
    scores : dict
        For the location of each part that was kept, such as ``$.flows[3].port``, what it adds to
        the log-odds of the class or to the predicted number. The strongest come first. Positions
        are those of the original document.
    prediction, confidence
        The class and its probability for the whole document; or the number, and None.
    pruned_prediction, pruned_confidence
        The same for `document`.
    """

    document: Any
    scores: dict[str, float]
    prediction: Any
    confidence: float | None
    pruned_prediction: Any
    pruned_confidence: float | None
    _source: Any
    _marks: dict[Location, Highlight]

    def to_json(self) -> dict[str, Any]:
        """The attributes as a dict. A number's has no confidences."""
        names = ["prediction", "confidence", "pruned_prediction", "pruned_confidence"]
        names = names[:: 2 if self.confidence is None else 1]
        return {name: getattr(self, name) for name in (*names, "document", "scores")}

    def _headline(self) -> str:
        if self.confidence is None:
            return f"{self.prediction:.6g}; these parts alone give {self.pruned_prediction:.6g}"
        return (
            f"{brief(self.prediction)} with confidence {self.confidence:.3f}; "
            f"these parts alone give {self.pruned_confidence:.3f}"
        )

    def __repr__(self) -> str:
        lines = [
            f"Explanation of {self._headline()}",
            json.dumps(self.document, ensure_ascii=False, default=brief),
            *(f"{s:+10.3g}  {where}" for where, s in islice(self.scores.items(), _SHOWN_SCORES)),
        ]
        if len(self.scores) > _SHOWN_SCORES:
            lines.append(f"{'':12}… {len(self.scores) - _SHOWN_SCORES:,} more")
        cut = (line[:_SHOWN_CHARACTERS] + "…" * (len(line) > _SHOWN_CHARACTERS) for line in lines)
        return "\n".join(map(printable, cut))

    def to_html(self) -> str:
        """The whole document as HTML, with the kept parts highlighted."""
        return highlighted(f"Predicted {self._headline()}", self._source, self._marks)

    _repr_html_ = to_html


def explain(
    estimator: Any,
    doc: Any,
    label: Any = None,
    *,
    item: int | None = None,
    tolerance: float | None = None,
    warn: bool = True,
) -> Explanation:
    """Find a small part of one document that gives nearly the same prediction.

    Parameters
    ----------
    estimator : fitted JsonClassifier or JsonRegressor
    doc : JSON value
        One of a kind that the extractor cannot read, such as a list of documents, is a `TypeError`.
    label : optional
        The class to explain, by default the most probable. Of several numbers, the path or the
        position of one.
    item : int
        Where items have labels, the position of one among the document's predictions.
    tolerance : float, optional
        How far the probability of the class may move, 0.05 by default. For a number, how far it
        may move in standard deviations of the training labels, 0.1 by default.
    warn : bool
        Whether values of `doc` that cannot be read give a `MismatchWarning`, as in `predict`.

    Notes
    -----
    The search first finds the evidence, which is always kept: from the top down, the parts that the
    document misses most, or that say most alone. Level by level, it then removes all else that the
    tolerance can spare. Parts are tried in groups, so the time grows about linearly, and those of
    one group share its score. A score is the mean of what removing the part loses in the whole
    document and in the small one.

    Keys that the extractor does not read are never kept. Values that an extractor of your own reads
    are pruned too, unless it refuses or fails on an incomplete one; then they are kept whole.

    Examples
    --------
    >>> from jsonmill import JsonClassifier
    >>> docs = [{"tags": ["a", "b", "cd"[i % 2]]} for i in range(16)]
    >>> model = JsonClassifier(dim=16, epochs=60, random_state=0).fit(docs, [0, 1] * 8)
    >>> "d" in explain(model, docs[1]).document["tags"]
    True
    """
    if tolerance is not None and not tolerance >= 0:
        raise ValueError(f"tolerance is a number from 0 up, not {brief(tolerance)}")
    if not _is_document(doc, estimator.extractor_):
        raise TypeError(
            f"explain takes one document, of the kind that was trained on, not {brief(doc)}"
        )
    return explain_value(estimator, doc, tolerance, warn, label, item)


def _is_document(doc: Any, extractor: Extractor) -> bool:
    kind = KIND_OF_TYPE.get(type(as_json(doc)), FOREIGN)
    if kind == FOREIGN or kind in extractor.expects:
        return kind != FOREIGN
    if kind == ARRAY:
        return False  # A list of one would be read as its item, but it is a list of documents.
    # Null is missing, and an array's extractor takes a lone value as its one item.
    check_depth([doc])
    Extraction(extractor, report=(report := Report())).of([doc])
    return not any(set(parse_pattern(path)) <= {ITEMS} for path in report.findings)


def explain_value(
    estimator: Any,
    doc: Any,
    tolerance: float | None,
    warn: bool,
    label: Any = None,
    item: int | None = None,
) -> Explanation:
    """`explain` for any JSON value: one of the wrong kind is missing, as in `predict`."""
    check_depth([doc])
    source, extractor = plain(doc), estimator.extractor_

    items = () if estimator._items is None else parse_pattern(estimator._items.path)

    def outputs(docs: list[Any], positions: list[int], report: Report | None = None) -> np.ndarray:
        found, counts = estimator._observe(
            Extraction(extractor, report=report or Report()).of(docs)
        )
        return found[counts.cumsum() - counts + positions]

    every, _ = estimator._observe(Extraction(extractor, report=(known := Report())).of([source]))
    if not (item in range(len(every)) if items else item is None):
        raise ValueError(
            f"item= says which of the {len(every):,} items at {format_path(items)} to explain"
            if items
            else "item= is for an estimator whose labels are on the items of an array"
        )
    before = every[[item or 0]]
    if warn:
        known.announce(strict=False)
    if isinstance(label, str) and isinstance(paths := estimator.label_, list):
        steps = list(map(parse_pattern, paths))
        label = steps.index(parse_pattern(label)) if parse_pattern(label) in steps else label
    goal = goal_for(estimator._target, before, tolerance, label)

    def attempt(fragments: Fragments, report: Report) -> Explanation:
        subject = Subject.of(fragments, items, item or 0)
        kept = prune(trials := Trials(fragments, subject, goal, outputs))
        document, scores = plain(fragments.build(kept)), score(trials, kept)
        parts = np.flatnonzero(kept)[1:]
        parts = parts[np.argsort(-goal.support(scores[parts]), kind="stable")]
        marks = {
            fragments.locations[p]: Highlight(float(scores[p]), fragments.ends[p] == p + 1)
            for p in parts
        }
        named = {format_location(location): mark.score for location, mark in marks.items()}
        after = goal.describe(outputs([document], [subject.position(kept)], report))
        return Explanation(document, named, *goal.describe(before), *after, source, marks)

    fragments = Fragments(source, extractor, split_custom=True)
    if fragments.has_split_custom:
        # A user's extractor may refuse a value with parts missing, or fail on it in any way.
        with contextlib.suppress(Exception):
            found = attempt(fragments, report := Report())
            if report.findings.keys() <= known.findings.keys():
                return found
        fragments = Fragments(source, extractor, split_custom=False)
    return attempt(fragments, Report())
