import json
import pickle

import huggingface_hub as hub
import numpy as np
import pytest
import tokenizers
import torch
from hypothesis import given
from hypothesis import strategies as st

from jsonmill import ExtractWordPiece, ReadError
from jsonmill.text import WordPieceTokenizer

PIECES = ["they", "##'", "##re", "the", "great", "##est"]


def test_scalar_nested_and_empty_input():
    tokenizer = WordPieceTokenizer(PIECES)
    assert tokenizer.tokenize("they're").to_list() == [0, 1, 2]
    assert tokenizer.tokenize([["really", ""], []]).to_list() == [[[6], []], []]
    assert tokenizer.detokenize([[0, 1, 2, 3], [5]]).to_list() == [["they're", "the"], ["est"]]
    assert tokenizer.vocab_size() == 7
    assert pickle.loads(pickle.dumps(tokenizer)) == tokenizer


@pytest.mark.parametrize(
    ("options", "word", "pieces", "ends"),
    [
        ({}, "greatest", ["great", "##est"], [5, 8]),
        ({}, "theé", ["[UNK]"], [5]),
        ({"unknown_token": None}, "theé", ["theé"], [5]),
        ({"max_bytes_per_word": 7}, "greatest", ["[UNK]"], [8]),
        ({"max_chars_per_token": 4}, "great", ["[UNK]"], [5]),
        ({"suffix_indicator": ""}, "thegreat", ["the", "great"], [3, 8]),
        ({"split_unknown_characters": True}, "theére", ["the", "##[UNK]", "##re"], [3, 5, 7]),
        ({"split_unknown_characters": True, "unknown_token": None}, "éx", ["é", "##x"], [2, 3]),
    ],
)
def test_options_and_offsets(options, word, pieces, ends):
    tokenizer = WordPieceTokenizer(PIECES, token_out_type=str, **options)
    found = [part.to_list()[1] for part in tokenizer.tokenize_with_offsets(["the", word])]
    assert found == [pieces, [0, *ends[:-1]], ends]


def test_bytes_are_read_as_utf8():
    tokenizer = WordPieceTokenizer([*PIECES, "é"])
    assert tokenizer.tokenize([["é".encode(), "the"], np.array([b"greatest"])]) == [
        [[6], [3]],
        [[4, 5]],
    ]
    assert tokenizer.encode(bytearray(b"the great")) == [3, 4]
    assert tokenizer.detokenize([b"great", b"##est"]) == ["greatest"]
    with pytest.raises(ValueError, match="UTF-8"):
        tokenizer.tokenize(b"\xe9")


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [(int, "i4"), (np.int32, "i4"), ("int64", "i8"), (np.dtype("i8"), "i8"), (torch.int64, "i8")],
)
def test_the_width_of_ids(kind, dtype):
    tokenizer = WordPieceTokenizer(PIECES, token_out_type=kind)
    for found in (tokenizer.encode("greatest"), tokenizer.tokenize_with_offsets("greatest")[0]):
        assert found == [4, 5] and found.values.dtype == dtype
    assert tokenizer.encode([]).values.dtype == dtype


@pytest.mark.parametrize("pieces", [PIECES, ["[PAD]", *PIECES]])
def test_padded_ids_give_the_words_back(pieces):
    tokenizer = WordPieceTokenizer(pieces)
    ids, _ = ExtractWordPiece(tokenizer).batch(["the greatest x", "they", ""]).to_padded()
    assert tokenizer.detokenize(ids) == [["the", "greatest", "[UNK]"], ["they"], []]


def test_bert_offsets_point_into_the_text_as_given():
    found = WordPieceTokenizer.bert(PIECES).tokenize_with_offsets(["x", " Thé  GREATEST"])
    assert [part.to_list()[1] for part in found] == [[3, 4, 5], [1, 7, 12], [5, 12, 15]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("between", "last"), [("\n", ""), ("\r\n", "\r\n\r\n")])
def test_vocab_file_as_editors_save_it(tmp_path, encoding, between, last):
    path = tmp_path / "vocab [1].txt"
    path.write_bytes((between.join([*PIECES, "\u2028"]) + last).encode(encoding))
    assert WordPieceTokenizer(path).vocab == (*PIECES, "\u2028")


def test_file_with_counts_is_refused(tmp_path):
    (tmp_path / "v.txt").write_text("the\t12\n")
    with pytest.raises(ReadError, match="line 1"):
        WordPieceTokenizer(tmp_path / "v.txt")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("content", [{"model": {"vocab": {"the": 0}}}, {"the": 0}, PIECES])
def test_json_is_refused(tmp_path, content, indent):
    (tmp_path / "v.json").write_text(json.dumps(content, indent=indent, separators=(",", ":")))
    with pytest.raises(ReadError, match=r"holds JSON.*vocab\.txt"):
        WordPieceTokenizer.bert(tmp_path / "v.json")


@pytest.mark.parametrize("pieces", [("{", "}"), ("{", '"', "a"), ("[PAD]", "a"), ("1",)])
def test_a_vocabulary_may_start_as_json_does(tmp_path, pieces):
    (tmp_path / "v.txt").write_text("\n".join(pieces))
    assert WordPieceTokenizer(tmp_path / "v.txt").vocab == pieces


@pytest.fixture(scope="module", params=["bert-base-uncased", "bert-base-multilingual-cased"])
def compare(request):
    name = f"google-bert/{request.param}"
    vocab, whole = (hub.hf_hub_download(name, file) for file in ("vocab.txt", "tokenizer.json"))
    ours = WordPieceTokenizer.bert(vocab, lowercase="uncased" in name)
    theirs = tokenizers.Tokenizer.from_file(whole).compile()

    def compare(texts):
        pairs = zip(
            ours.encode(texts).to_list(), theirs.encode_batch(texts, add_special_tokens=False)
        )
        assert [ascii(text) for text, (a, b) in zip(texts, pairs) if a != b.ids][:20] == []

    return compare


def test_bert_on_prose_and_each_character(compare):
    compare(
        ["Isn't Zürich naïve? 東京 👩‍👩‍👧 ΟΔΟΣ İ", "a[MASK]b [cls] [SEP", "é" * 100, "a" * 101, ""]
    )
    codes = [*range(0xD800), *range(0xE000, 0x32400), *range(0xE0000, 0xE0200)]
    compare([f"a{chr(code)}a {chr(code)}" for code in codes])


@given(texts=st.lists(st.text(), max_size=5))
def test_bert_on_generated_text(compare, texts):
    compare(texts)
