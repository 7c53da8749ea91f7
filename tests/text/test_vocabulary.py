from hypothesis import given
from hypothesis import strategies as st

from jsonmill import Strings
from jsonmill.text import Vocabulary
from jsonmill.text.words import split_words


def test_counts_pruning_merging_and_shuffling():
    words = Vocabulary.from_tokens(["a", "<pad>", "c", "c", "<pad>", "c"])
    assert (words["<pad>"], words["new"], words.token(4), len(words)) == (3, 0, "c", 5)
    assert words.top(2) == words.at_least(2) == Vocabulary(["<pad>", "c"], [2, 3])
    assert words + Vocabulary(["d", "a"], [1, 4]) == Vocabulary([*words, "d"], [5, 2, 3, 1])
    assert words.shuffle(3) == words.shuffle(3) != words
    assert words.shuffle(3).count("c") == 3


@given(st.lists(st.text("a\0é", max_size=20), unique=True), st.lists(st.text("a\0é")))
def test_encode_equals_look_up(known, others):
    words = Vocabulary(known)
    assert words.encode(known + others).tolist() == [words[word] for word in known + others]


def test_split_words_equals_str_split():
    texts = ["".join(chr(code) + "a" for code in range(0x11000)), "", "a", "b ", "\u3000"]
    words, offsets = split_words(Strings.of(texts))
    assert words.to_list() == [word for text in texts for word in text.split()]
    assert (offsets[1:] - offsets[:-1]).tolist() == [len(text.split()) for text in texts]
