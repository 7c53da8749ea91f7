"""Choosing learners, writing one, and how they are blended."""

import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import jsonmill as jm

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")

RNG = np.random.default_rng(0)
DOCS = [
    {"user": i // 10, "sizes": RNG.normal(size=1 + i % 3).tolist(), "tag": "abc"[RNG.integers(3)]}
    for i in range(240)
]
LARGEST = np.array([max(doc["sizes"]) for doc in DOCS])
Y = (LARGEST > 0.5).astype(int)
QUICK = {"dim": 64, "epochs": 8, "random_state": 0}


@dataclasses.dataclass
class Prior(jm.learning.Learner):
    """Knows nothing, and says so."""

    outputs: np.ndarray = None

    def fit(self, task):
        self.outputs = task.prior
        return np.tile(task.prior, (len(task), 1))

    def predict(self, x):
        return np.tile(self.outputs, (len(x), 1))


class Backwards(jm.learning.Learner):
    """Is sure of the wrong class on held-out documents, and must never be asked again."""

    def fit(self, task):
        return 3.0 * np.eye(2)[1 - task.values % 2]

    def predict(self, x):
        raise AssertionError


class Spy(Prior):
    tasks = []  # noqa: RUF012

    def fit(self, task):
        self.tasks.append(task)
        return super().fit(task)


def folds(docs=DOCS, y=Y, **splitting):
    jm.JsonClassifier(learners=[Spy()], random_state=0).fit(docs, y, **splitting)
    return Spy.tasks.pop().folds


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        RidgeClassifier(),
        GaussianNB(),
        RandomForestClassifier(10),
        make_pipeline(FunctionTransformer(), KNeighborsClassifier()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_scikit_learn_classifier_is_a_learner_that_saves(estimator, tmp_path):
    clf = jm.JsonClassifier(learners=[estimator], drop=["user"], random_state=0)
    assert clf.fit(DOCS[:180], Y[:180], 1 + Y[:180]).score(DOCS[180:], Y[180:]) > 0.75
    assert not hasattr(estimator, "classes_") and clf.predict([]).shape == (0,)
    jm.save(clf, tmp_path / "clf.jm")
    loaded = jm.load(tmp_path / "clf.jm")
    assert np.array_equal(loaded.predict_proba(DOCS), clf.predict_proba(DOCS))
    assert type(loaded.learners[0]) is type(estimator) and loaded.leaderboard_ == clf.leaderboard_


def test_scikit_learn_estimators_learn_every_kind_of_label(tmp_path):
    boosted = HistGradientBoostingRegressor(max_iter=20, learning_rate=0.3, min_samples_leaf=3)
    numbers = np.column_stack([LARGEST, -LARGEST])
    fitted = jm.JsonRegressor(learners=[Ridge(), boosted], random_state=0).fit(DOCS, numbers)
    jm.save(fitted, tmp_path / "r.jm")
    assert jm.load(tmp_path / "r.jm").score(DOCS, numbers) > 0.9
    assert jm.JsonRegressor(learners=[boosted]).fit(DOCS, y := 9**LARGEST).score(DOCS, y) > 0.3
    lists = [[doc["tag"], "all"] for doc in DOCS]
    assert jm.JsonClassifier(learners=[LogisticRegression()]).fit(DOCS, lists).predict(DOCS) == [
        sorted(each) for each in lists
    ]


def halved(matrix):
    return matrix / 2


def test_code_inside_an_estimator_is_saved_only_if_it_is_registered(tmp_path):
    pipeline = make_pipeline(FunctionTransformer(halved), LogisticRegression())
    with pytest.raises(jm.StorageError, match=r"halved.*jm\.register"):
        jm.save(jm.JsonClassifier(learners=[pipeline]), tmp_path / "clf.jm")


def test_a_learner_of_ones_own_is_blended_saved_and_listed(tmp_path):
    given = Prior()
    clf = jm.JsonClassifier(learners=["linear", given, Prior()], **QUICK).fit(DOCS, Y)
    assert given.outputs is None and list(clf.leaderboard_) == ["linear", "Prior", "Prior 3"]
    assert clf.leaderboard_["linear"]["loss"] < clf.leaderboard_["Prior"]["loss"]
    assert (
        "Prior 3" in repr(clf.leaderboard_) and "<td>Prior</td>" in clf.leaderboard_._repr_html_()
    )
    jm.save(clf, tmp_path / "clf.jm")
    assert np.array_equal(jm.load(tmp_path / "clf.jm").predict_proba(DOCS), clf.predict_proba(DOCS))
    with pytest.raises(AttributeError, match="needs the network"):
        clf.transform(DOCS)


def test_a_learner_that_earns_no_weight_is_not_computed():
    clf = jm.JsonClassifier(learners=["network", Backwards()], **QUICK).fit(DOCS, Y)
    assert clf.leaderboard_["Backwards"]["weight"] == 0 and clf.score(DOCS, Y) > 0.8


def test_the_network_stays_whatever_it_earns(tmp_path):
    class Oracle(Prior):
        def fit(self, task):
            super().fit(task)
            return 9.0 * np.eye(2)[task.values]

    noise = RNG.integers(2, size=2400)
    clf = jm.JsonClassifier(learners=["network", Oracle()], dim=64, epochs=0.1)
    jm.save(clf.fit(DOCS * 10, noise), tmp_path / "clf.jm")
    assert np.array_equal(jm.load(tmp_path / "clf.jm").transform(DOCS), clf.transform(DOCS))


@pytest.mark.parametrize(
    ("learners", "error", "message"),
    [
        ([], ValueError, "at least one"),
        (["netwrok"], ValueError, "'network'"),
        (["linear", "linear"], ValueError, "twice"),
        ([LogisticRegression], ValueError, "a learner is"),
        ([Ridge()], TypeError, "need a classifier"),
        ([Backwards()], jm.StructureError, "shape"),
    ],
)
def test_slips_in_learners(learners, error, message):
    with pytest.raises(error, match=message):
        jm.JsonClassifier(learners=learners).fit(DOCS, np.arange(240) % 3)


def test_folds_are_stratified_and_seeded():
    found = folds()
    assert np.ptp(np.bincount(found)) <= 1 and np.ptp(np.bincount(found, Y)) <= 1
    assert np.ptp(np.bincount(found // 2, Y)) <= 1 and np.array_equal(found, folds())
    assert folds(DOCS[:39], Y[:39]) is None


def test_a_group_stays_in_one_fold_however_it_is_spelled_and_is_no_feature():
    docs = [doc | {"user": str(doc["user"])} if i % 2 else doc for i, doc in enumerate(DOCS)]
    for groups in ("user", [doc["user"] for doc in docs]):
        assert not np.ptp(folds(docs, groups=groups).reshape(24, 10), axis=1).any()
    clf = jm.JsonClassifier(learners=[Prior()]).fit(DOCS, Y, groups="$.user")
    assert "$.user" not in clf.extractor_.paths()
    with pytest.raises(jm.PathError, match=r"nearest path is \$\.user"):
        folds(groups="usr")
    with pytest.raises(jm.LabelError, match="240 documents, but 2 values of groups"):
        folds(groups=[1, 2])


def test_by_time_each_fold_is_a_period():
    days = RNG.permutation(240) // 10
    docs = [doc | {"at": f"{1 + day:02}.03.2024"} for doc, day in zip(DOCS, days)]
    assert np.array_equal(folds(docs, time="at"), days // 3)
    with pytest.raises(jm.LabelError, match="needs a time"):
        folds(time="tag")


def test_with_groups_the_held_out_loss_is_that_of_new_groups():
    habits = RNG.integers(2, size=24)
    docs = [{"name": f"user {doc['user']}", "n": doc["sizes"][0]} for doc in DOCS]
    clf, y = jm.JsonClassifier(learners=["linear"], random_state=0), habits.repeat(10)
    assert clf.fit(docs, y).leaderboard_.loss < 0.3
    assert clf.fit(docs, y, groups=np.arange(240) // 10).leaderboard_.loss > 0.5


def with_dropout(dim):
    return torch.nn.Sequential(torch.nn.Linear(dim, dim), torch.nn.Dropout(0.1), torch.nn.ReLU())


def test_neither_threads_nor_n_jobs_change_the_result():
    start = threading.Barrier(2)

    def fit(n_jobs, wait=int):
        clf = jm.JsonClassifier(layer=with_dropout, n_jobs=n_jobs, **QUICK)
        clf.learners = [*clf.learners, RandomForestClassifier(5)]
        wait()
        return clf.fit(DOCS, Y).predict_proba(DOCS)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(fit, [1, 2], [start.wait] * 2)
    assert np.array_equal(first, second) and np.array_equal(first, fit(None))


def test_ctrl_c_keeps_the_learners_that_are_done():
    class Interrupted(Prior):
        def fit(self, task):
            raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="interrupted"):
        clf = jm.JsonClassifier(learners=["linear", Interrupted(), "network"], **QUICK).fit(DOCS, Y)
    assert [row["weight"] > 0 for row in clf.leaderboard_.values()] == [True, False, False]
    with pytest.raises(KeyboardInterrupt):
        jm.JsonClassifier(learners=[Interrupted()]).fit(DOCS, Y)
