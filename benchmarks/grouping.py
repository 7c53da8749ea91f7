"""`jm.group` against pandas' groupby to records, and its memory on a large file.

    python -m benchmarks.grouping [speed] [memory] [--gigabytes 5]

Times are by the clock, since DuckDB uses several cores. Both sides end with the documents as
Python objects. The memory job needs four times the file's size free in the temporary folder.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import orjson

import jsonmill as jm
from benchmarks.common import duration, megabytes, print_table

EVENTS, BLOCK = 1_000_000, 50_000


def write_events(path: Path, count: int, hosts: int, message: int) -> None:
    """Flat log events in no order, each with a message of about so many bytes."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for _ in range(count // BLOCK):
            times = random.integers(1_700_000_000, 1_710_000_000, BLOCK).astype("M8[s]").astype(str)
            numbers = random.integers(hosts, size=BLOCK).tolist()
            for host, moment in zip(numbers, times.tolist()):
                event = {"host": f"h{host}", "ts": moment, "status": 200 + host % 5}
                event |= {"seconds": host / 7, "message": random.bytes(message // 2).hex()}
                file.write(orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE))


def with_jsonmill(events: object) -> int:
    return len(list(jm.group(events, by="host", into="events", order_by="ts")))


def with_pandas(frame: object) -> int:
    groups = frame.sort_values("ts", kind="stable").groupby("host", sort=False)
    return len([{"host": host, "events": rows.to_dict("records")} for host, rows in groups])


def elapsed(work: object) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def speed(folder: Path, hosts: int) -> list[list[str]]:
    import pandas as pd

    write_events(path := folder / "events.jsonl", EVENTS, hosts, 20)
    load = partial(pd.read_json, path, lines=True, dtype=False)
    frame = load()
    jobs = {
        "a file": (lambda: with_jsonmill(jm.read(path)), lambda: with_pandas(load())),
        "a frame": (partial(with_jsonmill, frame), partial(with_pandas, frame)),
    }
    times = {name: list(map(elapsed, both)) for name, both in jobs.items()}
    return [
        [name, f"{hosts:,}", duration(ours), duration(theirs), f"{theirs / ours:.1f}"]
        for name, (ours, theirs) in times.items()
    ]


def peak(path: Path) -> tuple[int, float]:
    hosts = jm.group(jm.read(path), by="host", into="events", order_by="ts")
    return sum(len(each["events"]) for each in hosts), megabytes("VmHWM")


def memory(folder: Path, gigabytes: float) -> list[str]:
    write_events(path := folder / "large.jsonl", int(gigabytes * 1e9 / 500), 100_000, 400)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        count, used = fresh.submit(peak, path).result()
    return [f"{path.stat().st_size / 1e9:.1f} GB", f"{count:,}", f"{used:,.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", choices=["speed", "memory"])
    parser.add_argument("--gigabytes", type=float, default=5)
    options = parser.parse_args()
    jobs = options.jobs or ["speed", "memory"]
    with tempfile.TemporaryDirectory() as folder:
        if "speed" in jobs:
            rows = (row for hosts in (1000, 50_000) for row in speed(Path(folder), hosts))
            print_table(["A million events in", "Hosts", "jm.group", "pandas", "Ratio"], rows)
        if "memory" in jobs:
            print_table(
                ["File", "Events", "Peak memory"], [memory(Path(folder), options.gigabytes)]
            )


if __name__ == "__main__":
    main()
