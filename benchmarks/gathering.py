"""A random batch of 256 from a data set's shards: its copying kernel, beside numpy on each shard.

python -m benchmarks.gathering
"""

import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

import jsonmill as jm
from benchmarks.common import duration, print_table, repeated, typical


def row(file: Path, shard_bytes: int) -> list[str]:
    extractor = jm.suggest_extractor(jm.infer_schema(jm.read(file), max_documents=200))
    folder = file.with_name(str(shard_bytes))
    data = jm.write_dataset(extractor, jm.read(file), folder, shard_bytes=shard_bytes)
    count = len(list(folder.glob("*.shard.*")))
    starts = np.linspace(0, len(data), count + 1).astype(int)
    shards = [data[start:stop] for start, stop in pairwise(starts)]

    def by_shard(rows: np.ndarray) -> jm.Node:
        owners = starts.searchsorted(rows, "right") - 1
        parts = [shards[n][rows[owners == n] - starts[n]] for n in np.unique(owners)]
        return jm.catobs(parts)[owners.argsort(kind="stable").argsort()]

    draws = np.random.default_rng(0).integers(len(data), size=(10, 256))
    return [str(count), *(duration(typical(work, draws)) for work in (data.__getitem__, by_shard))]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (file := Path(temporary, "a.jsonl")).write_bytes(repeated("mutagenesis", 40e6))
        print_table(["Shards", "The kernel", "numpy"], (row(file, size) for size in (1 << 30, 1)))
