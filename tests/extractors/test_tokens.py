import re
import sys
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonmill as jm
from tests.strategies import json_values, strings


def plain_split(text, trigrams=True):
    """The tokens that saved extractors expect."""
    words = [f"w:{word}".ljust(4) for word in re.findall(r"[^\W\d_]+|\d+", text.lower())]
    if len(text) > 100:
        return words
    padded = " " + re.sub(r"\d+", "0", text.lower()) + " " if trigrams else ""
    return [f'="{text}"'.ljust(4), *words, *(padded[i : i + 3] for i in range(len(padded) - 2))]


@given(strings | st.text("aZ_ 1٣İßΣ²中😀\ud83d\0", max_size=12), st.integers(1, 30), st.booleans())
def test_the_compiled_split_is_the_plain_one(text, times, trigrams):
    split = jm.ExtractTokens(trigrams=trigrams).split
    assert split(text) == plain_split(text, trigrams)
    assert split(text * times) == plain_split(text * times, trigrams)


def test_every_character_is_a_letter_a_digit_or_neither_as_for_python():
    text = "".join(map(chr, range(sys.maxunicode + 1)))
    assert jm.ExtractTokens().split(text) == plain_split(text)


def test_a_column_of_many_runs_is_its_rows():
    texts = [None if i % 7 == 0 else f"n{i % 500} " * (i % 90) for i in range(2000)] + [""]
    extractor = jm.ExtractTokens().fit(texts)
    tokens = [token for text in texts if text is not None for token in plain_split(text)]
    assert set(extractor.vocabulary) == {token for token, n in Counter(tokens).items() if n > 1}
    x = extractor.batch(texts)
    assert x.data.codes.tolist() == [extractor.vocabulary[token] for token in tokens]
    assert x[1500] == extractor(texts[1500])


def test_a_string_is_its_whole_value_its_words_and_its_trigrams():
    expected = ['="A bc"', "w:a ", "w:bc", " a ", "a b", " bc", "bc "]
    assert jm.ExtractTokens().split("A bc") == expected
    assert jm.ExtractTokens(trigrams=False).split("A bc") == expected[:3]
    assert jm.ExtractTokens().split("Long text. " * 20) == ["w:long", "w:text"] * 20


@pytest.mark.parametrize("text", ["a", "w:a", '=""', ""])
def test_no_word_or_whole_value_passes_for_a_trigram(text):
    assert all(len(token) > 3 for token in jm.ExtractTokens(trigrams=False).split(text))


@given(st.lists(strings | st.none()), st.lists(strings | st.none()), st.integers(1, 3))
def test_rows_count_the_tokens_that_fit_saw_often_enough(seen, texts, min_count):
    extractor = jm.ExtractTokens(min_count=min_count).fit(seen)
    counts = Counter(token for text in seen if text is not None for token in plain_split(text))
    assert set(extractor.vocabulary) == {token for token, n in counts.items() if n >= min_count}
    x = extractor.batch(texts + seen)
    for text, row, present in zip(texts + seen, x.to_dense(), x.present, strict=True):
        codes = [] if text is None else [extractor.vocabulary[t] for t in plain_split(text)]
        assert row.tolist() == np.bincount(np.array(codes, int), minlength=x.width).tolist()
        assert present == (text is not None)


@pytest.mark.filterwarnings("ignore::jsonmill.MismatchWarning")
@given(st.lists(json_values, min_size=1, max_size=4))
def test_the_laws(samples):
    jm.testing.check_extractor(jm.ExtractTokens(min_count=1).fit(samples), samples)


def test_frequent_tokens_survive_a_flood_of_unique_ones():
    texts = [f"{i} common" + " rarer" * (i % 2) for i in range(25_000)]
    extractor = jm.ExtractTokens(max_size=2, trigrams=False).fit(texts)
    assert set(extractor.vocabulary) == {"w:common", "w:rarer"}


def test_arrow_gives_what_objects_give():
    docs = [{"t": text} for text in ["né x", None, "", "né x", "y"]]
    table, unfitted = pa.Table.from_pylist(docs), jm.ExtractDict({"t": jm.ExtractTokens()})
    extractor = unfitted.fit(docs)
    assert unfitted.fit(table) == extractor
    assert extractor.batch(table) == extractor.batch(docs)


def test_a_vocabulary_is_needed_and_then_kept(tmp_path):
    with pytest.raises(jm.NotFittedError, match=r"\$\.t"):
        jm.ExtractDict({"t": jm.ExtractTokens()})({"t": "x"})
    fitted = jm.ExtractTokens().fit(["one", "one"])
    jm.save(fitted, tmp_path / "tokens.jm")
    assert fitted.fit(["two", "two"]) == fitted == jm.load(tmp_path / "tokens.jm")


def test_other_kinds_are_mismatches():
    with pytest.warns(jm.MismatchWarning, match="expected a string"):
        x = jm.ExtractTokens().fit(["a"]).batch([1, "a", ["a"]])
    assert x.present.tolist() == [False, True, False]


@pytest.mark.parametrize("settings", [{"min_count": 0}, {"max_size": -1}])
def test_settings_are_checked(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        jm.ExtractTokens(**settings)
