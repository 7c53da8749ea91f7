import pickle
import random

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline

import jsonmill as jm

TOPICS = ["red green blue paint wall brush", "goal match team score ball coach"]


def documents(count):
    rng = random.Random(0)
    return [
        {
            "topic": (topic := i % 2),
            "bytes": 1e12 if i == 5 else rng.lognormvariate(10, 2),
            "text": " ".join(rng.choices(TOPICS[topic].split(), k=12)),
            "items": [{"price": rng.gauss(5 * topic, 1)} for _ in range(rng.randrange(1, 4))],
        }
        for i in range(count)
    ]


DOCS = documents(80)
Y = np.array([doc["topic"] for doc in DOCS])


@pytest.fixture(scope="module")
def fitted():
    return jm.JsonVectorizer(drop=["topic"], ordered=["items"]).fit(DOCS)


@pytest.mark.parametrize("model", [LogisticRegression(), RandomForestClassifier(5, random_state=0)])
def test_it_works_in_a_pipeline(model):
    pipeline = clone(make_pipeline(jm.JsonVectorizer(drop=["topic"]), model))
    assert pipeline.fit(DOCS[:60], Y[:60]).score(DOCS[60:], Y[60:]) == 1
    assert "$.items[*].price: mean" in pipeline[:-1].get_feature_names_out()


def test_fit_transform_reads_an_iterator_and_equals_transform(fitted):
    matrix = clone(fitted).fit_transform(iter(DOCS))
    assert scipy.sparse.issparse(matrix)
    assert np.array_equal(matrix.toarray(), fitted.transform(DOCS).toarray())
    assert fitted.transform([]).shape == (0, matrix.shape[1])


def test_neighbours_are_alike_in_spite_of_a_huge_number(fitted):
    similarity = cosine_similarity(fitted.transform(DOCS))
    np.fill_diagonal(similarity, -1)
    assert np.array_equal(Y[similarity.argmax(axis=1)], Y)


def test_scaled_missing_differs_from_every_value(fitted):
    median = np.median([doc["bytes"] for doc in DOCS])
    rows = fitted.transform([{"bytes": 0}, {"bytes": median}, {"bytes": None}]).toarray()
    assert len(np.unique(rows.round(3), axis=0)) == 3


def test_it_saves_and_pickles(fitted, tmp_path):
    jm.save(fitted, tmp_path / "vectorizer.jm")
    for copy in (jm.load(tmp_path / "vectorizer.jm"), pickle.loads(pickle.dumps(fitted))):
        assert np.array_equal(copy.transform(DOCS).toarray(), fitted.transform(DOCS).toarray())
        assert list(copy.get_feature_names_out()) == list(fitted.get_feature_names_out())


def test_it_reads_a_data_set(fitted, tmp_path):
    jm.write_dataset(fitted.extractor_, DOCS, tmp_path / "data")
    matrix = jm.JsonVectorizer(ordered=["items"]).fit_transform(jm.open_dataset(tmp_path / "data"))
    assert np.array_equal(matrix.toarray(), fitted.transform(DOCS).toarray())


def test_the_path_of_a_label_is_no_feature():
    names = jm.JsonVectorizer().fit(DOCS, "topic").get_feature_names_out()
    assert not any("topic" in name for name in names)


def test_the_width_is_bounded():
    assert jm.JsonVectorizer(max_features=7).fit_transform(DOCS).shape == (80, 7)
    with pytest.raises(ValueError, match="max_features"):
        jm.JsonVectorizer(max_features=0).fit(DOCS)


def test_it_must_be_fitted():
    with pytest.raises(NotFittedError):
        jm.JsonVectorizer().transform(DOCS)
