"""From raw statistics to the paths that users see: lone values join arrays, and maps fold.

This is done after all merging, so that how documents were split plays no part in it. The result
shares with the raw statistics whatever folding leaves as it is.
"""

import copy

import attrs

from jsonmill.columns.values import ARRAY, OBJECT, STRING
from jsonmill.schema.statistics.maps import Key, data_keys
from jsonmill.schema.statistics.stats import Stats


def folded(stats: Stats) -> Stats:
    """The statistics with lone values and maps folded at every level."""
    return _fold(stats, lone_values=True)


def fold_maps(stats: Stats) -> Stats:
    """The statistics with only the maps folded, to make room during inference."""
    return _fold(stats, lone_values=False)


def restricted(stats: Stats, kinds: set[str]) -> Stats:
    """A view of the values of some kinds alone."""
    counts = {kind: count for kind, count in stats.kinds.items() if kind in kinds}
    tallies = {kind: tally for kind, tally in stats.tallies.items() if kind in kinds}
    view = attrs.evolve(stats, count=sum(counts.values()), kinds=counts, tallies=tallies)
    if ARRAY not in kinds:
        view.items, view.vectors, view.positions = None, None, []
    if STRING not in kinds:
        view.decoded = None
    if OBJECT not in kinds:
        view.fields, view.keys, view.rest, view.has_empty = {}, None, None, False
    return view


def _fold(stats: Stats, lone_values: bool) -> Stats:
    if not any(stats.below()) and len(stats.kinds) < 2:
        return stats
    stats = copy.copy(stats)
    if lone_values and _has_lone_items(stats):
        lone = restricted(stats, stats.kinds.keys() - {ARRAY})
        stats.items = _own(stats.items).absorb(lone)
        stats.tallies, stats.vectors = {ARRAY: stats.tallies[ARRAY]}, None
        stats.fields, stats.keys, stats.rest, stats.has_lone = {}, None, None, True
        stats.decoded = None
    keys = {name: Key(f.count, f.main_kind(), f.fields) for name, f in stats.fields.items()}
    if data := data_keys(keys, stats.kinds.get(OBJECT, 0), stats.rest.kinds if stats.rest else ()):
        stats.fields = dict(stats.fields)
        stats.keys, stats.rest = stats.keys and _own(stats.keys), _own(stats.rest)
        stats.fold(data)
    stats.fields = {name: _fold(field, lone_values) for name, field in stats.fields.items()}
    stats.items = stats.items and _fold(stats.items, lone_values)
    stats.rest = stats.rest and _fold(stats.rest, lone_values)
    stats.decoded = stats.decoded and _fold(stats.decoded, lone_values)
    if lone_values and stats.decoded and not _holds_json(stats, stats.decoded):
        stats.decoded = None
    return stats


def _holds_json(strings: Stats, decoded: Stats) -> bool:
    """Whether JSON is more than the odd ``"[1]"`` among titles, or ``"{}"`` among categories."""
    share = decoded.count / strings.kinds[STRING]
    return any(decoded.below()) and share >= (0.01 if OBJECT in decoded.kinds else 0.5)


def _own(stats: Stats | None) -> Stats:
    """A copy that may be changed."""
    return Stats().absorb(stats or Stats())


def _has_lone_items(stats: Stats) -> bool:
    """Whether some values stand alone where others of their kind come in arrays."""
    lone = stats.kinds.keys() - {ARRAY}
    if ARRAY not in stats.kinds or not lone:
        return False
    if stats.items is None:
        return bool(lone != {OBJECT} or stats.fields or stats.rest)
    return not lone.isdisjoint(stats.items.kinds)
