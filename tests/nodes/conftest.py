import pytest

import jsonmill as jm


@pytest.fixture
def docs():
    return [
        {"name": "né", "kind": "x", "atoms": [{"q": 1, "tags": ["a", "b"]}, {"q": None}]},
        {"name": "", "atoms": []},
        {},
        {"kind": "new", "atoms": [{"q": 4, "tags": ["c"]}]},
        {"name": "last", "kind": "y", "atoms": [{"q": 5}, {"q": 6}, {"tags": "d"}]},
    ]


@pytest.fixture
def extractor():
    atom = jm.ExtractDict({"q": jm.ExtractScalar(), "tags": jm.ExtractArray(jm.ExtractString())})
    kind = jm.ExtractCategorical(["x", "y"])
    return jm.ExtractDict(
        {"name": jm.ExtractString(), "kind": kind, "atoms": jm.ExtractArray(atom)}
    )


@pytest.fixture
def x(extractor, docs):
    return extractor.batch(docs)
