"""The statistics of one path and of all below it, as inference gathers and merges them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.objects import ObjectColumn
from jsonmill.columns.values import ARRAY, BOOLEAN, FOREIGN, NULL, NUMBER, OBJECT, STRING
from jsonmill.extractors.embedded import decode_json
from jsonmill.nodes.offsets import lengths_of
from jsonmill.schema.statistics.intake import Intake
from jsonmill.schema.statistics.maps import MANY_KEYS, Key, borderline, data_keys
from jsonmill.schema.statistics.sketches import VectorSample
from jsonmill.schema.statistics.string_tally import KeyTally, StringTally
from jsonmill.schema.statistics.tally import NumberTally, Tally
from jsonmill.tree.limits import MAX_DEPTH, too_deep
from jsonmill.tree.registry import register

MAX_VECTOR_LENGTH, MAX_POSITIONS = 4096, 64
# Beside a map, a new key is a field if it comes this often at once, unless there are too many.
_COMMON, _MANY_FIELDS = 16, 512
_TALLIES = {BOOLEAN: Tally, NUMBER: NumberTally, STRING: StringTally, ARRAY: NumberTally}


@register
@attrs.define(eq=False, repr=False)
class Stats:
    """Everything that is known about the values at one path.

    Attributes
    ----------
    count : int
        The number of values, nulls included.
    kinds : dict
        The number of values of each kind.
    tallies : dict
        For booleans, numbers and strings, their values; for arrays, their lengths.
    items : Stats or None
        The items of the arrays.
    vectors : VectorSample or None
        Some of the arrays, if all but the empty ones are numbers of one length.
    positions : list of Stats
        The items at each position, if the arrays are other scalars of one length.
    decoded : Stats or None
        The objects and arrays that the strings hold as JSON.
    fields : dict
        The values of each fixed key of the objects.
    keys, rest : Stats or None
        The keys that are data, and their values.
    has_lone : bool
        Whether the values that are not arrays were moved among the items.
    has_empty : bool
        Whether some object had no keys.
    """

    count: int = 0
    kinds: dict[str, int] = attrs.Factory(dict)
    tallies: dict[str, Any] = attrs.Factory(dict)
    items: Stats | None = None
    vectors: VectorSample | None = None
    fields: dict[str, Stats] = attrs.Factory(dict)
    keys: Stats | None = None
    rest: Stats | None = None
    has_lone: bool = False
    positions: list[Stats] = attrs.Factory(list)
    decoded: Stats | None = None
    has_empty: bool = False

    def update(self, column: Column, count: int, depth: int, intake: Intake) -> None:
        """Take in a column that holds `count` values, nulls included."""
        self.count += count
        for kind, seen in column.kinds().items():
            if kind == FOREIGN:
                intake.check_foreign(column)
                continue
            self.kinds[kind] = self.kinds.get(kind, 0) + seen
            if kind == OBJECT:
                self._update_objects(column.only(OBJECT), _deeper(depth), intake)
            elif kind == ARRAY:
                self._update_arrays(column.only(ARRAY), _deeper(depth), intake)
            elif kind == STRING:
                self._update_strings(column, depth, intake)
            else:
                self._tally(kind).update(column)

    def _tally(self, kind: str) -> Any:
        if kind not in self.tallies:
            self.tallies[kind] = _TALLIES[kind]()
        return self.tallies[kind]

    def _update_strings(self, column: Column, depth: int, intake: Intake) -> None:
        if self._tally(STRING).update_with_json(column) or self.decoded:
            texts = column.values(STRING)
            held = decode_json(set(texts))
            if values := [held[text] for text in texts if text in held]:
                self.decoded = self.decoded or Stats()
                self.decoded.update(ObjectColumn(values), len(values), depth, intake)

    def _update_arrays(self, column: Column, depth: int, intake: Intake) -> None:
        items, offsets = column.items()
        lengths = lengths_of(offsets)[column.rows(ARRAY)]
        counts = np.bincount(lengths)
        distinct = counts.nonzero()[0]
        self._tally(ARRAY).add(dict(zip(distinct.tolist(), counts[distinct].tolist())))
        if not len(items):
            return
        longest, sample, positions = int(distinct[-1]), None, []
        one_length = 2 <= longest <= MAX_VECTOR_LENGTH and longest * counts[-1] == len(items)
        # Once arrays have differed, none of them is a vector or a row.
        if one_length and (self.items is None or self.vectors or self.positions):
            if items.kinds().keys() <= {NUMBER}:
                numbers, known = items.numbers()
                rows = np.where(known, numbers, np.nan).reshape(-1, longest)
                sample = VectorSample(rows, len(rows))
            elif longest <= MAX_POSITIONS and items.kinds().keys() <= {BOOLEAN, NUMBER, STRING}:
                values = items.to_list()
                positions = [_of(values[place::longest]) for place in range(longest)]
        self._add_shapes(sample, positions)
        self.items = self.items or Stats()
        self.items.update(items, len(items), depth, intake)

    def _add_shapes(self, sample: VectorSample | None, positions: list[Stats]) -> None:
        """Take in the vectors or the positions of some arrays, before their items."""
        if self.items is None:
            self.vectors = sample and VectorSample(sample.rows[:0], 0) + sample
            self.positions = [Stats().absorb(each) for each in positions]
        elif self.vectors and sample:
            alike = self.vectors.rows.shape[1] == sample.rows.shape[1]
            self.vectors = self.vectors + sample if alike else None
        elif self.positions or positions:
            ours, theirs = self.positions or _columns(self.vectors), positions or _columns(sample)
            self.vectors = None
            self.positions = (
                [a.absorb(b) for a, b in zip(ours, theirs)] if len(ours) == len(theirs) else []
            )
        else:
            self.vectors = None

    def _update_objects(self, column: Column, depth: int, intake: Intake) -> None:
        counts = column.key_counts()
        if not self.has_empty and column.kinds()[OBJECT] not in counts.values():
            self.has_empty = column.holds_empty_object()
        if self.rest is not None:
            self._admit_late_keys(counts, intake)
        elif not counts.keys() <= self.fields.keys():
            self._admit_keys(column, intake)
        known = [key for key in self.fields if key in counts]
        for key, values in zip(known, column.fields(known)):
            self.fields[key].update(values, counts[key], depth, intake)
        if len(known) < len(counts):
            others = dict(counts)
            for key in known:
                del others[key]
            self._count_keys(others)
            values = column.entries(exclude=known)[1]
            self._map()[1].update(values, len(values), depth, intake)

    def _admit_keys(self, column: Column, intake: Intake) -> None:
        """Make fields of new keys, unless there are so many that they can be seen to be data."""
        counts = column.key_counts()
        new = [key for key in counts if key not in self.fields]
        if len(self.fields) + len(new) > MANY_KEYS:
            names, values, _ = column.entries(exclude=self.fields)
            spelled, kind_of = names.to_list(), {}
            for kind in sorted(values.kinds(), key=values.kinds().__getitem__):
                kind_of.update({spelled[row]: kind for row in values.positions(kind).tolist()})
            keys = {name: Key(counts[name], kind_of.get(name, NULL)) for name in new}
            for name, field in self.fields.items():
                keys[name] = Key(field.count + counts.get(name, 0), field.main_kind())
            if folded := data_keys(keys, self.kinds[OBJECT]):
                # Whether a key near the border is rare must not hang on where this chunk ends.
                folded -= borderline(keys, self.kinds[OBJECT])
                self.fold(folded)
                new = [key for key in new if key not in folded]
        intake.add_paths(len(new))
        self.fields.update({key: Stats() for key in new})

    def _admit_late_keys(self, counts: Mapping[str, int], intake: Intake) -> None:
        """Make fields of frequent keys that are new to the map. Folding may yet move them back."""
        frequent = [key for key, seen in counts.items() if seen >= _COMMON]
        new = self._outside_map(key for key in frequent if key not in self.fields)
        if len(self.fields) + len(new) <= _MANY_FIELDS:
            intake.add_paths(len(new))
            self.fields.update({key: Stats() for key in new})

    def _outside_map(self, keys: Iterable[str]) -> list[str]:
        """Those of some keys of which the map has surely taken no value."""
        return self._map()[0].tallies[STRING].unseen(keys)

    def _map(self) -> tuple[Stats, Stats]:
        """The keys and the values of the map, which is made if there is none."""
        self.keys = self.keys or Stats(tallies={STRING: KeyTally()})
        self.rest = self.rest or Stats()
        return self.keys, self.rest

    def fold(self, keys: Collection[str]) -> None:
        """Move these fields into the map, which is made if there is none."""
        for key in [key for key in self.fields if key in keys]:
            self._add_entry(key, self.fields.pop(key))
        self._map()

    def _add_entry(self, key: str, values: Stats) -> None:
        self._count_keys({key: values.count})
        self._map()[1].absorb(values)

    def _count_keys(self, counts: Mapping[str, int]) -> None:
        keys, _ = self._map()
        keys.kinds[STRING] = keys.count = keys.count + sum(counts.values())
        keys.tallies[STRING].add(counts)

    def absorb(self, other: Stats) -> Stats:
        """Take in the statistics of later values, which are left as they are. Gives self."""
        kept = self._fields_apart_from(other) | other._fields_apart_from(self)
        self.count += other.count
        self.has_empty |= other.has_empty
        for kind, seen in other.kinds.items():
            self.kinds[kind] = self.kinds.get(kind, 0) + seen
        for kind, tally in other.tallies.items():
            self.tallies[kind] = self.tallies.get(kind) or type(tally)()
            self.tallies[kind].absorb(tally)
        if other.items is not None:
            self._add_shapes(other.vectors, other.positions)
            self.items = (self.items or Stats()).absorb(other.items)
        if other.decoded is not None:
            self.decoded = (self.decoded or Stats()).absorb(other.decoded)
        # A key stays a field only if neither side's map can have taken some of its values.
        had_map = self.rest is not None
        if other.rest is not None and other.keys is not None:
            self.fold(self.fields.keys() - other.fields.keys() - kept)
            for ours, theirs in zip(self._map(), (other.keys, other.rest)):
                ours.absorb(theirs)
        for key, field in other.fields.items():
            if key in self.fields:
                self.fields[key].absorb(field)
            elif had_map and key not in kept:
                self._add_entry(key, field)
            else:
                self.fields[key] = Stats().absorb(field)
        return self

    def _fields_apart_from(self, other: Stats) -> set[str]:
        """The common fields that the map of other statistics is known not to hold."""
        if other.keys is None:
            return set()
        half = self.kinds.get(OBJECT, 0) / 2
        common = _COMMON if len(self.fields) <= _MANY_FIELDS else max(_COMMON, half)
        return set(other._outside_map(k for k, f in self.fields.items() if f.count >= common))

    def main_kind(self) -> str:
        """The most frequent kind."""
        return max(sorted(self.kinds), key=self.kinds.__getitem__, default=NULL)

    def below(self) -> Iterator[Stats]:
        """The statistics one level down."""
        yield from self.fields.values()
        yield from filter(None, (self.items, self.rest, self.decoded))

    def all_tallies(self) -> list[Tally]:
        """The tallies of this path and of all below it."""
        found, pending = list[Tally](), [self]
        for stats in pending:
            found += stats.tallies.values()
            pending += filter(None, (stats.keys, *stats.positions, *stats.below()))
        return found

    def size(self) -> int:
        """The number of paths, this one included."""
        return 1 + sum(child.size() for child in self.below())

    def depth(self) -> int:
        """The number of levels below this one."""
        return max((1 + child.depth() for child in self.below()), default=0)


def _of(scalars: list[Any]) -> Stats:
    stats = Stats()
    stats.update(ObjectColumn(scalars), len(scalars), 0, Intake())
    return stats


def _columns(sample: VectorSample | None) -> list[Stats]:
    """The positions of arrays that were vectors until others turned out to be rows."""
    is_short = sample is not None and sample.rows.shape[1] <= MAX_POSITIONS
    return list(map(_of, sample.rows.T.tolist())) if sample and is_short else []


def _deeper(depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise too_deep()
    return depth + 1
