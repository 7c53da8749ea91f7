"""Each kind of estimator, model and saved value that commit eaf87e0 wrote still gives its outputs.

The files in ``fixtures/version-1`` are never written again. That commit ran `write` to make them.
"""

import functools
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import jsonmill as jm

FOLDER = Path(__file__).with_name("fixtures") / "version-1"
WORDS = ["red", "green", "blue", "small", "large", "box"]


def document(n):
    return {
        "title": f"a {WORDS[n % 3]} {WORDS[3 + n % 2]} box",
        "at": f"2024-0{1 + n % 9}-1{n % 7}T0{n % 8}:30:00Z",
        "size": f"{n % 11} ft." if n % 5 else None,
        "point": [n / 7, n % 4 / 3],
        "mixed": [n % 3, "x", {"deep": n % 2 == 0}][n % 3],
        "by": {f"u{n}": n % 6 / 2},
        "flows": [
            {"port": (53, 80, 443)[(n + i) % 3], "bytes": n * 1.5 + i, "flags": WORDS[i : n % 4]}
            for i in range(n % 4)
        ],
    }


DOCS = [document(n) for n in range(48)]
NEW = [*map(document, range(45, 55)), {}, {"title": "an unseen crate", "flows": [{"port": 22}]}]
ESTIMATORS = {
    "binary": (jm.JsonClassifier, 64, [len(doc["flows"]) > 1 for doc in DOCS]),
    "classes": (jm.JsonClassifier, 64, [WORDS[n % 3] for n in range(48)]),
    "one member": (jm.JsonClassifier, 8, [(n % 2, "a") for n in range(48)]),
    "numbers": (jm.JsonRegressor, 64, [1000.0 + 30 * len(doc["flows"]) for doc in DOCS]),
}


@jm.register
def version_1_layer(dim):
    return nn.Sequential(nn.Linear(dim, dim), nn.Tanh())


@functools.cache
def by_hand():
    vocabulary = jm.text.Vocabulary(WORDS)
    table = np.sin(np.arange(3 * len(vocabulary), dtype=np.float32)).reshape(-1, 3)
    vectors = jm.text.WordVectors(vocabulary, table)
    pieces = jm.text.WordPieceTokenizer(["[UNK]", "a", "b", "##ox", "red", "small"])
    flow = {
        "port": jm.ExtractCategorical([53, 80]),
        "bytes": jm.ExtractMultiple({"x": jm.ExtractScalar(30, 0.1), "b": jm.ExtractBins([9, 40])}),
        "flags": jm.ExtractArray(jm.ExtractString(modulo=17)),
    }
    title = {
        "tuned": jm.ExtractWords(vectors=vectors),
        "frozen": jm.ExtractWords(vectors=vectors, freeze=True),
        "pieces": jm.ExtractWordPiece(pieces),
        "sentence": jm.ExtractSentence(jm.ExtractString(modulo=13)),
    }
    fields = {
        "title": jm.ExtractMultiple(title),
        "at": jm.ExtractDatetime(center=1.7e9, scale=1e-7),
        "size": jm.ExtractFirstNumber(),
        "point": jm.ExtractVector(2),
        "by": jm.ExtractMap(jm.ExtractString(modulo=7), jm.ExtractScalar()),
        "flows": jm.ExtractArray(jm.ExtractDict(flow)),
    }
    return jm.ExtractDict(fields)


def options_of_models():
    models = jm.models
    poolings = [models.AttentionPooling, models.LogSumExpPooling, models.PNormPooling]
    return {
        "plain": {"dim": 4},
        "outputs": {"dim": 4, "outputs": 2},
        "linear": {"dim": 4, "outputs": 2, "linear": True},
        "members": {"dim": 8, "outputs": 3, "linear": True, "members": 2, "standardised": True},
        "custom": {
            "dim": 4,
            "outputs": 1,
            "pooling": models.SumPooling,
            "poolings": {"flows": poolings},
            "layers": {"flows[*]": version_1_layer, "point": version_1_layer},
        },
    }


def load(name):
    return jm.load(FOLDER / f"{name.replace(' ', '-')}.jm")


def close(expected):
    # Another processor rounds differently.
    return pytest.approx(expected, rel=1e-4, abs=1e-4)


def outputs_of(estimator, docs):
    predict = getattr(estimator, "predict_proba", estimator.predict)
    return [predict(docs), estimator.transform(docs)]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_predicts_the_same_and_saves_again(name, tmp_path):
    estimator, expected = load(name), load("expected")[name]
    jm.save(estimator, tmp_path / "again.jm")
    for each in (estimator, jm.load(tmp_path / "again.jm")):
        assert outputs_of(each, NEW) == list(map(close, expected))
        assert each.history_["loss"] and each.n_unlabelled_ == 0
        assert each.explain(NEW[1]).document is not None


def test_an_estimator_that_was_not_fitted_keeps_its_parameters():
    assert load("unfitted").get_params().items() >= {"dim": 32, "drop": ["by"]}.items()


@pytest.mark.parametrize("name", options_of_models())
def test_a_model_and_its_state_dict_give_the_same_outputs(name):
    rebuilt = jm.build_model(by_hand(), **options_of_models()[name]).eval()
    rebuilt.load_state_dict(load(f"{name} weights"))
    for model in (load(name), rebuilt):
        for x in (by_hand().batch(NEW), load("nodes")):
            assert model(x).numpy(force=True) == close(load("expected")[name])


def test_extractors_give_the_same_nodes():
    assert load("by hand") == by_hand() and load("nodes") == by_hand().batch(NEW)
    data = jm.open_dataset(FOLDER / "dataset")
    assert data[:] == data.extractor.batch(DOCS)
    assert outputs_of(load("binary"), data) == list(map(close, outputs_of(load("binary"), DOCS)))


def test_a_schema_is_still_of_use():
    schema, docs = load("schema"), list(map(document, range(1200)))
    assert schema.count == 1200 and "$.flows[*].bytes" in schema.paths()
    assert not schema.diff(jm.infer_schema(docs))
    assert len(jm.suggest_extractor(schema).batch(docs, strict=True)) == 1200
    assert "flows" in schema.to_html()


def write():
    torch.manual_seed(0)
    x, expected = by_hand().batch(NEW), {}
    saved = {"by hand": by_hand(), "nodes": x, "expected": expected}
    saved["schema"] = jm.infer_schema(map(document, range(1200)))
    saved["unfitted"] = jm.JsonRegressor(dim=32, drop=["by"])
    for name, (kind, dim, y) in ESTIMATORS.items():
        saved[name] = kind(dim=dim, epochs=30, random_state=0).fit(DOCS, y)
        expected[name] = outputs_of(saved[name], NEW)
    for name, options in options_of_models().items():
        model = saved[name] = jm.build_model(by_hand(), **options).eval()
        for parameter in model.parameters():
            parameter.data += torch.randn_like(parameter) / 10
        if options.get("standardised"):
            model.standardise(by_hand().batch(DOCS))
            model.head.blend.copy_(torch.tensor([0.7, 0.2]))
        saved[f"{name} weights"] = dict(model.state_dict())
        expected[name] = model(x).numpy(force=True)
    FOLDER.mkdir()
    for name, value in saved.items():
        jm.save(value, FOLDER / f"{name.replace(' ', '-')}.jm")
    jm.write_dataset(saved["binary"].extractor_, DOCS, FOLDER / "dataset")
