"""What each built-in extractor gives."""

import attrs
import numpy as np
import pytest

import jsonmill as jm

SCALAR, STRING = jm.ExtractScalar(), jm.ExtractString()


def column(node):
    return [row[0] if present else None for row, present in zip(node.to_dense(), node.present)]


def test_a_scalar_is_scaled_in_float64_and_clipped_to_float32():
    node = jm.ExtractScalar(1.7e12, 0.5).batch([1.7e12 + 1, "1700000000004", 1e300, -(10**400)])
    largest = np.finfo(np.float32).max
    assert node.data.dtype == np.float32
    assert column(node) == [0.5, 2, largest, -largest]


def test_placeholders_are_missing_and_not_reported():
    node = jm.ExtractScalar(na_values=["N/A", -1]).batch([0, "N/A", -1, "-1.0"], strict=True)
    assert column(node) == [0, None, None, None]
    assert jm.ExtractScalar(na_values=-1) == jm.ExtractScalar(na_values=[-1])


@pytest.mark.parametrize("value", [True, "007", "1_2", " 1", "0x10", "١", "inf", [1], {}, b"1"])
def test_a_scalar_reads_only_numbers_and_decimal_literals(value):
    with pytest.warns(jm.MismatchWarning, match="expected a number"):
        assert SCALAR(value) == SCALAR(None)


def test_categories_keep_kinds_apart():
    extractor = jm.ExtractCategorical([1, True, "1", 1.0, 2**63, 2**63 + 1])
    node = extractor.batch([1.0, True, "1", 2**63, 2**63 + 1, 0, False, None])
    assert np.asarray(node.data)[node.present].tolist() == [0, 1, 2, 3, 4, 5, 5]
    assert jm.ExtractCategorical([1]) != jm.ExtractCategorical([True])


@pytest.mark.parametrize("kind", [set, frozenset, np.array, iter])
def test_categories_come_in_a_fixed_order_from_any_collection(kind):
    assert jm.ExtractCategorical(kind(list("abcdefg"))).categories == tuple("abcdefg")


def test_an_empty_string_differs_from_a_missing_one():
    assert STRING("") != STRING(None)


def test_a_sentence_is_split_at_any_white_space():
    words = jm.ExtractSentence().batch([" to\tbe\u2003or\n", "", None])
    assert words == jm.ExtractArray(STRING).batch([["to", "be", "or"], [], []])
    numbers = jm.ExtractSentence(SCALAR)("1 2.5")
    assert column(numbers.data) == [1, 2.5]


def test_a_vector_scales_each_position():
    node = jm.ExtractVector(2, [1, 10], [1, 0.5]).batch([[2, 14], [None, "12"], [None, None], None])
    assert node.to_dense().tolist() == [[1, 2], [0, 1], [0, 0], [0, 0]]
    assert node.present.tolist() == [True, True, False, False]


@pytest.mark.parametrize("value", [[1, 2, 3], [1], [], [1, "x"], [[1, 2], 3], 1])
def test_a_vector_is_never_cut_or_filled(value):
    with pytest.warns(jm.MismatchWarning, match=r"\$: 1 value, first in document 1.*2 numbers"):
        node = jm.ExtractVector(2).batch([[1, 2], value, [3, 4]])
    assert node == jm.ExtractVector(2).batch([[1, 2], None, [3, 4]])


def test_a_date_is_a_trend_and_cycles():
    days = jm.ExtractDatetime(center=1704153600, scale=1 / 86400)
    start, noon, next_week = days.batch(["2024-01-02", "2024-01-02T12:00", "2024-01-09"]).to_dense()
    assert [start[0], noon[0], next_week[0]] == [0, 0.5, 7]
    assert (start[4], noon[4]) == (1, -1)
    assert np.allclose(start[[1, 2, 4, 5]], next_week[[1, 2, 4, 5]])
    milliseconds = jm.ExtractDatetime("ms", 1704153600e3)
    assert milliseconds("2024-01-02T00:00:00.25Z") == milliseconds(1704153600250)


def test_bins_rise_through_their_edges():
    node = jm.ExtractBins([0, 10, 30]).batch([-1e308, 5, 25, 1e308])
    assert node.to_dense().tolist() == [[-1, -1], [0, -1], [1, 0.5], [1, 1]]


def test_an_array_keeps_null_items_and_takes_a_lone_value_as_one():
    node = jm.ExtractArray(SCALAR).batch([[1, None, 3], 4, None, [], (5,)])
    assert node.lengths.tolist() == [3, 1, 0, 0, 1]
    assert column(node.data) == [1, None, 3, 4, 5]


def test_a_map_reads_keys_and_values_but_not_the_excluded():
    extractor = jm.ExtractMap(STRING, SCALAR, exclude=["total", 7])
    node = extractor.batch([{"u1": 3, "total": 7, "u2": None}, {"total": 0}, {5: 1, 7: 1}])
    assert node.lengths.tolist() == [2, 0, 1]
    assert node.data["key"] == STRING.batch(["u1", "u2", "5"])
    assert column(node.data["value"]) == [3, None, 1]


def test_the_rest_of_a_dict_reads_only_its_other_keys():
    rest = jm.ExtractMap(STRING, SCALAR)
    node = jm.ExtractDict({"id": SCALAR, "*": SCALAR}, rest)({"id": 1, "*": 2, "u": 3})
    assert dict(node.children) == {"id": SCALAR(1), "*": SCALAR(2), "**": rest({"u": 3})}


def test_rare_fields_among_many_are_read_like_common_ones():
    extractor = jm.ExtractDict({f"k{i}": SCALAR for i in range(40)})
    node = extractor.batch([{"k3": 1}, None, {"k39": 2, "other": 0}, {"k3": 3}])
    assert (column(node["k3"]), column(node["k39"])) == ([1, None, None, 3], [None, None, 2, None])


def test_a_value_fills_the_branch_of_its_kind_alone():
    union = jm.ExtractUnion({"number": SCALAR, "string": STRING, "array": jm.ExtractArray(SCALAR)})
    node = union.batch([1, "2", [3], None])
    assert column(node["number"]) == [1, None, None, None]
    assert node["string"].present.tolist() == [False, True, False, False]
    assert node["array"].lengths.tolist() == [0, 0, 1, 0]


def test_extractors_are_frozen_and_compare_without_their_reasons():
    assert SCALAR.because("why not") == SCALAR != jm.ExtractScalar(1)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        SCALAR.center = 1


@pytest.mark.parametrize(
    "build",
    [
        lambda: jm.ExtractArray(jm.ExtractScalar),
        lambda: jm.ExtractDict({1: SCALAR}),
        lambda: jm.ExtractDict([SCALAR]),
        lambda: jm.ExtractDict({}, rest=SCALAR),
        lambda: jm.ExtractUnion({"integer": SCALAR}),
        lambda: jm.ExtractCategorical("abc"),
        lambda: jm.ExtractCategorical([None]),
        lambda: jm.ExtractScalar(scale=np.inf),
        lambda: jm.ExtractString(n=0),
        lambda: jm.ExtractVector(2, center=[1, 2, 3]),
        lambda: jm.ExtractDatetime("days"),
        lambda: jm.ExtractBins([2, 1]),
    ],
)
def test_bad_settings_are_refused_at_once(build):
    with pytest.raises((TypeError, ValueError)):
        build()


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: jm.ExtractDatetime("days"), r"^'unit' of ExtractDatetime .* not 'days'$"),
        (lambda: jm.ExtractWordPiece("a.txt"), r"^'tokenizer' .* WordPieceTokenizer, not 'a.txt'$"),
        (lambda: jm.ExtractString(2.5), r"^'n' of ExtractString must be of type int, not 2.5$"),
    ],
)
def test_a_wrong_setting_gets_one_plain_sentence(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_settings_may_be_numpy_integers():
    assert jm.ExtractString(*np.array([3, 256, 2053])) == STRING
