import unicodedata
from itertools import cycle, islice

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonmill as jm
from jsonmill.extractors.respelling import with_respelling
from tests.strategies import documents, extractors, json_values


def trained(values, rules=jm.RICH_RULES, times=60):
    docs = [{"v": value} for value in islice(cycle(values), max(times, len(values)))]
    return jm.suggest_extractor(jm.infer_schema(docs), rules=rules).fit(docs)


def read(extractor, *values):
    return extractor.batch([{"v": value} for value in values], strict=True)


def decomposed(text):
    return unicodedata.normalize("NFD", text)


TOWNS = ["Évora Sul", "Gießen Ost", "Diyarbakır 2"]
SIZES = [i * 1.25 for i in range(80)]
CASES = [
    ([200, 503], 503, ["503", " 503\n", "503.0", "５０３", [503], ["503"]]),
    ([200, 503], 201, ["201", " 201", [201]]),
    (["200", "503"], "503", [503, 503.0, "503 "]),
    (["200", "ok", "late"], "200", [200, [200]]),
    (["1.5", "1.5.2", "v 2", "7"], "1.5", [1.5]),
    ([True, False], True, ["true", "TRUE ", 1, 1.0, "1", [True]]),
    ([True, False], False, ["False", 0]),
    ([0, 1], 1, [True, "true", ["True"]]),
    (["true", "false"], "false", [False, 0, "FALSE"]),
    (["red", "blue"], "red", ["Red", "\tred\xa0", ["RED"]]),
    (TOWNS, TOWNS[0], [decomposed(TOWNS[0]), "ÉVORA\xa0SUL", " évora sul", [TOWNS[0]]]),
    (TOWNS, TOWNS[1], [TOWNS[1].upper()]),
    (TOWNS, TOWNS[2], [TOWNS[2].upper()]),
    (list(map(decomposed, TOWNS)), decomposed(TOWNS[0]), [TOWNS[0]]),
    (SIZES, 2.5, ["2.5", "\xa02.5 ", [2.5], [" 2.5"]]),
    ([*SIZES, "N/A"], "N/A", ["n/a", " N/A"]),
    (["2024-03-01T10:00:00Z", "2024-05-01"], "2024-05-01", [" 2024-05-01\n", ["2024-05-01"]]),
    ([[1.5, 2], [3, 4.5]], [1.5, 2], [["1.5", " 2"], [[1.5, 2]]]),
    ([[1.5], [2.5]], [1.5], [1.5, "1.5"]),
    ([["red"], ["red", "blue"]], ["red"], ["red", "RED", [["red"]]]),
    ([{"k": 1.5}, {"k": 2.5}], {"k": 1.5}, [[{"k": 1.5}], {"k": "1.5 "}]),
    ([True, "red", {"k": 1}], True, ["true", 1, [True]]),
    ([True, 2.5, 3.5], 2.5, ["2.5", [2.5]]),
    ([True, 2.5, 3.5], True, ["true"]),
]


@pytest.mark.parametrize("rules", [jm.RULES, jm.RICH_RULES], ids=["plain", "rich"])
@pytest.mark.parametrize(("values", "seen", "others"), CASES, ids=ascii)
def test_a_new_spelling_reads_as_the_one_that_was_seen(values, seen, others, rules):
    extractor = trained(values, rules)
    assert read(extractor, *others, seen) == read(extractor, *[seen] * (len(others) + 1))
    assert all(read(extractor, other) == read(extractor, seen) for other in others)


@pytest.mark.parametrize(
    "values",
    [[True, 1, "true"], ["US", "us", " us"], ["é x", decomposed("é x")], ["007", "7", "x"]],
    ids=ascii,
)
def test_spellings_that_were_seen_side_by_side_stay_apart(values):
    x = read(trained(values), *values)
    assert all(x[i] != x[j] for i in range(len(x)) for j in range(i))


def test_a_spelling_too_rare_for_the_vocabulary_stays_apart_too(tmp_path):
    jm.save(trained(["New York"] * 9 + ["NEW YORK", True, True, "true"], times=1), tmp_path / "e")
    extractor = jm.load(tmp_path / "e")
    assert read(extractor, "NEW YORK") != read(extractor, "New York")
    assert read(extractor, " New York") == read(extractor, "New York")
    assert read(extractor, "true") != read(extractor, True)


def test_a_branch_keeps_the_strings_that_it_reads():
    kinds = {"boolean": jm.ExtractCategorical([True]), "string": jm.ExtractScalar()}
    union = with_respelling(jm.ExtractUnion(kinds), ())
    assert union.decode(union.batch(["1", " 2", "True"], strict=True)) == ["1", "2", True]


def test_a_spelling_of_two_values_is_neither():
    extractor = trained(["US", "us"])
    assert read(extractor, "Us") == read(extractor, "France")
    assert read(extractor, " us") == read(extractor, "us")


def test_prose_and_rare_strings_have_the_same_words_in_any_spelling():
    texts = [f"Crème brûlée, {'très ' * (i % 40)}bon n{i}" for i in range(80)]
    extractor = trained(texts)
    assert read(extractor, *(f" {decomposed(t).upper()}" for t in texts)) == read(extractor, *texts)


@pytest.mark.parametrize(
    ("values", "other"), [(SIZES, True), ([1, 2, 3], [1, 2]), (TOWNS[:2], 5), (SIZES, ["x"])]
)
def test_what_spells_nothing_that_was_seen_is_still_reported(values, other):
    with pytest.raises(jm.MismatchError):
        read(trained(values), other)


def test_a_tree_built_by_hand_respells_only_if_asked():
    assert jm.ExtractCategorical(["a"])("A") == jm.ExtractCategorical(["a"])("b")
    assert jm.ExtractCategorical(["a"], respell=True)("A") == jm.ExtractCategorical(["a"])("a")
    given = {"v": jm.ExtractCategorical(["a"])}
    assert not jm.suggest_extractor(jm.infer_schema([{"v": "a"}]), overrides=given)["v"].respell


def test_arrow_and_kept_inputs():
    extractor, docs = trained(["red", "blue"]), [{"v": "RED"}, {"v": None}, {"v": "blue"}]
    assert extractor.batch(pa.Table.from_pylist(docs)) == read(extractor, "red", None, "blue")
    assert extractor.batch(docs, keep_input=True)["v"].metadata == ["RED", None, "blue"]


@pytest.mark.filterwarnings("ignore::jsonmill.MismatchWarning")
@given(extractors, documents, st.booleans())
def test_a_batch_is_its_documents_joined(extractor, docs, keep):
    extractor = with_respelling(extractor, ())
    docs = [*docs, *([doc] for doc in docs), " X", "TRUE", "1 "]
    alone = [extractor(doc, keep_input=keep) for doc in docs]
    assert extractor.batch(docs, keep_input=keep) == jm.catobs(alone)


@given(extractors, st.lists(json_values, max_size=2))
def test_the_laws(extractor, samples):
    jm.testing.check_extractor(with_respelling(extractor, ()), samples)
