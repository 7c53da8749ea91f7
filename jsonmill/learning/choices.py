"""From what users pass as ``learners`` to new learners with names of their own."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

from sklearn.base import clone

from jsonmill.learning.foreign import Foreign, is_foreign
from jsonmill.learning.learner import Learner
from jsonmill.learning.linear import Linear
from jsonmill.learning.network import Network
from jsonmill.learning.tabular import Tabular
from jsonmill.learning.trees import Trees
from jsonmill.tree.errors import brief

DEFAULT_LEARNERS = ("network", "linear", "trees")

BUILT_IN: dict[str, Callable[[Network], Learner]] = {
    "network": lambda network: network,
    "linear": lambda network: Linear(network.schedule),
    "trees": lambda _: Trees(),
}


def learners_for(choices: Sequence[Any], network: Network) -> dict[str, Learner]:
    """A learner for each choice. `network` holds the estimator's settings."""
    choices = [choices] if isinstance(choices, str) else choices
    if not isinstance(choices, list | tuple) or not choices:
        raise ValueError(f"learners is a list of at least one learner, not {brief(choices)}")
    learners: dict[str, Learner] = {}
    for choice in choices:
        learner = _learner(choice, network)
        if isinstance(choice, str) and choice in learners:
            raise ValueError(f"learners names {choice!r} twice")
        is_taken = learner.name in learners or (learner.name in BUILT_IN and choice != learner.name)
        learners[f"{learner.name} {len(learners) + 1}" if is_taken else learner.name] = learner
    return learners


def _learner(choice: Any, network: Network) -> Learner:
    if isinstance(choice, str) and choice in BUILT_IN:
        return BUILT_IN[choice](network)
    if isinstance(choice, Learner):
        return copy.deepcopy(choice)
    if is_foreign(choice):
        return Tabular(Foreign(clone(choice)))
    raise ValueError(
        f"a learner is one of {', '.join(map(repr, BUILT_IN))}, a jm.learning.Learner or a "
        f"scikit-learn estimator, not {brief(choice)}"
    )
