"""Files as people really have them."""

import bz2
import gc
import gzip
import io
import json
import lzma
import os
import pickle
import subprocess
import sys
import tarfile
import threading
import zipfile
from compression import zstd

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonmill as jm
from jsonmill.columns.long_integers import holds_long_integer

DOCUMENTS = [{"a": 1, "b": ["x", {"c": None}]}, {"a": "é😀\u2028\u0085", "b": []}, {"a": '\\"],\n'}]


def lines(documents, **options):
    return "".join(json.dumps(each, ensure_ascii=False, **options) + "\n" for each in documents)


LAYOUTS = {
    "lines": lines,
    "array": json.dumps,
    "pretty array": lambda documents: json.dumps(documents, indent=2),
    "flat array": lambda documents: "[\n" + ",\n".join(map(json.dumps, documents)) + "\n]",
    "jq": lambda documents: lines(documents, indent=2),
    "tabs": lambda documents: lines(documents, indent="\t"),
    "no indentation": lambda documents: lines(documents, indent=0),
}
SPELLINGS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n\t\n")).encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    **{
        name: lambda text, name=name: text.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")
    },
}
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.text('a"\\[]{},:\n é', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a"]'), inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.json", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(jm.read(tmp_path / name, **options))

    return read


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_spelling(layout, spelling, read):
    content = SPELLINGS[spelling](LAYOUTS[layout](DOCUMENTS))
    for name in ("a.json", "a.jsonl", "a.ndjson", "a"):
        one_document = layout == "array" and name in ("a.jsonl", "a.ndjson")
        assert read(content, name) == ([DOCUMENTS] if one_document else DOCUMENTS)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_documents_across_many_blocks(layout, read):
    documents = [{"n": n, "text": '\\"' * (n % 50), "b": DOCUMENTS} for n in range(3000)]
    documents[1500]["text"] = "\\" * 400_001
    assert read(LAYOUTS[layout](documents)) == documents
    assert read(LAYOUTS[layout](documents).encode("utf-16")) == documents


@given(st.lists(VALUES, min_size=2, max_size=4), st.sampled_from(list(LAYOUTS)), st.booleans())
def test_any_documents_in_any_layout(documents, layout, many):
    documents = documents * (300 if many else 1)
    assert list(jm.read(io.StringIO(LAYOUTS[layout](documents)))) == documents


def test_one_document(read):
    assert read(json.dumps(DOCUMENTS[0], indent=4), "a.jsonl") == DOCUMENTS[:1]
    assert read("7") == [7]
    assert read("[]") == read("[\n]\n", "a.jsonl") == []


def test_jq_output_that_starts_with_many_bare_values(read):
    documents = [None, {}] * 20_000 + DOCUMENTS
    assert read(lines(documents, indent=2)) == documents


@pytest.mark.parametrize("layout", ["lines", "pretty array", "jq"])
@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compression(suffix, layout, tmp_path):
    with fsspec.open(tmp_path / f"a.json.{suffix}", "wb", compression="infer") as file:
        file.write(LAYOUTS[layout](DOCUMENTS).encode())
    assert list(jm.read(tmp_path / f"a.json.{suffix}")) == DOCUMENTS


@pytest.mark.parametrize(
    "module, suffix", [(gzip, "gz"), (bz2, "bz2"), (lzma, "xz"), (zstd, "zst")]
)
def test_a_compressed_file_that_is_cut_short(module, suffix, read):
    content = (
        module.compress(lines(range(100, 3000)).encode() + b"12") + module.compress(b"34\n")[:10]
    )
    for on_error in ("raise", "skip"):
        with pytest.raises(jm.ReadError, match=r"line 2901: .* decompressed"):
            read(content, f"a.jsonl.{suffix}", on_error=on_error)


@pytest.mark.parametrize(
    "module, suffix", [(gzip, "gz"), (bz2, "bz2"), (lzma, "xz"), (zstd, "zst")]
)
def test_compressed_streams_that_follow_each_other(module, suffix, read):
    numbers = list(range(90_000))
    first, second = module.compress(lines(numbers).encode()), module.compress(b"7\n")
    assert read(first + second + bytes(4), f"a.jsonl.{suffix}") == [*numbers, 7]
    with pytest.raises(jm.ReadError, match="decompressed"):
        read(first + b"?" + second[1:], f"a.jsonl.{suffix}", on_error="skip")


def test_zstd_with_the_longest_window(read):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    assert read(packer.compress(b"1\n2\n") + packer.flush(), "a.jsonl.zst") == [1, 2]


def test_folders_globs_and_lists_have_a_fixed_order(tmp_path):
    names = ["b.jsonl", "a/z.json", "a/c.ndjson", ".hidden.json", "_log/0.json", "README.md"]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(str(number))
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "a" / "old.json.bak").write_text("9")
    assert list(jm.read(tmp_path)) == [2, 1, 0]
    assert list(jm.read(f"{tmp_path}/*.json*")) == [0]
    assert list(jm.read(tmp_path / "a" / "?.*")) == [2, 1]
    assert list(jm.read([tmp_path / "README.md", tmp_path / "a", str(tmp_path / "b.jsonl")])) == [
        5,
        2,
        1,
        0,
    ]


def test_a_name_with_glob_characters_is_that_file(tmp_path):
    names = ["a[1].json", "a1.json", "*.json", "x::y?.json"]
    for name in names:
        (tmp_path / name).write_text(json.dumps(name))
    assert [list(jm.read(str(tmp_path / name))) for name in names] == [[name] for name in names]


def test_links_are_followed(tmp_path):
    (tmp_path / "blob").write_text("1")
    (tmp_path / "real").mkdir()
    (tmp_path / "real" / "a.json").symlink_to(tmp_path / "blob")
    (tmp_path / "link").symlink_to(tmp_path / "real")
    for name in ("real", "link", "link/a.json", "link/*", "l*"):
        assert list(jm.read(tmp_path / name)) == [1], name


def test_urls(tmp_path):
    fsspec.filesystem("memory").pipe("/test-urls/a.jsonl.gz", gzip.compress(b"1\n2"))
    assert list(jm.read("memory://test-urls/*.gz")) == list(jm.read("memory://test-urls")) == [1, 2]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.json", "1")
        archive.writestr("in/b.jsonl", "2")
    with pytest.raises(jm.ReadError, match="archive") as error:
        list(jm.read(tmp_path / "a.zip"))
    assert list(jm.read(str(error.value).split("'")[1])) == [1, 2]
    assert list(jm.read("zip://a.json", storage_options={"fo": str(tmp_path / "a.zip")})) == [1]


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("name, mode", [("a.tar", "w"), ("a.tar.gz", "w:gz")])
def test_a_tar_archive_says_how_to_read_its_members(name, mode, form, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(lines(DOCUMENTS).encode())
    with tarfile.open(tmp_path / name, mode, format=form) as archive:
        archive.add(tmp_path / "a.jsonl", "in/a.jsonl")
    with pytest.raises(jm.ReadError, match="seems to be a tar archive") as error:
        list(jm.read(tmp_path / name))
    url = str(error.value).split("'")[1].replace("data.tar", str(tmp_path / name))
    assert list(jm.read(url)) == DOCUMENTS


@pytest.mark.parametrize("mode", [{"mode": "rb"}, {"mode": "r", "encoding": "utf-8"}])
def test_an_open_file_can_be_read_twice_and_after_closing(mode, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(lines(DOCUMENTS).encode())
    with open(tmp_path / "a.jsonl", **mode) as file:
        source = jm.read(file)
    assert list(source) == list(source) == list(pickle.loads(pickle.dumps(source))) == DOCUMENTS


def test_the_copy_of_a_stream_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    source = jm.read(io.StringIO("1"))
    assert len(os.listdir(tmp_path)) == 1
    del source
    gc.collect()
    assert not os.listdir(tmp_path)


def test_standard_input_and_no_bar_off_a_terminal():
    code = (
        "import jsonmill as jm; docs = jm.read('-', progress=True); print(list(docs), list(docs))"
    )
    done = subprocess.run([sys.executable, "-c", code], input=b"1\n2\n", capture_output=True)
    assert (done.stdout.strip(), done.stderr) == (b"[1, 2] [1, 2]", b"")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=["1\n2"], daemon=True).start()
    source = jm.read(tmp_path / "pipe")
    assert list(source) == list(source) == [1, 2]


def test_a_bar_on_a_terminal(read, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    assert read("1") == [1]
    assert not sys.stderr.getvalue()
    assert read("1", progress=True) == [1]
    assert "%|" in sys.stderr.getvalue()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_python_writes_beyond_json(layout, read):
    documents = [{"a": float("nan"), "b": [float("inf"), -float("inf")]}, {"a": "a\ud83d"}] * 200
    text = LAYOUTS[layout](documents).replace("\ud83d", "\\ud83d")
    assert read(text) == [{"a": None, "b": [None, None]}, {"a": "a\ud83d"}] * 200


@pytest.mark.parametrize("layout", LAYOUTS)
def test_integers_are_exact_wherever_they_fall(layout, read):
    for number in (2**64 - 1, 2**64 + 1, -(2**63), -(2**63) - 1, -(10**19) - 1, 10**40 + 1):
        for padding in (0, 5000, 5001, 5002, 5003):
            documents = [{"a": "x" * padding, "b": number}, {"c": 0.1234567890123456}]
            assert read(LAYOUTS[layout](documents)) == documents
    assert read("9" * 5000) == [None]


def test_long_integers_stay_apart_as_categories(tmp_path):
    (tmp_path / "a.jsonl").write_text(lines({"key": 2**70 + n % 2} for n in range(40)))
    docs = jm.read(tmp_path / "a.jsonl")
    node = jm.suggest_extractor(jm.infer_schema(docs)).batch(docs)
    assert node[[0]] == node[[2]] != node[[1]]


def test_a_category_that_was_rounded_still_takes_its_integer():
    rounded, exact = jm.ExtractCategorical([2.0**70]), jm.ExtractCategorical([2**70])
    assert rounded(2**70 + 1) == rounded(2.0**70) != rounded(2**71)
    assert exact(2**70 + 1) != exact(2**70)


def test_ordinary_long_runs_of_digits_keep_the_fast_parser():
    ordinary = [2**64 - 1, -(2**63), 1.2345678901234567e-4, str(10**30), f"ab{10**30}"]
    assert not holds_long_integer(lines([ordinary] * 100).encode())


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", r"a\.json is empty"),
        (b"\xef\xbb\xbf \r\n\n", r"a\.json is empty"),
        (b"name,age\nAda,36\n", "CSV"),
        (b'"name";"age"\r\n"Ada";36\r\n', "CSV"),
        ("name\tage\nAda\t36\n".encode("utf-16"), "CSV"),
        (b"<!doctype html>", "HTML"),
        (b'```json\n{"a": 1, "b": 2}\n```', "Markdown"),
        (b'// exported\n{"a": 1, "b": 2}', "comment"),
        (b'Result:\n{\n "a": 1,\n "b": 2\n}', "line 1: invalid JSON"),
        (b"{},{}", "expected a newline"),
        (gzip.compress(b"1", mtime=0), "compressed"),
        (b'{"a": 1}\n{"a": "caf\xe9"}', "line 2: the byte 0xe9 is not UTF-8"),
        ("1\n2\n3".encode("utf-16")[:-1], "not utf-16"),
        (b"{'a': 1}", "line 1: .*double quotes"),
        (b'{"a":"cut\n{"a": 1}', "line 1: the line ends inside a string"),
        (b'{"a": 1}\r\n{"a":"cut\r\n', "line 2: the line ends inside a string"),
        (b'{"a":"cut', "line 1: the line ends inside a string"),
        (b'{"a":"cut\\\n{"a": 1}', "line 1: the line ends inside a string"),
        (b'{"a":"cut\\u00\n{"a": 1}', "line 1: the line ends inside a string"),
        (b'{"a":"tab\t"}', "line 1: .*control character"),
        (b'{"a": "' + b" " * 249 + b'mustard",}', "line 1: invalid JSON"),
    ],
)
def test_the_cause_is_named(content, cause, read):
    with pytest.raises(jm.ReadError, match=cause):
        read(content)


def test_wrong_arguments(tmp_path):
    for missing in ("a.json", "*.json"):
        with pytest.raises(FileNotFoundError, match=r"\.json"):
            jm.read(tmp_path / missing)
    for source, cause in [(tmp_path, "holds no"), ([], "empty"), ('{"a": 1}', "StringIO")]:
        with pytest.raises(jm.ReadError, match=cause):
            jm.read(source)
    for source in (3, [{"a": 1}], {"a": 1}, b"a.json"):
        with pytest.raises(TypeError, match="expected a path"):
            jm.read(source)
    with pytest.raises(ValueError, match="on_error"):
        jm.read(tmp_path, on_error="ignore")


PAGES = [{"data": {"u": [1, None], "v": 2}, "rows": [{"a": [3]}, {"a": 4}]}, {"rows": []}]


@pytest.mark.parametrize("layout", ["lines", "array", "jq"])
@pytest.mark.parametrize(
    "at, expected",
    [
        ("rows", [{"a": [3]}, {"a": 4}]),
        ("$.rows[*].a", [3, 4]),
        ("data", [PAGES[0]["data"]]),
        ("data.*", [1, None, 2]),
        ("[*].data['v']", [2]),
        ("$", PAGES),
    ],
)
def test_documents_inside_a_wrapper(at, expected, layout, read):
    assert read(LAYOUTS[layout](PAGES), at=at) == expected


@pytest.mark.parametrize(
    "at, offer",
    [("rose", r"mean \$\.rows\?"), ("rows.a", r"mean \$\.rows\[\*\]\.a"), ("data.v.w", "number")],
)
def test_a_path_that_matches_nothing(at, offer, read):
    with pytest.raises(jm.PathError, match=offer):
        read(lines(PAGES), at=at)


@pytest.mark.filterwarnings("ignore::jsonmill.SkippedWarning")
def test_a_path_need_not_match_in_every_file(tmp_path, read):
    assert read('{"rows": []}', "1.json", at="rows") == []
    read('{"end": true}', "2.json"), read('{"rows": [1]}', "3.json")
    assert list(jm.read(tmp_path, at="rows")) == [1]


def test_a_large_wrapper_is_cut_into_chunks(tmp_path):
    rows = [{"n": n, "text": "x" * 100} for n in range(20_000)]
    (tmp_path / "a.json").write_text(json.dumps({"rows": rows}))
    source = jm.read(tmp_path / "a.json", at="rows")
    assert list(source) == rows
    assert max(map(len, source.columns())) < 5000


def test_json_test_suite(data_folder, read):
    with tarfile.open(data_folder / "jsontestsuite.tar.gz") as archive:
        files = {
            os.path.basename(m.name): archive.extractfile(m).read() for m in archive if m.isfile()
        }
    accepted = {}
    for name, content in files.items():
        try:
            accepted[name] = read(content, "a.jsonl")
        except jm.ReadError:
            with pytest.raises(jm.ReadError):
                read(content)
    valid = [name for name in files if name.startswith("y_")]
    assert len(valid) == 95
    for name in valid:
        value = json.loads(files[name])
        assert read(files[name]) == (value if isinstance(value, list) else [value])
    assert {name for name in accepted if name.startswith("n_")} == {
        f"n_number_{name}.json" for name in ("NaN", "infinity", "minus_infinity")
    } | {"n_structure_double_array.json"}
