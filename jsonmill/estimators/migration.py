"""Estimators that were saved in format version 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jsonmill.learning.descent import Schedule
from jsonmill.learning.ensemble import Ensemble
from jsonmill.learning.leaderboard import Leaderboard
from jsonmill.learning.network import Network


def fitted_from_version_1(fitted: Mapping[str, Any]) -> dict[str, Any]:
    """Such an estimator is one model, which holds its own linear branch and its own blend."""
    model, target = fitted["model_"], fitted["_target"]
    network = Network(model.dim, Schedule(), model=model, history=fitted["history_"])
    rows = {network.name: {"loss": None, "weight": 1.0, "seconds": None}}
    leaderboard = Leaderboard(rows, None, target.loss.measure)
    return {
        **fitted,
        "extractor_": model.recipe["extractor"],
        "schema_": None,
        "_items": None,
        "_network": network,
        "_ensemble": Ensemble(
            {network.name: network}, np.zeros(model.recipe["outputs"]), leaderboard
        ),
    }
