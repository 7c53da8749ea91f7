"""The folded statistics as a tree of paths, which rules, drift and the report all read."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, override

import attrs

from jsonmill.columns.values import ARRAY, BOOLEAN, KINDS, NUMBER, OBJECT, STRING, plain_number
from jsonmill.schema.statistics.folding import folded, restricted
from jsonmill.schema.statistics.sketches import Quantiles
from jsonmill.schema.statistics.stats import Stats
from jsonmill.tree.errors import SchemaError, brief
from jsonmill.tree.paths import ITEMS, VALUES, Step, format_step
from jsonmill.tree.walk import Tree, subtree, walk


@attrs.frozen(eq=False, repr=False, slots=False)
class Profile(Tree):
    """The statistics of one path, and a child for each path below it. `Schema` adds its uses."""

    #: At the root, as gathered; below it, folded already.
    _source: Stats
    path: str = "$"
    #: How many values there could have been: for a field, the number of objects. None at the root.
    _places: int | None = None

    @functools.cached_property
    def stats(self) -> Stats:
        """The counts and tallies behind this view."""
        return folded(self._source) if self._places is None else self._source

    @property
    def count(self) -> int:
        """The number of values, nulls included. At the root, the number of documents."""
        return self._source.count

    @property
    def types(self) -> dict[str, int]:
        """The number of values of each kind: boolean, number, string, array and object."""
        return {kind: self.stats.kinds[kind] for kind in KINDS if kind in self.stats.kinds}

    @property
    def filled(self) -> int:
        """The number of values that are not null."""
        return sum(self.stats.kinds.values())

    @property
    def nulls(self) -> int:
        """The number of nulls. NaN and infinity count as null."""
        return self.count - self.filled

    @property
    def absent(self) -> int:
        """The number of objects that lack this key."""
        return 0 if self._places is None else self._places - self.count

    @property
    def fill_rate(self) -> float:
        """The share of the places for a value that hold one."""
        return self.filled / max(1, self.count + self.absent)

    @property
    def is_exact(self) -> bool:
        """Whether every distinct value is known. If not, `top` and `distinct` are estimates."""
        return all(tally.is_exact for tally in self._scalars())

    @functools.cached_property
    def distinct(self) -> int:
        """The number of distinct booleans, numbers and strings."""
        return sum(min(t.distinct, self.stats.kinds[t.kind]) for t in self._scalars())

    def top(self, k: int | None = 10) -> list[tuple[Any, int]]:
        """The `k` most frequent booleans, numbers and strings, with their counts."""
        return self._ranked[:k]

    @functools.cached_property
    def _ranked(self) -> list[tuple[Any, int]]:
        pairs = [
            (plain_number(v), n) for tally in self._scalars() for v, n in tally.known().items()
        ]
        return sorted(pairs, key=lambda pair: (-pair[1], type(pair[0]) is str, pair[0]))

    @functools.cached_property
    def numbers(self) -> Quantiles | None:
        """The distribution of the numbers, if there are any."""
        return self.stats.tallies[NUMBER].quantiles() if NUMBER in self.stats.tallies else None

    @functools.cached_property
    def lengths(self) -> Quantiles | None:
        """The distribution of the lengths of the arrays, if there are any."""
        return self.stats.tallies[ARRAY].quantiles() if ARRAY in self.stats.tallies else None

    def quantiles(self, shares: Any = (0, 0.25, 0.5, 0.75, 1)) -> list[float]:
        """Quantiles of the numbers."""
        if (numbers := self.numbers) is None:
            raise SchemaError(f"there are no numbers at {self.path}")
        return numbers.at(shares).tolist()

    def holds(self, *kinds: str) -> bool:
        """Whether there are values, and all of them are of these kinds."""
        return bool(self.stats.kinds) and all(kind in kinds for kind in self.stats.kinds)

    def once[Result](self, question: Callable[[Self], Result]) -> Result:
        """``question(self)``, which is worked out once however many rules ask."""
        if question not in self._answers:
            self._answers[question] = question(self)
        return self._answers[question]

    @functools.cached_property
    def _answers(self) -> dict[Any, Any]:
        return {}

    def _scalars(self) -> list[Any]:
        return [self.stats.tallies[k] for k in (BOOLEAN, NUMBER, STRING) if k in self.stats.tallies]

    # The tree.

    @functools.cached_property
    def fields(self) -> dict[str, Self]:
        """The schema of each fixed key."""
        objects = self.stats.kinds.get(OBJECT, 0)
        return {key: self._child(s, key, objects) for key, s in self.stats.fields.items()}

    @functools.cached_property
    def items(self) -> Self | None:
        """The schema of the items of the arrays, if there are any."""
        items = self.stats.items
        return None if items is None else self._child(items, ITEMS, items.count)

    @functools.cached_property
    def rest(self) -> Self | None:
        """The schema of the values whose keys are data, if the objects are maps."""
        rest = self.stats.rest
        return None if rest is None else self._child(rest, VALUES, rest.count)

    @functools.cached_property
    def map_keys(self) -> Self | None:
        """The schema of the keys that are data, if the objects are maps."""
        keys = self.stats.keys
        return None if keys is None else type(self)(keys, self.path, keys.count)

    @functools.cached_property
    def decoded(self) -> Self | None:
        """The schema of the objects and arrays that the strings hold as JSON, if they do."""
        decoded = self.stats.decoded
        return None if decoded is None else type(self)(decoded, self.path, self.count + self.absent)

    @functools.cached_property
    def positions(self) -> list[Self]:
        """The schema of each position, if the arrays are rows of one length, and no vectors."""
        return [self._child(folded(each), ITEMS, each.count) for each in self.stats.positions]

    def only(self, *kinds: str) -> Self:
        """This path, as if it held values of these kinds alone."""
        return type(self)(restricted(self.stats, set(kinds)), self.path, self.count + self.absent)

    def _child(self, stats: Stats, step: Step, places: int) -> Self:
        return type(self)(stats, self.path + format_step(step), places)

    @functools.cached_property
    def children(self) -> Mapping[str, Self]:
        """The fields by their keys, then the items `[*]`, a map's values `*`, and `json`."""
        children = dict(self.fields)
        for name, child in (("[*]", self.items), ("*", self.rest), ("json", self.decoded)):
            while name in children:
                name += "*"
            if child is not None:
                children[name] = child
        return children

    @override
    def branches(self) -> Mapping[str, Self]:
        return self.children

    @override
    def step(self, name: str) -> Step | None:
        return name if name in self.fields else {"[": ITEMS, "*": VALUES}.get(name[0])

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        if isinstance(step, str) and step in self.fields:
            yield step, True
            return
        for name in list(self.children)[len(self.fields) :]:
            if self.step(name) is step:
                yield name, True
            elif self.step(name) is None or (self.step(name) is ITEMS and self.stats.has_lone):
                yield name, False
            elif self.step(name) is VALUES and isinstance(step, str) and self._in_map(step):
                yield name, True

    def _in_map(self, key: str) -> bool:
        return self.stats.keys is not None and not self.stats.keys.tallies[STRING].unseen([key])

    def __getitem__(self, path: str) -> Self:
        """The schema at a path."""
        return subtree(self, path)

    __iter__ = None

    def __add__(self, other: Profile) -> Self:
        if not isinstance(other, Profile):
            return NotImplemented
        if self._places is not None or other._places is not None:
            raise SchemaError("only whole schemas can be merged, not their subtrees")
        return type(self)(Stats().absorb(self._source).absorb(other._source))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Profile):
            return NotImplemented
        return self._facts() == other._facts()

    def _facts(self) -> dict[Any, Any]:
        return {
            (path, *each.types): (
                (each.count, each.absent, each.types, each.distinct, each.top(None)),
                each.map_keys and each.map_keys.top(None),
                [q.at([0, 0.25, 0.5, 0.75, 1]).tolist() for q in (each.numbers, each.lengths) if q],
            )
            for path, each in walk(self)
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source, self.path, self._places)

    # Showing and comparing.

    @override
    def caption(self) -> str:
        types = self.types
        kinds = [
            f"{k} {_share(n / self.filled)}" if len(types) > 1 else k for k, n in types.items()
        ]
        parts = [" | ".join(kinds) or ("always null" if self.count else "nothing")]
        if 0 < self.fill_rate < 1:
            parts.append(f"{_share(self.fill_rate)} filled")
        if self.lengths is not None:
            least, most = (f"{length:,.0f}" for length in self.lengths.at([0, 1]))
            count = least if least == most else f"{least} to {most}"
            parts.append(f"{count} item{'s' * (count != '1')}")
        if self.map_keys is not None:
            count = self.map_keys.distinct_text()
            parts.append(f"a map of {count} key{'s' * (count != '1')}")
        if self.distinct:
            parts.append(self._describe_values())
        documents = f"{self.count:,} document{'s' * (self.count != 1)}: "
        return documents * (self._places is None) + ", ".join(parts)

    def distinct_text(self) -> str:
        """`distinct` for a reader. An estimate says so, and has two figures."""
        if self.is_exact:
            return f"{self.distinct:,}"
        return f"about {round(self.distinct, 2 - len(str(self.distinct))):,}"

    def _describe_values(self) -> str:
        if self.distinct == len(self.types) == 1:
            return f"always {brief(self.top(1)[0][0])}"
        if self.types.keys() == {NUMBER} and self.distinct > 3:
            least, median, most = (f"{number:.6g}" for number in self.quantiles([0, 0.5, 1]))
            return f"{self.distinct_text()} distinct, from {least} to {most}, median {median}"
        shown = ", ".join(brief(value) for value, _ in self.top(3))
        return f"{self.distinct_text()} distinct: {shown}" + ", …" * (self.distinct > 3)


def _share(share: float) -> str:
    """A share that is neither none nor all, and is not rounded to either."""
    return f"{min(max(share, 0.01), 0.99):.0%}"
