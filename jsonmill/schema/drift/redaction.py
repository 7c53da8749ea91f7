"""Statistics from which no document can be read back, to be saved with a model."""

import math
from collections import Counter
from collections.abc import Collection
from typing import Any

import attrs
import numpy as np

from jsonmill.columns.values import NUMBER, STRING
from jsonmill.schema.drift.distributions import amounts_in
from jsonmill.schema.statistics.sketches import Distinct, Members, Quantiles, Sample, VectorSample
from jsonmill.schema.statistics.stats import Stats
from jsonmill.schema.statistics.string_tally import Spelling
from jsonmill.schema.statistics.tally import Tally
from jsonmill.tree.paths import ITEMS, VALUES, Path

#: A string or a number is kept if it was seen so many times.
_COMMON = 5
_QUANTILES = 50


def redacted(stats: Stats, unread: Collection[Path], path: Path = ()) -> Stats:
    """A copy without the `unread` paths, with no rare value, and with nothing in its own order."""

    def below(inner: Stats | None, step: Any) -> Any:
        if inner is None or (*path, step) in unread:
            return None
        return redacted(inner, unread, (*path, step))

    fields = {key: below(field, key) for key, field in stats.fields.items()}
    rest = below(stats.rest, VALUES)
    positions = [below(each, place) for place, each in enumerate(stats.positions)]
    # What is left out of an array or of JSON in a string is also among the values of the whole.
    inner = {each[len(path)] for each in unread if each[: len(path)] == path != each}
    has_items = not any(step is ITEMS or isinstance(step, int) for step in inner)
    least = {STRING: math.inf if inner and stats.decoded else _COMMON, NUMBER: _COMMON}
    tallies: Any = {kind: _common(each, least.get(kind, 0)) for kind, each in stats.tallies.items()}
    if STRING in tallies and (found := amounts_in(stats.tallies[STRING], stats.count)):
        tallies[STRING].amounts = _thinned(found[0]), found[1]
    return attrs.evolve(
        stats,
        tallies=tallies,
        items=below(stats.items, ITEMS) if has_items else None,
        vectors=_by_position(stats.vectors) if has_items and stats.vectors else None,
        positions=positions if has_items else [],
        decoded=stats.decoded and redacted(stats.decoded, unread, path),
        fields={key: field for key, field in fields.items() if field is not None},
        keys=rest and stats.keys and redacted(stats.keys, ()),
        rest=rest,
    )


def _common(tally: Tally, least: float) -> Tally:
    known = tally.known()
    common = Counter(dict(sorted(pair for pair in known.items() if pair[1] >= least)))
    if tally.is_exact and len(common) == len(known):
        return attrs.evolve(tally, counts=common)
    summary = attrs.evolve(tally)
    summary.spill()
    assert summary.spilled is not None
    # Real hashes could be turned back into numbers and short strings. These give the same estimate.
    count = len(summary.spilled.hashes)
    hashes = np.arange(count, dtype=np.uint64) * np.uint64(
        (2**64 - 1) // max(count, tally.distinct)
    )
    return attrs.evolve(_thinned(summary), frequent=common, spilled=Distinct(hashes))


def _thinned(part: Any) -> Any:
    """A summary with a few quantiles in place of many, and with no sample and no filter."""
    if isinstance(part, Quantiles):
        if not len(part.points):
            return part
        shares = np.arange(1, _QUANTILES + 1) / _QUANTILES
        kept = part.points.searchsorted(np.unique(part.at(shares)), "right") - 1
        weights = np.diff(part.weights.cumsum()[kept], prepend=0)
        return attrs.evolve(part, points=part.points[kept], weights=weights)
    if isinstance(part, Spelling):
        return Spelling(_thinned(part.values), part.placeholders)
    if isinstance(part, Sample):
        return Sample()
    if isinstance(part, Members):
        return None
    if not attrs.has(type(part)):
        return part
    fields = (field for field in attrs.fields(type(part)) if field.init)
    return attrs.evolve(part, **{f.alias: _thinned(getattr(part, f.name)) for f in fields})


def _by_position(sample: VectorSample) -> VectorSample:
    """Quantiles of each position, which are no longer the rows of any document."""
    rows = np.sort(sample.rows, axis=0)
    step = max(1, len(rows) // _QUANTILES)
    return attrs.evolve(sample, rows=rows[step // 2 :: step].copy())
