import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

import jsonmill as jm
from tests.strategies import strings


def codes(texts, n, base, modulo):
    tokens = jm.ExtractString(n, base, modulo).batch(texts).data.tokens()
    return [tokens.codes[start:end].tolist() for start, end in pairwise(tokens.offsets)]


def reference(text, n, base, modulo):
    padded = b"\2" * (n - 1) + text.encode("utf-8", "surrogatepass") + b"\3" * (n - 1)
    grams = (padded[i : i + n] for i in range(len(padded) - n + 1))
    return [sum(byte * base**i for i, byte in enumerate(gram[::-1])) % modulo for gram in grams]


def test_codes_equal_those_of_mill(data_folder):
    settings = json.loads((data_folder / "mill_values.json").read_bytes())["ngrams"]["settings"]
    assert settings
    for each in settings:
        texts = [case["input"] for case in each["cases"]]
        expected = [case["codes"] for case in each["cases"]]
        assert codes(texts, each["n"], each["b"], each["m"]) == expected


@given(
    st.lists(strings, max_size=5),
    st.sampled_from([1, 40]),
    st.integers(1, 9),
    st.sampled_from([2, 256, 2**31 - 1]),
    st.sampled_from([1, 2053, 2**31 - 1]),
)
def test_codes_equal_the_plain_formula(texts, repeats, n, base, modulo):
    expected = [reference(text, n, base, modulo) for text in texts]
    assert codes(texts * repeats, n, base, modulo) == expected * repeats


def test_long_strings_are_taken_like_short_ones():
    texts, rows = ["é" * 300, "", None, "x" * 500], [3, 1, 0, -2, 3]
    extractor = jm.ExtractString()
    assert extractor.batch(texts)[rows] == extractor.batch([texts[row] for row in rows])


def test_a_few_wide_characters_among_many_strings_keep_their_places():
    texts = ["né™\ud83d" if i % 97 == 0 else str(i) for i in range(1000)]
    assert jm.Strings.of(texts).to_list() == texts
