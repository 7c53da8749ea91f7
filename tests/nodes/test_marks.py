import copy
import pickle
import subprocess
import sys

import attrs
import pytest

import jsonmill as jm

TREE = jm.ExtractDict(
    {
        "port": jm.ExtractMultiple({"code": jm.ExtractCategorical([22]), "n": jm.ExtractScalar()}),
        "id": jm.ExtractUnion({"array": jm.ExtractArray(jm.ExtractScalar())}),
        "notes": jm.ExtractArray(jm.ExtractWords(["a"])),
    },
    rest=jm.ExtractMap(jm.ExtractString(), jm.ExtractScalar()),
)
DOCS = [{"port": 22, "notes": ["a b", "c"]}, {}, {"id": [1, 2], "notes": ["a"], "x": 1}]
PLACES = [
    ("$.port (code)", []),
    ("$.port (n)", []),
    ("$.id[*] (array)", [("$.id", "array")]),
    ("$.notes[*]", [("$.notes", "array"), ("$.notes[*]", "parts")]),
    ("$ (key)", [("$", "map")]),
    ("$.*", [("$", "map")]),
]


def places(node):
    return [(x.name, [(bag.path, bag.node.kind) for bag in x.bags]) for x in jm.leaves(node)]


def test_leaves_know_their_paths_and_documents():
    x = TREE.batch(DOCS)
    assert places(x) == PLACES
    assert {leaf.path for leaf in jm.leaves(x)} <= set(TREE.paths())
    owners = [leaf.owners.tolist() for leaf in jm.leaves(x)]
    assert owners == [[0, 1, 2], [0, 1, 2], [2, 2], [0, 0, 0, 2], [2], [2]]


def test_a_node_built_by_hand_is_read_as_objects_and_arrays():
    x = jm.ProductNode({"a b": jm.BagNode(jm.ProductNode({"c": jm.ArrayNode([1])}), [0, 0, 1])})
    assert places(x) == [("$['a b'][*].c", [("$['a b']", "array")])]


def through_a_file(x):
    jm.save(x, "memory://marks.jm")
    return jm.load("memory://marks.jm")


TRIPS = {
    "index": lambda x: x[[2, 0]],
    "catobs": lambda x: jm.catobs([x, x]),
    "torch": lambda x: x.to("cpu")[1:].numpy(),
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
    "deepcopy": copy.deepcopy,
    "file": through_a_file,
    "data set": lambda _: jm.write_dataset(TREE, DOCS, "memory://marks")[[2, 0]],
}


@pytest.mark.parametrize("trip", TRIPS.values(), ids=TRIPS)
def test_marks_travel_with_a_node(trip):
    x = trip(TREE.batch(DOCS))
    assert places(x) == PLACES
    assert len(jm.catobs([x, TREE({})])) == len(x) + 1
    with pytest.raises(jm.StructureError, match=r"\$\.notes\[\*\] come from extractors"):
        jm.catobs([x, TREE.replace("notes[*]", jm.ExtractWords(["b"]))({})])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (jm.ExtractCategorical(["a", "b"]), jm.ExtractCategorical(["b", "a"])),
        (jm.ExtractCategorical([1]), jm.ExtractCategorical([True])),
        (jm.ExtractScalar(), jm.ExtractScalar(scale=2)),
    ],
)
def test_leaves_that_mean_other_things_are_not_joined(ours, theirs):
    by_hand = jm.ArrayNode(ours(1).data)
    assert len(jm.catobs([by_hand, ours(1), copy.deepcopy(ours)(1)])) == 3
    with pytest.raises(jm.StructureError, match="other settings"):
        jm.catobs([by_hand, ours(1), theirs(1)])


def test_settings_that_leave_the_codes_alone_do_not_count():
    ours, theirs = jm.ExtractWords(["a"]), jm.ExtractWords(["a"], min_count=5)
    assert len(jm.catobs([ours("a"), theirs("a")])) == 2


def test_another_process_gives_the_same_meaning():
    program = "import sys, pickle, jsonmill as jm; sys.stdout.buffer.write(pickle.dumps(%s('a')))"
    made = "jm.ExtractCategorical({'a', 'b', 'c'})"
    run = subprocess.run([sys.executable, "-c", program % made], capture_output=True, check=True)
    assert len(jm.catobs([pickle.loads(run.stdout), jm.ExtractCategorical([*"abc"])("a")])) == 2


@attrs.frozen
class Length(jm.Extractor):
    feet: float

    def extract_one(self, value):
        in_feet = isinstance(value, str)
        metres = jm.ExtractScalar(scale=self.feet if in_feet else 1)
        return jm.ProductNode({"metres": metres(value)})


def test_an_extractor_of_your_own_marks_its_nodes():
    x = jm.ExtractDict({"a": Length(0.3)}).batch([{"a": 1}, {"a": "2"}])
    assert places(x) == [("$.a (metres)", [])]
    assert len(jm.catobs([x["a"], Length(0.3)(1), Length(0.3)("1")])) == 4
    with pytest.raises(jm.StructureError, match="other settings"):
        jm.catobs([x["a"], Length(0.5)(1)])


class Remembering(jm.Extractor):
    def __init__(self, factor):
        self.factor, self.cache = factor, {}

    def extract_one(self, value):
        return self.cache.setdefault(value, jm.ExtractScalar(scale=self.factor)(value))


def test_what_an_extractor_remembers_is_not_part_of_its_meaning():
    assert len(jm.catobs([Remembering(2)(1), Remembering(2)(5)])) == 2
    with pytest.raises(jm.StructureError, match="other settings"):
        jm.catobs([Remembering(2)(1), Remembering(3)(1)])
