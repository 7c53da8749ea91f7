"""Every feature through every interface, on awkward shapes, at one size and at ten times that.

    python -m benchmarks.wide [--shapes NAME ...] [--jobs NAME ...] [--limit SECONDS]

A cell gives the processor time at the larger size, its growth from the smaller one, and the most
memory that the job added to the process, as Linux reports it. Growth well over 10 is marked. Each
job runs once, so allow for noise. "map" and "record" are the same documents, read through the
suggested map and through 2,000 fields.
"""

import argparse
import contextlib
import ctypes
import gc
import io
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import torch

import jsonmill as jm
from benchmarks.common import duration, megabytes, print_table, seconds
from benchmarks.shapes import SHAPES, generate
from jsonmill import cli

Work = Callable[[], object]


class Case:
    """One shape at one size. What a job starts from is made once, and is not timed."""

    def __init__(self, shape: str, scale: int, folder: Path) -> None:
        self.shape, self.docs, self.folder = shape, generate(shape, scale), folder
        self.file = folder / "docs.jsonl"
        self.file.write_bytes(b"\n".join(map(orjson.dumps, self.docs)))
        self.shuffled = np.random.default_rng(0).permutation(len(self.docs))

    @cached_property
    def schema(self) -> jm.Schema:
        return jm.infer_schema(self.docs)

    @cached_property
    def extractor(self) -> jm.Extractor:
        if self.shape != "record":
            return jm.suggest_extractor(self.schema, drop=["y"])
        keys = sorted({key for doc in self.docs for key in doc} - {"y"})
        return jm.ExtractDict({key: jm.ExtractScalar() for key in keys})

    @cached_property
    def table(self) -> pa.Table:
        return pa.Table.from_struct_array(pa.array(self.docs))

    @cached_property
    def node(self) -> jm.Node:
        return self.extractor.batch(self.docs)

    @cached_property
    def model(self) -> Any:
        return jm.build_model(self.extractor, dim=32, outputs=1)

    @cached_property
    def classifier(self) -> Any:
        return self.fit()

    def fit(self) -> Any:
        given = self.extractor if self.shape == "record" else None
        estimator = jm.JsonClassifier(extractor=given, dim=32, epochs=1, random_state=0)
        return estimator.set_params(batch_size=256, verbose=False).fit(self.docs, "y")

    def write(self, extractor: jm.Extractor) -> Any:
        return jm.write_dataset(extractor, self.docs, self.folder / "docs.ds", resume=False)

    def saved(self, value: Any) -> Path:
        jm.save(value, path := self.folder / "saved.jm")
        return path

    def round_trip(self, value: Any) -> Any:
        return jm.load(self.saved(value))

    def step(self, data: Any) -> Work:
        """A training step on the first 32 documents, after one to warm up."""
        optimizer = torch.optim.Adam(self.model.parameters(), fused=True)

        def step() -> None:
            optimizer.zero_grad()
            self.model(data[np.arange(32)]).square().mean().backward()
            optimizer.step()

        step()
        return step


def command(*arguments: object) -> None:
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        cli.main(list(map(str, arguments)), standalone_mode=False)


#: Each job prepares its input, and gives the work to time.
JOBS: dict[str, Callable[[Case], Work]] = {
    "schema": lambda c: lambda: jm.infer_schema(c.docs).paths(),
    "schema-file": lambda c: lambda: jm.infer_schema(jm.read(c.file)).paths(),
    "schema-arrow": lambda c: partial(lambda table: jm.infer_schema(table).paths(), c.table),
    "report": lambda c: c.schema.to_html,
    "diff": lambda c: partial(c.schema.diff, c.schema),
    "suggest": lambda c: partial(jm.suggest_extractor, c.schema),
    "one": lambda c: partial(c.extractor, c.docs[0]),
    "batch": lambda c: partial(c.extractor.batch, c.docs),
    "file": lambda c: partial(c.extractor.batch, jm.read(c.file)),
    "arrow": lambda c: partial(c.extractor.batch, c.table),
    "index": lambda c: partial(c.node.__getitem__, c.shuffled),
    "catobs": lambda c: partial(jm.catobs, [c.node[i] for i in np.array_split(c.shuffled, 32)]),
    "save-node": lambda c: partial(c.round_trip, c.node),
    "dataset-write": lambda c: partial(c.write, c.extractor),
    "dataset-read": lambda c: partial(c.write(c.extractor).__getitem__, c.shuffled[:256]),
    "build": lambda c: partial(jm.build_model, c.extractor, dim=32),
    "step": lambda c: c.step(c.node),
    "pack": lambda c: partial(c.model.pack, c.node),
    "step-packed": lambda c: c.step(c.model.pack(c.node)),
    "fit": lambda c: lambda: setattr(c, "classifier", c.fit()),
    "predict": lambda c: partial(c.classifier.predict, c.docs),
    "predict-one": lambda c: partial(c.classifier.predict, c.docs[1:2]),
    "explain": lambda c: partial(c.classifier.explain, c.docs[0]),
    "save-model": lambda c: partial(c.round_trip, c.classifier),
    "cli-schema": lambda c: partial(command, "schema", c.file),
    "cli-extract": lambda c: partial(command, "extract", c.file, "-o", c.folder / "cli.ds"),
    "cli-predict": lambda c: partial(command, "predict", c.saved(c.classifier), c.file),
}


def measure(job: str, case: Case, limit: float) -> tuple[float, float] | str:
    """The seconds and the megabytes of a job, or why there are none."""
    try:
        signal.setitimer(signal.ITIMER_REAL, limit)
        work = JOBS[job](case)
        # Give freed memory back, and let the peak start from what is left.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = megabytes("VmRSS")
        signal.setitimer(signal.ITIMER_REAL, limit)
        return seconds(work), max(megabytes("VmHWM") - before, 0)
    except OutOfTime:
        return f"**over {limit:g} s**"
    except pa.ArrowException:
        return "no Arrow type"
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class OutOfTime(BaseException):
    """Ends a job, whatever exceptions it catches."""


def _stop(*_: object) -> None:
    raise OutOfTime


def run(shape: str, scale: int, jobs: list[str], limit: float) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        case = Case(shape, scale, Path(folder))
        # Or a collection of all that is held here would be charged to one job or another.
        gc.collect()
        gc.freeze()
        results = [measure(job, case, limit) for job in jobs]
        gc.unfreeze()
        return results


def cell(small: Any, large: Any) -> str:
    if isinstance(large, str) or isinstance(small, str):
        return large if isinstance(large, str) else small
    growth = large[0] / small[0]
    mark = "**" * (growth > 15)
    return f"{duration(large[0])} {mark}×{growth:.0f}{mark} {large[1]:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description="Time, growth and memory of every feature.")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--limit", type=float, default=10, help="the seconds that a job may take")
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _stop)
    run("missing", 1, options.jobs, 60)  # Loads the libraries and the kernels.
    columns = []
    for shape in options.shapes:
        print(shape, end="\r", file=sys.stderr)
        small, large = (run(shape, scale, options.jobs, options.limit) for scale in (1, 10))
        columns.append(list(map(cell, small, large, strict=False)))
    print_table(["Job", *options.shapes], zip(options.jobs, *columns))


if __name__ == "__main__":
    main()
