"""Training GloVe, from texts to word vectors."""

import math
import numbers
import os
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from jsonmill.text.glove.batches import Text, Tokenizer
from jsonmill.text.glove.budget import MemoryBudget
from jsonmill.text.glove.corpus import Choice, bytes_for, read_corpus
from jsonmill.text.glove.vectors import WordVectors
from jsonmill.text.vocabulary import Vocabulary
from jsonmill.tree.errors import JsonmillError, ReadError, brief

_LOSS_PAIRS = 1 << 17


def train_glove(
    texts: Iterable[Text],
    dim: int = 50,
    window: int = 10,
    epochs: int = 15,
    min_count: int = 5,
    x_max: float = 10,
    seed: int = 0,
    *,
    max_size: int | None = None,
    vocabulary: Vocabulary | Iterable[str] | None = None,
    alpha: float = 0.75,
    learning_rate: float = 0.05,
    tokenize: Tokenizer = str.split,
    threads: int = 1,
    memory: float | str | None = None,
    temp_folder: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> WordVectors:
    """Train word vectors whose dot products predict how often words occur near each other.

    Parameters
    ----------
    texts : iterable
        Read once. Each text is a string, or an iterable of its words. No window spans two texts.
    dim, epochs : int
        The length of a vector, and the number of passes over the pairs.
    window : int
        How far to look on each side of a word. A word at a distance d counts 1/d.
    min_count : int
        Rarer words are taken out of the texts before windows are laid over them.
    max_size : int, optional
        Only so many of the most frequent words stay. The earlier of a tie does.
    vocabulary : Vocabulary or list of words, optional
        Exactly these words stay, however rare, with their ids. One that no text holds gets zeros.
    x_max, alpha : float
        A pair whose count is x has the weight ``min(x / x_max, 1) ** alpha``.
    seed : int
        On one machine, a seed always gives the same vectors, whatever `threads` and `memory` are.
    learning_rate : float
        AdaGrad's first step size.
    tokenize : callable
        Splits a string into words. Under a budget it gets a long text in parts, cut at white space.
    threads : int
        How many threads train.
    memory : int or str, optional
        A budget for the whole run, in bytes or as ``"200MB"``. Words and pairs then wait on disk,
        in `temp_folder` if given. A budget too small for the vectors is a `LimitError`.
    progress : bool
        Show progress on standard error, if that is a terminal or a notebook.

    Notes
    -----
    A word's vector is the sum of its word and context vectors. The biases have a first step size of
    1. The loss is half the weighted squared error, on a fixed sample of about 130,000 pairs.
    Threads work on pairs that share no weights, which is why their number changes nothing.

    A budget covers all that the run allocates or maps, the result included, but not Python, its
    libraries or the texts that the caller holds. The disk holds 16 bytes a pair and up to 8 a
    token, so give a `temp_folder` where the system's is in memory. Texts are cut past 32,768
    characters: if tokens can span white space, or a long text has none, pass it as an iterator of
    words.

    Examples
    --------
    >>> vectors = train_glove(["the cat sat", "the dog sat"] * 5, dim=8)
    >>> vectors.vectors.shape, vectors.losses[-1] < vectors.losses[0]
    ((6, 8), True)
    """
    from jsonmill.text.glove.counting import Cooccurrence
    from jsonmill.text.glove.descent import mean_loss
    from jsonmill.text.glove.model import GloveModel

    if isinstance(texts, str | bytes | Mapping | os.PathLike):
        raise TypeError(f"expected many texts, got {brief(texts)}; for one text, write [text]")
    _check(numbers.Integral, dim=dim, window=window, epochs=epochs)
    _check(numbers.Integral, min_count=min_count, threads=threads)
    _check(numbers.Real, x_max=x_max, alpha=alpha, learning_rate=learning_rate)
    if max_size is not None:
        _check(numbers.Integral, max_size=max_size)
    given = vocabulary if isinstance(vocabulary, Vocabulary | None) else Vocabulary(vocabulary)
    if given is not None and max_size is not None:
        raise ValueError("give vocabulary or max_size, not both; vocabulary.top(k) prunes one")
    choice = Choice(min_count, max_size) if given is None else Choice(1, among=given)
    budget, rng = MemoryBudget(memory, temp_folder), np.random.default_rng(seed)

    with budget.shelf() as tiles:
        with budget.shelf() as ids:
            with _bar(texts, progress, desc="reading", unit=" texts") as bar:
                vocabulary = read_corpus(bar, tokenize, choice, budget, ids)
            assert vocabulary.counts is not None
            counts = Cooccurrence(ids, vocabulary.counts, window)
            model = GloveModel(len(vocabulary.tokens), dim, counts.stripes, rng)
            room = budget.spare(
                2 * sum(map(bytes_for, vocabulary))
                + 4 * (1.1 * math.prod(model.shape) + (len(vocabulary) + len(given or ())) * dim)
                # A tile is copied a few times while it is shuffled, and each thread maps one.
                + counts.bounds.sum() / counts.stripes**2 * (80 + 24 * threads),
                f"training {len(vocabulary.tokens)} words in {dim} dimensions",
                "raise min_count, or lower dim",
            )
            # Half, since the allocator may hold on to what one partition has freed.
            counted, total = counts.tiles(budget, room / 2 + 1_000_000), 0
            with _bar(counted, progress, desc="counting", total=counts.stripes**2) as bar:
                for tile in bar:
                    tiles.add(model.pairs(tile, x_max, alpha))
                    total += len(tile)
        if not total:
            raise ReadError(
                f"no text holds two words that occur {choice.min_count} times or more; "
                "each item must be a whole text, not a single word"
            )

        stride = math.ceil(total / _LOSS_PAIRS)
        sample = np.concatenate([tile[::stride].copy() for tile in tiles])
        budget.release()
        model.start(learning_rate)
        losses = []
        with ThreadPoolExecutor(threads) as pool:
            for _ in (bar := _bar(range(epochs), progress, desc="training", unit="epoch")):
                model.epoch(tiles, pool.map if threads > 1 else map)
                losses.append(mean_loss(model.table, sample))
                if not math.isfinite(losses[-1]):
                    raise JsonmillError(f"training diverged; lower learning_rate={learning_rate}")
                bar.set_postfix(loss=f"{losses[-1]:.4g}", refresh=False)

    vectors = np.zeros((len(vocabulary), dim), np.float32)
    model.write_vectors(vectors[-len(vocabulary.tokens) :])
    if given is None:
        return WordVectors(vocabulary, vectors, losses)
    # Row 0 is zeros, for the unknown id, which a word that never occurred has.
    rows = [0, 0, *map(vocabulary.__getitem__, given)]
    return WordVectors(given, vectors[rows], losses)


def _check(kind: type, **settings: Any) -> None:
    for name, value in settings.items():
        expected = "integer" if kind is numbers.Integral else "number"
        if not (isinstance(value, kind) and 0 < value < math.inf):  # type: ignore[operator]
            raise ValueError(f"{name} must be a positive {expected}, got {brief(value)}")


def _bar(items: Iterable[Any], shown: bool, **options: Any) -> Any:
    from tqdm import tqdm

    # None leaves it to tqdm, which asks whether standard error is a terminal.
    disable = True if not shown else False if "ipykernel" in sys.modules else None
    return tqdm(items, disable=disable, **options)
