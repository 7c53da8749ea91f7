import gzip
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jsonmill.text import Vocabulary, WordVectors
from jsonmill.tree.errors import ReadError, SkippedWarning, StorageError
from jsonmill.tree.registry import from_settings, registered_name, settings_of


def vectors_of(rows):
    matrix = np.array(list(rows.values()), np.float32)
    return WordVectors(Vocabulary(list(rows)), np.pad(matrix, ((2, 0), (0, 0))))


def random_vectors(words, dim=5):
    return vectors_of(dict(zip(words, np.random.default_rng(0).normal(size=(len(words), dim)))))


ROYAL = vectors_of(
    {"man": [1, 0, 0], "woman": [0, 1, 0], "king": [1, 0, 1], "queen": [0, 1, 1], "nil": [0, 0, 0]}
)


def test_questions():
    assert ROYAL["king"].tolist() == [1, 0, 1] and "king" in ROYAL and "<pad>" not in ROYAL
    assert ROYAL.similarity("man", "king") == pytest.approx(0.5**0.5)
    assert ROYAL.similarity("man", "nil") == 0
    assert ROYAL.analogy("man", "king", "woman")[0][0] == "queen"
    assert [word for word, _ in ROYAL.most_similar("king")] == ["man", "queen", "woman", "nil"]
    assert ROYAL.most_similar("king", topn=0) == []
    with pytest.raises(KeyError, match="'prince' has no vector"):
        ROYAL.most_similar(["king", "prince"])
    with pytest.raises(ValueError, match="at least one word"):
        ROYAL.most_similar([])


def test_vectors_are_values():
    trained = WordVectors(ROYAL.vocabulary, ROYAL.vectors, [0.5])
    assert trained != ROYAL != WordVectors(ROYAL.vocabulary, ROYAL.vectors * 2)
    assert pickle.loads(pickle.dumps(trained)) == trained
    assert from_settings(WordVectors, settings_of(trained)) == trained
    assert registered_name(WordVectors) and repr(ROYAL) == "WordVectors(5 words, 3 dimensions)"
    with pytest.raises(ValueError, match="unknown and padding"):
        WordVectors(ROYAL.vocabulary, ROYAL.vectors[2:])
    with pytest.raises(ValueError, match="'b' is not finite"):
        vectors_of({"a": [1], "b": [np.nan]})


@pytest.mark.parametrize("name, opener", [("vectors.txt", open), ("vectors.txt.gz", gzip.open)])
def test_the_file_is_in_the_format_of_word2vec(tmp_path, name, opener):
    """A header of count and width, then a word and its numbers on each line, between spaces."""
    ours = random_vectors(["né", "a\xa0b", "\x85", "<unk>", "7", *"abcdefghij"])
    ours.save_word2vec(tmp_path / name)
    with opener(tmp_path / name, "rb") as file:
        header, *rows = (line.decode().removesuffix("\n").split(" ") for line in file)
    assert header == ["15", "5"] and [row[0] for row in rows] == list(ours)
    assert np.array_equal(np.array([row[1:] for row in rows], np.float32), ours.vectors[2:])


def test_a_file_as_word2vec_writes_it_is_read(tmp_path):
    (tmp_path / "v.txt").write_text("2 3\n</s> 0.500000 -1.000000 0.000000 \nthe 1e-2 2 3 \n")
    expected = vectors_of({"</s>": [0.5, -1, 0], "the": [0.01, 2, 3]})
    assert WordVectors.load(tmp_path / "v.txt") == expected


WORDS = st.text(st.characters(codec="utf-8", exclude_characters=" \t\r\n"))
NUMBERS = st.floats(width=32, allow_nan=False, allow_infinity=False)


@given(st.dictionaries(WORDS, st.tuples(NUMBERS, NUMBERS), min_size=1))
def test_a_saved_file_loads_exactly(tmp_path, rows):
    path = tmp_path / "a [1]*" / "v.txt"
    path.parent.mkdir(exist_ok=True)
    vectors_of(rows).save_word2vec(path)
    assert WordVectors.load(path) == vectors_of(rows)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "v.txt"
    path.write_text("old")
    with pytest.raises(StorageError, match="'new york'; pass space=\"_\""):
        random_vectors(["a", "new york"]).save_word2vec(path)
    with pytest.raises(StorageError, match="2 words become 'a_b'"):
        random_vectors(["a b", "a_b"]).save_word2vec(path, space="_")
    with pytest.raises(StorageError, match="not a plain file"):
        ROYAL.save_word2vec(tmp_path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
    random_vectors(["a", "new york"]).save_word2vec(path, space="_")
    assert list(WordVectors.load(path)) == ["a", "new_york"]


ROWS = {"1990": [0.5, -1], ". . .": [2e-3, 3], "route 66": [4.5, 5], "\x85": [6, 7]}
LINES = "".join(f"{word} {x} {y}\n" for word, (x, y) in ROWS.items())


@pytest.mark.parametrize("header", ["", "4 2\n"])
@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("v.txt", str.encode),
        ("v.txt", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")),
        ("v.txt", lambda text: text.encode("utf-16")),
        ("v.vec", lambda text: text.replace("\n", " \n\n").encode()),
        ("v.txt", lambda text: text.rstrip("\n").encode()),
        ("v.txt.gz", lambda text: gzip.compress(text.encode())),
    ],
)
def test_both_formats_load_as_they_are_really_saved(tmp_path, header, name, encode):
    (tmp_path / name).write_bytes(encode(header + LINES))
    assert WordVectors.load(tmp_path / name) == vectors_of(ROWS)
    assert list(WordVectors.load(tmp_path / name, limit=2)) == ["1990", ". . ."]


def test_one_file_of_an_archive_loads(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.writestr("a.txt", "a 1\n")
        archive.writestr("b.txt", LINES)
    assert WordVectors.load(f"zip://b.txt::{path}") == vectors_of(ROWS)
    with pytest.raises(ReadError, match="zip://NAME"):
        WordVectors.load(path)


def test_a_repeated_word_keeps_its_first_vector(tmp_path):
    (tmp_path / "v").write_text("a 1 2\nb 3 4\na 5 6\n")
    with pytest.warns(SkippedWarning, match="left out 1"):
        assert WordVectors.load(tmp_path / "v") == vectors_of({"a": [1, 2], "b": [3, 4]})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v", b"", "line 1"),
        ("v", b"a,0.1,0.2\n", "line 1"),
        ("v", b"a 0.1 0.2\nb 0.3\n", "line 2: expected a word and 2"),
        ("v", b"a 0.1 0.2\nb 0.3 0.4 0.5\n", "line 2"),
        ("v", b"a 0.1 0.2\nb 3 4 5\n", "line 2"),
        ("v", b"a 0.1 0.2\nb 0.3 nan\n", "line 2"),
        ("v", b"a 0.1 0.2\nb 0.3 1e99\n", "line 2"),
        ("v", b"3 2\na 0.1 0.2\n", "promises 3 words, but 1"),
        ("v", b"1 99999999999\na 0.1\n", "line 2"),
        ("v.bin", b"1 1\na \x00\x00\x80\xbf\n", "UTF-8"),
        ("v.gz", gzip.compress(LINES.encode())[:-9], "or decompressed: Compressed"),
    ],
)
def test_a_broken_file_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ReadError, match=message):
        WordVectors.load(tmp_path / name)
