"""Slips in the use of an estimator, and what it says about them."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

import jsonmill as jm

BRIEF = {"dim": 2, "epochs": 0.01, "random_state": 0}
DOCS = [{"n": i % 7} for i in range(400)]


def test_a_schema_is_not_an_extractor():
    with pytest.raises(TypeError, match="expected an extractor"):
        jm.JsonClassifier(extractor=jm.infer_schema(DOCS)).fit(DOCS, [0, 1] * 200)


@pytest.mark.parametrize(
    ("others", "said"),
    [
        ({"note": None}, r"leaving out \$\.note \(always null\), \$\.y \(dropped\)$"),
        (dict.fromkeys("abcdefg"), r"\(always null\) and 3 more$"),
    ],
)
def test_nothing_to_learn_is_a_sentence(others, said):
    with pytest.raises(jm.SchemaError, match=f"nothing to learn from: .*{said}"):
        jm.JsonClassifier().fit([others | {"y": y} for y in (0, 1)], "y")


@pytest.mark.parametrize("method", ["plot_history", "get_feature_names_out"])
def test_an_unfitted_estimator_says_so(method):
    with pytest.raises(NotFittedError, match="call fit first"):
        getattr(jm.JsonClassifier(), method)()


@pytest.mark.parametrize("y", [[i * 0.37 for i in range(400)], np.arange(400, dtype="f4") / 2])
def test_measurements_are_not_classes(y):
    with pytest.raises(jm.LabelError, match="JsonRegressor"):
        jm.JsonClassifier(**BRIEF).fit(DOCS, y)


@pytest.mark.parametrize(("classes", "count"), [(10, 400), (10, 12), (40, 400)])
def test_the_steps_of_a_scale_are_classes(classes, count):
    y = [(1 + i % classes) / 2 for i in range(count)]
    assert len(jm.JsonClassifier(**BRIEF).fit(DOCS[:count], y).classes_) == classes
