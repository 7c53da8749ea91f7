"""The estimators, as their users meet them."""

import datetime
import enum
import pickle
import random
import sys
import tracemalloc
import warnings

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import jsonmill as jm

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")

QUICK = {"dim": 8, "epochs": 30, "learning_rate": 0.03, "random_state": 0}
DOCS = [{"size": i % 7, "tags": ["a", "b", "big cat" if i % 2 else "dog"]} for i in range(40)]
Y = np.arange(40) % 2
SIZES = np.array([doc["size"] for doc in DOCS], float)
LABELLED = [{**doc, "y": int(label)} for doc, label in zip(DOCS, Y)]
READY = jm.suggest_extractor(jm.infer_schema(DOCS))
Color = enum.Enum("Color", "RED BLUE")


def classifier(**options):
    return jm.JsonClassifier(**QUICK | options)


def regressor(**options):
    return jm.JsonRegressor(**QUICK | options)


def assert_same_model(one, other):
    np.testing.assert_array_equal(one.transform(DOCS), other.transform(DOCS))


# Labels and weights.


@pytest.mark.parametrize(
    "classes",
    [
        ["no", "yes"],
        [False, True],
        [-1, 7],
        [0.5, 2],
        [1, True],
        ["3.1", "3.10"],
        [2**70, 2**70 + 1],
        ["a", "a\0"],
        [(0, "a"), (1, "b")],
        list(Color),
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
        list(np.array(["2020", "2021"], "datetime64[ns]")),
    ],
    ids=str,
)
def test_labels_of_any_type_come_back_as_they_were(classes):
    y = [classes[label] for label in Y]
    fitted = classifier().fit(DOCS, y)
    predicted = fitted.predict(DOCS).tolist()
    assert predicted == y
    assert [isinstance(p, bool | str) for p in predicted] == [isinstance(p, bool | str) for p in y]
    assert fitted.score(DOCS, y) == 1


@pytest.mark.parametrize(
    "wrap", [list, iter, pd.Series, pd.Categorical, pl.Series, torch.tensor, lambda y: y[:, None]]
)
def test_labels_in_any_container(wrap):
    assert classifier().fit(DOCS, wrap(Y)).predict(DOCS).tolist() == Y.tolist()


def test_probabilities_follow_the_sorted_classes():
    y = ["cab"[doc["size"] % 3] for doc in DOCS]
    fitted = classifier(epochs=100).fit(DOCS, y)
    probabilities = fitted.predict_proba(DOCS)
    assert fitted.classes_.tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert fitted.classes_[probabilities.argmax(axis=1)].tolist() == y


@pytest.mark.parametrize(
    ("options", "sample_weight", "expected"),
    [
        ({}, None, 0.25),
        ({"class_weight": "balanced"}, None, 0.5),
        ({"class_weight": {"rare": 9}}, None, 0.75),
        ({}, [9, 1, 1, 1] * 5, 0.75),
        ({"class_weight": {"rare": 3}}, [3, 1, 1, 1] * 5, 0.75),
    ],
)
def test_weights_set_the_odds(options, sample_weight, expected):
    docs, y = [{"a": True}] * 20, ["rare", "common", "common", "common"] * 5
    fitted = classifier(epochs=100, dropout=0, **options).fit(docs, y, sample_weight)
    assert fitted.predict_proba(docs[:1])[0, 1] == pytest.approx(expected, abs=0.05)


def test_sample_weights_set_a_regressors_mean():
    fitted = regressor(epochs=100, dropout=0).fit([{"a": True}] * 4, [0, 10] * 2, [1, 4] * 2)
    assert fitted.predict([{"a": True}])[0] == pytest.approx(8, abs=0.5)


def test_a_document_of_weight_zero_is_absent():
    fitted = classifier().fit([*DOCS, {"size": 1e9, "new": "x"}], [*Y, 5], [1] * 40 + [0])
    assert_same_model(fitted, classifier().fit(DOCS, Y))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 0), (1e-200, 0), (1, 1e12), (5e307, 0), (1e9, -3)]
)
def test_any_scale_of_target(scale, shift):
    y = (SIZES - 3) * scale + shift
    fitted, plain = regressor().fit(DOCS, y), regressor().fit(DOCS, SIZES)
    assert fitted.score(DOCS, y) == pytest.approx(plain.score(DOCS, SIZES), abs=0.05)
    assert np.abs((fitted.predict(DOCS) - shift) / scale + 3 - SIZES).mean() < 1


def test_a_constant_target_is_predicted():
    assert regressor().fit(DOCS, [2.5] * 40).predict(DOCS[:2]).tolist() == [2.5, 2.5]


@pytest.mark.parametrize(
    ("estimator", "arguments", "error", "message"),
    [
        (classifier(), (DOCS, Y[:-1]), jm.LabelError, "40 documents, but 39"),
        (classifier(), (iter(DOCS), Y[:-1]), jm.LabelError, "40 documents, but 39"),
        (classifier(extractor=READY), (iter(DOCS), [*Y, 1]), jm.LabelError, "40 documents, but 41"),
        (classifier(), (iter(DOCS), [None, *Y]), jm.LabelError, "40 documents, but 41"),
        (classifier(), (iter([]), Y), jm.ReadError, "used up"),
        (classifier(), ([], []), jm.LabelError, "no documents"),
        (classifier(), (DOCS,), jm.LabelError, "y is needed"),
        (classifier(), (DOCS, [1] * 40), jm.LabelError, "one class"),
        (classifier(), (DOCS, [{"a": 1}, {"a": 2}] * 20), jm.LabelError, "one value"),
        (classifier(), (DOCS, np.eye(40)), jm.LabelError, "shape"),
        (classifier(), (DOCS, Y, [1]), jm.LabelError, "sample_weight"),
        (classifier(), (DOCS, Y, -Y), jm.LabelError, "sample_weight"),
        (classifier(), (LABELLED, "z"), jm.PathError, "nearest"),
        (classifier(), (LABELLED, "tags[*]"), jm.LabelError, "a key of each item"),
        (classifier(), ([{"y": 0}, {"y": 1}], "y"), jm.SchemaError, "nothing to learn"),
        (classifier(), (DOCS[0], Y), TypeError, "dict"),
        (classifier(), ("docs.jsonl", Y), TypeError, r"jm\.read"),
        (classifier(drop=["sise"]), (DOCS, Y), jm.PathError, r"\$\.size"),
        (classifier(class_weight={"zero": 2}), (DOCS, Y), jm.LabelError, "not a class"),
        (classifier(class_weight={0: -1}), (DOCS, Y), jm.LabelError, "below zero"),
        (classifier(epochs=0), (DOCS, Y), ValueError, "epochs"),
        (classifier(batch_size=-1), (DOCS, Y), ValueError, "batch_size"),
        (classifier(learning_rate=-1), (DOCS, Y), ValueError, "learning_rate"),
        (regressor(learning_rate=1e30), (DOCS, Y), FloatingPointError, "diverged"),
        (regressor(), (DOCS, ["a", "b"] * 20), jm.LabelError, "numbers"),
    ],
)
@pytest.mark.filterwarnings("ignore::jsonmill.SkippedWarning")
def test_slips_in_fitting_are_errors(estimator, arguments, error, message):
    with pytest.raises(error, match=message):
        estimator.fit(*arguments)
    with pytest.raises(NotFittedError):
        estimator.predict(DOCS)


def test_slips_in_predicting():
    fitted = classifier().fit(DOCS, Y)
    with pytest.raises(TypeError, match=r"\[doc\]"):
        fitted.predict(DOCS[0])
    with pytest.raises(jm.ReadError, match="used up"):
        fitted.predict(iter([]))
    with pytest.raises(jm.LabelError, match="40 documents, but 39"):
        fitted.score(iter(DOCS), Y[:-1])
    with pytest.warns(jm.MismatchWarning):
        fitted.predict([{"wrapper": DOCS[0]}])
    assert fitted.predict([]).shape == (0,) and fitted.predict_proba([]).shape == (0, 2)


# Labels within the documents.


def in_a_map(doc, label):
    return {**doc, "meta": {f"u{id(doc)}{i}": 1 for i in range(3)} | {"y": label}}


@pytest.mark.parametrize(
    ("path", "place", "options"),
    [
        ("y", lambda doc, label: {**doc, "y": label}, {}),
        ("$['a.b']", lambda doc, label: {**doc, "a.b": label}, {}),
        ("meta.y", lambda doc, label: {**doc, "meta": {"y": label, "n": 1}}, {}),
        ("meta.y", in_a_map, {}),
        (
            "meta.y",
            in_a_map,
            {"overrides": {"meta": jm.ExtractMap(jm.ExtractString(), jm.ExtractScalar())}},
        ),
        ("y", lambda doc, label: {**doc, "y": label}, {"extractor": READY}),
    ],
    ids=["top", "odd key", "nested", "map", "override", "ready"],
)
def test_a_label_at_a_path_is_never_a_feature(path, place, options):
    docs = [place(doc, label) for doc, label in zip(DOCS, Y.tolist())]
    flipped = [place(doc, 1 - label) for doc, label in zip(DOCS, Y.tolist())]
    fitted = classifier(**options).fit(docs, path)
    assert fitted.extractor_.batch(docs) == fitted.extractor_.batch(flipped)
    assert (fitted.label_, fitted.score(docs), fitted.score(flipped, path)) == (path, 1, 0)


@pytest.mark.parametrize(
    "extractor",
    [
        jm.ExtractDict({"size": jm.ExtractScalar(), "y": jm.ExtractScalar()}),
        jm.ExtractDict(READY.fields, rest=jm.ExtractMap(jm.ExtractString(), jm.ExtractScalar())),
        jm.ExtractMultiple({"a": READY, "b": jm.ExtractDict({"y": jm.ExtractScalar()})}),
        jm.ExtractArray(jm.ExtractDict({"size": jm.ExtractScalar(), "y": jm.ExtractScalar()})),
    ],
)
def test_a_ready_extractor_that_reads_the_label_is_refused(extractor):
    with pytest.raises(jm.LabelError, match="leak"):
        classifier(extractor=extractor).fit(LABELLED, "y")


@pytest.mark.parametrize(
    ("docs", "y"),
    [
        ([{"size": 1e9}, *LABELLED, {"new": "x", "y": None}], "y"),
        ([{"size": 1e9}, *DOCS, {"new": "x"}], [None, *Y, float("nan")]),
        ([{"size": 1e9}, *DOCS, {"new": "x"}], pd.Series([None, *Y, None], dtype="Int64")),
        ([{"size": 1e9}, *DOCS, {"new": "x"}], np.ma.masked_equal([9, *Y, 9], 9)),
    ],
)
def test_documents_without_a_label_are_left_out_and_counted(docs, y):
    with pytest.warns(jm.SkippedWarning, match="2 of 42"):
        fitted = classifier().fit(docs, y)
    assert fitted.n_unlabelled_ == 2
    assert_same_model(fitted, classifier().fit(DOCS, Y))


# What is read.


def test_drop_overrides_and_a_ready_extractor():
    overrides = {"tags[*]": jm.ExtractTokens(trigrams=False)}
    for options in ({}, {"extractor": READY}):
        extractor = (
            classifier(drop=["size"], overrides=overrides, **options).fit(DOCS, Y).extractor_
        )
        assert "$.size" not in extractor.paths()
        assert "w:cat" in extractor["tags[*]"].vocabulary and not extractor["tags[*]"].trigrams
    assert classifier(extractor=READY).fit(DOCS, Y).extractor_ == READY


@pytest.mark.parametrize("options", [{"drop": ["raw"]}, {"keep": ["size"]}, {"extractor": READY}])
def test_what_is_not_read_need_not_be_json(options):
    docs = [doc | {"raw": object()} for doc in DOCS]
    assert not classifier(epochs=1, **options).fit(docs, Y).drift(docs)


def test_predicting_learns_nothing():
    fitted = classifier().fit(DOCS, Y)
    before = pickle.dumps(fitted.extractor_), fitted.transform(DOCS[:1])
    together = fitted.transform([DOCS[0], {"size": 1e300, "tags": ["zebra"]}])
    assert together.shape == (2, 8) and np.isfinite(together).all()
    np.testing.assert_allclose(together[:1], before[1], atol=1e-5)
    assert pickle.dumps(fitted.extractor_) == before[0]


def test_iterators_files_and_frames_give_the_same_model(tmp_path):
    expected = classifier().fit(LABELLED, "y")
    pl.DataFrame(LABELLED).write_ndjson(tmp_path / "docs.jsonl")
    forms = iter(LABELLED), jm.read(tmp_path / "docs.jsonl"), pd.DataFrame(LABELLED)
    for docs in (*forms, pl.DataFrame(LABELLED)):
        assert_same_model(classifier().fit(docs, "y"), expected)
    np.testing.assert_array_equal(
        classifier().fit_transform(iter(DOCS), Y), expected.transform(iter(DOCS))
    )


def test_a_frame_may_have_columns_named_like_the_attributes_of_a_data_set():
    frame = pd.DataFrame({"extractor": Y * 2, "label": Y, "labels": 1})
    assert classifier().fit(frame, "label").score(frame) == 1


def as_bins(schema, suggest):
    return jm.ExtractBins([2, 4]) if schema.path == "$.size" else None


@jm.register
def tanh_layer(dim):
    return torch.nn.Tanh()


@jm.register
class FirstColumn(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(width))

    def forward(self, leaves):
        return leaves.to_dense().sum(1, keepdim=True) * self.weight


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"rules": [jm.register(as_bins), *jm.RICH_RULES]}, "size: ExtractBins"),
        ({"layer": tanh_layer}, "Tanh"),
        ({"layers": {"tags[*]": tanh_layer}}, "Tanh"),
        ({"pooling": jm.models.SumPooling}, "SumPooling"),
        ({"poolings": {"tags": jm.models.MaxPooling}}, "(MaxPooling"),
        ({"modules": {"size": FirstColumn}}, "FirstColumn"),
        ({"keep": ["size"]}, "not kept"),
    ],
    ids=lambda given: next(iter(given)) if isinstance(given, dict) else "",
)
def test_parts_of_ones_own_are_used_and_saved(options, shown, tmp_path):
    jm.save(fitted := regressor(dim=64, **options).fit(DOCS, SIZES), tmp_path / "r.jm")
    loaded = jm.load(tmp_path / "r.jm")
    assert shown in f"{loaded.extractor_}{loaded.model_}" and loaded.score(DOCS, SIZES) > 0.5
    assert np.array_equal(loaded.predict(DOCS), fitted.predict(DOCS))


# scikit-learn.


@pytest.mark.parametrize("make", [classifier, regressor])
def test_clone_and_parameters(make):
    estimator = make(drop=["size"], overrides={"tags[*]": jm.ExtractString()}, extractor=READY)
    given = estimator.get_params()
    other = clone(estimator.fit(DOCS, Y))
    assert other.get_params() == estimator.get_params() == given
    assert not hasattr(other, "model_") and other.set_params(dim=3).dim == 3
    assert (is_classifier(other), is_regressor(other)) == (make is classifier, make is regressor)


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.DataFrame, pl.DataFrame])
def test_cross_validation(wrap):
    docs = wrap(DOCS)
    assert cross_val_score(classifier(), docs, Y, cv=2, scoring="roc_auc").tolist() == [1, 1]
    assert cross_val_score(regressor(), docs, SIZES, cv=2).min() > 0.7


@pytest.mark.parametrize("wrap", [list, pd.DataFrame])
def test_grid_search(wrap):
    grid = {"drop": [["tags"], ["size"]], "dim": np.array([8])}
    search = GridSearchCV(classifier(), grid, cv=2, error_score="raise").fit(wrap(DOCS), Y)
    assert search.best_params_["drop"] == ["size"] and search.score(wrap(DOCS), Y) == 1


def test_either_end_of_a_pipeline():
    unwrap = FunctionTransformer(lambda docs: [doc["body"] for doc in docs])
    wrapped = [{"body": doc} for doc in DOCS]
    assert make_pipeline(unwrap, classifier()).fit(wrapped, Y).score(wrapped, Y) == 1
    pipeline = make_pipeline(classifier(), LogisticRegression()).set_output(transform="pandas")
    assert pipeline.fit(DOCS, Y).score(DOCS, Y) == 1


# Keeping, and repeating.


def test_a_new_process_predicts_exactly_the_same(tmp_path, in_new_process):
    fitted = [
        classifier(class_weight={"b": 2}, dim=np.int64(8)).fit(DOCS, ["a", "b"] * 20),
        classifier(random_state=np.random.RandomState(0)).fit(DOCS, [(1, 2), True] * 20),
        regressor(drop=("tags",)).fit(LABELLED, "size"),
    ]
    model = jm.build_model(READY, pooling=[jm.models.AttentionPooling, jm.models.CountPooling])
    jm.save([fitted, model, classifier(dim=5)], tmp_path / "all.jm")
    results = [(each.predict(LABELLED), each.transform(LABELLED)) for each in fitted]
    expected = fitted, LABELLED, results, model(READY.batch(DOCS)).detach()
    (tmp_path / "expected").write_bytes(pickle.dumps(expected))
    in_new_process("""if True:
        import pickle, jsonmill as jm
        loaded, model, unfitted = jm.load("all.jm")
        pickled, docs, results, vectors = pickle.load(open("expected", "rb"))
        for each, (predictions, embeddings) in zip(loaded + pickled, results * 2, strict=True):
            assert each.predict(docs).tolist() == predictions.tolist()
            assert (each.transform(docs) == embeddings).all()
        assert model(model.recipe["extractor"].batch(docs)).equal(vectors)
        assert (unfitted.dim, loaded[2].label_, loaded[0].class_weight) == (5, "size", {"b": 2})
    """)


def test_labels_that_do_not_fit_the_saved_model_are_a_storage_error(tmp_path):
    fitted = classifier().fit(DOCS, Y)
    fitted._target = classifier().fit(DOCS, SIZES)._target
    jm.save(fitted, tmp_path / "model.jm")
    with pytest.raises(jm.StorageError, match="do not belong together"):
        jm.load(tmp_path / "model.jm")


def test_the_seed_alone_decides_the_model():
    first = classifier().fit(DOCS, Y)
    torch.manual_seed(1)
    torch.set_num_threads(2)
    with torch.no_grad(), jm.set_emptyismissing(True):
        second = classifier().fit(DOCS, Y)
    assert_same_model(first, second)
    seeds = (0, 1, None, None)
    others = [classifier(learners=["network"], random_state=seed).fit(DOCS, Y) for seed in seeds]
    assert len({each.transform(DOCS).tobytes() for each in others}) == 4


@pytest.mark.parametrize("seed", [0, None])
def test_fitting_leaves_the_callers_state_alone(seed):
    def state():
        generators = torch.get_rng_state().tolist(), np.random.get_state(), random.getstate()
        return pickle.dumps(generators), torch.get_num_threads(), list(warnings.filters)

    classifier().fit(DOCS, Y)  # Modules that load on first use may add filters of warnings.
    torch.set_num_threads(3)
    before = state()
    classifier(random_state=seed).fit(DOCS, Y).predict(DOCS)
    assert state() == before


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_on_a_gpu(tmp_path):
    state = torch.cuda.get_rng_state()
    fitted = classifier(device="cuda").fit(DOCS, Y)
    assert fitted.model_.embedding.is_cuda and fitted.score(DOCS, Y) == 1
    assert torch.equal(torch.cuda.get_rng_state(), state)
    jm.save(fitted, tmp_path / "model.jm")
    assert jm.load(tmp_path / "model.jm").score(DOCS, Y) == 1


# Progress, and Ctrl-C.


@pytest.mark.parametrize(
    ("verbose", "terminal", "shown"),
    [(None, True, True), (None, False, False), (True, False, True), (False, True, False)],
)
def test_progress_and_history(capsys, monkeypatch, verbose, terminal, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    history = classifier(verbose=verbose).fit(DOCS, Y).history_
    assert ("training" in capsys.readouterr().err) == shown
    assert history["epoch"][-1] == 30 and history["loss"][-1] < history["loss"][0]


@pytest.fixture
def on_each_step():
    """Calls a function, with the number of the step and the optimizer, after each step."""
    from torch.optim.optimizer import register_optimizer_step_post_hook

    hooks, steps = [], iter(range(1, 10**9))
    yield lambda act: hooks.append(
        register_optimizer_step_post_hook(lambda optimizer, *_: act(next(steps), optimizer))
    )
    hooks.pop().remove()


def test_ctrl_c_leaves_the_best_model_so_far(on_each_step):
    def spoil_and_interrupt(step, optimizer):
        if step > 40:
            for parameter in (p for group in optimizer.param_groups for p in group["params"]):
                parameter.data.zero_()
        if step == 50:
            raise KeyboardInterrupt

    on_each_step(spoil_and_interrupt)
    with pytest.warns(UserWarning, match="interrupted"):
        fitted = classifier(epochs=100).fit(DOCS, Y)
    assert fitted.predict_proba(DOCS)[np.arange(40), Y].min() > 0.8
    assert fitted.interrupted_ and fitted.history_["epoch"][-1] < 100 and not fitted.model_.training


@pytest.mark.parametrize("calls", [1, 30, 90, 150, 220, 300, 400, 700])
def test_ctrl_c_at_any_moment_of_training(on_each_step, calls):
    """The interrupt comes so many function calls after a step, wherever that is."""
    countdown = iter(range(calls, -1, -1))

    def interrupt(frame, event, _):
        if event == "call" and "jsonmill" in frame.f_code.co_filename and not next(countdown):
            sys.setprofile(None)
            raise KeyboardInterrupt

    on_each_step(lambda step, _: step == 2 and sys.setprofile(interrupt))
    with pytest.warns(UserWarning, match="interrupted"):
        fitted = classifier(extractor=READY, epochs=10_000).fit(DOCS, Y)
    assert np.isfinite(fitted.predict_proba(DOCS[:1])).all()


# More than memory holds.


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_data_set_on_disk_or_a_node_trains_as_its_documents_do(tmp_path):
    data = jm.write_dataset(READY, LABELLED, tmp_path / "data", label="y")
    # Dropout draws once for equal subtrees, and those are found per batch on disk.
    expected = classifier(extractor=READY, dropout=0).fit(DOCS, Y).predict_proba(DOCS)
    for arguments in [(data,), (data, "$.y"), (data, Y), (READY.batch(DOCS), Y)]:
        fitted = classifier(extractor=READY, dropout=0).fit(*arguments)
        np.testing.assert_allclose(fitted.predict_proba(arguments[0]), expected, atol=1e-3)
        assert fitted.score(*arguments) == 1
    with pytest.raises(jm.LabelError, match="do not hold"):
        classifier().fit(data, "size")
    with pytest.raises(ValueError, match="drop"):
        classifier(drop=["size"]).fit(data)
    with pytest.raises(jm.StructureError, match="extractor"):
        classifier(extractor=READY.drop("size")).fit(data)
    with pytest.raises(jm.StructureError, match="extractor"):
        classifier().fit(DOCS, Y).predict(data)


def test_neither_a_data_set_nor_a_stream_is_held_whole(tmp_path):
    def stream(count):
        return ({"a": i % 2, "text": f"{i:1000}", "y": i % 2} for i in range(count))

    extractor = jm.ExtractDict({"a": jm.ExtractScalar(), "text": jm.ExtractString()})
    # Trees hold a table of a sample, which is bounded far above this size.
    fitted, peaks = classifier(learners=["network", "linear"], epochs=0.02, batch_size=16), []
    for count in (100, 5000, 15_000):
        data = jm.write_dataset(extractor, stream(count), tmp_path / str(count), label="y")
        fitting = peak_bytes(lambda data=data: fitted.fit(data))
        peaks.append([fitting, peak_bytes(lambda count=count: fitted.predict(stream(count)))])
    # The last has ten million bytes more than the one before.
    assert (np.diff(peaks, axis=0)[-1] < 4_000_000).all()


@attrs.frozen
class ExtractByHand(jm.Extractor):
    key: str
    careless: bool = False

    def extract(self, column):
        values = [doc[self.key] for doc in column.to_list()]
        return jm.ExtractScalar().batch(list(map(float, values)) if self.careless else values)


@pytest.mark.parametrize(
    "use",
    [
        lambda e, file: classifier(extractor=e, epochs=1).fit(LABELLED, "y"),
        lambda e, file: jm.write_dataset(e, LABELLED, file.with_suffix(".ds"), label="y"),
        lambda e, file: list(jm.loader(LABELLED, "y", extractor=e)),
        lambda e, file: list(jm.loader(jm.read(file), "y", extractor=e)),
    ],
    ids=["fit", "write_dataset", "loader", "stream"],
)
def test_a_users_own_code_may_see_the_label_but_not_read_it(use, tmp_path):
    pd.DataFrame(LABELLED).to_json(file := tmp_path / "a.jsonl", orient="records", lines=True)
    use(ExtractByHand("size"), file)
    for careless in (False, True):
        with pytest.raises(jm.LabelError, match=r"reads the label \$\.y"):
            use(ExtractByHand("y", careless), file)


@pytest.mark.parametrize(
    "column",
    [pa.array, lambda y: pa.chunked_array([y]), pl.Series, lambda y: pd.Series(y, dtype="Int64")],
)
def test_a_column_of_integer_labels_with_a_gap_stays_integers(column):
    with pytest.warns(jm.SkippedWarning, match="1 of 40"):
        fitted = classifier(epochs=1).fit(DOCS, column([None, *(Y[1:] + 2**60).tolist()]))
    assert fitted.classes_.tolist() == [2**60, 2**60 + 1]


def test_extracted_documents_can_be_cross_validated(tmp_path):
    model = classifier(extractor=READY, epochs=5)
    scores = [
        cross_val_score(model, X, Y, cv=2, scoring="neg_log_loss")
        for X in (DOCS, READY.batch(DOCS), jm.write_dataset(READY, DOCS, tmp_path / "a.ds"))
    ]
    np.testing.assert_allclose(scores[1:], [scores[0]] * 2, rtol=1e-4)


def test_a_dropped_path_may_occur_in_unlabelled_documents_alone(tmp_path):
    docs = [{"rare": 1}, *LABELLED]
    with pytest.warns(jm.SkippedWarning):
        jm.save(classifier(drop={"rare"}, epochs=1).fit(docs, "y"), tmp_path / "a.jm")
        with pytest.raises(jm.PathError, match=r"nearest path is \$\.rare"):
            classifier(drop=["rara"]).fit(docs, "y")
        assert not classifier(ordered=["rare"], epochs=1).fit(docs, "y").leaderboard_.ordered
    assert jm.load(tmp_path / "a.jm").drop == ["rare"]


def test_a_few_huge_labels_do_not_push_the_ordinary_predictions_away():
    draw = np.random.default_rng(2)
    counts, prices = draw.integers(1, 11, 2500), draw.lognormal(2, 1.5, 2500).round(2)
    docs, y = [{"count": c, "price": p} for c, p in zip(counts, prices)], counts * prices
    predicted = jm.JsonRegressor(random_state=2).fit(docs[:1500], y[:1500]).predict(docs[1500:])
    assert np.median(abs(predicted - y[1500:])) < np.median(y) / 4


def test_many_numeric_codes_are_learned():
    draw = np.random.default_rng(0)
    codes, labels = draw.permutation(90_000)[:200] + 10_000, draw.integers(2, size=200)
    rows = draw.integers(200, size=3000)
    docs, y = [{"zip": str(code)} for code in codes[rows]], labels[rows]
    fitted = jm.JsonClassifier(random_state=0).fit(docs[:2500], y[:2500])
    assert fitted.score(docs[2500:], y[2500:]) > 0.95
