"""The rules that choose extractors."""

import random
import uuid

import pytest

import jsonmill as jm
from jsonmill.tree.walk import walk

N = range(100)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([i % 2 == 0 for i in N], jm.ExtractCategorical),
        (["abc"[i % 3] for i in N], jm.ExtractCategorical),
        ([i / 7 for i in N], jm.ExtractScalar),
        ([str(i / 7) for i in N], jm.ExtractScalar),
        ([i % 5 for i in N], jm.ExtractMultiple),
        ([f"2024-01-{i % 28 + 1:02}" for i in N], jm.ExtractDatetime),
        ([str(uuid.UUID(int=i)) for i in N], jm.ExtractNothing),
        ([f"host{i}.example" for i in N], jm.ExtractString),
        ([f"this is sentence {i} of a rather long story" for i in N], jm.ExtractSentence),
        ([[i, 0.5, 2] for i in N], jm.ExtractVector),
        ([[0.5] * (i % 4) for i in N], jm.ExtractArray),
        ([{"a": i} for i in N], jm.ExtractDict),
        ([{f"u{i}": i} for i in N], jm.ExtractMap),
        ([[0.5, "x"][i % 2] for i in N], jm.ExtractUnion),
    ],
)
def test_each_kind_of_data_gets_its_extractor_and_a_reason(values, expected):
    extractor = jm.suggest_extractor(jm.infer_schema(values))
    assert type(extractor) is expected
    assert extractor.reason in repr(extractor)
    assert set(extractor.reasons()) == set(extractor.paths())
    assert len(extractor.batch(values, strict=True)) == 100


def test_min_count_leaves_rare_keys_out_unless_they_are_overridden():
    schema = jm.infer_schema([{"a": 0.5}] * 3 + [{"rare": 0.5, "kept": {"b": 1}}])
    extractor = jm.suggest_extractor(schema, min_count=2, overrides={"kept.b": jm.ExtractScalar()})
    assert extractor.paths() == ["$", "$.a", "$.kept", "$.kept.b"]
    assert extractor.reasons()["$.rare"] == "left out: seen 1 time, fewer than min_count=2"


def test_a_rule_of_your_own_goes_before_the_others():
    def zip_code(schema, suggest):
        return jm.ExtractString(n=2) if schema.path.endswith(".zip") else None

    schema = jm.infer_schema([{"homes": [{"zip": "10115", "size": "12.5"}]}])
    extractor = jm.suggest_extractor(schema, rules=[zip_code, *jm.RULES])
    assert extractor["homes.zip"] == jm.ExtractString(n=2)
    assert extractor["homes.zip"].reason == "rule zip_code"
    assert isinstance(extractor["homes.size"], jm.ExtractScalar)
    with pytest.raises(jm.SchemaError, match=r"no rule gives an extractor for \$"):
        jm.suggest_extractor(schema, rules=[zip_code])


def test_nothing_is_suggested_without_a_schema_of_some_documents():
    with pytest.raises(jm.SchemaError, match="saw no documents"):
        jm.suggest_extractor(jm.infer_schema([]))
    with pytest.raises(TypeError, match="infer_schema"):
        jm.suggest_extractor([{"a": 1}])


@pytest.mark.parametrize(
    ("name", "most", "folded"),
    [("cord", 150, "$.bib_entries.*.title"), ("mdn_css", 3000, "$.css.properties.*")],
)
def test_maps_keep_real_trees_small(data_folder, name, most, folded):
    docs = jm.read(data_folder / f"{name}.jsonl.gz")
    extractor = jm.suggest_extractor(jm.infer_schema(docs))
    node = extractor.batch(docs, strict=True)
    assert 10 < sum(isinstance(each, jm.ArrayNode) for _, each in walk(node)) < most
    assert folded in extractor.paths()


SORTS = [
    lambda r: r.randrange(80),
    lambda r: str(r.randrange(80)),
    lambda r: r.random(),
    lambda r: str(r.random()),
    lambda r: 1_700_000_000 + r.randrange(1000),
    lambda r: r.choice([int, str])(2**63 + r.randrange(90)),
    lambda r: str(2**63 + r.randrange(90)),
    lambda r: r.choice([0, "0", -1.5, 1e308]),
    lambda r: 0,
    lambda r: r.choice(["", "N/A", None]),
    lambda r: r.choice(["unknown", "TBD", "0000-00-00", "\ud83d"]),
    lambda r: f"{r.randrange(1900, 2100)}-01-02",
    lambda r: r.choice(["", "id/"]) + str(uuid.UUID(int=r.getrandbits(128))),
    lambda r: [r.random(), r.choice([1, None])],
    lambda r: [],
    lambda r: [r.choice(["a", "b", 3]), r.random()],
    lambda r: f"{r.uniform(-9000, 9000):,.1f} {r.choice(['ms', 's', '€'])}",
    lambda r: f"{r.randint(1, 28)}/{r.randint(1, 12)}/2024 10:00",
    lambda r: r.choice(["10.0.{}.1", "2001:db8::{}"]).format(r.randrange(200)),
    lambda r: f'{{"a": {r.random()}, "b": ["{r.randrange(3)}"]}}',
    lambda r: r.choice(["3.1", "3.10", "see note 4"]),
]


@pytest.mark.parametrize("rules", [jm.RULES, jm.RICH_RULES], ids=["plain", "rich"])
def test_mixtures_large_enough_for_every_rule_are_read_and_merge_alike(rules):
    r = random.Random(0)
    for _ in range(200):
        sorts = r.choices(r.sample(SORTS, 3), r.choice([(1, 1, 0), (9, 1, 1), (99, 1, 0)]), k=400)
        values, cut = [sort(r) for sort in sorts], r.choice([1, 200])
        extractor = jm.suggest_extractor(jm.infer_schema(values), rules=rules)
        merged = jm.infer_schema(values[:cut]) + jm.infer_schema(values[cut:])
        assert jm.suggest_extractor(merged, rules=rules) == extractor
        assert len(extractor.fit(values).batch(values, strict=True)) == 400


def test_any_order_of_the_rules_reads_every_document():
    r = random.Random(0)
    others = [lambda r: True, lambda r: {"a": r.random()}, lambda r: ["x"], lambda r: {}]
    for _ in range(150):
        sorts = r.choices(r.sample(SORTS + others, 2), r.choice([(1, 0), (9, 1)]), k=60)
        values, rules = [sort(r) for sort in sorts], r.sample(jm.RICH_RULES, len(jm.RICH_RULES))
        extractor = jm.suggest_extractor(jm.infer_schema(values), rules=rules).fit(values)
        assert len(extractor.batch(values, strict=True)) == 60


def test_a_rule_of_your_own_gets_schemas_and_its_tree_saves(tmp_path):
    def first_letters(schema, suggest):
        assert isinstance(schema, jm.Schema)
        if schema.holds("string") and all(len(text) == 2 for text, _ in schema.top(None)):
            return jm.ExtractString(n=1).because("pairs of letters")

    docs = [{"country": code, "size": [1.5, "x"]} for code in ("de", "fr", "cz")]
    extractor = jm.suggest_extractor(jm.infer_schema(docs), rules=[first_letters, *jm.RULES])
    jm.save(extractor, tmp_path / "own.jm")
    assert jm.load(tmp_path / "own.jm").reasons()["$.country"] == "pairs of letters"


def test_the_report_shows_the_tree_of_the_estimators():
    page = jm.infer_schema([{"host": f"h{i}.example", "size": i / 7} for i in N]).to_html()
    assert "ExtractTokens" in page
    assert "ExtractBins" in page
