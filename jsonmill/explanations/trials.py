"""Variants of a document, tried on a model many at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from jsonmill.explanations.fragments import Fragments
from jsonmill.explanations.goals import Goal
from jsonmill.explanations.subjects import Subject

#: One step tries parts singly while that costs no more than extracting so many values. Past that
#: it tries them in a fixed number of groups, which keeps the time near-linear.
STEP_COST = 40_000
_FEWEST_GROUPS = 12


@attrs.frozen
class Trials:
    """The parts of a document, what to keep, and the outputs for one prediction of each variant."""

    fragments: Fragments
    subject: Subject
    goal: Goal
    outputs: Callable[[list[Any], list[int]], np.ndarray]

    def affordable(self, context: np.ndarray) -> int:
        """How many variants of a choice of parts one step may try."""
        return max(_FEWEST_GROUPS, int(STEP_COST // (self.fragments.costs @ context)))

    def groups(self, parts: np.ndarray, context: np.ndarray) -> list[np.ndarray]:
        """The parts in as many groups as one step may try."""
        return np.array_split(parts, min(len(parts), self.affordable(context)))

    def effects(self, context: np.ndarray, groups: list[np.ndarray]) -> tuple[Any, Any]:
        """What each group adds to the goal's value, and whether the goal holds without it."""
        outputs = self.evaluate([context, *(self.fragments.without(context, g) for g in groups)])
        values = self.goal.value(outputs)
        return values[0] - values[1:], self.goal.holds(outputs[1:])

    def evaluate(self, choices: list[np.ndarray]) -> np.ndarray:
        """The model's outputs for each choice of parts."""
        batches = self.batches(choices, STEP_COST)
        return np.concatenate([self.run([(each, ()) for each in batch]) for batch in batches])

    def run(self, variants: list[tuple[np.ndarray, Sequence[tuple[int, int]]]]) -> np.ndarray:
        """The outputs for some choices of parts, each with its swaps; see `Fragments.build`."""
        docs = [self.fragments.build(kept | self.subject.pinned, swaps) for kept, swaps in variants]
        return self.outputs(docs, [self.subject.position(kept) for kept, _ in variants])

    def batches(self, choices: list[np.ndarray], limit: int) -> Iterator[list[np.ndarray]]:
        """Runs of choices that cost about `limit` together."""
        batch, cost = [], 0
        for choice in choices:
            batch.append(choice)
            if (cost := cost + self.fragments.costs @ choice) >= limit:
                yield batch
                batch, cost = [], 0
        if batch:
            yield batch
