"""What values mean, through the suggested extractor: times, amounts, addresses, JSON and rows."""

import json
import pickle
import random
import string
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import jsonmill as jm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def suggested(values, rules=jm.RULES):
    extractor = jm.suggest_extractor(jm.infer_schema(values), rules=rules).fit(values)
    extractor.batch(values, strict=True)
    return extractor


def moments(count, hours=20_000):
    r = random.Random(0)
    start = datetime(2021, 3, 1, tzinfo=UTC)
    return [start + timedelta(seconds=r.randrange(hours * 3600)) for _ in range(count)]


def view(node, name):
    return node.children.get(name, node) if isinstance(node, jm.ProductNode) else node


SPELLINGS = {
    "iso": datetime.isoformat,
    "seconds": datetime.timestamp,
    "quoted milliseconds": lambda t: str(int(t.timestamp()) * 1000),
    "nanoseconds": lambda t: int(t.timestamp()) * 10**9,
    "two units": lambda t: int(t.timestamp()) * 1000 ** (t.second % 2),
    "digits": lambda t: int(f"{t:%Y%m%d%H%M%S}"),
    "mail": "{:%a, %d %b %Y %H:%M:%S} GMT".format,
    "day first": "{:%d/%m/%Y %H:%M:%S}".format,
    "month first": "{:%m-%d-%y %I:%M:%S %p}".format,
    "number or string": lambda t: t.timestamp() if t.second % 2 else f"{t:%d.%m.%Y %H:%M:%S}",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_times_read_alike_however_they_were_spelled_in_training_and_later(spelling):
    times = moments(200)
    iso, spelled = [t.isoformat() for t in times], list(map(SPELLINGS[spelling], times))
    expected = suggested(iso).batch(iso).data
    extractor = suggested(spelled, jm.RICH_RULES)
    assert expected.shape == (200, 7)
    for later in (spelled, iso, [t.timestamp() * 1000 for t in times]):
        assert extractor.batch(later, strict=True).data == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("layout", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_an_order_that_no_value_shows_is_guessed_and_said_to_be(layout):
    extractor = suggested([t.strftime(layout) for t in moments(100, hours=240)])
    assert extractor.day_first is layout.startswith("%d")
    assert "a guess" in extractor.reason
    assert "a guess" not in suggested([t.strftime(layout) for t in moments(100)]).reason


def test_birthdays_as_epoch_numbers_reach_before_1970():
    extractor = suggested([day * 86_400_000 for day in range(-9000, 9000, 97)])
    assert extractor(-86_400_000) == extractor("1969-12-31")


def test_amounts_that_could_be_times_keep_their_number_and_others_get_no_calendar():
    prices = list(range(10**9, 2 * 10**9, 7_777_777))
    trend = suggested(prices).batch(prices).data[:, 0]
    assert np.corrcoef(trend, prices)[0, 1] == pytest.approx(1)
    assert isinstance(suggested([price // 50 for price in prices]), jm.ExtractScalar)


@pytest.mark.parametrize("start", [300, 1_700_000_000])
def test_a_running_id_or_a_clock_hardly_goes_past_its_range(start):
    extractor = suggested([start + 7 * i for i in range(500)])
    last, later, latest = extractor.batch([start + 3493, start + 7000, start + 7007]).data
    assert last.shape == (1,)
    assert last < later < latest < last + 0.1
    assert suggested([i / 7 for i in range(500)])(1000).data > 10


@pytest.mark.parametrize(
    "spell",
    [
        lambda v: f"{'-' * (v < 0)}£{abs(v):,.2f}",
        lambda v: f"(USD {-v:,.2f})" if v < 0 else f"USD {v:,.2f}",
        lambda v: f"{v:_.2f} €".replace(".", ",").replace("_", "."),
        lambda v: f"{v:_.2f}".replace(".", ",").replace("_", "\u202f").replace("-", "\u2212"),
        lambda v: f"CHF {abs(v):_.2f}{'-' * (v < 0)}".replace("_", "'"),
        lambda v: f"{v:+.2f}%",
        lambda v: f"{v / 1000:.5f}s" if abs(v) > 4000 else f"{v:.2f} ms",
        lambda v: f"{v / 1000:.5f}k" if abs(v) > 1000 else round(v, 2),
    ],
)
def test_amounts_are_their_signed_numbers(spell):
    numbers = [round(random.Random(i).uniform(-6000, 6000), 2) for i in range(150)]
    spelled = list(map(spell, numbers))
    extractor, plain = suggested(spelled), suggested(numbers)
    assert extractor.batch(spelled).data == pytest.approx(plain.batch(numbers).data, abs=1e-5)


def test_the_whole_path_decides_the_decimal_mark_and_currencies_stay_apart():
    extractor = suggested([f"{i},5 kg" for i in range(30)] + ["1.250 kg"])
    assert extractor("1.250 kg") == extractor(1250)
    with pytest.warns(jm.MismatchWarning, match="an amount in kg"):
        extractor("3 ms")
    money = suggested([f"{'$€'[i % 2]}{i}" for i in range(30)])
    assert money("$5")["number"] == money("€5")["number"]
    assert money("$5") == money("5 USD") != money("€5")


@pytest.mark.parametrize("stray", ["see row 12", "007", "1.2.3", "?!"])
@pytest.mark.parametrize(
    ("spell", "name"),
    [
        (lambda i: i / 7, "number"),
        (lambda i: f"{i / 7:.3f}", "number"),
        (lambda i: f"${i},000", "amount"),
        (lambda i: f"3 May {1900 + i}", "date"),
        (lambda i: f"172.16.{i}.9", "bytes"),
    ],
)
def test_a_stray_leaves_the_rest_as_it_would_be_alone(spell, name, stray):
    values = [spell(i) for i in range(1, 100)]
    ours, alone = (suggested(each).batch(values) for each in ([*values, stray], values))
    assert np.array_equal(view(ours, name).data, view(alone, name).data)


@pytest.mark.parametrize("count", [8, 300])
def test_a_quoted_code_among_integers_is_that_code(count):
    codes = list(range(100, 100 + 9 * count, 9))
    extractor = suggested([*codes * 6, "109", "n/a", "other"])
    assert extractor("109") == extractor(109)
    assert len(set(np.asarray(extractor.batch(codes)["category"].data))) == count


@pytest.mark.parametrize("values", [["2.1", "2.10", "2.2"], ["3.9", "3.10", "3.11"]])
def test_versions_stay_apart(values):
    codes = suggested(values * 4).batch(values)["category"].data
    assert len(set(np.asarray(codes))) == 3


@pytest.mark.parametrize(
    "others", [[], [{"x": 1}], [{"x": []}], ["text"], [{f"u{i}": 1} for i in range(99)]]
)
def test_an_empty_object_differs_from_an_absent_one(others):
    extractor = suggested([{"a": value} for value in [{}, *others]] + [{}])
    assert extractor({"a": {}}) != extractor({}) == extractor({"a": None})


def test_addresses_share_their_networks_and_versions_are_none():
    values = [f"{start}{i}" for start in ("192.168.1.", "192.168.2.", "fe80::") for i in range(40)]
    extractor = suggested(values)
    near, other, far = extractor.batch(["192.168.1.77", "192.168.2.77", "fe80::ff"])[
        "networks"
    ].to_dense()[:, :-1]
    assert (near @ near, near @ other, near @ far) == (3, 2, 0)
    assert extractor("::ffff:192.168.1.7") == extractor("192.168.1.7")
    assert extractor("FE80:0::7") == extractor("fe80::7")
    assert isinstance(suggested([f"2.{i % 4}.{i}.0" for i in range(90)]), jm.ExtractString)


@pytest.mark.parametrize("plain", [[], ["[INFO] started", "{not json"]])
def test_json_in_strings_is_a_subtree_with_paths(plain):
    lines = [json.dumps({"ms": i / 3, "user": json.dumps({"id": i % 3})}) + "\n" for i in range(40)]
    docs = [{"log": line} for line in lines + plain]
    schema, extractor = jm.infer_schema(docs), suggested(docs)
    assert schema["log"].types == {"string": len(docs)}
    assert schema["log.user.id"].top(1) == [(0, 14)]
    assert extractor({"log": '{"ms":2,"x":0}'}) == extractor({"log": {"ms": 2}}) != extractor({})
    assert len({repr(extractor.decode(extractor(doc))) for doc in docs}) == len(docs)
    without = jm.suggest_extractor(schema, drop=["log.ms"])
    assert without(docs[0]) == without(docs[3]) != without(docs[1])
    assert "$.log.user.id" in schema.to_html()


def test_the_odd_json_among_titles_and_json_nested_too_deep_stay_text():
    assert jm.infer_schema([*(f"title {i}" for i in range(200)), "[1]"]).paths() == ["$"]
    assert jm.infer_schema(["[" * 200 + "]" * 200]).paths() == ["$"]


@pytest.mark.parametrize("stray", [[], [["x"]]])
def test_rows_keep_their_positions_and_other_lengths_are_read(stray):
    rows = [["ab"[i % 2], "ab"[i // 2 % 2], i / 9] for i in range(40)]
    extractor = suggested(rows + stray)
    assert extractor(["a", "b", 1])["positions"] != extractor(["b", "a", 1])["positions"]
    assert extractor(["a", "b", 1, 2], strict=True)["bag"].lengths == [4]


def test_points_keep_their_axes_at_every_depth():
    points = [[i / 3, -i / 7] for i in range(30)]
    extractor = suggested([*points, *([p] * 4 for p in points), *([[p] * 5] for p in points)])
    one, other = [1.0, 2.0], [2.0, 1.0]
    assert extractor(one)["positions"] != extractor(other)["positions"]
    line, polygon = extractor([one, other])["bag"].data, extractor([[one, other]])["bag"].data
    for pairs in (line["positions"], polygon["bag"].data["positions"]):
        assert pairs[0] != pairs[1]


@pytest.mark.parametrize(
    "array", [lambda r: [{"a": r.random()}] * 2, lambda r: r.sample(string.ascii_letters, 6)]
)
def test_like_objects_and_tags_stay_bags(array):
    assert isinstance(suggested([array(random.Random(i)) for i in range(200)]), jm.ExtractArray)


@pytest.mark.parametrize(
    "alphabet",
    [string.ascii_letters + string.digits + "-_", string.ascii_lowercase, "ABCDEFGHJKMNPQRS2345"],
)
@pytest.mark.parametrize("count", [30, 400])
def test_random_tokens_are_identifiers_and_their_prefixes_are_read(alphabet, count):
    tokens = ["".join(random.Random(i).choices(alphabet, k=20)) for i in range(count)]
    assert isinstance(suggested(tokens), jm.ExtractNothing)
    extractor = suggested([("cus_", "inv_")[i % 2] + token for i, token in enumerate(tokens)])
    assert extractor("cus_" + tokens[0]) == extractor("cus_" + tokens[1])
    assert extractor("cus_" + tokens[0]) != extractor("inv_" + tokens[0])


@pytest.mark.parametrize("alphabet", ["ACGT", "ACDEFGHIKLMNPQRSTVWY"])
def test_sequences_are_no_tokens(alphabet):
    values = ["".join(random.Random(i).choices(alphabet, k=20)) for i in range(300)]
    assert isinstance(suggested(values), jm.ExtractString)


@pytest.mark.parametrize(
    ("spell", "reason"),
    [
        (lambda i: f"${i * 1.5:,.2f}", "amounts"),
        (lambda i: f"10.{i // 250}.{i % 250}.1", "addresses"),
        (
            lambda i: f"{i % 28 + 1}/{i % 12 + 1}/2024 {i // 60 % 24}:{i % 60:02}:{i // 1440:02}",
            "day",
        ),
        (lambda i: str(i / 7), "numbers"),
        (lambda i: json.dumps({"n": i / 7}), "JSON"),
    ],
)
def test_past_the_cap_meanings_hold_strays_are_read_and_splits_play_no_part(spell, reason):
    values = [spell(i) for i in range(9000)]
    values[4321] = "see row 12"
    extractor = suggested(values)
    assert reason in extractor.reason
    merged = jm.infer_schema(values[:700]) + jm.infer_schema(values[700:])
    assert jm.suggest_extractor(merged) == extractor


def test_trees_of_meanings_obey_the_laws_save_and_train(tmp_path):
    docs = [
        {
            "paid": f"{'$€'[i % 2]}{i},000",
            "from": f"10.0.{i % 3}.{i}",
            "log": json.dumps({"ms": i / 3}) if i % 4 else "idle",
            "row": ["ab"[i % 2], i / 7],
            "at": f"{i % 28 + 1}/03/2024",
        }
        | ({"flags": {"x": 1} if i % 2 else {}} if i % 3 else {})
        for i in range(1, 40)
    ]
    extractor = suggested(docs, jm.RICH_RULES)
    jm.testing.check_extractor(extractor, docs[:6])
    for tree in (jm.infer_schema(docs), extractor):
        jm.save(tree, tmp_path / "tree.jm")
        assert jm.load(tmp_path / "tree.jm") == tree
    assert extractor.decode(extractor(docs[0]))[0]["from"] == "10.0.1.1"
    assert jm.build_model(extractor, dim=4)(extractor.batch(docs)).isfinite().all()


def test_an_item_that_no_view_reads_is_reported():
    with pytest.warns(jm.MismatchWarning, match=r"\$\[\*\]"):
        suggested([["a", "bc"[i % 2]] for i in range(20)])(["a", "b", {}])


def test_a_saved_estimator_keeps_no_rare_string_and_nothing_dropped_inside_json(tmp_path):
    docs = [
        {"log": json.dumps({"n": i % 2, "pin": "hush"}), "row": [f"rare {i}", i], "s": f"rare {i}"}
        for i in range(40)
    ]
    fitted = jm.JsonClassifier(drop=["log.pin"], learners=["linear"]).fit(docs, [0, 1] * 20)
    jm.save(fitted, tmp_path / "model.jm")
    kept = pickle.dumps(jm.load(tmp_path / "model.jm").schema_)
    assert b"hush" not in kept
    assert b"rare 7" not in kept


@pytest.mark.parametrize("layout", ["%d-%b-%y %I.%M.%S.000000 %p", "%b %d, %Y @ %H:%M:%S.000"])
def test_times_as_oracle_and_kibana_spell_them(layout):
    spelled = [t.strftime(layout) for t in moments(40)]
    extractor = suggested(spelled)
    assert extractor.batch(spelled) == extractor.batch([t.isoformat() for t in moments(40)])


def test_a_date_for_never_leaves_the_others_their_scale():
    times = [t.isoformat() for t in moments(60)]
    trend = suggested(times + ["9999-12-31"] * 90).batch(times).data[:, 0]
    assert trend == pytest.approx(suggested(times).batch(times).data[:, 0])


@pytest.mark.parametrize(
    "spell",
    [
        *("€ {},-".format, "${}/mo".format, "%{}".format, "R {}".format, "~{} m3".format),
        lambda n: f"{n // 60}m{n % 60}s",
        lambda n: f"PT{n // 3600}H{n // 60 % 60}M{n % 60}S",
        lambda n: f"{n // 12}' {n % 12}\"",
        lambda n: f"{n:,}".replace(",", "."),
    ],
)
def test_amounts_in_parts_and_in_local_styles(spell):
    numbers = list(range(70, 9000, 131))
    extractor = suggested(values := list(map(spell, numbers)))
    assert extractor.decode(extractor.batch(values)) == pytest.approx(numbers, rel=1e-4)


@pytest.mark.parametrize(
    ("layout", "unit"), [("{:.3f} €", 1000), ("{:.3f} kg", 1), ("{:.3f}", 1), ("{:g}", 1)]
)
def test_three_digits_behind_every_point_are_thousands_only_in_prices(layout, unit):
    numbers = np.arange(1000, 60_000, 125) / 1000
    extractor = suggested(values := list(map(layout.format, numbers)))
    assert extractor.decode(extractor.batch(values)) == pytest.approx(numbers * unit, rel=1e-4)


@pytest.mark.parametrize(
    ("layout", "suffixes"),
    [
        ("10.1.{}.7:{}", (80, 443)),
        ("/10.1.{}.7:{}", (80, 443)),
        ("[2001:db8:{}::1]:{}", (80, 443)),
        ("10.1.{}.0/{}", (24, 28)),
        ("2001:db8:{}::/{}", (48, 64)),
    ],
)
def test_an_address_keeps_its_port_or_prefix(layout, suffixes):
    extractor = suggested([layout.format(i % 30, suffixes[i % 2]) for i in range(90)])
    one, other = (extractor(layout.format(3, suffix)) for suffix in suffixes)
    assert one["bytes"] == other["bytes"] != extractor(layout.format(4, suffixes[0]))["bytes"]
    assert one["networks"] != other["networks"]


def test_keys_of_maps_and_the_text_around_identifiers_are_read_in_the_form_that_was_seen(tmp_path):
    r = random.Random(0)
    docs = [
        {"m": {f"josé{i}": 1}, "file": f"{r.getrandbits(96):024x}.{('exe', 'txt')[i % 2]}"}
        for i in range(100)
    ]
    jm.save(suggested(docs, jm.RICH_RULES), tmp_path / "saved")
    extractor = jm.load(tmp_path / "saved")
    other = {"m": {" JOSE\u03017": 1}, "file": docs[7]["file"].upper() + " "}
    assert extractor(other) == extractor(docs[7])
    both = suggested([*docs, other], jm.RICH_RULES)
    assert both(other)["m"] != both(docs[7])["m"]


@pytest.mark.parametrize(
    ("path", "make"),
    [
        ("v.y", lambda i, y: json.dumps({"y": y, "k": i % 5})[: None if i % 4 else -3]),
        ("v.y", lambda i, y: json.dumps({"y": y, "k": i % 5 or float("nan")})),
        ("v[1]", lambda i, y: json.dumps([i % 4, y])),
        ("v[2]", lambda i, y: ["ab"[i % 2], i % 7, "late"][: 2 + y]),
        ("v.y", lambda i, y: {"y": {"z": 1}} if y else {} if i % 2 else None),
        ("v.y", lambda i, y: {"y": {}} if y else None),
    ],
)
def test_no_view_tells_of_a_dropped_value(path, make):
    schema = jm.infer_schema([{"k": i, "v": make(i, int(i % 3 == 0))} for i in range(60)])
    extractor = jm.suggest_extractor(schema, drop=path)
    one, other = (extractor.batch([{"v": make(i, y)} for i in range(60)]) for y in (0, 1))
    assert one == other


def test_json_in_a_string_may_hold_nan():
    extractor = suggested([json.dumps({"a": i, "b": i or float("nan")}) for i in range(20)])
    assert extractor('{"a": 1, "b": NaN}') == extractor({"a": 1})


@pytest.mark.parametrize("layout", ["{}/tcp", "00{}kg", "{}m5h"])
def test_codes_are_no_amounts(layout):
    assert "amounts" not in suggested([layout.format(n) for n in range(1, 60)]).reason


def test_three_decimals_beside_a_smaller_unit_are_decimals():
    extractor = suggested(
        [f"{n} ms" if n < 1000 else f"{n / 1000:.3f} s" for n in range(9, 9000, 99)]
    )
    assert extractor("1.250 s") == extractor("1250 ms")


@pytest.mark.parametrize(
    ("date", "spellings"),
    [
        ("2024-03-01", ["1. März 2024", "1er mars 2024", "1 de março de 2024", "01-mrt-24"]),
        ("2023-07-09", ["9 juil. 2023", "9 luglio 2023", "9. Juli 2023 00:00"]),
        ("2023-06-09", ["9 juin 2023", "9 de junio de 2023"]),
    ],
)
def test_months_in_other_languages(date, spellings):
    when = jm.ExtractDatetime()
    assert when.batch(spellings, strict=True) == when.batch([date] * len(spellings))


def test_a_common_identifier_is_known_in_another_case():
    r = random.Random(0)
    common, *others = (f"{r.getrandbits(128):032x}" for _ in range(80))
    extractor = suggested(others + [common] * 20)
    assert extractor(f" {common.upper()}") == extractor(common) != extractor(others[0])
