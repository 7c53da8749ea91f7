import datetime as dt
import json
import random

import pytest
from hypothesis import given

import jsonmill as jm
from tests.strategies import documents

DOCUMENTS = documents.filter(len)


def diff(old, new):
    return jm.infer_schema(old).diff(jm.infer_schema(new))


def changes(old, new):
    return {sort: list(paths) for sort, paths in diff(old, new).to_json().items() if paths}


def changes_but_numbers(old, new):
    return {sort: paths for sort, paths in changes(old, new).items() if sort != "changed_numbers"}


def users(start, stop, value=1.5):
    return [{"day": "mon", f"u{i}": value} for i in range(start, stop)]


def sometimes(share, count, seed=0):
    draw = random.Random(seed).random
    return [{f"k{c}": 1.5 for c in "abcdefghij" if draw() >= share} for _ in range(count)]


def test_each_sort_of_change_is_found():
    old = [{"gone": {"x": 1}, "port": 1.5, "note": "a", "proto": "tcp"}] * 100
    new = [{"fresh": {"y": [1]}, "port": "http", "note": n, "proto": "quic"} for n in ("a", None)]
    assert diff(old, new * 50).to_json() == {
        "new_paths": {"$.fresh": 100},
        "vanished_paths": {"$.gone": 100},
        "changed_types": {"$.port": {"old": {"number": 100}, "new": {"string": 100}}},
        "changed_missing": {"$.note": {"old": 0.0, "new": 0.5}},
        "unseen_categories": {
            "$.proto": {"count": 100, "share": 1.0, "distinct": 1, "values": ["quic"]}
        },
        "changed_numbers": {},
        "changed_categories": {},
    }


@given(DOCUMENTS)
def test_the_same_documents_have_not_drifted(docs):
    assert not diff(docs, docs[::-1] * 2)
    assert repr(diff(docs, docs)) == "No drift"


@given(DOCUMENTS, DOCUMENTS)
def test_a_part_holds_nothing_that_is_new_to_the_whole(some, others):
    found = diff(some + others, some)
    assert not found.new_paths and not found.unseen_categories


@given(DOCUMENTS, DOCUMENTS)
def test_any_diff_is_plain_json_and_leaves_the_schemas_alone(old, new):
    schemas = jm.infer_schema(old), jm.infer_schema(new)
    found = schemas[0].diff(schemas[1])
    assert json.loads(json.dumps(found.to_json(), allow_nan=False)) == found.to_json()
    assert bool(found) == (repr(found) != "No drift")
    assert schemas == (jm.infer_schema(old), jm.infer_schema(new))


@pytest.mark.parametrize("count", [10, 100, 2000])
def test_sampling_noise_is_not_drift(count):
    old = jm.infer_schema(sometimes(0.3, 1000))
    assert not any(old.diff(jm.infer_schema(sometimes(0.3, count, seed))) for seed in range(1, 11))


@pytest.mark.parametrize(("before", "after"), [(0.3, 0.45), (0, 0.02)])
def test_a_real_change_of_a_missing_rate_is_drift(before, after):
    assert len(diff(sometimes(before, 2000), sometimes(after, 2000, 1)).changed_missing) == 10


def test_the_items_of_two_documents_are_not_a_thousand_witnesses():
    old, new = [[{"a": 1}] * 500, [{}] * 500], [[{"a": 1}] * 900, [{}] * 100]
    assert not diff(old, new)
    assert changes(old * 50, new * 50) == {"changed_missing": ["$[*].a"]}


def test_a_rare_key_that_was_not_drawn_has_not_vanished():
    old = [{"a": 1}] * 990 + [{"a": 1, "rare": 1}] * 10
    assert not diff(old, [{"a": 1}] * 20)
    assert changes(old, [{"a": 1}] * 5000) == {"vanished_paths": ["$.rare"]}
    assert changes([{"a": 1, "b": 1}], [{"a": 1}]) == {"vanished_paths": ["$.b"]}


def test_items_come_and_go():
    assert changes([{"a": []}] * 20, [{"a": [1]}] * 20) == {"new_paths": ["$.a[*]"]}
    assert changes([{"a": [1]}] * 20, [{"a": []}] * 20) == {"vanished_paths": ["$.a[*]"]}


def test_only_categories_can_be_unseen():
    old = [{"id": f"name {i}", "size": i, "x": i % 3 + 0.5, "code": 200} for i in range(200)]
    new = [{"id": f"other {i}", "size": -i, "x": 9.5, "code": 503} for i in range(200)]
    assert changes(old, new)["unseen_categories"] == ["$.code"]


@pytest.mark.parametrize("count", [300, 10_000], ids=["exact", "spilled"])
@pytest.mark.parametrize("spell", [float, str])
def test_numbers_in_another_unit_have_changed(spell, count):
    def prices(unit, seed):
        draw = random.Random(seed).random
        return [{"price": spell(unit * draw())} for _ in range(count)]

    found = diff(prices(1, 0), prices(100, 1))
    assert found.changed_numbers["$.price"]["new"] == pytest.approx([25, 50, 75], abs=8)
    assert "$.price: quartiles 0.2" in repr(found) and not found.changed_categories
    assert not any(diff(prices(1, 0), prices(1.03, seed)) for seed in range(1, 4))


def test_a_summary_that_lumps_numbers_together_is_no_change():
    draw = random.Random(0).random
    values = [1000 + draw() if i % 2 else 10 ** (60 * draw()) for i in range(21_000)]
    assert not diff(values[:20_000], values[20_000:]) and not diff(values[20_000:], values[:20_000])


def test_the_shares_of_categories_have_changed():
    def mix(share, seed):
        draw = random.Random(seed).random
        return [
            {"os": "ios" if draw() < share else "web", "paid": draw() < share} for _ in range(400)
        ]

    found = diff(mix(0.2, 0), mix(0.6, 1))
    assert found.changed_categories["$.os"]["distance"] == pytest.approx(0.4, abs=0.08)
    assert found.changed_categories["$.paid"]["new"].keys() == {"true", "false"}
    assert not any(diff(mix(0.2, 0), mix(0.2, seed)[: 20 * seed]) for seed in range(1, 20))


def decimals(count, start=0):
    return [str(i + 0.5) for i in range(start, start + count)]


def dates(count, start=0):
    first = dt.datetime(2024, 1, 1)
    return [(first + dt.timedelta(hours=i)).isoformat() for i in range(start, start + count)]


def vectors(count, start=0, length=2):
    return [[i + 0.5] * length for i in range(start, start + count)]


@pytest.mark.parametrize("count", [400, 20_000], ids=["exact", "spilled"])
@pytest.mark.parametrize(
    ("old", "later", "before", "after"),
    [
        (decimals, lambda i: "N/A", "numeric string", "string"),
        (decimals, lambda i: f"{i},5", "numeric string", "string"),
        (dates, lambda i: "01/02/2024", "date", "string"),
        (dates, lambda i: str(i), "date", "string"),
        (vectors, lambda i: [i + 0.5, 1.5, 2.5], "array of 2", "array of 3"),
    ],
)
def test_values_that_the_earlier_extractor_cannot_read(old, later, before, after, count):
    old, new = [{"a": v} for v in old(count)], [{"a": later(i)} for i in range(count)]
    assert diff(old, new).changed_types == {"$.a": {"old": {before: count}, "new": {after: count}}}
    assert f"$.a: {before} → {after}" in repr(diff(old, new))
    assert changes_but_numbers(old, old + new) == {"changed_types": ["$.a"]}


@pytest.mark.parametrize("count", [400, 20_000], ids=["exact", "spilled"])
def test_placeholders_that_spread_or_give_way_to_other_text(count):
    old = decimals(count) + ["N/A"] * 40
    assert diff(old, decimals(count) + ["N/A"] * count).changed_types["$"] == {
        "old": {"numeric string": count, "placeholder": 40},
        "new": {"numeric string": count, "placeholder": count},
    }
    assert "string" in diff(old, decimals(count) + ["1,5"] * 40).changed_types["$"]["new"]


@pytest.mark.parametrize(
    ("wrap", "path"),
    [
        (lambda i, value: [value, "N/A"][: 1 + i % 2], "$[*]"),
        (lambda i, value: {f"u{i}": value}, "$.*"),
        (lambda i, value: value if i % 2 else {"b": True}, "$"),
        (lambda i, value: value if i % 2 else i + 0.5, "$"),
    ],
    ids=["array", "map", "union", "among numbers"],
)
def test_unreadable_values_are_found_wherever_they_are(wrap, path):
    old, new = ([wrap(i, f"{i}{mark}5") for i in range(400)] for mark in ".,")
    assert changes(old, new)["changed_types"] == [path]


def test_the_lengths_that_replace_a_vector_are_cut_short():
    found = diff(vectors(400), [[1.5] * (1 + i % 50) for i in range(400)]).changed_types["$"]
    assert len(found["new"]) == 5 and sum(found["new"].values()) == 400


def test_forms_that_the_earlier_extractor_does_not_need_are_not_drift():
    assert not diff([f"{i},5" for i in range(400)], decimals(400))
    assert not changes_but_numbers(vectors(200) + vectors(200, length=3), vectors(400, length=4))


@pytest.mark.parametrize("counts", [(400, 400), (400, 30_000), (30_000, 400), (30_000, 30_000)])
@pytest.mark.parametrize("share", [0, 0.002, 0.03, 0.3])
@pytest.mark.parametrize(
    ("values", "gap"),
    [(decimals, "N/A"), (decimals, "unknown"), (decimals, "-1e9"), (dates, ""), (vectors, [])],
)
def test_two_samples_are_read_alike(values, gap, share, counts):
    draw = random.Random(0).random
    old, new = (
        [gap if draw() < share else value for value in values(count, start)]
        for count, start in zip(counts, (0, 50_000))
    )
    assert not changes_but_numbers(old, new)


@pytest.mark.parametrize("spell", [int, str])
def test_new_numbers_beside_a_few_codes_are_not_unseen_categories(spell):
    old, new = ([spell(n) for n in [80] * 100 + [*range(s, s + 300)]] for s in (1000, 1300))
    assert not changes_but_numbers(old, new)
    assert changes_but_numbers([spell(80)] * 100, new) == {"unseen_categories": ["$"]}


def test_a_flood_of_unseen_values_is_counted_and_cut_short():
    unseen = diff(["a"] * 9, [f"v{i}" for i in range(20_000)]).unseen_categories["$"]
    assert unseen["count"] == 20_000 and len(unseen["values"]) == 20


@pytest.mark.parametrize("few", [users(5, 6), users(9000, 9003), users(9000, 9300)])
def test_a_map_on_one_side_gives_no_false_paths(few):
    assert not diff(users(0, 6000), few)
    assert not diff(few, users(0, 6000))


def test_two_samples_show_a_map_that_neither_does():
    old, new = ([{f"REF{i}": {"t": 1.5}} for i in range(s, s + 4)] for s in (0, 4))
    assert jm.infer_schema(old).rest is None
    assert not diff(old, new)


def test_drift_inside_and_beside_a_map_is_found():
    old = users(0, 300)
    assert changes(users(0, 300, {"a": 1}), users(900, 902, {"a": 1, "b": 2})) == {
        "new_paths": ["$.*.b"]
    }
    assert changes(old, [doc | {"total": 2.5} for doc in old]) == {"new_paths": ["$.total"]}
    assert changes([doc | {"total": 2.5} for doc in old], old) == {"vanished_paths": ["$.total"]}


def test_a_field_that_fades_into_a_map_is_found():
    old = [doc | {"total": 1.5} for doc in users(0, 300)]
    assert changes(old, old[:3] + users(3, 300)) == {"changed_missing": ["$.total"]}


def test_lone_values_on_one_side_give_no_false_paths():
    lone, listed = [{"a": {"b": "x"}}] * 30, [{"a": [{"b": "x"}]}] * 30
    assert not diff(lone + listed[:1], lone)
    for old, new in [(lone, lone + listed), (lone, listed), (listed, lone), (listed + lone, lone)]:
        assert changes(old, new) == {"changed_types": ["$.a"]}
    later = [{"a": {"b": "y"}}] * 30
    assert changes(lone + listed[:1], later) == {"unseen_categories": ["$.a[*].b"]}


def test_subtrees_can_be_compared():
    old, new = jm.infer_schema([{"a": {"b": 1}}]), jm.infer_schema([{"a": {"b": 1, "c": 1}}])
    assert old["a"].diff(new["a"]).new_paths == {"$.a.c": 1}


def test_the_text_is_bounded_and_safe():
    found = diff([{"a": 1}] * 10, [{"\x1b[2J" + "k" * 500 + f"{i}": 1 for i in range(300)}] * 10)
    lines = repr(found).splitlines()
    assert len(lines) <= 60 and all(line.isprintable() and len(line) < 160 for line in lines)
    assert "Vanished paths" in lines and len(found.to_text(None).splitlines()) == 303


def test_slips_are_refused():
    with pytest.raises(jm.SchemaError, match="second schema saw no documents"):
        diff([1], [])
    with pytest.raises(TypeError, match="infer_schema"):
        jm.infer_schema([1]).diff([1])


@pytest.mark.parametrize("name", ["cord", "mdn_css", "monsters", "scoop"])
def test_a_few_real_documents_have_not_drifted_from_their_file(data_folder, name):
    docs = list(jm.read(data_folder / f"{name}.jsonl.gz"))
    assert not diff(docs, random.Random(0).sample(docs, 5))
