"""Tokenising on one thread with cold caches, beside the peers. Needs Debian's dict-gcide."""

import gzip
import time
import timeit
from collections.abc import Callable
from typing import Any

import nanotoken
import numpy as np
import tokenizers
from huggingface_hub import hf_hub_download

import jsonmill as jm
from benchmarks.common import data_folder
from jsonmill.text import WordPieceTokenizer

MODEL = "google-bert/bert-base-uncased"


def seconds(job: Callable[[], Any], setup: Callable[[], Any] = lambda: None) -> float:
    return min(timeit.repeat(job, setup, time.process_time, repeat=5, number=1))


def compare(name: str, texts: list[str]) -> None:
    ours = WordPieceTokenizer.bert(hf_hub_download(MODEL, "vocab.txt"))
    file = hf_hub_download(MODEL, "tokenizer.json")
    nano, fresh = nanotoken.Tokenizer(file), []
    words, sentence = jm.ExtractWords().fit(texts), jm.ExtractSentence()
    tokens = jm.ExtractTokens(respell=True).fit(texts)
    ids = {word: words.vocabulary[word] for word in words.vocabulary}

    def with_tokenizers() -> np.ndarray:
        encoded = fresh.pop().encode_batch(texts, add_special_tokens=False)
        return np.fromiter((id for each in encoded for id in each.ids), np.int32)

    def compile_anew() -> None:
        fresh.append(tokenizers.Tokenizer.from_file(file).compile())

    def with_nanotoken() -> Any:
        return nano.encode_batch(texts, add_special_tokens=False, parallel=False)

    if ours.encode(texts).to_list() != with_nanotoken().to_list():
        raise SystemExit("the ids differ from nanotoken's")
    pieces = seconds(lambda: ours.encode(texts))
    plain = seconds(lambda: np.array([ids.get(w, 0) for text in texts for w in text.split()]))
    size = sum(len(text.encode()) for text in texts) / 1e6
    for job, own, peer, other in [
        ("WordPiece", pieces, "tokenizers", seconds(with_tokenizers, compile_anew)),
        ("WordPiece", pieces, "nanotoken", seconds(with_nanotoken, nano.clear_cache)),
        ("ExtractWords", seconds(lambda: words.batch(texts)), "split and dict", plain),
        ("ExtractTokens", seconds(lambda: tokens.batch(texts)), "split and dict", plain),
        ("ExtractSentence", seconds(lambda: sentence.batch(texts)), "split and dict", plain),
    ]:
        print(
            f"| {job} | {name} | {size / own:.0f} | {peer} | {size / other:.0f} "
            f"| {other / own:.1f} |"
        )


def main() -> None:
    tokenizers.set_max_threads(1)
    with gzip.open("/usr/share/dictd/gcide.dict.dz") as file:
        text = file.read(3_000_000).decode(errors="replace")
    words = text.split()
    print("| Job | Input | MB/s | Peer | Its MB/s | Ratio |\n|---|---|---|---|---|---|")
    compare("prose", [" ".join(entry.split()) for entry in text.split("\n\n")])
    compare("short strings", [" ".join(words[i : i + 3]) for i in range(0, len(words) // 3, 3)])
    recipes = jm.read(data_folder() / "recipes.jsonl.gz")
    compare("ingredients", [each for recipe in recipes for each in recipe["ingredients"]])


if __name__ == "__main__":
    main()
