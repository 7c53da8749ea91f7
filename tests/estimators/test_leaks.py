"""The warning about fields that give the label away."""

import random

import pytest

import jsonmill as jm

pytestmark = pytest.mark.filterwarnings("error::jsonmill.LeakWarning")
BRIEF = {"learners": ["linear"], "epochs": 0.01, "random_state": 0}
RANDOM = random.Random(0)


def noise(count, fields=3):
    rng = random.Random(0)
    return [
        {"id": f"doc-{i}", **{f"n{j}": rng.random() for j in range(fields)}} for i in range(count)
    ]


@pytest.mark.parametrize(
    ("leak", "path"),
    [
        (lambda label: label, "$.leak"),
        (lambda label: ["not spam", "spam!"][label], "$.leak"),
        (lambda label: label + random.Random(label).random() / 2, "$.leak"),
        (lambda label: "seen" if label else None, "$.leak"),
        (lambda label: {"verdict": bool(label), "n": 1}, "$.leak.verdict"),
        (lambda label: [{"code": label}] * 3, "$.leak[*].code"),
        (lambda label: [{"by": RANDOM.randint(0, 999)}] * label, "$.leak"),
        (lambda label: ["spam"] * (1 + 2 * label), "$.leak"),
        (lambda label: [{"n": 1, "seen": [RANDOM.random()] * label}], "$.leak[*].seen"),
        (lambda label: {f"u{RANDOM.getrandbits(30)}": 1 for _ in range(2 + label)}, "$.leak"),
    ],
)
def test_a_field_that_gives_the_class_away_is_named(leak, path):
    y = [i % 3 // 2 for i in range(90)]
    docs = [{**doc, "leak": leak(label)} for doc, label in zip(noise(90), y)]
    with pytest.warns(jm.LeakWarning) as caught:
        jm.JsonClassifier(**BRIEF).fit(docs, y)
    assert f"drop={[path]}" in str(caught[0].message) and caught[0].filename == __file__
    jm.JsonClassifier(drop=[path], **BRIEF).fit(docs, y)


def test_a_map_beside_fields_is_named_without_them():
    rest = jm.ExtractMap(jm.ExtractString(), jm.ExtractScalar(), exclude=["id"])
    options = {"extractor": jm.ExtractDict({"n0": jm.ExtractScalar()}, rest), **BRIEF}
    y = [0, 1] * 30
    docs = [doc | dict.fromkeys("ab"[: 1 + n], 1) for doc, n in zip(noise(60, fields=1), y)]
    with pytest.warns(jm.LeakWarning, match=r"drop=\['\$\.\*'\]"):
        jm.JsonClassifier(**options).fit(docs, y)
    jm.JsonClassifier(drop=["$.*"], **options).fit(docs, y)


def test_no_path_is_blamed_for_the_length_of_the_document_itself():
    jm.JsonClassifier(**BRIEF).fit([[{"by": i}] * (i % 2) for i in range(60)], [0, 1] * 30)


@pytest.mark.parametrize("shape", [lambda n: -3 * n, lambda n: (1 - n) ** -2])
def test_a_function_of_the_target_is_named_however_long_its_tail(shape):
    docs = noise(100)
    with pytest.warns(jm.LeakWarning, match=r"^\$\.n1 alone"):
        jm.JsonRegressor(**BRIEF).fit(docs, [shape(doc["n1"]) for doc in docs])


@pytest.mark.parametrize("positives", [4, 12])
def test_a_copy_of_a_rare_label_is_named(positives):
    docs = [{"n": i % 997, "state": "fraud" if i < positives else "ok"} for i in range(12_000)]
    with pytest.warns(jm.LeakWarning, match=r"^\$\.state alone"):
        jm.JsonClassifier(**BRIEF).fit(docs, [i < positives for i in range(12_000)])


def test_a_copy_of_one_of_many_classes_is_named():
    docs = [
        doc | {"shelf": f"aisle {chr(97 + i % 20)}{chr(97 + i % 13)}"}
        for i, doc in enumerate(noise(780))
    ]
    with pytest.warns(jm.LeakWarning, match=r"^\$\.shelf alone"):
        jm.JsonClassifier(**BRIEF).fit(docs, [doc["shelf"] for doc in docs])


def test_a_leak_late_in_a_vector_is_named():
    docs = [{"v": [RANDOM.random() for _ in range(50)] + [i % 2 + 0.5]} for i in range(80)]
    with pytest.warns(jm.LeakWarning, match=r"^\$\.v alone"):
        jm.JsonClassifier(**BRIEF).fit(docs, [0, 1] * 40)


@pytest.mark.parametrize("kind", [jm.JsonClassifier, jm.JsonRegressor])
def test_repeated_documents_accuse_nobody(kind):
    y = [RANDOM.randrange(2 if kind is jm.JsonClassifier else 10**6) for _ in range(60)]
    assert kind(**BRIEF).fit(noise(60) * 8, y * 8).n_unlabelled_ == 0


def test_a_leak_is_found_in_a_sample_of_many_documents():
    docs = [{"leak": i % 2, "y": i % 2} for i in range(10_000)]
    with pytest.warns(jm.LeakWarning, match=r"\$\.leak"):
        jm.JsonClassifier(**BRIEF).fit(docs, "y")


@pytest.mark.parametrize(
    "y", [[0] * 30 + [1] * 30, [0] * 59 + [1], [0] * 58 + [1] * 2, list(range(60))]
)
def test_noise_raises_no_alarm_with_sorted_rare_or_unique_labels(y):
    docs = [{**doc, "id": "same"} for doc in noise(60, fields=60)]
    assert jm.JsonClassifier(**BRIEF).fit(docs, y).n_unlabelled_ == 0


@pytest.mark.parametrize(
    ("name", "kind", "label", "drop"),
    [
        ("mutagenesis", jm.JsonClassifier, "mutagenic", []),
        ("recipes", jm.JsonClassifier, "cuisine", []),
        ("musk1", jm.JsonClassifier, "label", []),
        ("mdn_features", jm.JsonClassifier, "status.experimental", []),
        ("earthquakes", jm.JsonRegressor, "properties.mag", ["properties.title", "properties.sig"]),
        ("monsters", jm.JsonRegressor, "challenge_rating", ["xp", "proficiency_bonus"]),
    ],
)
@pytest.mark.filterwarnings("ignore::jsonmill.SkippedWarning")
def test_honest_tasks_raise_no_alarm_and_their_known_leaks_do(data_folder, name, kind, label, drop):
    docs = list(jm.read(data_folder / f"{name}.jsonl.gz"))
    docs = docs[:: 1 + len(docs) // 2000]
    kind(drop=drop, **BRIEF).fit(docs, label)
    if drop:
        with pytest.warns(jm.LeakWarning, match=r"\$\.(xp|properties\.sig)\b"):
            kind(**BRIEF).fit(docs, label)
