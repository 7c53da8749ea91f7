import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import log_loss

import jsonmill as jm
from jsonmill import PathImportances
from jsonmill.cli.demo_data import accounts

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
QUICK = {"dim": 16, "epochs": 40, "learning_rate": 0.02, "random_state": 0}
ACCOUNTS = accounts(800)
TEST = ACCOUNTS[600:]


@pytest.fixture(scope="module")
def classifier():
    return jm.JsonClassifier(**QUICK | {"dim": 32}).fit(ACCOUNTS[:600], "flagged")


@pytest.fixture(scope="module")
def ranked(classifier):
    return classifier.path_importances(TEST)


def test_both_fields_of_a_conjunction_lead(classifier, ranked):
    assert isinstance(ranked, PathImportances)
    assert set(list(ranked)[:2]) == {"$.payments[*].method", "$.payments[*].channel"}
    rises = list(ranked.values())
    assert rises == sorted(rises, reverse=True) and rises[1] > 5 * rises[2]
    y = [doc["flagged"] for doc in TEST]
    assert ranked.loss == pytest.approx(log_loss(y, classifier.predict_proba(TEST)), abs=1e-4)


def test_it_is_a_mapping_of_paths(ranked):
    assert ranked["owner.age"] == ranked["$.owner.age"] and len(ranked) == 6
    assert "flagged" not in ranked and 3 not in ranked
    with pytest.raises(jm.PathError, match=r"nearest path is \$.owner.age"):
        ranked["owner.aeg"]
    assert next(iter(ranked)) in repr(ranked).splitlines()[1]


def test_every_form_of_input_gives_the_same(classifier, ranked, tmp_path):
    y = [doc["flagged"] for doc in TEST]
    stored = jm.write_dataset(classifier.extractor_, TEST, tmp_path / "d", label="flagged")
    for given in [(iter(TEST), y), (classifier.extractor_.batch(TEST), y), (stored,)]:
        assert classifier.path_importances(*given) == ranked
    assert classifier.path_importances(TEST, random_state=1) != ranked


def test_a_sample_keeps_documents_and_labels_together(classifier):
    with pytest.warns(jm.SkippedWarning):
        sampled = classifier.path_importances([{}, *TEST, {"flagged": "new"}], max_documents=50)
    assert sampled.documents == 50 and sampled.loss < 0.5


def test_labels_that_do_not_fit_are_refused(classifier):
    with pytest.raises(jm.LabelError, match="200 documents, but 2 labels"):
        classifier.path_importances(TEST, [True, False])
    with pytest.raises(jm.LabelError, match="none of these labels"):
        classifier.path_importances(TEST, ["yes"] * 200)


@pytest.mark.parametrize(
    ("make", "path"),
    [
        (lambda y: {"a": [1] * (1 + 3 * y)}, "$.a"),
        (lambda y: {"a": "to be" if y else {"b": 1}}, "$.a"),
        (lambda y: {"a": [[y], [y, 5]]}, "$.a[*][*]"),
        (lambda y: {"a": [y, 1 - y]}, "$.a"),
    ],
)
def test_regression_on_lengths_unions_nested_arrays_and_vectors(make, path):
    y, noise = np.arange(120) % 2, np.random.default_rng(0).normal(size=120)
    docs = [make(int(label)) | {"noise": n} for label, n in zip(y, noise)]
    found = jm.JsonRegressor(**QUICK).fit(docs, y * 1e4).path_importances(docs, y * 1e4)
    assert found[path] > max(0.05, 5 * found["noise"])


@pytest.mark.parametrize(("field", "path"), [(0, "$.m"), (1, "$.m.*")])
def test_the_keys_and_the_values_of_a_map_are_told_apart(field, path):
    docs = [{"m": {f"key {i % 2}": f"word {i // 2 % 2}"}} for i in range(80)]
    y = [i >> field & 1 for i in range(80)]
    extractor = jm.ExtractDict({"m": jm.ExtractMap(jm.ExtractString(), jm.ExtractSentence())})
    with jm.set_emptyismissing(True):
        found = (
            jm.JsonClassifier(extractor=extractor, **QUICK).fit(docs, y).path_importances(docs, y)
        )
    assert next(iter(found)) == path and len(found) == 2


def test_plots_show_the_numbers_and_keep_keys_as_text(classifier, ranked):
    ax = ranked.plot(Figure().subplots(), top=3)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(ranked)[:3]
    assert [bar.get_width() for bar in ax.patches] == list(ranked.values())[:3]
    assert ax.yaxis_inverted()
    odd = PathImportances({r"$['\\nonsense{$']": np.ones(2)}, 0.1, "log loss", 2)
    odd.plot(Figure().subplots()).figure.draw_without_rendering()
    (line,) = classifier.plot_history(Figure().subplots()).lines
    assert list(line.get_ydata()) == classifier.history_["loss"]


def test_without_matplotlib_the_error_names_the_extra(ranked, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"jsonmill\[plot\]"):
        ranked.plot()
