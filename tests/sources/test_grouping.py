"""Documents from rows."""

import datetime
import gc
import io
import json
import os
import warnings
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jsonmill as jm

KEYS = st.sampled_from([None, 1, 1.0, "1", 2, "02", "a", True])
ROWS = st.lists(st.fixed_dictionaries({"k": KEYS, "t": st.integers(0, 3)}), max_size=12)


def same(one, other):
    spell = {"1.0": "1"}.get
    return None not in (one, other) and spell(str(one), str(one)) == spell(str(other), str(other))


def order(values, **options):
    rows = [{"k": 0, "t": value, "n": n} for n, value in enumerate(values)]
    return [row["n"] for row in next(iter(jm.group(rows, "k", order_by="t", **options)))["rows"]]


@pytest.mark.filterwarnings("ignore::jsonmill.SkippedWarning")
@settings(max_examples=15)
@given(ROWS, ROWS)
def test_they_agree_with_plain_loops(parents, children):
    parents, children = ([*each, {"k": "z", "t": 1}] for each in (parents, children))
    ordered = sorted(children, key=lambda row: row["t"])
    nested = [
        p | {"c": [c for c in ordered if same(p["k"], c["k"]) and c["t"] < p["t"]]} for p in parents
    ]
    found = jm.nest(parents, children, "k", "c", before="t", order_by="t")
    assert repr(list(found)) == repr(nested)
    groups = []
    for key in (row["k"] for row in children if row["k"] is not None):
        if not any(same(key, each["k"]) for each in groups):
            groups.append({"k": key, "rows": [row for row in children if same(key, row["k"])]})
    assert repr(list(jm.group(children, "k"))) == repr(groups)


def test_values_come_through_unchanged():
    values = [1, 1.0, "1", True, None, [], {}, {"a": [1, "x"]}, 2**70 + 1, "a\ud83d", 'é\n"', 1e300]
    rows = [{"k": 2**70 + 1, "v": value} for value in values] + [{"k": str(2**70 + 1)}]
    for source in (rows, iter(rows), jm.read(io.StringIO(json.dumps(rows)))):
        assert repr(list(jm.group(source, "k"))) == repr([{"k": 2**70 + 1, "rows": rows}])


def test_python_values_and_tables_are_read_as_anywhere_else():
    row = {"k": np.int64(1), "a": Decimal("1.5"), "b": datetime.date(2024, 1, 2), "c": {3: (4,)}}
    plain = {"k": 1, "a": 1.5, "b": "2024-01-02", "c": {"3": [4]}}
    found = jm.nest(pa.table({"id": [1.0, None]}), [row], on=("id", "k"))
    assert list(found) == [{"id": 1.0, "rows": [plain]}, {"rows": []}]
    with pytest.raises(jm.ReadError, match=r"\$\.v holds .* no JSON counterpart"):
        jm.group([{"k": 1, "v": b"\xff"}], "k")


def test_keys_of_several_fields_keep_their_paths():
    rows = [{"a": {"x": x, "y": {"id": 1}}, 'b"': b} for x, b in ["pq", "pr", "pq"]]
    groups = jm.group(rows, ["a.x", "['b\"']", "a.y"], "it's")
    assert list(groups) == [rows[0] | {"it's": rows[::2]}, rows[1] | {"it's": rows[1:2]}]
    found = jm.nest([{"m": "p", "n": "r"}], rows[1:2], on=(["m", "n"], ["a.x", 'b"']))
    assert next(iter(found))["rows"] == rows[1:2]


@pytest.mark.parametrize(
    "ascending",
    [
        [-1.5, "2", 9, "10", 1e3],
        [2**62, 2**62 + 1, str(2**62 + 2), 2**80, 2**80 + 1],
        [1_700_000_000 * 10**9 + n for n in (0, 1, 2, 999, 1000)],
        ["2024-01-02T05:00:00+03:00", "2024-01-02T03:00:00Z", "2024-01-02T03:00:00.000000001Z"],
        ["1500-01-01", "2024-01-02", 1704157200, 1704157201000, "Tue, 02 Jan 2024 02:00:00 GMT"],
        ["02/01/2024", "13/01/2024", "01/02/2024"],
        ["01/02/2024", "01/13/2024", "02/01/2024"],
    ],
)
def test_times_and_numbers_sort_by_their_meaning(ascending):
    assert order(ascending[::-1]) == list(range(len(ascending)))[::-1]


def test_what_cannot_be_ordered():
    with pytest.warns(jm.SkippedWarning, match="2 of 4 rows have no time .* come last"):
        assert order([None, 5, "N/A", 3]) == [3, 1, 0, 2]
    with pytest.raises(jm.ReadError, match="day or the month"):
        order(["01/02/2024", "02/01/2024"])
    with pytest.raises(jm.ReadError, match="no times or numbers, but 'soon'"):
        order(["soon"])


def test_nothing_from_the_future_leaks_in():
    times = [1704153599999, "2024-01-02T01:00:00+01:00", 1704153600 * 10**9, 1704153601, None]
    parents = [{"k": 1, "as_of": "2024-01-02"}, {"k": 1}]
    with pytest.warns(jm.SkippedWarning) as caught:
        found = jm.nest(parents, [{"k": 1, "t": t} for t in times], "k", before=("as_of", "t"))
    assert [each["rows"] for each in found] == [[{"k": 1, "t": times[0]}], []]
    assert [str(each.message)[:14] for each in caught] == ["1 of 2 parents", "1 of 5 childre"]


def test_years_are_not_taken_for_seconds_before_every_date():
    with pytest.raises(jm.ReadError, match="such as 2025, which do not seem to be times"):
        jm.nest([{"k": 1, "t": "2024-01-02"}], [{"k": 1, "t": 2025}], "k", before="t")


def test_a_list_of_paths_is_one_key_on_both_sides():
    rows = [{"a": 1, "b": 2}, {"a": 2, "b": 1}]
    assert list(jm.nest(rows, rows, ["a", "b"])) == [row | {"rows": [row]} for row in rows]


@pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
def test_the_rows_copies_of_the_label_and_the_group_are_no_features():
    events = [
        {"visit": n // 2, "owner": f"p{n // 12}", "ill": n % 4 < 2, "cause": n % 4 < 2, "id": n % 5}
        for n in range(96)
    ]
    visits = jm.group(events, ["visit", "owner", "ill"], "events")
    notes = [{"owner": f"p{n}", "id": n % 2} for n in range(8)]
    docs = [{"id": doc.pop("owner"), **doc} for doc in jm.nest(visits, notes, "owner", "notes")]
    fitted = jm.JsonClassifier(learners=["linear"]).fit(docs, "ill", groups="id")
    read = {leaf.path for leaf in jm.leaves(fitted.extractor_.batch(docs))}
    assert not read & {"$.events[*].ill", "$.events[*].owner", "$.notes[*].owner"}
    assert read >= {"$.events[*].cause", "$.events[*].id", "$.notes[*].id"}


def test_a_placeholder_does_not_hide_the_units():
    children = [{"k": 1, "t": t} for t in (0, 1704153599, 1704153601)]
    (found,) = jm.nest([{"k": 1, "t": 1704153600_000}], children, "k", before="t")
    assert found["rows"] == children[:2]


def test_rows_that_match_nothing():
    with pytest.warns(jm.SkippedWarning, match="2 of 3 children match no parent"):
        jm.nest([{"k": 1}, {"k": None}], [{"k": 1}, {"k": None}, {"k": 2}], "k")
    with pytest.warns(jm.SkippedWarning, match=r"2 of 3 rows have no value at \$\.k"):
        assert len(list(jm.group([{"k": 1}, {}, 7], "k"))) == 1
    with pytest.raises(jm.ReadError, match=r"no child matches.*'7'.*'007'"):
        jm.nest([{"k": 7}], [{"k": "007"}], "k")


@pytest.mark.parametrize(
    "call, error, cause",
    [
        (lambda rows: jm.group(rows, "hots"), jm.PathError, r"mean \$\.host"),
        (lambda rows: jm.group(rows, "host", order_by="tz"), jm.PathError, r"mean \$\.ts"),
        (lambda rows: jm.group(rows, "host[*]"), jm.PathError, "one value in each row"),
        (lambda rows: jm.group(rows, "host", "host"), ValueError, "another name"),
        (lambda rows: jm.group(rows, "none"), jm.ReadError, "no row has a value"),
        (lambda rows: jm.group([], "host"), jm.ReadError, "no rows"),
        (lambda rows: jm.nest(rows, rows, "host", "ts"), jm.ReadError, "already"),
        (lambda rows: jm.nest([3], rows, "host"), jm.ReadError, "must be an object"),
    ],
)
def test_slips(call, error, cause):
    with pytest.raises(error, match=cause):
        call([{"host": "a", "ts": 1, "none": None}])


def test_many_rows_chain_and_go_to_workers(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("jsonmill.sources.grouping.staging._ROW_GROUP_BYTES", 1 << 16)
    events = [{"user": n % 700, "t": -n, "pad": "x" * 500} for n in range(21_000)]
    users = [{"id": n, "pad": "y" * 600} for n in range(1400)]
    with warnings.catch_warnings(action="error"):
        sessions = jm.group(events, "user", "events", order_by="t")
        found = jm.nest(users, sessions, ("id", "user"), "sessions")
    expected = [{"user": n, "events": events[n::700][::-1]} for n in range(700)]
    assert list(found) == [u | {"sessions": expected[n : n + 1]} for n, u in enumerate(users)]
    assert len(list(found.parts())) > 1
    assert jm.infer_schema(found, n_jobs=2) == jm.infer_schema(found)
    del sessions, found
    gc.collect()
    assert not [name for name in os.listdir(tmp_path) if name.startswith("jsonmill")]
