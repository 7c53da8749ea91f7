import random

import attrs
import numpy as np
import pytest

import jsonmill as jm
from jsonmill.learning import tree_table
from jsonmill.learning.trees import Trees

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")


def orders(count, seed=0):
    rng = random.Random(seed)
    return [
        {
            "age": rng.uniform(0, 100),
            "items": [
                {"kind": rng.choice(["food", "toy", "tool"]), "price": rng.uniform(0, 10)}
                for _ in range(rng.randrange(2, 7))
            ],
        }
        for _ in range(count)
    ]


TRAIN, TEST = orders(400), orders(200, seed=1)


def classifier(**options):
    return jm.JsonClassifier(learners=["trees"], random_state=0, **options)


def regressor(**options):
    return jm.JsonRegressor(learners=["trees"], random_state=0, **options)


def spent_on_toys(doc):
    return sum(item["price"] for item in doc["items"] if item["kind"] == "toy")


@pytest.fixture(scope="module")
def fitted():
    return classifier().fit(TRAIN, [spent_on_toys(doc) > 6 for doc in TRAIN])


def test_trees_sum_a_number_within_a_category(fitted):
    assert fitted.score(TEST, [spent_on_toys(doc) > 6 for doc in TEST]) > 0.96


def test_neither_the_order_of_items_nor_the_batch_changes_a_prediction(fitted):
    chances = fitted.predict_proba(TEST)
    turned = [doc | {"items": doc["items"][::-1]} for doc in TEST]
    assert np.array_equal(fitted.predict_proba(turned), chances)
    assert np.array_equal(fitted.predict_proba(TEST[7:8]), chances[7:8])


def test_trees_are_saved(fitted, tmp_path):
    jm.save(fitted, tmp_path / "model.jm")
    loaded = jm.load(tmp_path / "model.jm")
    assert np.array_equal(loaded.predict_proba(TEST), fitted.predict_proba(TEST))


def test_threads_change_nothing_and_print_nothing(fitted, capfd):
    threaded = classifier(n_jobs=2).fit(TRAIN, [spent_on_toys(doc) > 6 for doc in TRAIN])
    assert np.array_equal(threaded.predict_proba(TEST), fitted.predict_proba(TEST))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("make", "label"),
    [
        (classifier, lambda age: "abcde"[int(age) // 20]),
        (classifier, lambda age: ["young"] * (age < 60) + ["old"] * (age > 30)),
        (regressor, lambda age: abs(age - 50) - 20),
        (regressor, lambda age: 1000.0 if age > 80 else 1.0),
        (regressor, lambda age: [age - 50, abs(age - 50)]),
    ],
)
def test_every_loss_is_learned(make, label):
    train, test = ([{"age": doc["age"]} for doc in docs] for docs in (TRAIN, TEST))
    model = make().fit(train, [label(doc["age"]) for doc in train])
    assert model.score(test, [label(doc["age"]) for doc in test]) > 0.9


def test_missing_is_not_zero():
    docs = [{"a": value, "b": 1.5} for value in (-1.5, 0.0, None, 1.5) * 25]
    labels = [doc["a"] is None for doc in docs]
    assert classifier().fit(docs, labels).predict(docs[:4]).tolist() == labels[:4]


def test_a_number_that_was_never_missing_is_then_a_typical_one():
    docs = [{"age": doc["age"]} for doc in TRAIN]
    model = regressor().fit(docs, [doc["age"] - 50 for doc in docs])
    assert abs(model.predict([{"age": None}])[0]) < 10


def test_weights_count():
    docs = [{"a": i % 2 * 1.5} for i in range(200)]
    labels = [i % 4 < 2 for i in range(200)]
    weights = [9 if (i % 2 == 0) == label else 1 for i, label in enumerate(labels)]
    chances = classifier().fit(docs, labels, weights).predict_proba(docs[:2])[:, 1]
    assert chances == pytest.approx([0.9, 0.1], abs=0.07)


def test_noise_in_a_wide_table_does_not_flatter_the_held_out_loss():
    rng = np.random.default_rng(0)
    docs = [{"v": row} for row in rng.normal(size=(100, 400)).tolist()]
    model = classifier().fit(docs, [0, 1] * 50)
    assert model.leaderboard_["trees"]["loss"] > 0.65


def test_the_last_of_thousands_of_numbers_is_seen():
    rows = np.random.default_rng(0).normal(size=(90, 2100)).round(1)
    rows[:, -1] += 10 * (labels := np.arange(90) % 2)
    docs = [{"v": row} for row in rows.tolist()]
    assert classifier().fit(docs[:60], labels[:60]).score(docs[60:], labels[60:]) == 1


@pytest.mark.parametrize("docs", [[{"a": 1.5}] * 50, [{"a": i + 0.5} for i in range(4)]])
def test_too_little_to_learn_from_still_gives_chances(docs):
    model = classifier().fit(docs, [0, 1] * (len(docs) // 2))
    assert model.predict_proba(docs).sum(axis=1) == pytest.approx(1)


def test_a_large_task_is_sampled(monkeypatch):
    @attrs.define(eq=False)
    class Counting(Trees):
        def fit(self, task):
            held_out = super().fit(task)
            counts.append(np.isfinite(held_out).all(axis=1).sum())
            return held_out

    counts = []
    monkeypatch.setattr(tree_table, "_SURVEYED", 100)
    monkeypatch.setattr(tree_table, "_MOST_VALUES", 250)
    docs = [{"age": doc["age"]} for doc in TRAIN]
    model = jm.JsonRegressor(learners=[Counting()]).fit(docs, [doc["age"] for doc in docs])
    assert counts == [250]
    assert model.score(docs, [doc["age"] for doc in docs]) > 0.95


def ordered(docs, labels):
    return tuple(classifier().fit(docs, labels).leaderboard_.ordered)


def test_an_array_whose_last_item_decides_is_found_to_be_ordered():
    assert ordered(TRAIN, [doc["items"][-1]["price"] > 5 for doc in TRAIN]) == ("$.items",)


def test_a_shuffled_array_is_not():
    turned = [
        doc | {"items": random.Random(i).sample(doc["items"], len(doc["items"]))}
        for i, doc in enumerate(TRAIN)
    ]
    assert ordered(turned, [doc["items"][-1]["price"] > 5 for doc in TRAIN]) == ()


def test_nor_is_a_sorted_one_whose_contents_say_it_all():
    rising = [
        doc | {"items": sorted(doc["items"], key=lambda item: item["price"])} for doc in TRAIN
    ]
    assert ordered(rising, [doc["items"][-1]["price"] > 8 for doc in rising]) == ()
