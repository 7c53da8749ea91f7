"""`save` and `load`."""

import datetime as dt
import hashlib
import json
import os
from collections import Counter
from decimal import Decimal
from zoneinfo import ZoneInfo

import attrs
import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given

import jsonmill as jm
from tests import strategies


def again(value):
    jm.save(value, "memory://saved/value.jm")
    return jm.load("memory://saved/value.jm")


@jm.register
def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


@attrs.frozen
class ExtractSplit(jm.Extractor):
    split: object


@jm.register
class Stateful:
    def __init__(self, total):
        self.total, self.cache = total, object()

    def saved_state(self):
        return {"total": self.total}

    @classmethod
    def from_saved_state(cls, state):
        return cls(state["total"])


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 1, 1.0, -0.0, 5e-324, float("nan"), -float("inf"), -(10**400), 2**64],
        ["", "né\n😀", "\ud83d", "\ud83d" + "\ude00", {"\ud83d" + "\ude00": 1}],
        {"$": "tuple", "items": [(1, (2,))]},
        {1: "a", None: "b", 2.5: "c", False: "d", "1": "e"},
        [dt.date(1, 2, 3), dt.time(1, 2, 3, 4), dt.timedelta(-9, 1, 2), Decimal("1.50"), b"\xff"],
        [dt.datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Prague"))],
        [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, tzinfo=dt.UTC), np.array([b"a", b"b"])],
        [np.array(["2024-01-02", "NaT"], "M8[ns]"), np.datetime64("2024"), np.timedelta64(3, "D")],
        Counter({True: 2, "a": 1}),
        [jm.missing, jm.extractempty, halves, ExtractSplit, jm.ExtractScalar],
        [np.float32(0.1), np.int64(3), np.bool_(True), np.str_("a"), np.float64("nan")],
        [np.array(["spam", "ham"]), np.array([None, [1]], object), np.array(2.5)],
        [np.arange(6, dtype=np.uint8).reshape(2, 3).T, np.empty((0, 3)), np.ones(2, ">i4")],
        [torch.ones(2, dtype=torch.bfloat16), torch.tensor(3), torch.empty(0, 2), torch.eye(2).T],
        [torch.nn.Parameter(torch.ones(2)), torch.ones(1, requires_grad=True)],
    ],
)
def test_values_keep_their_types(value):
    assert repr(again(value)) == repr(value)


@given(strategies.documents)
def test_schemas_extractors_and_nodes(docs):
    schema = jm.infer_schema(docs)
    extractor = jm.suggest_extractor(schema)
    assert again(schema) + schema == schema + schema
    assert again(extractor) == extractor
    assert again(extractor).reasons() == extractor.reasons()
    assert again(node := extractor.batch(docs)) == node


def test_all_that_a_node_holds():
    leaf = jm.ArrayNode(
        jm.Codes([2, 0], 3, 1, np.eye(3), True), [True, False], metadata=["a", (1,)]
    )
    bag = jm.BagNode(leaf, [0, 0, 2], [0.5, 2], shared={"scale": torch.ones(3), "unit": "m"})
    loaded = again(bag.to("cpu"))
    assert loaded == bag and loaded.device is None
    assert (loaded.data.data.pad, loaded.data.data.frozen) == (1, True)
    assert np.array_equal(loaded.data.data.vectors, np.eye(3))
    loaded.weights[0] = 1
    assert again(jm.BagNode(jm.missing, [0, 0])).data is jm.missing


@pytest.mark.parametrize("flag", [False, True])
def test_both_forms_of_an_empty_bag(flag):
    with jm.set_emptyismissing(flag):
        loaded = again(jm.ExtractArray(jm.ExtractVector(3))([]))
    assert (loaded.data is jm.missing) == flag
    assert loaded.to_padded()[0].shape == (1, 0, 3)


def test_registered_code():
    assert again(ExtractSplit(halves)).split is halves
    assert again([Stateful(np.int64(4))])[0].total == 4


def test_a_file_is_json_and_then_safetensors(extractor, tmp_path):
    jm.save(extractor, tmp_path / "a")
    assert json.loads((tmp_path / "a").read_text())["value"]["name"] == "jsonmill.ExtractDict"
    jm.save({"w": np.arange(3)}, tmp_path / "a")
    line, rest = (tmp_path / "a").read_bytes().split(b"\n", 1)
    assert safetensors.numpy.load(rest)[json.loads(line)["value"]["w"]["name"]].tolist() == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize("stranger", [lambda text: text, os.system, object(), {1}, Exception])
def test_what_is_not_registered_is_refused_before_writing(stranger, tmp_path):
    (path := tmp_path / "a").write_text("earlier")
    with pytest.raises(jm.StorageError, match=r"\$\.fields\.title\.split: .*jm\.register"):
        jm.save(jm.ExtractDict({"title": ExtractSplit(stranger)}), path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


def test_a_value_that_holds_itself():
    loop = []
    loop.append(loop)
    with pytest.raises(jm.StorageError, match="holds itself"):
        again(loop)


def test_any_damage_is_noticed(tmp_path):
    jm.save(jm.ArrayNode([1, 2]), path := tmp_path / "a.jm")
    whole = path.read_bytes()
    for place in [*range(110), *range(110, len(whole), 7), len(whole) - 1]:
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            with pytest.raises(jm.StorageError, match=r"a\.jm"):
                jm.load(path)
    path.write_bytes(whole.replace(b'"version":2', b'"version":3'))
    with pytest.raises(jm.StorageError, match=r"version is 3.*upgrade"):
        jm.load(path)
    path.write_bytes(whole.replace(b'"version":2', b'"version":1'))
    with pytest.raises(jm.StorageError, match="damaged"):
        jm.load(path)


def sealed(value, path):
    """A file of version 1, by docs/formats.md, with a right checksum."""
    body = f'"value":{json.dumps(value)}}}'
    digest = hashlib.sha256(body.encode()).hexdigest()
    path.write_text(f'{{"format":"jsonmill","version":1,"sha256":"{digest}",{body}')
    return path


@jm.register
@attrs.frozen
class Length:
    metres: float

    @classmethod
    def from_version_1(cls, saved):
        return {"metres": saved["centimetres"] / 100}


def test_only_a_file_of_version_1_is_migrated(tmp_path):
    old = sealed({"$": "object", "name": "Length", "settings": {"centimetres": 50}}, tmp_path / "a")
    assert jm.load(old) == again(Length(0.5)) == Length(0.5)


@pytest.mark.parametrize("name", ["this.s", "jsonmill.this", "this", "halves"])
def test_a_file_imports_and_calls_nothing(name, tmp_path, capsys):
    path = sealed({"$": "object", "name": name, "settings": {"text": "ab"}}, tmp_path / "a")
    with pytest.raises(jm.StorageError, match=r"not registered|is a function"):
        jm.load(path)
    assert not capsys.readouterr().out  # Importing `this` prints.


@pytest.mark.parametrize(
    "node",
    [
        jm.BagNode.trusted(jm.ArrayNode([1, 2]), np.array([0, 3])),
        jm.ArrayNode.trusted(jm.Codes([5], 3), np.ones(1, bool)),
        jm.ArrayNode.trusted(jm.NGrams(jm.Strings.of(["a"]), 0, 256, 7), np.ones(1, bool)),
        jm.ProductNode.trusted({"a": jm.ArrayNode([1])}, 2),
    ],
    ids=["offsets", "codes", "n-grams", "counts"],
)
def test_unsound_nodes_do_not_load(node):
    with pytest.raises(jm.StorageError, match="invalid"):
        again(node)


def test_replacing_a_file(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    jm.save(1, link)
    assert jm.load(real) == 1 and real.stat().st_mode & 0o777 == 0o600
    with pytest.raises(jm.StorageError, match="folder"):
        jm.save(1, tmp_path)
    with pytest.raises(FileNotFoundError, match=r"absent/a\.jm"):
        jm.save(1, tmp_path / "absent/a.jm")


def test_a_full_disk_keeps_the_earlier_file(python, tmp_path):
    jm.save("earlier", tmp_path / "a.jm")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))"
    assert "File too large: " in python(f"{limit}; jm.save('x' * 10**7, 'a.jm')").stderr
    assert os.listdir(tmp_path) == ["a.jm"] and jm.load(tmp_path / "a.jm") == "earlier"


def test_a_new_process_needs_no_torch_for_the_deepest_schema(python, tmp_path):
    doc = 1
    for _ in range(100):
        doc = {"a": doc}
    schema = jm.infer_schema([doc])
    jm.save([schema, jm.suggest_extractor(schema)], tmp_path / "a.jm")
    result = python("jm.save(jm.load('a.jm'), 'b.jm'); print('torch' in sys.modules)")
    assert result.stdout == "False\n", result.stderr
    assert (tmp_path / "a.jm").read_bytes() == (tmp_path / "b.jm").read_bytes()


def test_a_new_process_finds_the_text_classes(python, tmp_path):
    jm.save(jm.text.WordPieceTokenizer(["[UNK]", "a", "##b"]), tmp_path / "a.jm")
    result = python("print(jm.load('a.jm').vocab_size(), 'torch' in sys.modules)")
    assert result.stdout == "3 False\n", result.stderr
