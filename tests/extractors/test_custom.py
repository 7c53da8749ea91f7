"""Extractors that users write: those of the docs page, in other kinds of class, and broken ones."""

import copy
import dataclasses
import functools
import itertools
import pickle
import re
from pathlib import Path

import attrs
import numpy as np
import pytest
import torch

import jsonmill as jm
from jsonmill.testing import check_extractor

PAGE = (Path(__file__).parents[2] / "docs" / "custom-extractors.md").read_text(encoding="utf-8")
IMPORTS, BY_COLUMN, BY_VALUE = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[:3]
exec(IMPORTS + BY_COLUMN + BY_VALUE, globals())
Sentence, SentenceByValue = globals()["Sentence"], globals()["SentenceByValue"]


@dataclasses.dataclass(frozen=True)
class ColumnData(jm.Extractor):
    word: jm.Extractor = jm.ExtractString()
    extract = Sentence.extract


@dataclasses.dataclass
class ValueData(jm.Extractor):
    word: jm.Extractor = jm.ExtractString()
    extract_one = SentenceByValue.extract_one


class Plain(jm.Extractor):
    def __init__(self, word=None):
        self.word = word or jm.ExtractString()


class ColumnPlain(Plain):
    extract = Sentence.extract


class ValuePlain(Plain):
    extract_one = SentenceByValue.extract_one


class MissingData(Plain):
    """It gives an empty bag no child, whatever the switch."""

    def extract_one(self, value):
        if value is jm.missing:
            return jm.BagNode(jm.missing, [0, 0])
        return SentenceByValue.extract_one(self, value)


CLASSES = [Sentence, SentenceByValue, ColumnData, ValueData, ColumnPlain, ValuePlain, MissingData]
DOCS = [{"title": "to be or", "notes": ["not  to", None, "", "bé"]}, {"notes": "lone word"}, {}]


def tree_of(leaf):
    return jm.ExtractDict({"title": leaf, "notes": jm.ExtractArray(leaf)})


@pytest.mark.parametrize("code", [BY_COLUMN, BY_VALUE])
def test_each_way_takes_at_most_15_lines(code):
    assert "class Sentence" in code
    assert len(code.splitlines()) <= 15


@pytest.mark.parametrize("cls", CLASSES)
def test_it_passes_the_check_in_a_tree_and_equals_the_built_in(cls):
    check_extractor(tree_of(cls()), DOCS)
    assert tree_of(cls()).batch(DOCS) == tree_of(jm.ExtractSentence()).batch(DOCS)


@pytest.mark.parametrize("cls", CLASSES)
def test_it_is_compared_copied_printed_and_edited_with_no_more_code(cls):
    leaf = cls(jm.ExtractString(n=2))
    tree = tree_of(leaf.because("mine"))
    assert (
        pickle.loads(pickle.dumps(tree)) == copy.deepcopy(tree) == tree_of(leaf) != tree_of(cls())
    )
    assert copy.deepcopy(tree)["title"].reason == "mine"
    assert repr(leaf) == f"{cls.__name__}\n└─ (word): ExtractString(n=2, base=256, modulo=2053)"
    assert leaf.evolve(word=jm.ExtractString()) == cls()
    assert tree.fit(DOCS) == tree


@pytest.mark.parametrize("cls", CLASSES)
def test_its_mismatches_and_its_childs_join_the_one_report(cls):
    with pytest.warns(jm.MismatchWarning) as caught:
        tree_of(cls(jm.ExtractScalar())).batch([{"title": "1 2"}, {"title": "1 x"}, {"notes": [7]}])
    (message,) = (str(each.message) for each in caught)
    assert "$.title: 1 value, first in document 1" in message
    assert "$.notes[*]: 1 value, first in document 2" in message


@pytest.mark.parametrize("cls", CLASSES)
def test_it_is_saved_with_no_more_code(cls, tmp_path):
    tree = tree_of(cls(jm.ExtractString(n=2)))
    jm.save(tree, tmp_path / "tree.jm")
    assert jm.load(tmp_path / "tree.jm") == tree


def test_a_bag_that_was_given_missing_still_has_a_structure():
    assert MissingData()(None).to_padded()[0].shape == (1, 0, 2053)


def test_a_cached_property_is_not_a_setting():
    class Cached(Plain):
        @functools.cached_property
        def table(self):
            return {"a": 1}

    used = Cached()
    assert used.table == {"a": 1}
    assert used == Cached()


def test_a_class_without_either_method_says_so():
    with pytest.raises(TypeError, match="must define extract or extract_one"):
        Plain()("text")


@pytest.mark.parametrize("cls", [Sentence, SentenceByValue])
def test_it_trains_in_a_model(cls):
    torch.manual_seed(0)
    titles = [
        " ".join(words) for words in itertools.permutations(["red", "cat", "sun", "of", "a"], 3)
    ]
    y = torch.tensor([float("cat" in title) for title in titles])
    tree = tree_of(cls())
    x = tree.batch({"title": title} for title in titles)
    model = torch.nn.Sequential(jm.build_model(tree, dim=16), torch.nn.Linear(16, 1))
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(80):
        optimiser.zero_grad()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(model(x[::2])[:, 0], y[::2])
        loss.backward()
        optimiser.step()
    assert ((model.eval()(x[1::2])[:, 0] > 0) == y[1::2]).float().mean() >= 0.9


@attrs.frozen
class Flawed(jm.Extractor):
    """`ExtractScalar`, with one flaw."""

    flaw: str

    def extract(self, column):
        values, present = column.numbers()
        match self.flaw:
            case "skips missing rows":
                return jm.ArrayNode(values[present])
            case "is wider when empty" if not len(column):
                return jm.ArrayNode(np.zeros((0, 2)))
            case "takes missing as zero":
                present = None
            case "reports what it keeps":
                column.reject(present.nonzero()[0], "something else")
            case "centers each batch":
                values -= values.sum() / max(1, len(values))
            case "reads the switch":
                values += jm.emptyismissing()
        return jm.ArrayNode(values, present)


@pytest.mark.parametrize("place", [lambda leaf: leaf, tree_of], ids=["alone", "in a tree"])
@pytest.mark.parametrize(
    ("flaw", "law"),
    [
        ("skips missing rows", 1),
        ("is wider when empty", 1),
        ("takes missing as zero", 2),
        ("reports what it keeps", 3),
        ("centers each batch", 4),
        ("reads the switch", 5),
    ],
)
def test_a_broken_extractor_fails_the_check(place, flaw, law):
    check_extractor(place(Flawed("none")))
    with pytest.raises(AssertionError, match=f"law {law} is broken"):
        check_extractor(place(Flawed(flaw)))


def test_taking_an_unreadable_value_as_missing_in_silence_is_lawful_only_one_by_one():
    class Quiet(Plain):
        def extract_one(self, value):
            known = isinstance(value, str) or value is jm.extractempty
            return SentenceByValue.extract_one(self, value if known else jm.missing)

    class QuietColumns(Plain):
        def extract(self, column):
            return self.word.apply(column.only("string"))

    check_extractor(tree_of(Quiet()), DOCS)
    with pytest.raises(AssertionError, match=r"at \$\.notes\[\*\], law 3 .* must be reported"):
        check_extractor(tree_of(QuietColumns()), DOCS)
