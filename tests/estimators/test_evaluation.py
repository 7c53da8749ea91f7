"""Scores, their intervals, the folds, thresholds and the page."""

import json

import numpy as np
import pytest
from sklearn import metrics
from sklearn.model_selection import KFold, TimeSeriesSplit

import jsonmill as jm
from jsonmill.estimators.evaluation.resampling import Resamples
from jsonmill.estimators.evaluation.splits import Splitter

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
QUICK = {"learners": ["linear"], "epochs": 12, "random_state": 0}


def noisy(count, seed):
    """Documents whose labels of every kind follow from `x`, up to noise."""
    rng = np.random.default_rng(seed)
    xs = rng.random(count)
    return [
        {
            "x": x,
            "y": {
                "flag": level > 0.8,
                "word": "fraud" if level > 0.8 else "ok",
                "grade": "abc"[(level > 0.3) + (level > 0.7)],
                "tags": ["high"] * (level > 0.6) + ["low"] * (level < 0.7),
                "amount": 100 * level,
                "other": x - level,
            },
        }
        for x, level in zip(xs.tolist(), (xs + rng.normal(0, 0.15, count)).tolist())
    ]


TRAIN, TEST = noisy(600, 0), noisy(600, 1)


def fitted(label, kind=jm.JsonClassifier, **options):
    return kind(drop=["y"], **QUICK | options).fit(TRAIN, [doc["y"][label] for doc in TRAIN])


def labels(name):
    return [doc["y"][name] for doc in TEST]


@pytest.fixture(scope="module")
def flags():
    return fitted("flag")


def assert_scores(result, expected):
    assert result.metrics == pytest.approx(expected)
    assert list(result.metrics) == list(result.intervals) == list(result.baseline)
    for name, (low, high) in result.intervals.items():
        assert type(result.metrics[name]) is float and low < result.metrics[name] < high


def test_two_classes_are_scored_as_scikit_learn_scores_them(flags):
    y, weights = labels("flag"), np.random.default_rng(0).integers(1, 4, len(TEST))
    chances, predicted = flags.predict_proba(TEST)[:, 1], flags.predict(TEST)
    result = flags.evaluate(TEST, y, weights)
    given = {
        "roc_auc": (metrics.roc_auc_score, chances),
        "average_precision": (metrics.average_precision_score, chances),
        "log_loss": (metrics.log_loss, chances),
        "accuracy": (metrics.accuracy_score, predicted),
        "balanced_accuracy": (metrics.balanced_accuracy_score, predicted),
        "f1": (metrics.f1_score, predicted),
    }
    assert_scores(result, {k: f(y, out, sample_weight=weights) for k, (f, out) in given.items()})
    p = np.average(y, weights=weights)
    entropy = -p * np.log(p) - (1 - p) * np.log(1 - p)
    trivial = [0.5, p, entropy, 1 - p, 0.5, 2 * p / (1 + p)]
    assert list(result.baseline.values()) == pytest.approx(trivial)


def test_many_classes_are_averaged():
    clf, y = fitted("grade"), labels("grade")
    chances, predicted = clf.predict_proba(TEST), clf.predict(TEST)
    expected = {
        "roc_auc": metrics.roc_auc_score(y, chances, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(y, chances),
        "log_loss": metrics.log_loss(y, chances),
        "accuracy": clf.score(TEST, y),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "f1": metrics.f1_score(y, predicted, average="macro"),
    }
    assert_scores(clf.evaluate(TEST, y), expected)


def test_lists_of_labels_are_averaged():
    clf, y = fitted("tags"), labels("tags")
    truth, chances = (
        np.array([[c in row for c in clf.classes_] for row in y]),
        clf.predict_proba(TEST),
    )
    expected = {
        "roc_auc": metrics.roc_auc_score(truth, chances),
        "average_precision": metrics.average_precision_score(truth, chances),
        "log_loss": np.mean(list(map(metrics.log_loss, truth.T, chances.T, strict=True))),
        "accuracy": clf.score(TEST, y),
        "balanced_accuracy": np.mean(
            list(map(metrics.balanced_accuracy_score, truth.T, chances.T > 0.5, strict=True))
        ),
        "f1": metrics.f1_score(truth, chances > 0.5, average="macro"),
    }
    assert_scores(result := clf.evaluate(TEST, y), expected)
    assert "wrongly given" in result.to_html()


@pytest.mark.parametrize("label", ["y.amount", ["y.amount", "y.other"]])
def test_numbers_are_scored_on_the_path_that_was_trained_on(label):
    reg = jm.JsonRegressor(**QUICK).fit(TRAIN, label)
    y = labels("amount") if isinstance(label, str) else np.c_[labels("amount"), labels("other")]
    predicted = reg.predict(TEST)
    expected = {
        "r2": metrics.r2_score(y, predicted),
        "rmse": metrics.root_mean_squared_error(y, predicted),
        "mae": metrics.mean_absolute_error(y, predicted),
    }
    assert_scores(result := reg.evaluate(TEST), expected)
    assert result.baseline["rmse"] == pytest.approx(np.std(y, axis=0).mean())
    assert result.to_html().count("<b>Residuals") == np.ndim(y)


def test_items_are_scored_with_their_documents_as_groups():
    docs = [
        {"rows": [{"x": d["x"], "y": d["y"]["flag"]} for d in TRAIN[i : i + i % 4]]}
        for i in range(1, 200)
    ]
    docs = [{"rows": [{"x": 0.5}, *doc["rows"]]} for doc in docs if doc["rows"]]
    docs[7]["rows"][1] = {"x": 0.0, "y": True}
    result = jm.cross_validate(jm.JsonClassifier(**QUICK), docs, "rows[*].y", cv=2)
    assert result.metrics["roc_auc"] > 0.85 and "300 items of 150 documents" in repr(result)
    assert "Item 1 of document 7 is <code>True" in result.to_html()
    clf = result.estimators[0]
    assert clf.evaluate(docs).metrics["accuracy"] == clf.score(docs)


def test_the_rare_one_of_two_words_is_the_positive_class(flags):
    rare = flags.evaluate(TEST, labels("flag")).metrics["f1"]
    assert fitted("word").evaluate(TEST, labels("word")).metrics["f1"] == pytest.approx(
        rare, abs=0.02
    )
    assert fitted("word", positive="ok").evaluate(TEST, labels("word")).metrics["f1"] > rare + 0.1


def test_a_class_that_training_never_saw_counts_as_a_mistake(flags):
    y = ["other", *map(str, labels("flag")[1:])]
    result = flags.evaluate(TEST, y)
    assert result.metrics["accuracy"] == flags.score(TEST, y)
    assert "Document 0 is <code>&#39;other&#39;" in result.to_html()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 30])
def test_one_class_alone_has_no_ranking(flags, count):
    result = flags.evaluate(TEST[:count], [False] * count)
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["metrics"]["roc_auc"] is None
    assert "undefined" in repr(result) and "undefined" in result.to_html()


def test_intervals_are_as_wide_as_the_spread_between_samples():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(60):
        truth = rng.random(200) < 0.3
        scores = (rng.normal(size=200) + truth).round(1)
        resamples = Resamples(np.arange(200), np.ones(200))
        areas, precisions = resamples.rankings(truth, scores)
        assert areas[0] == pytest.approx(metrics.roc_auc_score(truth, scores))
        assert precisions[0] == pytest.approx(metrics.average_precision_score(truth, scores))
        low, high = resamples.interval(areas[0], areas, 0, 1)
        covered += low < 0.76 < high
        assert high - low < 0.2
    assert covered >= 53


def test_copies_within_a_group_are_no_further_evidence(flags):
    def widths(copies, **options):
        result = flags.evaluate(TEST[:150] * copies, labels("flag")[:150] * copies, **options)
        return np.ptp(list(result.intervals.values()), axis=1)

    assert widths(9, groups=list(range(150)) * 9) == pytest.approx(widths(1), rel=0.01)
    assert (widths(9) < widths(1) / 2).all()


def test_a_faultless_few_prove_little(flags):
    result = flags.evaluate([{"x": 0.0}] * 8 + [{"x": 1.0}] * 2, [False] * 8 + [True] * 2)
    assert result.intervals["accuracy"] == pytest.approx((0.69, 1), abs=0.01)
    assert result.intervals["roc_auc"][0] < 0.5


def test_groups_keep_a_model_from_scoring_by_memory():
    ill = np.random.default_rng(0).random(60) < 0.5
    docs = [{"who": i, "mark": f"m{i}x", "ill": bool(ill[i])} for i in range(60) for _ in range(5)]
    clf = jm.JsonClassifier(**QUICK)
    by_memory = jm.cross_validate(clf, docs, "ill", cv=2).intervals["roc_auc"]
    result = jm.cross_validate(clf, iter(docs), "ill", cv=2, groups="who")
    assert result.intervals["roc_auc"][0] < 0.5 < by_memory[0]
    assert "300 documents in 60 groups" in repr(result)
    assert "$.who" not in result.estimators[0].extractor_.paths() and not hasattr(clf, "extractor_")


def test_by_time_only_the_past_is_trained_on():
    days = np.random.default_rng(0).permutation(90) // 3
    docs = [{"day": f"2024-01-{day + 1:02}", "n": day, "y": 1.5 * day} for day in days.tolist()]
    result = jm.cross_validate(jm.JsonRegressor(**QUICK), docs, "y", cv=2, time="day")
    assert [each.schema_["n"].numbers.points.max() for each in result.estimators] == [9, 19]
    assert result.documents == 60


@pytest.mark.parametrize("seed", range(5))
def test_no_split_shares_a_group_or_looks_ahead(seed):
    rng = np.random.default_rng(seed)
    times = rng.integers(50, size=200)
    groups = times + rng.integers(9, size=200)
    splitter = Splitter(rng.integers(3, size=200), groups, times.astype(float), seed)
    for train, test in [*splitter.folds(4), splitter.holdout(0.2)]:
        assert times[train].max() < times[test].min() and not set(groups[train]) & set(groups[test])


def test_a_held_out_share_leaves_every_class_to_train_on():
    codes = np.r_[[0] * 100, [1] * 50, 2:22]
    parts = [Splitter(codes, None, None, seed).holdout(0.2)[1].tolist() for seed in (0, 0, 1)]
    assert parts[0] == parts[1] != parts[2] and np.bincount(codes[parts[0]]).tolist() == [20, 10]


def test_a_fold_may_lack_a_dropped_path_or_a_class():
    docs = [{"x": i % 2, "y": i % 2} for i in range(20)] + [{"x": 2, "y": 2, "rare": 1}]
    assert (
        jm.cross_validate(jm.JsonClassifier(drop=["rare"], **QUICK), docs, "y", cv=2).documents
        == 21
    )
    with pytest.raises(jm.PathError, match="rare"):
        jm.cross_validate(jm.JsonClassifier(drop=["rar"], **QUICK), docs, "y", cv=2)


def test_a_data_set_is_validated_with_a_splitter(tmp_path):
    docs = [{"x": doc["x"], "y": doc["y"]["flag"]} for doc in TRAIN]
    extractor = jm.suggest_extractor(jm.infer_schema(docs), drop=["y"])
    data = jm.write_dataset(extractor, docs, tmp_path / "d", label="y")
    result = jm.cross_validate(
        jm.JsonClassifier(**QUICK), data, cv=TimeSeriesSplit(2), time=range(600)
    )
    assert result.metrics["roc_auc"] > 0.85 and "cannot be explained" in result.to_html()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"cv": 1}, "from 2 up"),
        ({"groups": [0, 1] * 300}, "too few groups for 5 folds"),
        ({"time": [3] * 600}, "start at different times"),
        ({"groups": "usr"}, "nearest"),
        ({"cv": KFold(2), "time": range(600)}, "train on the future"),
        ({"cv": TimeSeriesSplit(2), "groups": [0, 1] * 300}, "both sides"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_folds_that_cannot_be_made_are_refused(options, said):
    with pytest.raises(ValueError, match=said):
        jm.cross_validate(jm.JsonClassifier(), TRAIN, "y.flag", **options)


@pytest.mark.parametrize("wanted", [{"precision": 0.85}, {"recall": 0.95}, "f1", 0.2])
def test_a_threshold_gives_what_was_wanted_everywhere(wanted, flags, tmp_path):
    jm.save(fitted("word", threshold=wanted), tmp_path / "m.jm")
    clf, y = jm.load(tmp_path / "m.jm"), labels("word")
    chances, predicted = clf.predict_proba(TEST)[:, 0], clf.predict(TEST)
    assert ((predicted == "fraud") == (chances > clf.threshold_)).all()
    found = clf.evaluate(TEST, y).metrics
    assert found["accuracy"] == clf.score(TEST, y) == np.mean(predicted == y)
    if isinstance(wanted, dict):
        assert {name: found[name] for name in wanted} == pytest.approx(wanted, abs=0.08)
    elif wanted == "f1":
        assert found["f1"] > flags.evaluate(TEST, labels("flag")).metrics["f1"] - 0.02
    moved = np.flatnonzero((chances > 0.5) != (chances > clf.threshold_))[0]
    explanation = clf.explain(TEST[moved])
    assert explanation.prediction == predicted[moved] == clf.predict([explanation.document])[0]


def test_one_threshold_serves_all_labels_of_a_list():
    clf = fitted("tags", threshold={"recall": 0.99})
    chosen = clf.predict_proba(TEST) > clf.threshold_
    assert clf.threshold_ < 0.4 and list(map(len, clf.predict(TEST))) == chosen.sum(1).tolist()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"threshold": 1.5}, "between 0 and 1"),
        ({"threshold": {"precison": 0.9}}, "precison"),
        ({"threshold": "f1"}, "needs two classes"),
        ({"positive": "a"}, "one of two classes"),
    ],
)
def test_a_threshold_that_means_nothing_is_refused(options, said):
    with pytest.raises(ValueError, match=said):
        fitted("grade", **options)


def test_a_threshold_is_not_chosen_on_training_outputs():
    with pytest.raises(jm.LabelError, match="held out"):
        jm.JsonClassifier(threshold="f1", **QUICK).fit([{"x": 0}, {"x": 1}] * 5, [0, 1] * 5)


def test_a_precision_out_of_reach_is_said_to_be():
    with pytest.warns(UserWarning, match="no threshold has a held-out precision of 0.99"):
        jm.JsonClassifier(threshold={"precision": 0.99}, **QUICK).fit(
            [{"x": i % 2} for i in range(400)], np.random.default_rng(0).random(400) < 0.3
        )


def test_the_page_draws_everything_and_keeps_text_as_text(browse):
    evil = '<img src=x onerror="window.broken=1">'
    docs = [{evil: doc["x"], "y": evil if doc["y"]["flag"] else "</svg>\x1b"} for doc in TRAIN]
    clf = jm.JsonClassifier(**QUICK).fit(docs[:400], "y")
    result = clf.evaluate(docs[400:])
    clf.fit([{"later": 0}, {"later": 1}], [0, 1])
    found = browse(
        result.to_html(),
        """const texts = (selector) => all(selector).map((each) => each.textContent);
        return {
          foreign: all("img, link, [src]").length + performance.getEntriesByType("resource").length,
          charts: texts("figcaption"), paths: texts(".jm-paths code"),
          cells: texts(".jm-confusion td"),
          lines: all(".jm-line").map((line) => line.getBoundingClientRect().width > 100),
          explained: texts(".jm-mistakes > details b"),
          learners: texts(".jm-learners td:first-child"),
          fits: document.body.scrollWidth <= innerWidth,
        };""",
    )
    assert found["charts"] == ["ROC curve", "Precision and recall", "Calibration"]
    assert (found["foreign"], found["fits"], found["lines"]) == (0, True, [True] * 3)
    assert found["paths"] == [f"$['{evil}']"] and found["learners"] == ["linear", "blend"]
    assert sum(map(int, found["cells"])) == 200
    assert [text.split()[0] for text in found["explained"]] == ["Predicted"] * 5
    assert "\x1b" not in result._repr_html_() + repr(result) and "<html" not in result._repr_html_()
