"""Schema inference over JSON Lines in which no key and no string comes twice: time and memory.

    python -m benchmarks.schema_memory [MEGABYTES ...]

The default sizes are 200 and 2000. Each file is written to the temporary folder, read by a fresh
process and removed. Memory is that process's whole peak resident size, Python included, as Linux
reports it.
"""

import argparse
import hashlib
import itertools
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import orjson

import jsonmill as jm
from benchmarks.common import megabytes


def document(number: int) -> dict[str, object]:
    """New keys at the top, in a map of numbers and in a map of objects; new strings throughout."""
    token = hashlib.sha256(b"%d" % number).hexdigest()
    return {
        "id": token[:32],
        "message": f"request {number} from host {token[32:44]} was answered in {number % 997} ms",
        "size": number * 0.37,
        "tags": [token[8:24], token[40:56]],
        "scores": {f"u{3 * number + i}": number + i for i in range(3)},
        "files": {f"/srv/{token[16:40]}": {"name": token[4:28], "bytes": number}},
        f"key-{token[44:]}": token[20:44],
    }


def write(path: Path, megabytes: int) -> None:
    """A file of at least this size."""
    with path.open("wb") as file:
        for start in itertools.count(0, 1000):
            file.writelines(orjson.dumps(document(n)) + b"\n" for n in range(start, start + 1000))
            if file.tell() >= megabytes * 1e6:
                return


def measure(path: Path) -> tuple[int, int, float, float, float]:
    """Documents, paths, seconds on the clock and on the processor, and peak megabytes."""
    docs = jm.read(path)
    clock, processor = time.perf_counter(), time.process_time()
    schema = jm.infer_schema(docs)
    paths = len(schema.paths())
    clock, processor = time.perf_counter() - clock, time.process_time() - processor
    return schema.count, paths, clock, processor, megabytes("VmHWM")


def main() -> None:
    """Print a row for each size."""
    parser = argparse.ArgumentParser(description="Time and peak memory of schema inference.")
    parser.add_argument("megabytes", nargs="*", type=int, default=[200, 2000])
    sizes = parser.parse_args().megabytes
    print("| File | Documents | Paths | Time | CPU time | CPU time against the first | Peak |")
    print("|---:|---:|---:|---:|---:|---:|---:|")
    first = None
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "unique.jsonl"), size)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
                documents, paths, clock, processor, peak = child.submit(measure, path).result()
        first = first or processor
        print(
            f"| {size:,} MB | {documents:,} | {paths:,} | {clock:.1f} s | {processor:.1f} s "
            f"| {processor / first:.1f}× | {peak:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
