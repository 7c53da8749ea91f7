import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonmill as jm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
floats = st.floats(allow_nan=False, allow_infinity=False)


def test_each_column_rises_from_minus_one_to_one_across_its_bin():
    x = jm.ExtractBins([0, 10, 30]).batch([-5, 0, 5, 10, "25", 30, 10**400])
    expected = [[-1, -1], [-1, -1], [0, -1], [1, -1], [1, 0.5], [1, 1], [1, 1]]
    assert x.to_dense().tolist() == expected


def test_missing_values_placeholders_and_mismatches():
    with pytest.warns(jm.MismatchWarning, match="2 values"):
        x = jm.ExtractBins([0, 1], na_values=["N/A", -1]).batch([None, "N/A", -1, "x", True, 1])
    assert x.present.tolist() == [False] * 5 + [True]
    assert x.data.tolist() == [[0]] * 5 + [[1]]


@given(st.sets(floats, min_size=2, max_size=5), st.lists(floats, min_size=1))
def test_any_edges_give_bounded_columns_that_never_fall(edges, numbers):
    dense = jm.ExtractBins(sorted(edges)).batch(sorted(numbers)).to_dense()
    assert (np.abs(dense) <= 1).all() and (np.diff(dense, axis=0) >= 0).all()


def test_the_widest_bin():
    extractor = jm.ExtractBins([-sys.float_info.max, sys.float_info.max])
    assert extractor.batch([0, sys.float_info.max]).to_dense().tolist() == [[0], [1]]


@pytest.mark.parametrize("edges", [[], [1], [1, 1], [2, 1], [0, np.inf], [0, np.nan]])
def test_edges_are_checked(edges):
    with pytest.raises(ValueError, match=r"rising|finite"):
        jm.ExtractBins(edges)


def test_the_rich_rules_put_edges_at_the_quantiles(tmp_path):
    numbers = np.random.default_rng(0).lognormal(0, 3, 400).tolist()
    bins = jm.suggest_extractor(jm.infer_schema(numbers), rules=jm.RICH_RULES).children["bins"]
    counts, _ = np.histogram(numbers, bins.edges)
    # Sevenths, with the outer third of each end set apart.
    assert counts.tolist() == [19, 38, 57, 57, 57, 57, 57, 38, 20]
    jm.save(bins, tmp_path / "bins.jm")
    assert jm.load(tmp_path / "bins.jm") == bins
