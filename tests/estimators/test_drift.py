"""A fitted estimator notices when new documents lose what it relies on, and is silent otherwise."""

import json
import pickle
import random

import pytest

import jsonmill as jm

pytestmark = pytest.mark.filterwarnings(
    "error::jsonmill.DriftWarning",
    "ignore::jsonmill.LeakWarning",
    "ignore::jsonmill.MismatchWarning",
)
QUICK = {"learners": ["linear"], "epochs": 15, "random_state": 0}


def parcels(count, seed=0):
    rng, docs = random.Random(seed), []
    for i in range(count):
        box = {"weight": rng.uniform(0, 20), "colour": rng.choice(["red", "teal"])}
        doc = {"box": box, "depot": rng.choice(["north", "south"]), "late": box["weight"] > 10}
        docs.append(doc | ({"fragile": {"layers": rng.randint(1, 3)}} if i % 3 else {}))
    return docs


TRAIN, NEW = parcels(300), parcels(120, 1)


def boxed(change, docs=NEW):
    return [doc | {"box": change(doc["box"])} for doc in docs]


def renamed(docs=NEW):
    return boxed(lambda box: {"colour": box["colour"], "kg": box["weight"]}, docs)


@pytest.fixture(scope="module", params=["fitted", "loaded"])
def clf(request, tmp_path_factory):
    fitted = jm.JsonClassifier(**QUICK).fit(TRAIN, "late")
    if request.param == "fitted":
        return fitted
    jm.save(fitted, path := tmp_path_factory.mktemp("drift") / "m.jm")
    return jm.load(path)


@pytest.mark.parametrize(
    ("docs", "said"),
    [
        (renamed(), "gone to $.box.kg"),
        (boxed(lambda box: {"v2": box}), "gone to $.box.v2.weight"),
        (boxed(lambda box: box | {"weight": {"n": box["weight"]}}), "gone to $.box.weight.n"),
        ([{"box_weight": 3, "box_colour": "red"}] * 20, "gone to $.box_weight"),
        ([{"payload": doc} for doc in NEW], "gone to $.payload.box.weight"),
        (boxed(lambda box: box | {"weight": None}), "no new key"),
        (boxed(lambda box: box | {"weight": "withheld"}), "values such as 'withheld'"),
        (NEW[:2] + renamed()[2:], "118 of 120"),
    ],
)
def test_a_lost_path_is_named_with_its_whereabouts(clf, docs, said):
    with pytest.raises(jm.DriftError) as caught:
        clf.predict(docs)
    assert str(caught.value).startswith("$.box.weight,") and said in str(caught.value)


def test_every_way_to_predict_is_watched(clf):
    node = clf.extractor_.batch(renamed())
    for method in (clf.predict_proba, clf.score, clf.evaluate):
        with pytest.raises(jm.DriftError):
            method(iter(renamed()))
    with pytest.raises(jm.DriftError):
        clf.predict(node)
    with pytest.raises(jm.DriftError, match="kg"):
        jm.JsonVectorizer().fit(TRAIN).transform(renamed())


def test_ordinary_changes_pass_in_silence(clf):
    clf.predict([doc for doc in NEW if "fragile" not in doc])
    clf.predict([doc | {"extra": 1} for doc in NEW])
    clf.predict([{"box": {"weight": doc["box"]["weight"]}, "hub": 1} for doc in NEW])
    clf.predict(boxed(lambda box: box | {"weight": str(box["weight"])}))
    clf.predict(boxed(lambda box: box | {"weight": None})[:50] + NEW[50:])
    clf.predict([{"depot": "north"}] * 19)
    clf.explain(NEW[0])


@pytest.mark.parametrize("docs", [renamed()[:1], renamed()[:19], NEW + renamed()[:10]])
def test_a_few_documents_with_a_new_key_in_its_place_give_a_warning(clf, docs):
    with pytest.warns(jm.DriftWarning, match=r"\$\.box\.weight.*\$\.box\.kg") as caught:
        assert len(clf.predict(docs)) == len(docs)
    assert [each.filename for each in caught] == [__file__]


def test_a_long_run_in_a_stream_is_found_however_it_is_cut(clf):
    nulled = boxed(lambda box: box | {"weight": None})
    for start in (1000, 1990, 4050):
        with pytest.raises(jm.DriftError, match="long run"):
            clf.predict(iter((NEW * 40)[:start] + nulled[:60] + NEW[:1] + nulled[:60] + NEW * 5))
    clf.predict(iter((NEW[:20] + nulled[:60]) * 40))


def test_a_rare_kind_may_come_all_together():
    docs = parcels(4000) + [{"depot": "north", "late": False}] * 150
    assert jm.JsonClassifier(**QUICK | {"epochs": 2}).fit(docs, "late").score(docs) > 0.8


def test_on_drift_lifts_the_error():
    clf = jm.JsonClassifier(on_drift="warn", **QUICK).fit(TRAIN, "late")
    with pytest.warns(jm.DriftWarning) as caught:
        predicted = clf.predict(renamed() * 30)
    assert len(caught) == 1
    assert (clf.set_params(on_drift="ignore").predict(renamed() * 30) == predicted).all()
    with pytest.raises(ValueError, match="on_drift is"):
        clf.set_params(on_drift="warm").predict(NEW)


def test_an_object_is_lost_though_none_of_its_keys_was_usual():
    docs = [{"pay": {"ab"[i % 2]: i % 7 + 0.5}, "n": i % 3, "y": i % 7} for i in range(140)]
    reg = jm.JsonRegressor(**QUICK).fit(docs, "y")
    reg.predict(docs[::2])
    with pytest.raises(jm.DriftError, match=r"^\$\.pay,.*\$\.payment"):
        reg.predict([{"payment": doc["pay"], "n": 1} for doc in docs])


def test_a_key_of_items_is_lost_and_codes_do_not_hide_it():
    docs = [{"legs": [{"stops": i % 4}] * (1 + i % 3), "y": i % 4 > 1} for i in range(120)]
    clf = jm.JsonClassifier(**QUICK).fit(docs, "y")
    for leg, said in [({"halts": 1}, "halts"), ({"stops": "hidden"}, "hidden")]:
        with pytest.raises(jm.DriftError, match=rf"^\$\.legs\[\*\]\.stops,.*{said}"):
            clf.predict([{"legs": [leg]}] * 30)


def test_json_inside_a_string_drifts_like_any_other():
    def logged(docs):
        return [doc | {"box": json.dumps(doc["box"])} for doc in docs]

    clf = jm.JsonClassifier(**QUICK).fit(logged(TRAIN), "late")
    assert not clf.drift(logged(NEW))
    assert list(clf.drift(logged(renamed())).vanished_paths) == ["$.box.weight"]
    with pytest.raises(jm.DriftError, match=r"\$\.box\.kg"):
        clf.predict(logged(renamed()))


def test_a_clock_that_runs_on_is_not_lost():
    docs = [{"seq": 9000 + 7 * i, "ts": 1.7e9 + 900 * i, "y": i + 0.5} for i in range(400)]
    assert len(jm.JsonRegressor(**QUICK).fit(docs[:200], "y").predict(docs[300:])) == 100


def test_an_estimator_from_a_data_set_is_watched_but_has_no_schema(tmp_path):
    extractor = jm.suggest_extractor(jm.infer_schema(TRAIN), drop=["late"])
    clf = jm.JsonClassifier(**QUICK).fit(
        jm.write_dataset(extractor, TRAIN, tmp_path / "a", label="late")
    )
    with pytest.raises(jm.DriftError, match=r"\$\.box\.kg"):
        clf.predict(renamed())
    with pytest.raises(jm.DriftError):
        clf.predict(jm.write_dataset(extractor, renamed(), tmp_path / "b"))
    with pytest.raises(jm.SchemaError, match="no schema_"):
        clf.drift(NEW)


def test_a_fold_that_lost_a_path_is_scored_with_a_warning():
    with pytest.warns(jm.DriftWarning):
        result = jm.cross_validate(
            jm.JsonClassifier(**QUICK), NEW * 2 + renamed(), "late", cv=2, time=range(360)
        )
    assert result.metrics["accuracy"] < 0.85


def test_the_diff_puts_what_is_relied_on_first_and_ignores_the_label(clf):
    assert not clf.drift([{key: doc[key] for key in doc.keys() - {"late"}} for doc in NEW])
    docs = boxed(lambda box: box | {"weight": box["weight"] + 8})
    found = clf.drift([doc | {"fragile": {"layers": 9.5}} for doc in docs])
    assert list(found.changed_numbers) == ["$.box.weight", "$.fragile.layers"]


def test_a_saved_schema_holds_no_rare_value_and_nothing_that_was_dropped(tmp_path):
    docs = [
        doc | {"mail": f"user{i}@example.org", "card": 4_000_000_000 + 7919 * i, "pin": "quokka"}
        for i, doc in enumerate(TRAIN)
    ]
    for doc in docs:
        doc["pair"] = [doc["mail"], 1.5]
        doc["row"] = [doc["depot"], "quokka"]
        doc["log"] = json.dumps({"to": doc["mail"], "at": doc["depot"]})
        doc["auth"] = json.dumps({"pin": "quokka", "at": doc["depot"]})
    jm.save(
        jm.JsonClassifier(drop=["..pin", "row[1]"], **QUICK).fit(docs, "late"), tmp_path / "m.jm"
    )
    schema = jm.load(tmp_path / "m.jm").schema_
    written = pickle.dumps(schema)
    assert [word for word in (b"@example", b"quokka", b"north") if word in written] == [b"north"]
    assert schema["card"].top() == [] and len(schema["card"].numbers.points) <= 50
    assert (schema.count, schema["mail"].distinct) == (300, 300)
    assert "mail" in repr(schema) and "mail" in schema.to_html()


def test_a_pickle_keeps_the_watch_and_no_documents():
    clf = pickle.loads(pickle.dumps(jm.JsonClassifier(**QUICK).fit(TRAIN, "late")))
    reliance = clf._expectations.reliance
    assert max(reliance, key=reliance.get) == "$.box.weight"
    with pytest.raises(jm.DriftError):
        clf.predict(renamed())


@pytest.mark.parametrize(
    ("name", "label"), [("monsters", "size"), ("earthquakes", "properties.status")]
)
def test_real_documents_raise_no_false_alarm(data_folder, name, label):
    docs = list(jm.read(data_folder / f"{name}.jsonl.gz"))[:330]
    random.Random(0).shuffle(docs)
    clf = jm.JsonClassifier(**QUICK | {"epochs": 2}).fit(docs[60:], label)
    assert len(clf.predict(docs[:60])) == 60
    found = clf.drift(docs[:60])
    assert not found.changed_numbers and not found.changed_categories


@pytest.mark.parametrize("names", [("low", "high"), ("very low", "very high")])
def test_strings_that_were_blanked_are_lost_unless_training_saw_that_blank(names):
    docs = [{"v": names[i % 2], "n": i % 7} for i in range(80)] + [{"v": "null", "n": 0}]
    y = [(i % 2 == 1) != (i % 9 == 0) for i in range(81)]
    clf = jm.JsonClassifier(learners=["linear"]).fit(docs, y)
    clf.predict([{"v": "NULL", "n": 1}] * 30)
    for blank in ("", "N/A"):
        with pytest.raises(jm.DriftError, match=r"\$\.v, which"):
            clf.predict([{"v": blank, "n": 1}] * 30)


def test_amounts_in_strings_are_compared_as_numbers_also_after_saving(tmp_path):
    def spelled(layout, factor, start=0):
        return [{"v": layout.format((start + i * 7) * factor)} for i in range(1, 300)]

    fitted = jm.JsonRegressor(learners=["linear"]).fit(spelled("{} ms", 1), [*range(23)] * 13)
    jm.save(fitted, tmp_path / "saved")
    for estimator in (fitted, jm.load(tmp_path / "saved")):
        assert "$.v" in estimator.drift(spelled("{} ms", 100)).changed_numbers
        assert not estimator.drift(spelled("{} ms", 1, start=3)).changed_numbers
        assert not estimator.drift(spelled("{:g} s", 0.001)).changed_numbers
