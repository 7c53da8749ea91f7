"""A source written outside the package, with public names alone."""

import os

import joblib
import pytest

import jsonmill as jm

DOCUMENTS = [{"n": n, "odd": n % 2 == 1} for n in range(30)]


@pytest.fixture
def pages():
    # Not a function of the module, which workers could not import.
    def page(number):
        yield from ({"n": n, "odd": n % 2 == 1} for n in range(30)[number * 10 :][:10])

    class Pages(jm.Source):
        def parts(self):
            return (jm.LazyPart(page, number) for number in range(4))

    return Pages()


def test_it_goes_wherever_documents_go(pages, tmp_path):
    assert list(pages) == DOCUMENTS
    assert repr(pages) == "<documents from Pages>"
    schema = jm.infer_schema(pages, n_jobs=2)
    assert schema == jm.infer_schema(DOCUMENTS)
    extractor = jm.suggest_extractor(schema)
    node = extractor.batch(DOCUMENTS)
    assert extractor.batch(pages, n_jobs=2) == node
    assert jm.write_dataset(extractor, pages, tmp_path / "set")[:] == node
    assert sum(map(len, jm.loader(pages, extractor=extractor))) == 30
    assert len(jm.JsonClassifier(dim=4, epochs=1).fit(pages, "odd").predict(pages)) == 30


def test_no_number_of_jobs_leaves_the_choice_to_joblib():
    class Processes(jm.Source):
        def parts(self):
            return [jm.LazyPart(lambda: [os.getpid() == here]) for _ in "ab"]

    here, extractor = os.getpid(), jm.ExtractCategorical([False, True])
    assert extractor.batch(Processes(), n_jobs=None) == extractor.batch([True, True])
    with joblib.parallel_config(n_jobs=2):
        assert extractor.batch(Processes(), n_jobs=None) == extractor.batch([False, False])


def test_a_part_is_the_same_only_if_it_has_a_version():
    assert jm.LazyPart(range, 3).fingerprint() != jm.LazyPart(range, 3).fingerprint()
    stamps = [jm.LazyPart(range, n, version=v).fingerprint() for n, v in ["3a", "3a", "3b", "4a"]]
    assert stamps[0] == stamps[1] and len(set(stamps)) == 3
