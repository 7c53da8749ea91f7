import copy
import pickle
import subprocess
import sys

import pytest

import jsonmill as jm


def nested(depth, wrap):
    value = 1.5
    for level in range(depth):
        value = wrap(value, level)
    return value


def objects(depth):
    return nested(depth, lambda value, _: {"a": value})


def mixed(depth):
    """At each level a string, an object and an array of both: a bag of a union of a record."""
    docs = [objects(depth)]
    for level in range(depth):
        for end in ("x", [{"b": 1}, "x"])[: 1 + (level + 2 <= depth)]:
            for _ in range(level):
                end = {"a": end}
            docs.append(end)
    return docs


DEEP = {
    "objects": lambda depth: [objects(depth)],
    "arrays": lambda depth: [nested(depth, lambda value, _: [value])],
    "alternating": lambda depth: [nested(depth, lambda v, i: [v] if i % 2 else {"a": v})],
    "ragged": lambda depth: [nested(depth, lambda value, _: [value, "x", True, None])],
    "mixed": mixed,
}


@pytest.fixture(autouse=True)
def default_recursion_limit():
    """Other libraries raise the limit, which jsonmill must neither need nor do."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    yield
    assert sys.getrecursionlimit() == 1000
    sys.setrecursionlimit(before)


@pytest.mark.parametrize("shape", DEEP)
def test_100_levels_work_end_to_end(shape):
    docs = DEEP[shape](100)
    schema = jm.infer_schema(docs)
    extractor = jm.suggest_extractor(schema + schema)
    with jm.set_emptyismissing(True):
        node = extractor.batch(docs, strict=True, keep_input=shape != "mixed")
    assert jm.catobs([node, node])[[len(docs)]] == node[0] == node.to("cpu")[0]
    deepest = max(schema.paths(), key=len)
    assert extractor[deepest] is not extractor.replace(deepest, jm.ExtractString())[deepest]
    for tree in (schema, extractor, node):
        assert pickle.loads(pickle.dumps(tree)) == tree == copy.deepcopy(tree)
        assert len(tree.to_text(None).splitlines()) > 100
        assert len(repr(tree).splitlines()) <= 60
        assert tree._repr_html_().count("<details") > 10


def test_100_levels_are_saved_and_learned_from(tmp_path):
    docs = mixed(100)
    schema = jm.infer_schema(docs)
    extractor = jm.suggest_extractor(schema, keep="a")
    node = extractor.batch(docs)
    model = jm.build_model(extractor, 2).eval()
    jm.save([schema, extractor, node, model], tmp_path / "deep.jm")
    *trees, loaded = jm.load(tmp_path / "deep.jm")
    assert trees == [schema, extractor, node] and loaded(node).equal(model(node))
    assert jm.write_dataset(extractor, docs, tmp_path / "data")[:] == node
    assert "1.5" in repr(extractor.decode(node[0])) and len(node[0].to_list()) == 1
    assert jm.JsonVectorizer().fit_transform(docs).shape[0] == len(docs)


@pytest.mark.parametrize("which", ["schema", "extractor"])
def test_100_levels_work_in_a_process_that_inferred_nothing(which):
    schema = jm.infer_schema(mixed(100))
    tree = schema if which == "schema" else jm.suggest_extractor(schema)
    program = (
        "import copy, pickle, sys, jsonmill as jm\n"
        "tree = pickle.load(sys.stdin.buffer)\n"
        "tree = jm.suggest_extractor(tree) if isinstance(tree, jm.Schema) else tree\n"
        "node = tree.batch([{'a': {}}, {}])\n"
        "print(copy.deepcopy(node)[[1]] == tree({}))"
    )
    run = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(tree), capture_output=True
    )
    assert run.stdout.strip() == b"True", run.stderr[-500:]


@pytest.mark.parametrize("shape", DEEP)
def test_101_levels_are_refused(shape):
    with pytest.raises(jm.LimitError, match="more than 100 levels"):
        jm.infer_schema(DEEP[shape](101))


def test_far_deeper_documents_are_refused_too():
    with pytest.raises(jm.LimitError, match="more than 100 levels"):
        jm.infer_schema([objects(5000)] * 20)


def circular(shape):
    if shape == "list":
        doc = []
        doc += [doc, doc]
    elif shape == "dict":
        doc = {}
        doc.update(a=doc, b=doc)
    elif shape == "parents":
        doc = {}
        doc["children"] = tuple({"parent": doc} for _ in range(1000))
    else:
        doc = {}
        doc.update({f"u{i}": doc for i in range(12_000)})
    return doc


@pytest.mark.parametrize("shape", ["list", "dict", "parents", "map"])
def test_circular_objects_are_refused_before_they_fill_memory(shape):
    with pytest.raises(jm.LimitError, match="more than 100 levels"):
        jm.infer_schema([circular(shape)])


def test_an_object_that_is_shared_many_times_is_not_circular():
    assert jm.infer_schema([[[None] * 1000] * 300])["[*][*]"].nulls == 300_000


@pytest.mark.parametrize(("outer", "value"), [(2000, None), (170, [None])])
def test_more_than_100000_paths_are_refused(outer, value):
    inner = {f"j{j}": value for j in range(300)}
    with pytest.raises(jm.LimitError, match="more than 100,000 paths"):
        jm.infer_schema([{f"k{i}": inner for i in range(outer)}])


def test_keys_that_fold_into_a_map_are_not_paths():
    assert jm.infer_schema({f"u{i}": 1} for i in range(120_000)).paths() == ["$", "$.*"]
