"""The search for a small part of a document that gives the same prediction."""

import numpy as np

from jsonmill.explanations.evidence import find_evidence
from jsonmill.explanations.trials import STEP_COST, Trials

_MOST_STEPS = 24
_MOST_SWEEPS = 3


def prune(trials: Trials) -> np.ndarray:
    """The parts to keep. From the top down, each level loses what the goal can spare."""
    fragments, removable = trials.fragments, ~(find_evidence(trials) | trials.subject.pinned)
    kept = fragments.everything
    for _ in range(_MOST_SWEEPS):
        before = kept.sum()
        for depth in np.unique(fragments.depths[kept & removable]):
            kept = _thin(trials, kept, removable & (fragments.depths == depth))
        if kept.sum() == before:
            break
    return kept


def score(trials: Trials, kept: np.ndarray) -> np.ndarray:
    """The mean of each kept part's effects within the whole document and within the choice."""
    fragments, scores = trials.fragments, np.zeros(len(kept))
    levels = [kept & (fragments.depths == depth) for depth in np.unique(fragments.depths[kept])[1:]]
    for context in (fragments.everything, kept):
        groups = [g for level in levels for g in trials.groups(np.flatnonzero(level), context)]
        for group, effect in zip(groups, trials.effects(context, groups)[0]):
            scores[group] += effect / len(group) / 2
    return scores * trials.goal.unit


def _thin(trials: Trials, kept: np.ndarray, removable: np.ndarray) -> np.ndarray:
    """Remove as many parts of one level as the goal allows, the least useful first."""
    fragments, goal = trials.fragments, trials.goal
    for _ in range(_MOST_STEPS):
        if not len(parts := np.flatnonzero(kept & removable)):
            break
        groups = trials.groups(parts, kept)
        effects, spared = trials.effects(kept, groups)
        ranks = goal.support(effects), np.abs(effects), np.where(spared, np.abs(effects), np.inf)
        orders = [np.argsort(rank, kind="stable").tolist() for rank in ranks]
        runs = dict.fromkeys(
            frozenset(order[:count]) for count in range(len(groups), 0, -1) for order in orders
        )
        choices = [
            fragments.without(kept, np.concatenate([groups[i] for i in run])) for run in runs
        ]
        # The smallest come first. They cost least, and the first that holds ends the step.
        for batch in trials.batches(choices, STEP_COST // 8):
            if (holds := goal.holds(trials.evaluate(batch))).any():
                kept = batch[holds.argmax()]
                break
        else:
            break
    return kept
