"""Real files go from schema to gradients with the default settings."""

import pytest

import jsonmill as jm
from tests.models.cases import with_gradients


def assert_trains(extractor, x):
    results = with_gradients(jm.build_model(extractor), x)
    assert results["outputs"].shape == (len(x), 64)
    assert all(each.isfinite().all() for each in results.values())


@pytest.fixture
def files(data_folder):
    found = sorted(data_folder.glob("*.jsonl.gz"))
    assert found
    return found


def test_every_file_with_no_mismatch(files):
    for file in files:
        docs = jm.read(file)
        extractor = jm.suggest_extractor(jm.infer_schema(docs))
        assert_trains(extractor, extractor.batch(docs))


@pytest.mark.filterwarnings("ignore::jsonmill.MismatchWarning")
def test_every_file_with_the_extractor_of_its_other_half(files):
    for file in files:
        docs = list(jm.read(file))
        half = len(docs) // 2
        extractor = jm.suggest_extractor(jm.infer_schema(docs[:half]))
        assert_trains(extractor, extractor.batch(docs[half:]))
