"""Variants of a document, tried on a model many at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from jsonmill.explanations.fragments import Fragments
from jsonmill.explanations.goals import Goal

#: One step tries parts singly while that costs no more than extracting so many values. Past that
#: it tries them in a fixed number of groups, which keeps the time near-linear.
STEP_COST = 40_000
_FEWEST_GROUPS = 12


@attrs.frozen
class Trials:
    """The parts of a document, the model's outputs for a list of documents, and what to keep."""

    fragments: Fragments
    outputs: Callable[[list[Any]], np.ndarray]
    goal: Goal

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
        return np.concatenate([self.outputs(list(map(self.fragments.build, b))) for b in batches])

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
