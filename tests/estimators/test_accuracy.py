"""The default estimators on real data. Each bound is a little short of what they reach."""

import numpy as np
import pytest

import jsonmill as jm


@pytest.mark.parametrize(
    ("name", "kind", "label", "drop", "least"),
    [
        ("mutagenesis", jm.JsonClassifier, "mutagenic", [], 0.8),
        ("recipes", jm.JsonClassifier, "cuisine", [], 0.65),
        ("earthquakes", jm.JsonRegressor, "properties.mag", ["$..title", "$..sig"], 0.88),
        ("monsters", jm.JsonRegressor, "challenge_rating", ["xp", "proficiency_bonus"], 0.9),
    ],
)
def test_held_out_scores(data_folder, name, kind, label, drop, least):
    docs = list(jm.read(data_folder / f"{name}.jsonl.gz"))
    docs = [docs[i] for i in np.random.default_rng(0).permutation(len(docs))]
    cut = len(docs) * 3 // 4
    assert kind(drop=drop, random_state=0).fit(docs[:cut], label).score(docs[cut:]) > least
