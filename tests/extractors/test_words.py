import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence
from torch.utils.data import DataLoader

import jsonmill as jm
from jsonmill.text import Vocabulary, WordPieceTokenizer, WordVectors, length_batches

TEXTS = ["I want some coffee", "Turn it up"]
PIECES = jm.ExtractWordPiece(WordPieceTokenizer.bert(["[UNK]", "[PAD]", "i", "##t", "up"]))
VECTORS = WordVectors(Vocabulary(["it", "up"]), np.eye(4, dtype=np.float32))


@jm.register
def lower_words(text):
    return text.lower().split()


def test_fit_on_a_one_shot_iterator():
    rows = [{"text": text} for text in TEXTS]
    unfitted = jm.ExtractDict({"text": jm.ExtractWords()})
    ids, lengths = unfitted.fit(iter(rows)).batch(rows)["text"].to_padded()
    assert (ids.tolist(), lengths.tolist()) == ([[2, 3, 4, 5], [6, 7, 8, 1]], [4, 3])
    with pytest.raises(jm.NotFittedError, match=r"\$\.text"):
        unfitted(rows[0])


@pytest.mark.parametrize(
    "extractor",
    [
        jm.ExtractWords(["it"]),
        jm.ExtractWords(["turn"], lower_words),
        jm.ExtractWords(["up", "new"], vectors=VECTORS, freeze=True),
        PIECES,
    ],
)
def test_laws_and_saving(extractor, tmp_path):
    jm.testing.check_extractor(extractor, [*TEXTS, "", "é\ud800"])
    jm.save(extractor, tmp_path / "e.jm")
    assert jm.load(tmp_path / "e.jm").batch(TEXTS) == extractor.batch(TEXTS)


def test_sorted_batches_feed_an_lstm():
    x = jm.ExtractWords().fit(TEXTS).batch([*TEXTS, "up", "it up it up it"])
    embed, lstm = torch.nn.Embedding(9, 4), torch.nn.LSTM(4, 3, batch_first=True)
    sampler = length_batches(x.lengths, 2, shuffle=True)
    for batch in DataLoader(x, batch_sampler=sampler, collate_fn=jm.catobs):
        ids, lengths = batch.to_padded()
        state = lstm(pack_padded_sequence(embed(ids), lengths, batch_first=True))[1][0]
        torch.testing.assert_close(state[:, 1], lstm(embed(ids[1, : lengths[1]]))[1][0])


@pytest.mark.parametrize("start", ["fork", "forkserver", "spawn"])
def test_kernels_in_workers(start):
    both = jm.ExtractMultiple({"words": jm.ExtractWords(["it"]), "pieces": PIECES})
    loader = DataLoader(
        TEXTS, 2, collate_fn=both.batch, num_workers=1, multiprocessing_context=start
    )
    assert list(loader) == [both.batch(TEXTS)]


def test_kernels_with_no_folder_to_cache_in(tmp_path):
    package = tmp_path / "jsonmill"
    shutil.copytree(Path(jm.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the place of each cache folder stops root too, which permissions do not.
    blocked = package / "text" / "__pycache__"
    blocked.touch()
    env = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    code = "import jsonmill as jm; print(jm.__file__, jm.text.Vocabulary(['a']).encode(['a']))"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, text=True)
    assert output.split() == [str(package / "__init__.py"), "[2]"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, {"a", "b", "c", "d"}),
        ({"min_count": 2}, {"b", "c", "d"}),
        ({"min_count": 3}, {"c", "d"}),
        ({"max_size": 1}, {"d"}),
        ({"min_count": 3, "max_size": 3}, {"c", "d"}),
        ({"min_count": 2, "max_size": 2}, {"c", "d"}),
        ({"max_size": 0}, set()),
    ],
)
def test_fit_keeps_the_frequent_words(options, words):
    fitted = jm.ExtractWords(**options).fit(["a b c d", "b c d", None, "d c d"])
    assert set(fitted.vocabulary) == words
    ids = fitted("a b c d").to_padded()[0][0].tolist()
    assert [code != Vocabulary.UNKNOWN for code in ids] == [word in words for word in "abcd"]


@pytest.mark.parametrize("freeze", [False, True])
def test_vectors_reach_the_model_and_are_trained_unless_frozen(freeze):
    words = jm.ExtractWords(["up", "new", "it"], vectors=VECTORS, freeze=freeze)
    extractor = jm.ExtractDict({"text": words})
    torch.manual_seed(0)
    model = jm.build_model(extractor, dim=8, outputs=1)
    start = torch.eye(4)[[0, 1, 3, 0, 2]]  # "new" starts as the unknown word
    table = model["text"].item.vectors.weight
    assert torch.equal(table, start)

    outputs = model(extractor.batch([{"text": "up"}, {"text": "it"}]))
    assert not torch.allclose(outputs[0], outputs[1])
    outputs.sum().backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    changed = (table != start).any(dim=1).tolist()
    assert changed == [False, False, not freeze, False, not freeze]
    assert np.array_equal(words.vectors, start.numpy())


@pytest.mark.parametrize("freeze", [False, True])
def test_vectors_survive_an_estimator_and_saving(freeze, tmp_path):
    docs, y = [{"text": "it"}, {"text": "up"}] * 4, [0, 1] * 4
    overrides = {"text": jm.ExtractWords(vectors=VECTORS, freeze=freeze)}
    clf = jm.JsonClassifier(overrides=overrides, dim=16, epochs=60, random_state=0).fit(docs, y)
    jm.save(clf, tmp_path / "clf.jm")
    loaded = jm.load(tmp_path / "clf.jm")
    assert loaded.predict(docs).tolist() == y
    assert torch.equal(loaded.model_["text"].item.vectors.weight, torch.eye(4)) == freeze


@pytest.mark.parametrize("path", ["g.txt", Path("g.txt")])
def test_a_path_in_place_of_vectors_is_refused(path):
    with pytest.raises(TypeError, match=r"WordVectors\.load"):
        jm.ExtractWords(vectors=path)
