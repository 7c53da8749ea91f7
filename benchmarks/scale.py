"""Data sets on disk: time and memory at two sizes, workers, Parquet, and random batches.

    python -m benchmarks.scale [--megabytes 500 5000] [--dim 16] [--folder DIR]

The input is mutagenesis, repeated, with a serial number in each document so that no two shards are
equal. The folder needs room for 1.5 times the largest size. Each size has a fresh process with one
thread, whose memory without mapped pages is sampled every 10 ms; only Linux reports that figure.
"""

import argparse
import io
import itertools
import multiprocessing
import os
import resource
import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from functools import partial
from pathlib import Path

import numpy as np

import jsonmill as jm
from benchmarks.common import best, duration, print_table, repeated, typical

LABEL = "mutagenic"


def write_input(path: Path, megabytes: float) -> Path:
    """JSON Lines of about this size."""
    lines = itertools.cycle(repeated("mutagenesis", 1).splitlines(keepends=True))
    with path.open("wb", buffering=1 << 20) as file:
        left, serial = megabytes * 1e6, 0
        while left > 0:
            left -= file.write(b'{"serial":%d,' % serial + next(lines)[1:])
            serial += 1
        # Or the disk would still be taking the input while the shards are timed.
        file.flush()
        os.fsync(file.fileno())
    return path


def clocked(work) -> float:
    """The seconds on the wall for one call."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def write_and_train(extractor: jm.Extractor, source: Path, folder: Path, dim: int) -> list[float]:
    """The documents; the seconds to write them and for an epoch; and its waits for the disk."""
    import torch

    torch.set_num_threads(1)
    model = jm.build_model(extractor, dim=dim, outputs=2)
    optimizer = torch.optim.AdamW(model.parameters())

    def epoch() -> None:
        for x, y in jm.loader(folder, batch_size=256, shuffle=True, seed=0):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(x), y.long()).backward()
            optimizer.step()

    # Loading the kernels would flatter the larger size.
    jm.write_dataset(extractor, itertools.islice(jm.read(source), 300), folder, LABEL)
    epoch()
    writing = clocked(lambda: jm.write_dataset(extractor, jm.read(source), folder, LABEL))
    source.unlink()  # It would compete with the shards for the page cache.
    before, training = resource.getrusage(resource.RUSAGE_SELF).ru_majflt, clocked(epoch)
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_majflt - before
    return [len(jm.open_dataset(folder)), writing, training, faults]


def watched(*arguments) -> tuple[list[float], float]:
    """`write_and_train` in a fresh process, and the peak of its memory in megabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        status, peak = Path(f"/proc/{pool.submit(os.getpid).result()}/status"), 0
        future = pool.submit(write_and_train, *arguments)
        while not wait([future], 0.01).done:
            peak = max(peak, int(status.read_text().partition("RssAnon:")[2].split()[0]))
        return future.result(), peak * 1024 / 1e6


def sizes(extractor: jm.Extractor, megabytes: list[float], dim: int, folder: Path) -> Iterator:
    first = None
    for size in megabytes:
        source, data = write_input(folder / "input.jsonl", size), folder / "data"
        (count, writing, training, faults), peak = watched(extractor, source, data, dim)
        stored = sum(path.stat().st_size for path in data.iterdir()) / 1e6
        first = first or writing + training
        yield [
            *(f"{size:,.0f} MB", f"{count:,}", f"{stored:,.0f} MB"),
            *(duration(writing), duration(training), f"{faults:,}"),
            *(f"{(writing + training) / first:.1f}", f"{peak:,.0f} MB"),
        ]
        shutil.rmtree(data)


def comparisons(extractor: jm.Extractor, megabytes: float, folder: Path) -> Iterator:
    import pyarrow.json
    import pyarrow.parquet

    def row(name: str, first: float, second: float) -> list[str]:
        return [name, duration(first), duration(second), f"{first / second:.2f}"]

    docs = jm.read(write_input(folder / "input.jsonl", megabytes))
    one, cold, warm = (
        clocked(partial(jm.write_dataset, extractor, docs, folder / name, LABEL, n_jobs=jobs))
        for name, jobs in (("1", 1), ("cold", 2), ("warm", 2))
    )
    yield row(f"writing {megabytes:,.0f} MB: one worker; two, with their start", one, cold)
    yield row(f"writing {megabytes:,.0f} MB: one worker; two that are running", one, warm)

    data = jm.open_dataset(folder / "1")
    node, draws = data[:], list(np.random.default_rng(0).integers(len(data), size=(50, 256)))
    disk, memory = (typical(each.__getitem__, draws) for each in (data, node))
    yield row("a random batch of 256: from disk, in the page cache; from memory", disk, memory)

    lines, table = write_input(folder / "small.jsonl", 20), folder / "small.parquet"
    pyarrow.parquet.write_table(pyarrow.json.read_json(lines), table)
    times = [best(lambda p=path: extractor.batch(jm.read(p)), 3) for path in (lines, table)]
    yield row("extracting 20 MB: from JSON Lines; from Parquet", *times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, nargs="+", default=[500, 5000])
    parser.add_argument("--dim", type=int, default=16)
    parser.add_argument("--folder", help="where to put the temporary files; not a RAM disk")
    arguments = parser.parse_args()
    schema = jm.infer_schema(jm.read(io.BytesIO(repeated("mutagenesis", 1))))
    suggested = jm.suggest_extractor(schema, drop=[LABEL])
    extractor = jm.ExtractDict({**suggested.fields, "serial": jm.ExtractScalar(scale=1e-6)})
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        print_table(
            ["Comparison", "First", "Second", "Ratio"],
            comparisons(extractor, arguments.megabytes[0], Path(folder)),
        )
        print_table(
            [
                *("Input", "Documents", "Shards", "Writing", "An epoch", "Major faults"),
                *("Relative time", "Peak memory"),
            ],
            sizes(extractor, arguments.megabytes, arguments.dim, Path(folder)),
        )


if __name__ == "__main__":
    main()
