"""The parts that speak most for a prediction, which an explanation must not lose.

A model answers something for a nearly empty document too. If that happens to be the prediction,
pruning alone would throw the evidence away. So the evidence is found first, in the whole document.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from jsonmill.explanations.fragments import Fragments, Location
from jsonmill.explanations.trials import Trials

_MOST_RIVALS = 3
_MOST_DONORS = 3
_DONOR_ITEMS = 200
#: A part, and the part whose value it is given.
type Swap = tuple[int, int]


def find_evidence(trials: Trials) -> np.ndarray:
    """A choice of parts: at each level the strongest, and a few rivals that cannot be spared."""
    fragments, goal, everything = trials.fragments, trials.goal, trials.fragments.everything
    found, rivals = [0, *_missed_most(trials)], _MOST_RIVALS
    pending = deque([(0, fragments.children(0))])
    while pending:
        parent, parts = pending.popleft()
        if not len(parts):
            continue
        groups, siblings = trials.groups(parts, everything), fragments.children(parent)
        lost, spared = trials.effects(everything, groups)
        # One of many like items is not missed, but it shows when it stands alone.
        emptied = fragments.without(everything, siblings)
        alone = [emptied | ~fragments.without(everything, group) for group in groups]
        values = goal.value(trials.evaluate([emptied, *alone]))
        support = goal.support((lost + values[1:] - values[0]) / 2)
        singles = [groups[i][0] for i in np.argsort(-support, kind="stable") if len(groups[i]) == 1]
        donors = _donors(fragments, siblings[:_DONOR_ITEMS]) if singles else {}
        swaps = _Swaps(trials, everything, singles, donors)
        support += [swaps.support[group[0]] / 2 for group in groups]
        for rank, i in enumerate(np.argsort(-support, kind="stable")):
            is_rival = rivals and not spared[i] and support[i] >= support.max() / 2
            if support[i] < goal.noticeable or (rank and not is_rival):
                continue
            rivals -= rank > 0
            if len(groups[i]) > 1:
                pending.append((parent, groups[i]))
                continue
            part = groups[i][0]
            fields = swaps.deciding_fields(part)
            fields = fields or _Swaps(trials, alone[i], [part], donors).deciding_fields(part)
            found += [part, *fields]
            pending.append((part, fragments.children(part)))
    return fragments.with_parents(found)


def _missed_most(trials: Trials) -> list[int]:
    """The one value that the whole document can spare least, if it cannot spare it.

    The search from the top down passes it by where the loss of all that holds it goes unnoticed.
    """
    fragments, goal = trials.fragments, trials.goal
    values = np.flatnonzero(fragments.ends == np.arange(len(fragments.ends)) + 1)
    if values[0] == 0 or len(values) > trials.affordable(fragments.everything):
        return []
    lost, spared = trials.effects(fragments.everything, list(values[:, None]))
    best = goal.support(lost).argmax()
    return [] if spared[best] or goal.support(lost)[best] < goal.noticeable else [values[best]]


class _Swaps:
    """What happens when a field of an array's item takes the value that another item has there.

    Removal cannot tell all: a model may read an absent field as the very value that was removed,
    or decide by what an item is not.
    """

    def __init__(
        self,
        trials: Trials,
        context: np.ndarray,
        items: list[int],
        donors: dict[Location, list[int]],
    ) -> None:
        self._trials, self._context, self._donors = trials, context, donors
        self._limit = 2 * trials.affordable(context)
        tried = list(islice(((i, swap) for i in items for swap in self._of(i)), self._limit))
        effects, holds = self._effects([], [swap for _, swap in tried])
        #: For each item, the sum over its fields of the most that a swap takes away.
        self.support: dict[int, float] = defaultdict(float)
        self._strongest: dict[int, tuple[Swap, float]] = {}
        supports, seen = trials.goal.support(effects), set()
        for i in np.argsort(-supports, kind="stable"):
            item, swap = tried[i]
            if not holds[i] and supports[i] >= trials.goal.noticeable and swap[0] not in seen:
                seen.add(swap[0])
                self.support[item] += supports[i]
                self._strongest.setdefault(item, (swap, effects[i]))

    def deciding_fields(self, item: int) -> list[int]:
        """The field whose value matters most, and those without which it would matter far less."""
        if item not in self._strongest:
            return []
        strongest, effect = self._strongest[item]
        others = [swap for swap in self._of(item) if swap[0] != strongest[0]][: self._limit]
        remaining = self._effects([strongest], others)[0] - self._effects([], others)[0]
        partners = [swap[0] for swap, left in zip(others, remaining) if left / effect < 0.5]
        return [strongest[0], *partners]

    def _of(self, item: int) -> Iterator[Swap]:
        values = self._trials.fragments.values
        for keys, part in _fields(self._trials.fragments, item):
            donors = (d for d in self._donors.get(keys, ()) if values[d] != values[part])
            yield from ((part, donor) for donor in islice(donors, _MOST_DONORS))

    def _effects(self, common: list[Swap], swaps: list[Swap]) -> tuple[np.ndarray, np.ndarray]:
        if not swaps:
            return np.zeros(0), np.zeros(0, bool)
        goal = self._trials.goal
        variants = [[], *([*common, swap] for swap in swaps)]
        outputs = self._trials.run([(self._context, each) for each in variants])
        values = goal.value(outputs)
        return values[0] - values[1:], goal.holds(outputs[1:])


def _fields(fragments: Fragments, item: int) -> Iterator[tuple[Location, int]]:
    """The single values that keys alone lead to, inside an item of an array."""
    depth = fragments.depths[item]
    if isinstance(fragments.locations[item][-1], int):
        for part in range(item + 1, fragments.ends[item]):
            keys = fragments.locations[part][depth:]
            if fragments.ends[part] == part + 1 and all(isinstance(key, str) for key in keys):
                yield keys, part


def _donors(fragments: Fragments, items: np.ndarray) -> dict[Location, list[int]]:
    """For each field of the items, a part for each of its values, the commonest first."""
    counts: dict[Location, Counter[int]] = defaultdict(Counter)
    first: dict[Any, int] = {}
    for item in items:
        for keys, part in _fields(fragments, item):
            counts[keys][first.setdefault((keys, repr(fragments.values[part])), part)] += 1
    return {keys: [part for part, _ in each.most_common()] for keys, each in counts.items()}
