"""Each kind of label: spellings, wild and skewed numbers, lists, several numbers, and items."""

import datetime

import numpy as np
import pandas as pd
import pytest

import jsonmill as jm

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")

RNG = np.random.default_rng(0)
A, B = RNG.random((2, 400))
DOCS = [{"a": a, "b": b} for a, b in zip(A.tolist(), B.tolist())]
QUICK = {"dim": 64, "epochs": 12, "random_state": 0}


def linear(kind=jm.JsonClassifier, **options):
    return kind(learners=["linear"], random_state=0, **options)


@pytest.mark.parametrize(
    ("classes", "others"),
    [
        ([0, 1], ["0", "1"]),
        ([1, 2.5], ["1.0", " 2.50"]),
        ([False, True], ["False", "true"]),
        ([2**70, 2**70 + 1], [str(2**70), str(2**70 + 1)]),
        ([datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)], ["2024-01-01", "2024-01-02"]),
    ],
    ids=str,
)
def test_two_spellings_are_one_class(classes, others, tmp_path):
    y, spelled = ([names[int(a > 0.5)] for a in A] for names in (classes, others))
    jm.save(linear().fit(DOCS, y[:200] + spelled[200:]), tmp_path / "clf.jm")
    mixed = jm.load(tmp_path / "clf.jm")
    assert mixed.classes_.tolist() == classes
    for fitted in (mixed, linear().fit(DOCS, spelled)):
        assert fitted.score(DOCS, y) == fitted.score(DOCS, spelled) > 0.95


def test_booleans_score_against_a_model_of_zeros_and_ones():
    assert linear().fit(DOCS, (A > 0.5) * 1).score(DOCS, A > 0.5) > 0.95


def test_balanced_classes_take_sample_weights_into_account():
    docs, y = [{"a": True}] * 20, ["rare", "common", "common", "common"] * 5
    fitted = linear(class_weight="balanced").fit(docs, y, [9, 1, 1, 1] * 5)
    assert fitted.predict_proba(docs[:1])[0, 1] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("wild", [[1e9], [-99999], [1e5, -1e12]])
def test_wild_labels_are_tamed_and_named(wild):
    with pytest.warns(jm.SkippedWarning, match=f"{len(wild)} of the labels"):
        fitted = linear(jm.JsonRegressor).fit(DOCS, [*wild, *(100 * A[len(wild) :])])
    assert np.median(abs(fitted.predict(DOCS) - 100 * A)) < 3


@pytest.mark.filterwarnings("error::jsonmill.SkippedWarning")
def test_a_real_heavy_tail_is_predicted_in_the_mean_and_never_below_zero():
    y = np.exp(8 * A + RNG.normal(0, 0.7, 400))
    predicted = jm.JsonRegressor(**QUICK).fit(DOCS, y).predict([*DOCS, {"a": -50}, {"a": 1e9}])
    assert predicted.min() > 0 and predicted.max() <= 4 * y.max()
    assert predicted[:400].mean() == pytest.approx(y.mean(), rel=0.2)
    assert np.median(abs(np.log(predicted[:400]) - 8 * A)) < 0.7


@pytest.mark.filterwarnings("error::jsonmill.SkippedWarning")
def test_rare_amounts_among_zeros_are_not_wild():
    y = np.where(np.sort(A)[-3] <= A, 500.0, 0)
    assert linear(jm.JsonRegressor).fit(DOCS, y).predict(DOCS).mean() > y.mean() / 3


def test_lists_of_labels(tmp_path):
    lists = [["high"] * (a > 0.5) + ["wide"] * (b > 0.5) for a, b in zip(A.tolist(), B.tolist())]
    # A lone label is a list of one.
    docs = [doc | {"tags": y[0] if len(y) == 1 else y} for doc, y in zip(DOCS, lists)]
    jm.save(jm.JsonClassifier(**QUICK).fit(docs, "tags"), tmp_path / "clf.jm")
    clf, doc = jm.load(tmp_path / "clf.jm"), {"a": 0.9, "b": 0.1}
    assert clf.classes_.tolist() == ["high", "wide"] and clf.score(docs) > 0.9
    assert clf.predict([doc, {"a": 0, "b": 0}, {"a": 1, "b": 1}]) == [
        ["high"],
        [],
        ["high", "wide"],
    ]
    assert (clf.predict_proba([doc]) > 0.5).tolist() == [[True, False]]
    assert clf.score([doc], [["high", "unseen"]]) == 0
    assert next(iter(clf.explain(doc).scores)) == "$.a"
    assert clf.explain(doc, "wide").confidence < 0.5 and "b" in clf.explain(doc, "wide").document


@pytest.mark.parametrize("flag", [int, bool, float])
def test_rows_of_flags_are_not_taken_for_the_labels_0_and_1(flag):
    with pytest.raises(jm.LabelError, match="rows of flags"):
        linear().fit(DOCS, [[flag(a > 0.5), flag(b > 0.5)] for a, b in zip(A, B)])


def test_nodes_hold_no_labels():
    extractor = jm.ExtractDict({"a": jm.ExtractScalar()})
    with pytest.raises(jm.LabelError, match="give them as y"):
        linear(extractor=extractor).fit(extractor.batch(DOCS))


def test_several_numbers(tmp_path):
    y = np.column_stack([1e6 * A, -B])
    docs = [doc | {"x": first, "at": {"y": second}} for doc, (first, second) in zip(DOCS, y)]
    with pytest.warns(jm.SkippedWarning, match="1 of 401"):
        by_path = linear(jm.JsonRegressor).fit([*docs, {"a": 1, "x": 5}], ["x", "at.y"])
    jm.save(by_path, tmp_path / "r.jm")
    by_path = jm.load(tmp_path / "r.jm")
    assert {leaf.path for leaf in jm.leaves(by_path.extractor_(docs[0]))} == {"$.a", "$.b"}
    assert by_path.score(docs) > 0.98
    for given in (y, y.tolist(), pd.DataFrame(y)):
        predicted = linear(jm.JsonRegressor).fit(DOCS, given).predict(DOCS)
        np.testing.assert_allclose(predicted, by_path.predict(DOCS), rtol=1e-5)
    assert list(by_path.explain({"a": 0.9, "b": 0.95}, "$.at.y").document) == ["b"]
    with pytest.raises(jm.LabelError, match="which of the 2"):
        by_path.explain(DOCS[0])
    with pytest.raises(jm.LabelError, match="equally many"):
        by_path.fit(DOCS[:2], [[1, 2], [3]])


def hosts(count, seed):
    """A flow is bad if it is larger than its host allows."""
    rng = np.random.default_rng(seed)

    def host(limit):
        sizes = rng.random(rng.integers(5)).tolist()
        flows = [
            {"size": s, "tags": ["a", "b"][: i % 3], "bad": s > limit} for i, s in enumerate(sizes)
        ]
        return {"limit": limit, "flows": flows}

    return list(map(host, rng.random(count).tolist()))


@pytest.fixture(scope="module")
def by_item():
    return jm.JsonClassifier(**QUICK).fit(hosts(300, 0), "flows[*].bad")


@pytest.mark.filterwarnings("ignore::jsonmill.SkippedWarning")
class TestItems:
    def test_each_item_gets_a_label_and_sees_its_document(self, by_item, tmp_path):
        jm.save(by_item, tmp_path / "clf.jm")
        clf, docs = jm.load(tmp_path / "clf.jm"), hosts(100, 1)
        lengths = [len(doc["flows"]) for doc in docs]
        assert list(map(len, clf.predict(docs))) == lengths and clf.score(docs) > 0.9
        assert [each.shape for each in clf.predict_proba(docs)] == [(n, 2) for n in lengths]
        flows = [{"size": 0.1}, {"size": 0.9}]
        assert clf.predict([{"limit": 0.5, "flows": flows}, {}]) == [[False, True], []]
        assert set(list(clf.path_importances(docs))[:2]) == {"$.limit", "$.flows[*].size"}
        assert clf.predict([]) == []

    def test_no_items_label_is_a_feature_and_order_plays_no_part(self, by_item):
        docs = hosts(20, 2)
        changed = [
            doc | {"flows": [flow | {"bad": not flow["bad"]} for flow in reversed(doc["flows"])]}
            for doc in docs
        ]
        for ours, theirs in zip(by_item.predict_proba(docs), by_item.predict_proba(changed)):
            np.testing.assert_allclose(ours, theirs[::-1], atol=1e-4)

    def test_an_item_is_explained_in_its_place(self, by_item):
        doc = {"limit": 0.3, "flows": [{"size": 0.05}, None, {"size": 0.8}, {"size": 0.1}]}
        why = by_item.explain(doc, item=2)
        assert why.prediction is True and "$.flows[2].size" in why.scores
        assert {"size": 0.8} in why.document["flows"]
        with pytest.raises(ValueError, match="which of the 4 items"):
            by_item.explain(doc)

    def test_vectors_of_items(self, by_item):
        docs = hosts(20, 3)
        by_document = jm.JsonClassifier(dim=64, epochs=1).fit(docs, [0, 1] * 10)
        for clf in (by_item, by_document):
            flows, tags = (
                clf.transform(docs, at="flows[*]"),
                clf.transform(docs, at="flows[*].tags"),
            )
            assert flows.lengths.tolist() == [len(doc["flows"]) for doc in docs]
            assert flows.data.width == 64 and clf.transform(docs).shape == (20, 64)
            assert tags.lengths.tolist() == [sum(len(f["tags"]) for f in d["flows"]) for d in docs]
            with pytest.raises(jm.PathError, match=r"nearest path is \$\.flows"):
                clf.transform(docs, at="flws[*]")

    def test_numbers_on_nested_items_with_gaps(self):
        def line(n, rate):
            return {"n": n} | ({"cost": n + rate} if n else {})

        docs = [
            {
                "orders": [
                    {"rate": rate, "lines": [line((i + k) % 5, rate) for k in range(3)]}
                    for rate in (i % 3, i % 7)
                ]
            }
            for i in range(60)
        ]
        fitted = linear(jm.JsonRegressor).fit(docs, "orders[*].lines[*].cost")
        assert fitted.score(docs) > 0.95 and len(fitted.predict(docs)[0]) == 6

    def test_items_of_an_ordered_array_see_their_neighbours(self):
        marks = RNG.integers(2, size=(100, 5)).tolist()
        docs = [
            [{"on": bool(on), "after": i > 0 and row[i - 1] == 1} for i, on in enumerate(row)]
            for row in marks
        ]
        assert linear(ordered=["$"]).fit(docs, "[*].after").score(docs) > 0.99
        assert linear().fit(docs, "[*].after").score(docs) < 0.9

    def test_items_see_the_order_of_an_array_beside_theirs(self):
        def host(first):
            flows = [{"n": n, "bad": first == "a"} for n in RNG.integers(3, size=2).tolist()]
            return {"steps": [first, *sorted({"a", "b", "c"} - {first})], "flows": flows}

        docs = [host("abc"[i % 3]) for i in range(60)]
        clf = linear(ordered=["steps"]).fit(docs, "flows[*].bad")
        assert clf.score(docs) == 1 and clf.leaderboard_.ordered == ("$.steps",)

    def test_paths_that_items_see_in_summaries_have_their_importance(self):
        def host(logins):
            flows = [{"n": n, "bad": max(logins) > 0.7} for n in range(RNG.integers(1, 4))]
            return {"logins": logins, "nets": [{"flows": flows}] * RNG.integers(1, 3)}

        docs = [host(RNG.random(1 + i % 3).tolist()) for i in range(80)]
        found = linear().fit(docs, "nets[*].flows[*].bad").path_importances(docs, n_repeats=1)
        assert next(iter(found)) == "$.logins[*]" and found.documents == 80
        assert max(abs(found["nets"]), abs(found["nets[*].flows"])) < found["logins[*]"] / 3

    def test_several_numbers_on_each_item(self):
        def stop(n):
            return {"n": n, "x": 2 * n} | ({"y": -n} if n else {})

        docs = [{"size": i % 2, "stops": [stop(i % 5), stop(i % 7)]} for i in range(60)]
        fitted = linear(jm.JsonRegressor).fit(docs, ["stops[*].x", "stops[*].y"])
        assert fitted.score(docs) > 0.95 and fitted.evaluate(docs).metrics["r2"] > 0.95
        np.testing.assert_allclose(fitted.predict([{"stops": [{"n": 3}]}]), [[[6, -3]]], atol=0.5)
        with pytest.raises(jm.LabelError, match="belong to the same values"):
            fitted.fit(docs, ["stops[*].x", "size"])


@pytest.mark.parametrize("spell", [lambda t: t / 7, lambda t: f"{t / 2}s", lambda t: t**3])
def test_any_number_that_runs_on_is_held_and_others_extrapolate(spell):
    def doc(i, a):
        return {"clock": spell(i), "a": a}

    y = A + np.arange(400) / 400
    fitted = linear(jm.JsonRegressor).fit(list(map(doc, range(400), A.tolist())), y)
    last, later, larger = fitted.predict([doc(399, 0.5), doc(900, 0.5), doc(399, 2.0)])
    assert abs(later - last) < 0.15 and larger > last + 0.5
