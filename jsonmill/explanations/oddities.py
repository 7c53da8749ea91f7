"""Which part of a document is odd, and why."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

import attrs
import numpy as np

from jsonmill.explanations.fragments import Location, format_location
from jsonmill.explanations.highlight import Highlight, highlighted
from jsonmill.features.summaries import Summary
from jsonmill.learning.oddness.model import NUMBERS, TAILS, WORDS, Oddness
from jsonmill.learning.oddness.rarities import ABSENT, Rare, rare_in
from jsonmill.nodes import BagNode, Node
from jsonmill.tree.errors import brief
from jsonmill.tree.paths import ITEMS, VALUES, Path, format_path, parse_pattern, printable

_MOST_FINDINGS, _LEAST_SHARE, _SHOWN_CHARACTERS = 5, 0.25, 400


@attrs.frozen(repr=False)
class Oddity:
    """The odd part of a document.

    Attributes
    ----------
    document : JSON value
        That part.
    reasons, scores : dict
        For the location of each odd value, such as ``$.flows[3].port``, why it is odd, and how much
        of `score` is due to it. The oddest come first. What is odd by its absence is listed too.
    score : float
        How odd the whole document is, which is minus its ``score_samples``.
    is_anomaly : bool
    """

    document: Any
    reasons: dict[str, str]
    scores: dict[str, float]
    score: float
    is_anomaly: bool
    _source: Any
    _marks: dict[Location, Highlight]

    def to_json(self) -> dict[str, Any]:
        """The attributes as a dict."""
        names = ("score", "is_anomaly", "reasons", "scores", "document")
        return {name: getattr(self, name) for name in names}

    def _lines(self) -> list[str]:
        verdict = "An anomaly" if self.is_anomaly else "No anomaly"
        reasons = (f"{where}: {why}" for where, why in self.reasons.items())
        return [f"{verdict}, with a score of {self.score:.3g}", *reasons]

    def __repr__(self) -> str:
        lines = [*self._lines(), json.dumps(self.document, ensure_ascii=False, default=brief)]
        cut = (line[:_SHOWN_CHARACTERS] + "…" * (len(line) > _SHOWN_CHARACTERS) for line in lines)
        return "\n".join(map(printable, cut))

    def to_html(self) -> str:
        """The whole document as HTML, with the odd parts highlighted."""
        headline, *reasons = self._lines()
        return highlighted(headline, self._source, self._marks, reasons)

    _repr_html_ = to_html


class _Finding(NamedTuple):
    location: Location
    score: float
    reason: str


def explain_oddness(
    model: Oddness, extract: Callable[[list[Any]], Node], doc: Any, threshold: float
) -> Oddity:
    """Share out the score of a plain JSON value among its parts."""
    x, values = extract([doc]), dict(_values(doc, ()))
    ends = [where for where, value in values.items() if not _has_parts(value)]
    # Each value is extracted alone too, to see which features are its own.
    alone, scores = extract([_part(doc, [where]) for where in ends]), model.scores(x)[0]
    findings = [
        *_rare_things(model, x, alone, ends, values),
        *_rare_combinations(model, x, alone, ends, scores[WORDS]),
        *_far_numbers(model, x, alone, ends, values, scores),
    ]
    totals, reasons = defaultdict[Location, float](float), {}
    for finding in sorted(findings, key=lambda finding: finding.score):
        totals[finding.location] += finding.score
        reasons[finding.location] = finding.reason
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)[:_MOST_FINDINGS]
    odd = [where for where in ranked if totals[where] >= _LEAST_SHARE * totals[ranked[0]] > 0]
    # Only the rarest thing counts in the score, so several have to share its worth.
    scale = min(1.0, scores.sum() / (sum(totals[where] for where in odd) or 1))
    shares = {where: float(scale * totals[where]) for where in odd}
    held = [where for where in odd if where in values]
    marks = {where[:n]: Highlight(0.0, False) for where in held for n in range(1, len(where))}
    return Oddity(
        _part(doc, held),
        {format_location(where): reasons[where] for where in odd},
        {format_location(where): shares[where] for where in odd},
        float(scores.sum()),
        bool(scores.sum() > threshold),
        doc,
        marks | {where: Highlight(totals[where], True) for where in held if where},
    )


def _rare_things(
    model: Oddness, x: Node, alone: Node, ends: list[Location], values: dict[Location, Any]
) -> Iterator[_Finding]:
    """Unseen values, new keys and gaps. Several views of one value count once."""
    found: list[_Finding] = []
    for whole, single in zip(rare_in(model.rarities, x), rare_in(model.rarities, alone)):
        worths, site = model.worth_of(whole.surprises), whole.site
        for row in np.unique(whole.codes, return_index=True)[1]:
            if not worths[row]:
                continue
            if (code := whole.codes[row]) == ABSENT:
                places = list(_gaps(site.steps, values))
            else:
                places = [ends[end] for end in single.documents[single.codes == code]]
            if getattr(site.node, "kind", "") == "map" and code != ABSENT:
                places = [_up_to_key(where, site.steps) for where in places]
            found += [_Finding(where, worths[row], _why_rare(whole, row)) for where in places]
    yield from {each.location: each for each in sorted(found, key=lambda f: f.score)}.values()


def _why_rare(rare: Rare, row: int) -> str:
    site, count = rare.site, rare.counts[row]
    seen = f"in {count:,} of the training documents" if count else "in no training document"
    if rare.codes[row] == ABSENT:
        return f"missing or empty, as {seen}"
    if site.route == ("unread",):
        return "a kind of value that was not seen there"
    if isinstance(site.node, BagNode) or (site.node.width > 0 and not rare.codes[row] and count):
        return "a new key" if not count else f"a rare key, {seen}"
    return f"a rare value, {seen}" if count else "an unseen value"


def _rare_combinations(
    model: Oddness, x: Node, alone: Node, ends: list[Location], score: float
) -> Iterator[_Finding]:
    """The values that the nearest documents lack, and the least likely pair."""
    matrix, singles = model.table.transform(x), model.table.transform(alone)
    blame = model.near_in_words.differences(model.words.points(matrix)).clip(min=0)[:-1] ** 2
    holds = model.words.points(singles)[:, :-1] > 0
    shares = score * (holds @ (blame / holds.sum(axis=0).clip(min=1))) / (blame.sum() or 1)
    if (worths := model.worth_of(model.pairs.found(matrix)[0])).any():
        columns = model.pairs.columns[model.pairs.members[:, worths.argmax()]]
        shares[singles[:, columns].toarray().argmax(axis=0)] += worths.max() / 2
    for end in np.flatnonzero(shares):
        yield _Finding(ends[end], shares[end], "a rare combination")


def _far_numbers(
    model: Oddness,
    x: Node,
    alone: Node,
    ends: list[Location],
    values: dict[Location, Any],
    scores: np.ndarray,
) -> Iterator[_Finding]:
    """Numbers and lengths in a tail, or unlike those of the nearest documents."""
    measures, paths = model.measures, model.table.paths
    row, singles = (measures.values(model.table.transform(node)) for node in (x, alone))
    wide, strict = (each[0] for each in measures.surprises(row))
    apart = model.near_in_numbers.differences(measures.points(row)) ** 2
    tails = scores[TAILS] * wide / (wide.sum() or 1) + model.worth_of(strict)
    blame = tails + scores[NUMBERS] * apart / (apart.sum() or 1)
    sides = np.sign(measures.deviations(row)[0])
    for place in np.argsort(-blame, kind="stable")[: 4 * _MOST_FINDINGS]:
        if np.isnan(found := row[0, place]):
            continue
        column, (low, high) = measures.columns[place], measures.usual[:, place]
        (is_length, name), path = model.describe(column), parse_pattern(paths[column])
        if is_length:
            where = _longest(path, values, sides[place])
        elif (end := _culprit(model, singles, place, sides[place])) is not None:
            where = ends[end]
        else:
            where = tuple(takewhile(lambda step: isinstance(step, str | int), path))  # type: ignore[arg-type]
        reason = "a rare combination"
        if not low <= found <= high:
            usual = " to ".join(dict.fromkeys(f"{each:z.4g}" for each in (low, high)))
            reason = f"far out: {f'{name} {found:z.6g}'.strip()}, where {usual} is usual"
        yield _Finding(where, blame[place], reason)


def _culprit(model: Oddness, singles: np.ndarray, place: int, side: float) -> int | None:
    """Which value takes a measure furthest to one side. None, if they do it only together."""
    summary, alike = model.of_one_number(place)
    own, deviations = singles[:, alike], model.measures.deviations(singles)[:, alike]
    if not len(ends := np.flatnonzero(~np.isnan(own).all(axis=1))):
        return None
    if summary not in (Summary.SUM, Summary.SPREAD):
        return int(ends[(side * np.nanmax(own[ends], axis=1)).argmax()])
    # A lone value has no spread, so it is the value itself that has to stand out.
    usual = model.measures.usual[:, alike]
    ends = np.flatnonzero(((own < usual.min()) | (own > usual.max())).any(axis=1))
    return int(ends[np.abs(deviations[ends]).max(axis=1).argmax()]) if len(ends) else None


def _has_parts(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _values(value: Any, location: Location) -> Iterator[tuple[Location, Any]]:
    yield location, value
    if _has_parts(value):
        for step, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values(each, (*location, step))


def _part(value: Any, locations: list[Location]) -> Any:
    """A value with nothing but what lies at some locations."""
    if () in locations or not _has_parts(value):
        return value
    below = defaultdict(list)
    for location in locations:
        below[location[0]].append(location[1:])
    if isinstance(value, list):
        return [_part(value[step], below[step]) for step in sorted(below)]  # type: ignore[index]
    return {step: _part(value[step], each) for step, each in below.items()}


def _at(path: Path, values: dict[Location, Any]) -> list[Location]:
    def fits(step: Any, own: str | int) -> bool:
        return step == own or step is (ITEMS if isinstance(own, int) else VALUES)

    return [where for where in values if len(where) == len(path) and all(map(fits, path, where))]


def _gaps(path: Path, values: dict[Location, Any]) -> Iterator[Location]:
    """Where a path has no value: the outermost key that is lacking, or the value that is empty."""
    for depth, step in enumerate(path):
        for where in _at(path[:depth], values) if isinstance(step, str) else ():
            if isinstance(values[where], dict) and step not in values[where]:
                yield (*where, str(step))
    yield from (where for where in _at(path, values) if values[where] in (None, "", [], {}))


def _up_to_key(location: Location, path: Path) -> Location:
    """The location of the entry, of the object at a path, that holds a value."""
    keys = [n for n, step in enumerate(location, 1) if isinstance(step, str)]
    depth = sum(step is not ITEMS for step in path)
    return location[: keys[depth]] if depth < len(keys) else location


def _longest(path: Path, values: dict[Location, Any], sign: float) -> Location:
    """The array or the map at a path that is the longest, or with a negative sign the shortest."""
    sized = [where for where in _at(path, values) if isinstance(values[where], dict | list)]
    plain = tuple(step if isinstance(step, str) else format_path((step,))[1:] for step in path)
    return max(sized, key=lambda where: sign * len(values[where]), default=plain)
