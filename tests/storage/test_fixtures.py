"""Files that an earlier jsonmill wrote must still open, or else the format version must rise.

``python -m tests.storage.test_fixtures [files] [dataset] [models]`` writes them again.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import jsonmill as jm

FIXTURES = Path(__file__).with_name("fixtures")
DOCS = [
    {"host": f"né{n}", "flows": [{"port": 53 + i, "size": n / 2} for i in range(n % 3)], "y": n % 2}
    for n in range(8)
]
FLOW = jm.ExtractDict({"port": jm.ExtractCategorical([53]), "size": jm.ExtractScalar(1, 0.5)})
EXTRACTOR = jm.ExtractDict({"host": jm.ExtractString(modulo=31), "flows": jm.ExtractArray(FLOW)})


def values():
    return {
        "schema": jm.infer_schema(DOCS),
        "extractor": EXTRACTOR,
        "node": EXTRACTOR.batch(DOCS, keep_input=True),
    }


def test_files():
    for name, value in values().items():
        assert jm.load(FIXTURES / f"{name}.jm") == value


def test_the_data_set():
    data = jm.open_dataset(FIXTURES / "dataset")
    assert (data.extractor, data.labels) == (EXTRACTOR, [doc["y"] for doc in DOCS])
    assert data[::-1] == EXTRACTOR.batch(DOCS[::-1], keep_input=True)


# Nothing but `import jsonmill` comes before `load`.
PREDICT = """
import json, numpy as np
folder, docs = sys.argv[1], json.loads(sys.argv[2])
model, classifier = jm.load(f"{folder}/model.jm"), jm.load(f"{folder}/classifier.jm")
outputs = model(jm.load(f"{folder}/extractor.jm").batch(docs)).numpy(force=True)
jm.save([outputs, classifier.predict_proba(docs), classifier.predict(docs)], "found.jm")
"""


def test_a_new_process_predicts_the_same(python, tmp_path):
    result = python(PREDICT, FIXTURES, json.dumps(DOCS))
    assert result.returncode == 0, result.stderr
    found, expected = jm.load(tmp_path / "found.jm"), jm.load(FIXTURES / "predictions.jm")
    # The fixture may come from another processor, which rounds differently.
    assert np.hstack(found[:2]) == pytest.approx(np.hstack(expected[:2]), abs=1e-4)
    assert found[2].tolist() == expected[2].tolist()
    assert np.array_equal(found[1], jm.load(FIXTURES / "classifier.jm").predict_proba(DOCS))


def write(kinds):
    if "files" in kinds:
        for name, value in values().items():
            jm.save(value, FIXTURES / f"{name}.jm")
    if "dataset" in kinds:
        jm.write_dataset(EXTRACTOR, DOCS, FIXTURES / "dataset", "y", keep_input=True)
    if "models" in kinds:
        model = jm.build_model(EXTRACTOR, dim=4).eval()
        classifier = jm.JsonClassifier(extractor=EXTRACTOR, dim=4, epochs=50, random_state=0)
        classifier.fit(DOCS, ["odd" if doc["y"] else "even" for doc in DOCS])
        outputs = model(EXTRACTOR.batch(DOCS)).numpy(force=True)
        predictions = [outputs, classifier.predict_proba(DOCS), classifier.predict(DOCS)]
        for name, value in {
            "model": model,
            "classifier": classifier,
            "predictions": predictions,
        }.items():
            jm.save(value, FIXTURES / f"{name}.jm")


if __name__ == "__main__":
    write(sys.argv[1:] or ["files", "dataset", "models"])
