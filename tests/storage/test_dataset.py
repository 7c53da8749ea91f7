"""Data sets on disk."""

import json
import os
import pickle
import shutil
import warnings

import attrs
import joblib
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import jsonmill as jm
from tests import strategies


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def shards(folder):
    return sorted(folder.glob("*.safetensors"))


@pytest.fixture(scope="module")
def written(extractor, inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    jm.write_dataset(extractor, jm.read(inputs / "all.jsonl.gz"), folder, "y", shard_bytes=1)
    return folder


@pytest.fixture
def copy(written, tmp_path):
    return shutil.copytree(written, tmp_path / "data")


def test_it_is_indexed_like_a_node(written, extractor, docs):
    data, node = jm.open_dataset(written), extractor.batch(docs)
    assert len(shards(written)) > 5
    assert (len(data), data.extractor, data.label) == (3000, extractor, "$.y")
    assert data.labels == [doc["y"] for doc in docs]
    rows = np.random.default_rng(0).integers(-3000, 3000, 500)
    mask = np.arange(3000) % 3 == 0
    for index in (0, -1, [], rows, mask, *np.s_[:, 100:2900, 5:5, 3000:, ::-7]):
        assert data[index] == node[index]
    assert pickle.loads(pickle.dumps(data))[rows] == node[rows]
    with pytest.raises(IndexError):
        data[3000]
    data[:5]["n"].data[:] = -1
    assert data[:5] == node[:5]


@pytest.mark.filterwarnings("ignore::jsonmill.MismatchWarning")
@given(strategies.extractors, strategies.documents, st.booleans(), st.randoms())
def test_any_tree(extractor, docs, flag, random):
    rows = random.choices(range(len(docs)), k=5)
    with jm.set_emptyismissing(flag):
        data = jm.write_dataset(extractor, docs, "memory://any", keep_input=True)
        assert data[rows] == extractor.batch(docs, keep_input=True)[rows]


@attrs.frozen
class ExtractUneven(jm.Extractor):
    """Only some of its chunks have weights, metadata and doubles."""

    vectors: np.ndarray = attrs.field(eq=False)

    def extract(self, column):
        numbers = column.field("n").numbers()[0]
        count, late = len(numbers), (numbers > 1500).any()
        leaf = jm.ArrayNode(numbers.astype(np.float64 if late else np.float32))
        bag = jm.BagNode(leaf, np.arange(count + 1), numbers if late else None)
        codes = jm.ArrayNode(jm.Codes([1] * count, 2, vectors=self.vectors))
        metadata = list(map(np.array, numbers)) if late else None
        return jm.ProductNode({"b": bag, "c": codes}, metadata=metadata, shared={"v": self.vectors})


def test_shards_that_differ_and_arrays_that_they_share(inputs, tmp_path):
    extractor, source = ExtractUneven(np.eye(2)), jm.read(inputs / "all.jsonl.gz")
    data, rows = jm.write_dataset(extractor, source, tmp_path, shard_bytes=1), [2999, 3, 2000, 700]
    node = extractor.batch(source)
    assert data[rows] == node[rows] and data[:] == node
    assert data[rows].shared["v"] is data[0]["c"].data.vectors is data.extractor.vectors


def test_no_documents(extractor, tmp_path):
    data = jm.write_dataset(extractor, [], tmp_path / "a/b", "y")
    assert (len(data), data.labels, data[:]) == (0, [], extractor.batch([]))


def test_labels_keep_their_types(extractor, tmp_path):
    labels = [1, 1.0, True, "1", None, [1, "a"], 10**30]
    docs = [*({"n": 1, "m": {"y": label}} for label in labels), {"m": 3}]
    data = jm.write_dataset(extractor, docs, tmp_path, "m.y")
    assert repr(data.labels) == repr([*labels, None])
    assert jm.write_dataset(extractor, docs, tmp_path).labels is None


def test_wrong_labels(extractor, docs, copy):
    before = contents(copy)
    by_map = jm.ExtractMap(jm.ExtractString(), jm.ExtractScalar())
    for reader, label, message in [
        (extractor, "n", "leak"),
        (by_map, "y", "leak"),
        (extractor, "flows[*].y", "keys alone"),
        (extractor, "yy", "none of the 9 documents"),
    ]:
        with pytest.raises(jm.LabelError, match=message):
            jm.write_dataset(reader, docs[:9], copy, label)
    assert contents(copy).items() >= before.items()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_mismatches_are_reported_once(n_jobs, extractor, docs, tmp_path):
    docs = [*docs, *docs, {"n": "x"}]
    with pytest.raises(jm.MismatchError, match="document 6000"):
        jm.write_dataset(extractor, docs, tmp_path, n_jobs=n_jobs, strict=True)
    assert not (tmp_path / "manifest.json").exists()
    with pytest.warns(jm.MismatchWarning, match="document 6000") as caught:
        jm.write_dataset(extractor, docs, tmp_path, n_jobs=n_jobs)
    assert len(caught) == 1


def test_n_jobs_changes_no_byte(extractor, inputs, tmp_path):
    for n_jobs in (1, 2):
        source, folder = jm.read(inputs / "parts"), tmp_path / str(n_jobs)
        jm.write_dataset(extractor, source, folder, "y", n_jobs=n_jobs, shard_bytes=10**4)
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_small_files_share_a_shard(extractor, inputs, tmp_path):
    jm.write_dataset(extractor, jm.read(inputs / "parts/[012].jsonl"), tmp_path)
    (shard,) = shards(tmp_path)
    assert safetensors.numpy.load_file(shard)["1.values"].ravel().tolist() == list(range(1350))


def test_another_file_system(extractor, inputs, docs):
    source = jm.read(inputs / "parts")
    jm.write_dataset(extractor, source, "memory://far/data", n_jobs=2, shard_bytes=1)
    assert jm.open_dataset("memory://far/data")[::100] == extractor.batch(docs[::100])


def test_damage(copy):
    whole = (shard := shards(copy)[3]).read_bytes()
    shard.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    for use in (lambda data: data[:], lambda data: data.labels, lambda data: data.verify()):
        with pytest.raises(jm.StorageError, match=f"{shard.name} is damaged"):
            use(jm.open_dataset(copy))
    data = jm.open_dataset(copy)
    for harm, message in (
        (lambda: shard.write_bytes(whole[:9]), "cut off"),
        (shard.unlink, "missing"),
    ):
        harm()
        for use in (lambda: jm.open_dataset(copy), data.verify):
            with pytest.raises(jm.StorageError, match=f"{shard.name} is {message}"):
                use()
    text = (manifest := copy / "manifest.json").read_text()
    for changed, message in ((text.replace(":2,", ":3,", 1), "upgrade"), (text[:-5], "damaged")):
        manifest.write_text(changed)
        with pytest.raises(jm.StorageError, match=message):
            jm.open_dataset(copy)


def test_only_our_own_files_are_replaced(extractor, docs, copy, tmp_path):
    (copy / "notes.txt").write_text("mine")
    assert len(jm.write_dataset(extractor, docs[:5], copy)) == 5
    assert len(shards(copy)) == 1 and (copy / "notes.txt").read_text() == "mine"
    for name in ("thesis.tex", "manifest.json"):
        (folder := tmp_path / f"has {name}").mkdir()
        (folder / name).write_text("{}")
        for target in (folder, folder / name):
            with pytest.raises(jm.StorageError, match=r"not a data set|is a file"):
                jm.write_dataset(extractor, docs[:5], target)
        assert contents(folder) == {name: b"{}"}


def test_more_shards_than_open_files(written, python):
    code = (
        "import os; data = jm.open_dataset(sys.argv[1]); data[0]; before = os.listdir('/dev/fd')\n"
        "data[:]; print(os.listdir('/dev/fd') == before, 'torch' in sys.modules)"
    )
    assert python(code, written).stdout == "True False\n"


# Prints the first number of each chunk that it extracts, and dies past a given one.
WRITER = """
import attrs, os
@attrs.frozen
class Mortal(jm.Extractor):
    scale: int
    def extract(self, column):
        numbers = column.field("n").numbers()[0]
        if len(numbers):
            if numbers[0] > int(sys.argv[2]):
                os.kill(os.getpid(), 9)
            print(int(numbers[0]), flush=True)
        column.field("name").numbers()
        return jm.ArrayNode(numbers * self.scale)
jm.write_dataset(Mortal(1), jm.read(sys.argv[1]), "data", "y", shard_bytes=1)
"""


@pytest.mark.parametrize("name", ["all.jsonl.gz", "parts"])
def test_a_killed_writer_harms_nothing_and_is_resumed(name, python, inputs, copy, written):
    killed = python(WRITER, inputs / name, 1500)
    assert killed.returncode == -9
    assert jm.open_dataset(copy)[:] == jm.open_dataset(written)[:]
    resumed = python(WRITER, inputs / name, 3000)
    assert int(killed.stdout.split()[-1]) <= 1500 < int(resumed.stdout.split()[0])
    assert "2,400 values, first in document 1:" in resumed.stderr
    data = jm.open_dataset(copy)
    assert data[:].data.ravel().tolist() == list(range(3000))
    assert data.labels == [n % 3 for n in range(3000)]
    listed = json.loads((copy / "manifest.json").read_text())["value"]["shards"]
    assert contents(copy).keys() == {"manifest.json", *(shard["file"] for shard in listed)}
    with pytest.raises(jm.StorageError, match="'Mortal', which is not registered"):
        _ = data.extractor


@pytest.mark.parametrize("change", ["setting", "code", "input", "shard"])
def test_nothing_stale_is_resumed(change, python, inputs, tmp_path):
    parts = shutil.copytree(inputs / "parts", tmp_path / "parts")
    assert python(WRITER, parts, 1500).returncode == -9
    with pytest.raises(jm.StorageError, match="unfinished"):
        jm.open_dataset(tmp_path / "data")
    code, expected = WRITER, np.arange(3000)
    if change == "setting":
        code, expected = code.replace("Mortal(1)", "Mortal(2)"), expected * 2
    elif change == "code":
        code, expected = code.replace("* self.scale", "+ self.scale"), expected + 1
    elif change == "input":
        first, expected[0] = parts / "0.jsonl", 7
        first.write_text(first.read_text().replace('"n": 0', '"n": 7'))
    else:
        shards(tmp_path / "data")[0].write_bytes(b"")
    assert python(code, parts, 3000).returncode == 0
    assert np.array_equal(jm.open_dataset(tmp_path / "data")[:].data.ravel(), expected)


def test_skipped_lines_are_reported_after_resuming(extractor, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"n": 1}\n{"n"\n{"n": 2}\n{"n": 3}\n')
    source = jm.read(tmp_path / "a.jsonl", on_error="skip")
    with warnings.catch_warnings(action="error"), pytest.raises(jm.SkippedWarning):
        jm.write_dataset(extractor, source, tmp_path / "data")
    with pytest.warns(jm.SkippedWarning, match="line 2"):
        assert len(jm.write_dataset(extractor, source, tmp_path / "data")) == 3


def test_a_full_disk_harms_nothing(python, inputs, copy, written):
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))\n"
        "padding = jm.ExtractDict({'pad': jm.ExtractString()})\n"
        "jm.write_dataset(padding, jm.read(sys.argv[1]), 'data')"
    )
    assert "File too large" in python(code, inputs / "parts").stderr
    assert contents(copy) == contents(written)


def test_a_dask_cluster_that_loses_a_worker(extractor, inputs, tmp_path):
    distributed = pytest.importorskip("distributed")

    @attrs.frozen
    class Fatal(jm.Extractor):
        inner: jm.Extractor
        victim: str

        def extract(self, column):
            # The last chunk of a part, whose first shards are finished by now.
            if 1349 in column.field("n").to_list() and os.path.exists(self.victim):
                os.remove(self.victim)
                os.kill(os.getpid(), 9)
            return self.inner.apply(column)

    def write(name, n_jobs):
        fatal, source = Fatal(extractor, str(tmp_path / "victim")), jm.read(inputs / "parts")
        jm.write_dataset(fatal, source, tmp_path / name, "y", n_jobs=n_jobs, shard_bytes=1)
        return contents(tmp_path / name)

    expected = write("alone", 1)
    (tmp_path / "victim").touch()
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert write("together", 2) == expected
    assert not (tmp_path / "victim").exists()
