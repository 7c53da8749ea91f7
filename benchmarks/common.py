"""What the benchmarks share: the data folder, clocks and tables."""

import gzip
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


def data_folder() -> Path:
    """The folder of public data sets."""
    folder = os.environ.get("JSONMILL_DATA")
    if not folder:
        sys.exit("set JSONMILL_DATA to the folder of public data sets")
    return Path(folder)


def repeated(name: str, size: float = 20e6) -> bytes:
    """A data set as JSON Lines, repeated to about `size` bytes."""
    text = gzip.decompress((data_folder() / f"{name}.jsonl.gz").read_bytes())
    return text * max(1, round(size / len(text)))


def seconds(work: Callable[[], object]) -> float:
    """The processor time of one call, not counting the time to free its result."""
    start = time.process_time()
    result = work()
    elapsed = time.process_time() - start
    del result
    return elapsed


def best(work: Callable[[], object], runs: int = 5) -> float:
    """The least processor time of several calls, in seconds."""
    return min(seconds(work) for _ in range(runs))


def typical(work: Callable[..., object], inputs: Sequence[object], rounds: int = 7) -> float:
    """The seconds for a call on one input: the mean over the inputs, in the median round."""

    def each() -> None:
        for one in inputs:
            work(one)

    each()
    return statistics.median(seconds(each) for _ in range(rounds)) / len(inputs)


def megabytes(name: str) -> float:
    """This process's resident size ("VmRSS") or its peak ("VmHWM"), as Linux reports them."""
    # Unlike ru_maxrss, the peak does not start from that of the parent process.
    kibibytes = Path("/proc/self/status").read_text().partition(f"{name}:")[2].split()[0]
    return int(kibibytes) * 1024 / 1e6


def duration(elapsed: float) -> str:
    """Seconds in the unit that suits them, to three figures."""
    scale, unit = (1, "s") if elapsed >= 1 else (1e3, "ms") if elapsed >= 1e-3 else (1e6, "µs")
    return f"{float(f'{elapsed * scale:.3g}'):g} {unit}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
