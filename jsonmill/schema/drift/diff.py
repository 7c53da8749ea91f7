"""What has drifted between two schemas."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

import attrs

from jsonmill.columns.values import ARRAY, KINDS, NUMBER, OBJECT, STRING
from jsonmill.schema.drift.alignment import Pool, are_bags, is_fixed, map_keys
from jsonmill.schema.drift.changes import SchemaDiff
from jsonmill.schema.drift.distributions import changed_categories, changed_numbers
from jsonmill.schema.drift.rates import Rate
from jsonmill.schema.drift.reading import Reading
from jsonmill.schema.statistics.profile import Profile
from jsonmill.tree.errors import SchemaError, brief
from jsonmill.tree.paths import ITEMS, VALUES, format_step

__all__ = ["SchemaDiff", "diff"]

#: The chance that noise alone makes some rate look changed, shared among all the paths.
_FALSE_ALARM = 0.01
#: The chance that a path which is said to have vanished was merely not drawn.
_NOT_DRAWN = 0.05
_LEAST_SHIFT = 0.05
_LISTED_VALUES = 20


def diff(old: Profile, new: Profile) -> SchemaDiff:
    """See `Schema.diff`."""
    if not isinstance(new, Profile):
        raise TypeError(f"expected the result of infer_schema, not {brief(new)}")
    for which, schema in (("first", old), ("second", new)):
        if not schema.count:
            raise SchemaError(f"the {which} schema saw no documents, so nothing can be compared")
    comparison = _Comparison(SchemaDiff(), _FALSE_ALARM / old.stats.size(), old.count)
    ours, theirs = (Pool([each.stats], each.count) for each in (old, new))
    comparison.missing(old.path, _nulls(ours), _nulls(theirs))
    comparison.values(old.path, ours, theirs)
    found = comparison.found
    # The display is cut short, so what touches the most values comes first.
    return attrs.evolve(
        found,
        new_paths=_ranked(found.new_paths, int),
        vanished_paths=_ranked(found.vanished_paths, int),
        changed_missing=_ranked(found.changed_missing, lambda rate: abs(rate["new"] - rate["old"])),
        unseen_categories=_ranked(found.unseen_categories, lambda unseen: unseen["count"]),
        changed_numbers=_ranked(found.changed_numbers, itemgetter("distance")),
        changed_categories=_ranked(found.changed_categories, itemgetter("distance")),
    )


def _ranked(changes: dict[str, Any], weight: Callable[[Any], float]) -> dict[str, Any]:
    return dict(sorted(changes.items(), key=lambda pair: -weight(pair[1])))


@attrs.frozen
class _Comparison:
    found: SchemaDiff
    significance: float
    #: How many the old schema saw.
    documents: int

    def shifted(self, old: Rate, new: Rate) -> bool:
        """Whether a rate moved by more than noise, and by enough to matter."""
        low, high = sorted((old.share, new.share))
        matters = high - low >= _LEAST_SHIFT or high > 2 * low or 1 - low > 2 * (1 - high)
        return matters and old.chance_of(new) < self.significance

    def missing(self, path: str, old: Rate, new: Rate) -> None:
        if self.shifted(old, new):
            self.found.changed_missing[path] = {"old": old.share, "new": new.share}

    def values(self, path: str, old: Pool, new: Pool) -> None:
        if old.decoded.count and new.decoded.count:
            self.values(path, old.decoded, new.decoded)
            self.types(path, old, new, None)
            return
        if are_bags(old, new):
            self.types(path, old, new, None)
            self.inside(path + format_step(ITEMS), old.as_bag(), new.as_bag(), old, new, ARRAY)
            return
        reading = Reading(old)
        self.types(path, old, new, reading)
        self.categories(path, old, new, reading)
        self.distributions(path, old, new)
        self.inside(path + format_step(ITEMS), old.items, new.items, old, new, ARRAY)
        if old.kinds[OBJECT] or new.kinds[OBJECT]:
            self.objects(path, old, new)

    def types(self, path: str, old: Pool, new: Pool, reading: Reading | None) -> None:
        def any_shifted(ours: dict[str, int], theirs: dict[str, int]) -> bool:
            return any(
                self.shifted(_among(old, ours.get(name, 0)), _among(new, theirs.get(name, 0)))
                for name in ours.keys() | theirs.keys()
            )

        changed = bool(new.kinds.keys() - old.kinds.keys()) or any_shifted(old.kinds, new.kinds)
        before, after = dict[str, int](), dict[str, int]()
        for kind in KINDS:
            counts = [{kind: side.kinds[kind]} if kind in side.kinds else {} for side in (old, new)]
            if reading is not None and all(counts):
                forms = [reading.forms(kind, side) for side in (old, new)]
                if any_shifted(*forms):
                    changed, counts = True, forms
            before |= counts[0]
            after |= counts[1]
        if changed:
            self.found.changed_types[path] = {"old": before, "new": after}

    def distributions(self, path: str, old: Pool, new: Pool) -> None:
        if change := changed_numbers(old, new, self.significance):
            self.found.changed_numbers[path] = change
        has_unseen = path in self.found.unseen_categories
        if change := changed_categories(old, new, self.significance, has_unseen):
            self.found.changed_categories[path] = change

    def objects(self, path: str, old: Pool, new: Pool) -> None:
        folded = map_keys(old, new)
        (old_keys, old_values), (new_keys, new_values) = old.entries(folded), new.entries(folded)
        names = [keys.tally(STRING) for keys in (old_keys, new_keys)]
        for key in old.fields | new.fields:
            below = path + format_step(key)
            if key not in folded:
                ours, theirs = old.field(key), new.field(key)
                held = [_holding(old, ours.count), _holding(new, theirs.count)]
                if self.is_in_both(below, ours, theirs, *held):
                    self.missing(below, _lacking(old, ours.filled), _lacking(new, theirs.filled))
                    self.values(below, ours, theirs)
            elif is_fixed(old, key) and all(each and each.is_exact for each in names):
                # A field that became rare is lost in the later map, which still counts its key.
                before, after = (each.counts[key] for each in names)
                self.missing(below, _lacking(old, before), _lacking(new, after))
        self.inside(path + format_step(VALUES), old_values, new_values, old, new, OBJECT)

    def inside(self, path: str, old: Pool, new: Pool, ours: Pool, theirs: Pool, kind: str) -> None:
        """Compare the items of arrays, or the values of maps."""
        held = [
            Rate(min(inner.count, _may_hold(outer, kind)), outer.kinds[kind], outer.documents)
            for inner, outer in ((old, ours), (new, theirs))
        ]
        if self.is_in_both(path, old, new, *held):
            self.missing(path, _nulls(old), _nulls(new))
            self.values(path, old, new)

    def is_in_both(self, path: str, old: Pool, new: Pool, before: Rate, after: Rate) -> bool:
        """Note a path that only one side has. What lies below it goes without saying."""
        if new.count and not old.count:
            self.found.new_paths[path] = new.count
        elif old.count and not new.count and after.total:
            was_always_there = before.hits == before.total >= self.documents
            if was_always_there or before.chance_of(after) < _NOT_DRAWN:
                self.found.vanished_paths[path] = old.count
        return bool(old.count and new.count)

    def categories(self, path: str, old: Pool, new: Pool, reading: Reading) -> None:
        unseen, count = [], 0
        for kind in (STRING, NUMBER):
            ours, theirs = old.tally(kind), new.tally(kind)
            if ours is None or theirs is None or not ours.is_exact:
                continue
            later = theirs.known()
            fresh = later.keys() - ours.counts.keys()
            if not fresh or not (unlisted := reading.as_categories(kind, fresh)):
                continue
            total, hits = new.kinds[kind], sum(later[value] for value in unlisted)
            if unlisted == fresh:  # Then the values that a spill has forgotten are unseen too.
                hits += total - later.total()
            # Integers are read as amounts too, and those seen once foretell more like them.
            once = Rate(list(ours.counts.values()).count(1), old.kinds[kind], old.documents)
            rate = Rate(hits, total, new.documents)
            if kind == NUMBER and not (rate.share > once.share and self.shifted(once, rate)):
                continue
            unseen += [(value, later[value]) for value in unlisted]
            count += rate.hits
        if unseen:
            unseen.sort(key=lambda pair: (-pair[1], type(pair[0]) is str, pair[0]))
            self.found.unseen_categories[path] = {
                "count": count,
                "share": count / new.filled,
                "distinct": len(unseen),
                "values": [value for value, _ in unseen[:_LISTED_VALUES]],
            }


def _nulls(values: Pool) -> Rate:
    return Rate(values.count - values.filled, values.count, values.documents)


def _among(values: Pool, count: int) -> Rate:
    return Rate(count, values.filled, values.documents)


def _holding(objects: Pool, count: int) -> Rate:
    return Rate(count, objects.kinds[OBJECT], objects.documents)


def _lacking(objects: Pool, count: int) -> Rate:
    return _holding(objects, objects.kinds[OBJECT] - count)


def _may_hold(outer: Pool, kind: str) -> int:
    """The arrays or objects that are not known to be empty."""
    lengths = outer.tally(ARRAY) if kind == ARRAY else None
    return outer.kinds[kind] - (lengths.known()[0] if lengths else 0)
