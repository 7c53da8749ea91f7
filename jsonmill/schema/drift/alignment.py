"""Lining up two schemas that folded their maps and lone values differently."""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from jsonmill.columns.values import ARRAY, NULL, OBJECT, STRING
from jsonmill.schema.statistics.folding import restricted
from jsonmill.schema.statistics.maps import Key, data_keys
from jsonmill.schema.statistics.stats import Stats


class Pool:
    """Several paths of one schema, seen as one. Nothing is copied or changed.

    `documents` bounds how many documents the values came from. The items of one document resemble
    each other, so they are weaker evidence than their number suggests.
    """

    def __init__(self, members: Iterable[Stats | None], documents: int) -> None:
        self.members = [member for member in members if member is not None]
        self.count = sum(member.count for member in self.members)
        self.documents = min(documents, self.count)
        self.kinds: Counter[str] = Counter()
        for member in self.members:
            self.kinds.update(member.kinds)
        self.filled = self.kinds.total()

    def below(self, members: Iterable[Stats | None]) -> Pool:
        """A pool of values that lie inside these."""
        return Pool(members, min(self.documents, self.filled))

    def tally(self, kind: str) -> Any:
        """The values of one kind, or None if there are none."""
        tallies = [member.tallies[kind] for member in self.members if kind in member.tallies]
        if len(tallies) < 2:
            return next(iter(tallies), None)
        merged = type(tallies[0])()
        for tally in tallies:
            merged.absorb(tally)
        return merged

    @functools.cached_property
    def items(self) -> Pool:
        """The items of the arrays."""
        return self.below(member.items for member in self.members)

    @functools.cached_property
    def decoded(self) -> Pool:
        """What the strings hold as JSON."""
        return self.below(member.decoded for member in self.members)

    def as_bag(self) -> Pool:
        """The items, with the lone values among them."""
        lone = (
            restricted(member, member.kinds.keys() - {ARRAY})
            for member in self.members
            if not member.has_lone
        )
        return self.below([*self.items.members, *lone])

    @functools.cached_property
    def fields(self) -> dict[str, Pool]:
        """The values of each key that some member holds as a field."""
        found = defaultdict(list)
        for member in self.members:
            for key, field in member.fields.items():
                found[key].append(field)
        return {key: self.below(members) for key, members in found.items()}

    def field(self, key: str) -> Pool:
        """The values of one key, if there are any."""
        return self.fields.get(key) or self.below(())

    def entries(self, keys: Collection[str]) -> tuple[Pool, Pool]:
        """The keys and the values of the maps, with these fields among them."""
        moved = Stats()
        for key in self.fields:
            if key in keys:
                moved.fields[key] = Stats(self.fields[key].count)
        moved.fold(keys)
        names = self.below([*(member.keys for member in self.members), moved.keys])
        values = [each for key in self.fields if key in keys for each in self.fields[key].members]
        return names, self.below([*(member.rest for member in self.members), *values])


def are_bags(old: Pool, new: Pool) -> bool:
    """Whether lone values count as items: one side says so, or both together would."""
    if any(member.has_lone for member in (*old.members, *new.members)):
        return True
    lone = (old.kinds + new.kinds).keys() - {ARRAY}
    return not lone.isdisjoint(old.items.kinds + new.items.kinds)


def map_keys(old: Pool, new: Pool) -> set[str]:
    """The fields of either side that have to be compared as the entries of a map."""
    sides = (old, new)
    names, values = zip(*(side.entries(()) for side in sides))
    in_a_map = {key for each in names if each.count for key in each.tally(STRING).known()}
    map_kinds = values[0].kinds + values[1].kinds
    keys = {}
    for key in old.fields | new.fields:
        ours, theirs = old.field(key), new.field(key)
        kinds = ours.kinds + theirs.kinds
        main = max(sorted(kinds), key=kinds.__getitem__, default=NULL)
        keys[key] = Key(ours.count + theirs.count, main, ours.fields | theirs.fields)
    # Two samples can each be too small to show a map that both together do.
    together = data_keys(keys, old.kinds[OBJECT] + new.kinds[OBJECT])

    def is_entry(key: str) -> bool:
        if key in in_a_map:
            return True
        if any(is_fixed(side, key) for side in sides):
            return False
        one_sided = (key in old.fields) != (key in new.fields)
        fits = keys[key].kind in map_kinds or (map_kinds and keys[key].kind in (NULL, ARRAY))
        return key in together or bool(one_sided and fits)

    return set(filter(is_entry, keys))


def is_fixed(objects: Pool, key: str) -> bool:
    """Whether so many of the objects hold a key that it is surely not data."""
    return objects.field(key).count >= max(10, objects.kinds[OBJECT] / 2)
