import io
import multiprocessing
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonmill
from jsonmill.text import Vocabulary, train_glove
from jsonmill.text.glove.budget import MemoryBudget
from jsonmill.text.glove.corpus import Choice, read_corpus
from jsonmill.text.glove.counting import Cooccurrence
from jsonmill.text.glove.descent import PAIR, descend, mean_loss
from jsonmill.text.glove.model import GloveModel
from jsonmill.tree.errors import JsonmillError, LimitError, ReadError

SMALL = ["the cat sat on the mat", "the dog sat on the log"] * 5


def topics(count=600):
    """Texts that each draw mostly on one of four sets of ten words."""
    rng = np.random.default_rng(0)
    sets = np.arange(count)[:, None] + (rng.random((count, 12)) < 0.2) * rng.integers(
        4, size=(count, 12)
    )
    return [" ".join(f"{'abcd'[i % 4]}{rng.integers(10)}" for i in row) for row in sets]


def plain_counts(texts, window, min_count):
    seen, counts = Counter(word for text in texts for word in text), Counter()
    for text in texts:
        kept = [word for word in text if seen[word] >= min_count]
        for i, word in enumerate(kept):
            for distance, other in enumerate(kept[i + 1 : i + 1 + window], 1):
                counts[word, other] += 1 / distance
                counts[other, word] += 1 / distance
    return counts


def counted(texts, window, min_count, memory=None, room=float("inf")):
    budget = MemoryBudget(memory)
    with budget.shelf() as ids:
        vocabulary = read_corpus(texts, str.split, Choice(min_count), budget, ids)
        tiles = Cooccurrence(ids, vocabulary.counts, window).tiles(budget, room)
        return vocabulary.tokens, np.concatenate(list(tiles)).tolist()


def assert_counts(texts, window, min_count):
    tokens, records = counted(texts, window, min_count)
    expected = plain_counts(texts, window, min_count)
    assert len(records) == len(expected)
    assert {(tokens[i], tokens[j]): x for i, j, x in records} == pytest.approx(dict(expected))


@given(
    st.lists(st.lists(st.sampled_from("abcdefghijklmnopqrstuvwxyz"), max_size=30), max_size=8),
    st.integers(1, 12),
    st.integers(1, 3),
)
def test_counts_are_weighted_by_distance_and_stop_at_the_end_of_a_text(texts, window, min_count):
    assert_counts([*texts, ["a"] * 3], window, min_count)


def test_counts_run_on_across_the_chunks_of_a_long_text():
    words = [str(k) for k in np.random.default_rng(0).zipf(1.5, 80_000)]
    assert_counts([words, words[:50]], 3, 4)
    assert counted([" ".join(words)], 3, 4) == counted([iter(words)], 3, 4)


@pytest.mark.parametrize("room", [1, 20_000])
def test_partitions_give_the_same_counts_in_the_same_order(room):
    assert counted(topics(), 4, 1, "20MB", room) == counted(topics(), 4, 1)


@pytest.mark.parametrize("dim", [1, 6, 7, 50])
def test_descent_matches_plain_adagrad(dim):
    rng, rate = np.random.default_rng(0), 0.05
    model = GloveModel(20, dim, 1, rng)
    model.start(rate)
    pairs = np.zeros(200, PAIR)
    pairs["word"], pairs["context"] = rng.integers(20, size=200), rng.integers(20, 40, size=200)
    pairs["target"], pairs["weight"] = rng.normal(size=200), rng.random(200) / 4

    def unpack():
        rows = model.table[:, :, 0].reshape(40, -1).astype(float)
        return rows[:, :dim], np.concatenate((rows[:20, dim], rows[20:, dim + 1]))

    vectors, biases = unpack()
    start, sums, bias_sums = vectors.copy(), np.ones((40, dim)), np.ones(40)
    for i, j, target, weight in pairs.tolist():
        error = weight * (vectors[i] @ vectors[j] + biases[i] + biases[j] - target)
        steps = rate * error * vectors[[j, i]]
        vectors[[i, j]] -= steps / np.sqrt(sums[[i, j]])
        biases[[i, j]] -= error / np.sqrt(bias_sums[[i, j]])
        sums[[i, j]] += steps**2
        bias_sums[[i, j]] += error**2
    descend(model.table, pairs, np.float32(rate))

    # The kernel's step sizes are within 3.5% of the exact ones.
    got, got_biases = unpack()
    assert np.linalg.norm(got - vectors) < 0.05 * np.linalg.norm(vectors - start)
    assert np.linalg.norm(got_biases - biases) < 0.05 * np.linalg.norm(biases)
    i, j = pairs["word"], pairs["context"]
    errors = (got[i] * got[j]).sum(1) + got_biases[i] + got_biases[j] - pairs["target"]
    expected = (pairs["weight"] * errors**2).mean() / 2
    assert mean_loss(model.table, pairs) == pytest.approx(expected, rel=1e-4)


def test_words_of_one_topic_end_up_together():
    vectors = train_glove([*topics(), "rare"], dim=10, epochs=30)
    assert vectors.vocabulary == Vocabulary.from_tokens(" ".join(topics()).split())
    assert vectors.vectors.shape == (42, 10) and vectors.vectors.dtype == np.float32
    assert not vectors.vectors[:2].any()
    assert len(vectors.losses) == 30 and vectors.losses[-1] < vectors.losses[0] / 2
    for word in vectors:
        assert {other[0] for other, _ in vectors.most_similar(word, topn=3)} == {word[0]}


def test_only_the_seed_decides_the_vectors(tmp_path):
    first = train_glove(topics(), epochs=3)
    assert first == train_glove(iter(topics()), epochs=3)
    assert first == train_glove([text.split() for text in topics()], epochs=3, threads=3)
    assert first == train_glove(topics(), epochs=3, threads=2, memory="20MB", temp_folder=tmp_path)
    assert first != train_glove(topics(), epochs=3, seed=1)
    assert not list(tmp_path.iterdir())


def test_rare_words_that_overflow_the_budget_change_nothing():
    rng = np.random.default_rng(0)
    words = [f"é{k}\ud800" for k in rng.integers([300, 10**5], size=(45_000, 2)).ravel()]
    texts = [" ".join(words[i : i + 900]) for i in range(0, len(words), 900)]
    tight = train_glove(texts, dim=4, window=2, epochs=1, min_count=3, memory="18MB")
    assert tight.vocabulary == Vocabulary.from_tokens(words).at_least(3)
    assert tight == train_glove(texts, dim=4, window=2, epochs=1, min_count=3)


def test_the_tokeniser_can_be_replaced_and_sees_whole_texts():
    vectors = train_glove(["new york,los angeles," * 4000], tokenize=lambda t: t.split(",")[:-1])
    assert vectors.vocabulary == Vocabulary(["new york", "los angeles"], [4000, 4000])


@pytest.mark.parametrize(
    ("texts", "settings", "error", "message"),
    [
        ("a b c", {}, TypeError, r"write \[text\]"),
        ([{"text": "a b"}], {}, TypeError, "a text must be"),
        ([None], {}, TypeError, "a text must be"),
        ([[1, 2]], {}, TypeError, "a word must be"),
        (SMALL, {"tokenize": str.lower}, TypeError, "must return a list"),
        (iter([]), {}, ReadError, "used up"),
        (["a b"], {}, ReadError, "lower min_count"),
        (["a", "b"] * 9, {}, ReadError, "not a single word"),
        (SMALL, {"window": 0}, ValueError, "window must be a positive integer"),
        (SMALL, {"dim": 2.5}, ValueError, "dim must be a positive integer"),
        (SMALL, {"x_max": float("nan")}, ValueError, "x_max must be a positive number"),
        (SMALL, {"memory": "lots"}, ValueError, "such as 200MB"),
        (SMALL, {"memory": 200}, LimitError, "needs at least"),
        (SMALL, {"memory": "20MB", "dim": 10**6}, LimitError, "lower dim"),
        (["x" * 10**6], {"memory": "20MB", "tokenize": list}, LimitError, "no white space"),
        (SMALL, {"learning_rate": 1e9}, JsonmillError, "diverged"),
    ],
)
def test_slips_are_explained(texts, settings, error, message):
    with pytest.raises(error, match=message):
        train_glove(texts, **settings)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "notebook", "progress", "shown"),
    [
        (Terminal, False, True, True),
        (Terminal, False, False, False),
        (io.StringIO, False, True, False),
        (io.StringIO, True, True, True),
    ],
)
def test_progress_shows_only_where_someone_looks(monkeypatch, stream, notebook, progress, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", io)
    train_glove(SMALL, progress=progress)
    assert "loss=" in sys.stderr.getvalue() if shown else not sys.stderr.getvalue()


@pytest.mark.parametrize(
    "method", sorted({"fork", "forkserver", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_training_works_in_workers(method):
    expected = train_glove(SMALL, threads=2)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(train_glove, (SMALL,), {"threads": 2}).get(120) == expected


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_training_works_with_nowhere_to_cache_and_no_vector_extensions(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(jsonmill.__file__).parent, tmp_path / "jsonmill", ignore=ignored)
    # A file in a folder's place stops even the superuser from writing there.
    for blocked in ("jsonmill/text/glove/__pycache__", "home"):
        (tmp_path / blocked).touch()
    home = str(tmp_path / "home")
    env = {**os.environ, "HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CPU_NAME": "generic"}
    env.pop("NUMBA_CACHE_DIR", None)
    code = (
        "from jsonmill.text import glove\n"
        f"print(glove.train_glove({SMALL}).losses[-1], glove.__file__)"
    )
    loss, file = python(code, cwd=tmp_path, env=env).split(maxsplit=1)
    assert Path(file).is_relative_to(tmp_path)
    assert float(loss) == pytest.approx(train_glove(SMALL).losses[-1], rel=0.01)


def test_using_vectors_does_not_load_numba():
    code = """
import sys
from jsonmill.text import Vocabulary, WordVectors
WordVectors(Vocabulary(["a", "b"]), [[0], [0], [1], [2]]).most_similar("a")
print("numba" in sys.modules)"""
    assert python(code).strip() == "False"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(
    "texts", ["[text]", "(text[i : i + 500] for i in range(0, len(text), 500))"]
)
def test_a_run_stays_within_its_budget(tmp_path, texts):
    rng = np.random.default_rng(0)
    common, rare = rng.integers(3000, size=600_000), rng.integers(10**9, size=600_000)
    (tmp_path / "text").write_text(" ".join(map(str, np.where(rare % 2, common, rare).tolist())))
    code = f"""
from jsonmill.text import train_glove
def size(field):
    return int(open("/proc/self/status").read().partition(field)[2].split()[0]) * 1024
text = open("text").read()
train_glove(["a b"] * 5)
before = size("VmRSS:")
open("/proc/self/clear_refs", "w").write("5")
train_glove({texts}, dim=6, epochs=1, memory="30MB")
print(size("VmHWM:") - before)
train_glove({texts}, dim=6, epochs=1)
print(size("VmHWM:") - before)"""
    within, without = map(int, python(code, cwd=tmp_path).split())
    assert within < 30e6 < without / 2
