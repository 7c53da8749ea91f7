import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from jsonmill.cli.glove import glove
from jsonmill.text import Vocabulary, WordVectors, train_glove
from jsonmill.tree.errors import MismatchWarning, PathError, ReadError, StorageError

TEXTS = ["The cat sat on the mat", "the dog sat on the café"] * 5


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, output="out.txt", **options):
    arguments = [*arguments, "-o", output, "--dim", "4", "--epochs", "2"]
    return CliRunner().invoke(glove, arguments, catch_exceptions=False, **options)


def assert_trained_on(texts):
    got, expected = WordVectors.load("out.txt"), train_glove(texts, dim=4, epochs=2)
    assert list(got) == list(expected) and np.array_equal(got.vectors, expected.vectors)


def write_documents(documents):
    Path("in.jsonl").write_text("\n".join(map(json.dumps, documents)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.txt", "\n".join(TEXTS).encode()),
        ("in.txt", "\r\n\r\n".join(TEXTS).encode("utf-8-sig")),
        ("in.txt", "\r".join(TEXTS).encode("utf-16")),
        ("in.txt.gz", gzip.compress("\n".join(TEXTS).encode())),
    ],
)
def test_each_line_is_a_text(name, content):
    Path(name).write_bytes(content)
    assert run(name).stdout.startswith("Wrote 8 words of 4 dimensions to out.txt")
    assert_trained_on(TEXTS)


@pytest.mark.parametrize("size", [1, 3, 5, 99])
def test_the_most_frequent_words(size):
    run("-", "--max-size", str(size), input="\n".join(TEXTS))
    kept = Vocabulary.from_tokens(" ".join(TEXTS).split()).top(size)
    assert_trained_on([[word for word in text.split() if word in kept] for text in TEXTS])


def test_a_given_vocabulary():
    Path("words.txt").write_text("never\nRare\n\nthe\nsat\n")
    run("-", "--vocabulary", "words.txt", "--lowercase", input="\n".join([*TEXTS, "rare sat"]))
    found = WordVectors.load("out.txt")
    assert list(found) == ["never", "rare", "the", "sat"] and not found["never"].any()
    texts = [*["the sat the"] * 10, "rare sat"]
    expected = train_glove(texts, dim=4, epochs=2, min_count=1)
    assert all(np.array_equal(found[word], expected[word]) for word in expected)
    assert np.isfinite([cosine for _, cosine in found.most_similar("the")]).all()
    assert "is an input" in run("-", "--vocabulary", "words.txt", output="words.txt").output
    assert "combined" in run("-", "--vocabulary", "words.txt", "--min-count", "5").output


def test_standard_input_in_lower_case():
    run("-", "--lowercase", input="\n".join(TEXTS))
    assert_trained_on([text.lower() for text in TEXTS])


def test_a_long_line_is_one_text_and_no_word_is_cut():
    texts = [" ".join(TEXTS * 1500), *TEXTS, " ".join(TEXTS * 200)]
    Path("in.txt").write_text("\n".join(texts), "utf-8")
    run("in.txt", "--memory", "30MB", "--min-count", "1")
    assert_trained_on(texts)


@pytest.mark.parametrize(
    ("document", "path"),
    [
        (lambda text: text, "$"),
        (lambda text: {"a": [text, None]}, "a"),
        (lambda text: {"a": [{"b": text}, {}]}, "a[*].b"),
        (lambda text: {"a": [{"b": text}]}, "a.b"),
        (lambda text: {"a": {text: {"b": text}}}, "a.*.b"),
    ],
)
def test_each_string_at_a_path_is_a_text(document, path):
    write_documents(map(document, TEXTS))
    run("in.jsonl", "--path", path)
    assert_trained_on(TEXTS)


def test_wrapped_documents_with_two_fields_and_a_stray_number():
    rows = [*({"a": text, "b": "x y"} for text in TEXTS), {"a": 7}]
    Path("in.json").write_text(json.dumps({"rows": rows}))
    with pytest.warns(MismatchWarning, match=r"\$.a: expected strings, and left out 1"):
        run("in.json", "--at", "rows", "--path", "a", "--path", "b")
    assert_trained_on(TEXTS + ["x y"] * 10)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("post.txet", r"did you mean \$.post.text\?"),
        ("psot.text", r"did you mean \$.post.text\?"),
        ("post.id", "of kind number"),
        ("post", "of kind object"),
        ("post.none", "always null"),
    ],
)
def test_a_path_that_matches_no_string(path, message):
    write_documents({"post": {"text": text, "id": 1, "none": None}} for text in TEXTS)
    with pytest.raises(PathError, match=f"matches no string.*{message}"):
        run("in.jsonl", "--path", "post.text", "--path", path)
    assert not Path("out.txt").exists()


@pytest.mark.parametrize(
    ("arguments", "output", "message"),
    [
        (["in.jsonl"], "out.txt", "choose their texts with --path"),
        (["in.jsonl", "--at", "a"], "out.txt", "add --path"),
        (["in.jsonl", "--path", "$"], "in.jsonl", "is an input"),
        (["in.jsonl", "--memory", "lots"], "out.txt", "such as 200MB"),
        (["in.jsonl", "--x-max", "nan"], "out.txt", "positive"),
    ],
)
def test_slips_in_the_arguments(arguments, output, message):
    write_documents(TEXTS)
    result = run(*arguments, output=output)
    assert result.exit_code == 2 and message in result.output


@pytest.mark.parametrize("padding", [0, 40_000])
def test_text_that_is_not_unicode(padding):
    Path("in.txt").write_bytes(("a " * padding + "café noir").encode("cp1252"))
    with pytest.raises(ReadError, match=r"in\.txt: .*caf.*save it as UTF-8"):
        run("in.txt")


def test_the_output_is_checked_before_the_input_is_read():
    with pytest.raises(StorageError, match="folder is missing"):
        run("absent.txt", output="no/out.txt")


def test_a_lone_surrogate_is_replaced():
    write_documents({"a": f"{text} cut{half}"} for text in TEXTS for half in "\ud83d\ud83e")
    run("in.jsonl", "--path", "a")
    assert_trained_on([f"{text} cut\ufffd" for text in TEXTS for _ in range(2)])


@pytest.mark.parametrize(
    ("content", "flags"), [("", ()), (" \n\n", ()), ('{"a": " "}', ("--path", "a"))]
)
def test_files_without_words(content, flags):
    Path("in.txt").write_text(content)
    with pytest.raises(ReadError, match=r"^the files hold no words"):
        run("in.txt", *flags)
