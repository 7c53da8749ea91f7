"""GloVe on Debian's dict-gcide: time, memory and WordSim353.

    python -m benchmarks.glove [--seeds N] [--corpus gcide.dict.dz]

The lower-cased runs of letters are one text; 50 dimensions, window 10, 15 epochs. Each run has a
fresh process. Memory is the rise of its peak resident size, mapped pages included, which only
Linux reports in this way.
"""

import argparse
import gzip
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scipy.stats import spearmanr

from benchmarks.common import data_folder, megabytes
from jsonmill.text import WordVectors, train_glove

SETTINGS = {
    "one thread": {},
    "one thread, 200 MB budget": {"memory": "200MB"},
    "one thread, 120 MB budget": {"memory": "120MB"},
    "two threads": {"threads": 2},
}


def run(corpus: Path, seed: int, settings: dict) -> tuple[WordVectors, list[float]]:
    """Train once. Gives the vectors, then the seconds and the megabytes of the table."""
    text = corpus.read_text()
    bare = megabytes("VmRSS")
    train_glove(["load the kernels"], min_count=1, progress=False)
    loaded = megabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    wall, cpu = time.perf_counter(), time.process_time()
    vectors = train_glove([text], seed=seed, progress=False, **settings)
    wall, cpu, peak = time.perf_counter() - wall, time.process_time() - cpu, megabytes("VmHWM")
    return vectors, [wall, cpu, peak - loaded, peak - bare]


def wordsim(vectors: WordVectors) -> float:
    """Spearman's correlation with the ratings of WordSim353, over the pairs that have vectors."""
    lines = (data_folder() / "wordsim353.tsv").read_text().lower().splitlines()
    pairs = [line.split("\t") for line in lines if not line.startswith("#")]
    known = [(a, b, float(rating)) for a, b, rating in pairs if a in vectors and b in vectors]
    ours = [vectors.similarity(a, b) for a, b, _ in known]
    return spearmanr(ours, [rating for *_, rating in known]).statistic


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default="/usr/share/dictd/gcide.dict.dz")
    parser.add_argument("--seeds", type=int, default=1, help="seeds for the first setting")
    options = parser.parse_args()
    if not options.corpus.exists():
        print(f"Skipped: {options.corpus} is missing; install Debian's dict-gcide.")
        return
    runs = [(name, 0) for name in SETTINGS] + [("one thread", s) for s in range(1, options.seeds)]
    spawn = multiprocessing.get_context("spawn")
    train_glove(["fill the cache of kernels"], min_count=1, progress=False)

    print("| Run | Seed | Wall s | CPU s | Peak MB | With numba's own | Loss | WordSim353 |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        with gzip.open(options.corpus) as file:
            corpus.write_bytes(re.sub(rb"[^a-z]+", b" ", file.read().lower()))
        for name, seed in runs:
            with ProcessPoolExecutor(1, spawn) as pool:
                vectors, figures = pool.submit(run, corpus, seed, SETTINGS[name]).result()
            cells = " | ".join(f"{figure:.1f}" for figure in figures)
            score = wordsim(vectors)
            print(f"| {name} | {seed} | {cells} | {vectors.losses[-1]:.5f} | {score:.3f} |")
    kept = vectors.vocabulary
    print(f"\n{len(kept.tokens):,} words occur 5 times or more, in {kept.counts.sum():,} tokens.")


if __name__ == "__main__":
    main()
