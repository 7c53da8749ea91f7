"""Broken lines, limits and fuzzing."""

import contextlib
import gzip
import io
import json
import random
import warnings

import pytest

import jsonmill as jm
from jsonmill.tree.paths import parse_path

DOCUMENT = {"a": [1, {"b": 'x"y'}, [2, 3]], "c": {"d": 4}, "e": 5}


def read(text, **options):
    return list(jm.read(io.BytesIO(text.encode() if isinstance(text, str) else text), **options))


def skipping(text, count=r"\d+"):
    with pytest.warns(jm.SkippedWarning, match=f"skipped {count} line") as caught:
        documents = read(text, on_error="skip")
    assert len(caught) == 1
    return documents


@pytest.mark.parametrize("before, after", [(0, 1), (0, 2), (1, 0), (1, 1), (0, 150), (150, 150)])
@pytest.mark.parametrize("document", [DOCUMENT, DOCUMENT["a"]], ids=["object", "array"])
def test_a_cut_line_never_swallows_good_ones(document, before, after):
    line = json.dumps(document)
    for cut in range(1, len(line)):
        for broken in (line[:cut], line[cut:]):
            if (broken, before, after) == ("[", 0, 1):
                continue  # The same bytes as an array, cut short after its first item.
            text = "\n".join([*[line] * before, broken, *[line] * after])
            assert skipping(text, 1) == [document] * (before + after), text
            with pytest.raises(jm.ReadError, match=f"line {before + 1}: "):
                read(text)


@pytest.mark.parametrize(
    "broken",
    [["[1", "2]", "3, 4"], ['{"a":', "1}"], ['"a', 'b"'], ["1],[2"], ["],[1"], ["1, 2"], ["{}{}}"]],
)
def test_broken_lines_do_not_mend_each_other(broken):
    good = [json.dumps(DOCUMENT)] * 100
    for text in ([*good, *broken, *good], [*good, *good, *broken]):
        assert skipping("\n".join(text), len(broken)) == [DOCUMENT] * 200


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("value", [DOCUMENT, [DOCUMENT, [7], 8, DOCUMENT]], ids=["object", "array"])
def test_a_pretty_document_that_is_cut_short_gives_no_fragments(value, indent):
    text = json.dumps(value, indent=indent)
    for cut in range(1, len(text)):
        with pytest.raises(jm.ReadError, match=f"line {len(text[:cut].strip().splitlines())}: "):
            read(text[:cut])
        assert skipping(text[:cut]) == [], text[:cut]


def test_an_array_of_one_item_a_line_that_is_cut_short():
    for start in ("[\n", "[", '{"rows": [\n'):
        assert skipping(start + ",\n".join([json.dumps(DOCUMENT)] * 3)) == []


def test_a_stream_goes_on_after_a_cut_document():
    text = json.dumps(DOCUMENT, indent=2)
    for cut in range(1, len(text)):
        assert skipping("\n".join([text, text[:cut], text, text])) == [DOCUMENT] * 3, text[:cut]


def test_a_missing_comma_gives_no_fragments():
    assert skipping('[\n  {"a": 1}\n  {"a": 2}\n  {"a": 3}\n]') == []


def test_a_pretty_document_far_into_json_lines_gives_no_fragments():
    text = '{"a": 1}\n' * 40_000 + json.dumps(DOCUMENT, indent=2) + '\n{"a": 1}'
    assert skipping(text) == [{"a": 1}] * 40_001


@pytest.mark.parametrize("as_array", [False, True])
def test_the_line_of_a_fault_far_into_a_pretty_file(as_array):
    documents = [DOCUMENT] * 4000 + [{"a": "FAULT"}, DOCUMENT]
    texts = [json.dumps(each, indent=2) for each in ([documents] if as_array else documents)]
    text = "\n\n" + "\n".join(texts).replace('"FAULT"', "undefined")
    line = text.partition("undefined")[0].count("\n") + 1
    with pytest.raises(jm.ReadError, match=f"line {line}: .*undefined"):
        read(text)
    assert skipping(text, 3) == [DOCUMENT] * 4001


def nested(depth, inner="1"):
    return (
        '{"a":[' * (depth // 2)
        + "[" * (depth % 2)
        + inner
        + "]" * (depth % 2)
        + "]}" * (depth // 2)
    )


@pytest.mark.parametrize("inner", ["", "1", "NaN", '"]]]"'])
@pytest.mark.parametrize("others", [0, 200])
@pytest.mark.parametrize("layout", ["lines", "array", "pretty"])
def test_the_limit_on_nesting(layout, others, inner):
    def text(depth):
        other = json.dumps(DOCUMENT, indent=1 if layout == "pretty" else None)
        texts = [*[other] * others, nested(depth, inner), other]
        return "[" + ",".join(texts) + "]" if layout == "array" else "\n".join(texts)

    assert len(read(text(100))) == others + 2
    for depth in (101, 1000, 100_000):
        with pytest.raises(jm.LimitError, match="limit of 100 levels"):
            read(text(depth))


@pytest.mark.parametrize(
    "start, filling",
    [(b'1\n2\n3\n"', b"a" * 64), (b"[", b"0," * 32), (b"{\n", b" " * 1023 + b"\n")],
    ids=["line", "array", "pretty"],
)
def test_a_gzip_bomb_is_refused_at_the_limit(start, filling, tmp_path):
    megabytes = gzip.compress(filling * ((1 << 22) // len(filling)))
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(start) + megabytes * 1024)
    with pytest.raises(jm.LimitError, match="limit of 1 GiB"):
        list(jm.read(tmp_path / "a.json.gz", on_error="skip"))


def test_fuzzed_files_raise_only_our_errors(tmp_path):
    rng = random.Random(0)
    documents = [DOCUMENT, [1, "é\ud83d"], float("nan"), {}] * 2
    texts = [json.dumps(documents, indent=indent) for indent in (None, 0, 2)]
    texts += ["[" * 200 + "]" * 200]
    texts += [
        "\n".join(json.dumps(d, indent=i) for d in documents * n)
        for i in (None, 2)
        for n in (1, 20)
    ]
    pieces = [
        *(bytes([byte]) for byte in b'[]{}",:\\\n\r \0\xff-e'),
        b"\xef\xbb\xbf",
        b"PAR1",
        b"[" * 1100,
    ]
    outcomes = set()
    for _ in range(2500):
        content = rng.choice(texts).encode(rng.choice(["utf-8"] * 6 + ["utf-16", "utf-32-be"]))
        name = rng.choice(["a.json", "a.jsonl", "a.json", "a.gz", "a.gz", "a.xz", "a.zst", "a.bz2"])
        content = bytearray(gzip.compress(content, mtime=0) if name == "a.gz" else content)
        for _ in range(rng.randrange(4)):
            place = rng.choice([0, len(content), *[rng.randint(0, len(content))] * 4])
            content[place : place + rng.choice([0, 0, 1, 5, 9999])] = rng.choice([b"", *pieces])
        (tmp_path / name).write_bytes(content)
        options = {
            "on_error": rng.choice(["raise", "skip"]),
            "at": rng.choice([None, "a", "*[*].b"]),
        }
        try:
            with warnings.catch_warnings(action="ignore", category=jm.SkippedWarning):
                outcomes.add(type(list(jm.read(tmp_path / name, **options))))
        except jm.JsonmillError as error:
            outcomes.add(type(error))
            assert str(error).isprintable()
    assert outcomes == {list, jm.ReadError, jm.LimitError, jm.PathError}


def test_fuzzed_paths_raise_only_our_errors():
    rng = random.Random(0)
    pieces = [*"$.[]*'\"\\a0 \n\0é\ud83d", "['", "']", "[*]", "\\u", "\\U0010", "\\U0011", "ffff"]
    parsed = 0
    for _ in range(20_000):
        with contextlib.suppress(jm.PathError):
            parsed += bool(parse_path("".join(rng.choices(pieces, k=rng.randrange(9)))))
    assert 1000 < parsed < 19_000


def test_a_mistyped_protocol_is_an_error_of_our_own():
    for use in (jm.read, jm.load, jm.open_dataset):
        with pytest.raises(jm.ReadError, match="nosuchprotocol"):
            use("nosuchprotocol://a.json")


def test_the_manifest_of_a_data_set_is_not_a_document(tmp_path):
    (tmp_path / "a.jsonl").write_text("1\n2\n")
    jm.write_dataset(jm.ExtractScalar(), [1, 2], tmp_path / "a.ds")
    assert list(jm.read(tmp_path)) == [1, 2]
    with pytest.raises(jm.ReadError, match="open_dataset"):
        jm.read(tmp_path / "a.ds")


def test_a_large_value_is_cut_short_in_a_message():
    with pytest.raises(TypeError) as caught:
        jm.suggest_extractor([dict.fromkeys("abcdef", "x" * 50)] * 9)
    assert len(str(caught.value)) < 250
