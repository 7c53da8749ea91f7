"""Speed over JsonGrinder.jl 2.7.0 and Mill.jl 2.12.2, on one core.

    python -m benchmarks.julia [extraction] [training] [latency]

Julia is not run. Its times were taken beside orjson parsing the same 20 MB, and are carried to
this machine by timing orjson again, which is good to about 25%.
"""

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson

import jsonmill as jm
from benchmarks.common import best, data_folder, duration, print_table, repeated, typical
from jsonmill.schema.suggestion import rules

UNREAD = {"mutagenesis": ["mutagenic"], "recipes": ["cuisine", "id"], "cord": []}
# Milliseconds, for mutagenesis, recipes and cord.
JULIA = {
    "orjson": (162, 167, 84),
    "bytes to schema": (538, 379, 314),
    "bytes to nodes": (1578, 409, 838),
    "objects to nodes": (1099, 136, 455),
    "one document": (0.256, 0.0026, 1.57),
    "step, 32": (4.6, 0.93),
    "step, 256": (26.4, 2.7),
    "forward, 256": (8.0, 0.73),
}
FIRST_GRADIENT = """
import sys, torch, jsonmill as jm
docs = jm.read(sys.argv[1])
extractor = jm.suggest_extractor(jm.infer_schema(docs), drop=sys.argv[2:])
jm.build_model(extractor, dim=32)(extractor.batch(docs)).sum().backward()
"""


def jsongrinder_leaf(schema: jm.Schema, suggest: object) -> jm.Extractor:
    """JsonGrinder's choice: a category up to 100 values, else a scaled number or trigrams."""
    if schema.distinct <= 100:
        return jm.ExtractCategorical([value for value, _ in schema.top(None)])
    return rules.number(schema, suggest) or jm.ExtractString()


def same_extractor(name: str, schema: jm.Schema) -> jm.Extractor:
    """The extractor that JsonGrinder was timed with."""
    chosen = (rules.empty, rules.bag, rules.record, rules.union, jsongrinder_leaf)
    return jm.suggest_extractor(schema, drop=UNREAD[name], rules=chosen)


class Peer:
    """Julia's times for one data set, on this machine."""

    def __init__(self, name: str) -> None:
        self.name, self.column = name, list(UNREAD).index(name)
        lines = repeated(name).splitlines()
        gc.disable()
        here = best(lambda: [orjson.loads(line) for line in lines])
        gc.enable()
        self.scale = here / JULIA["orjson"][self.column]

    def row(self, job: str, ours: float, variant: str = "") -> list[str]:
        """A row of the table."""
        theirs = JULIA[job][self.column] * self.scale
        cells = duration(ours), duration(theirs), f"{theirs / ours:.2g}×"
        return [self.name, job + variant, *cells]


def extraction(peer: Peer, folder: Path) -> Iterator[list[str]]:
    file = folder / f"{peer.name}.jsonl"
    file.write_bytes(repeated(peer.name))
    yield peer.row("bytes to schema", best(lambda: jm.infer_schema(jm.read(file)).paths()))
    schema = jm.infer_schema(jm.read(data_folder() / f"{peer.name}.jsonl.gz"))
    same, own = (
        same_extractor(peer.name, schema),
        jm.suggest_extractor(schema, drop=UNREAD[peer.name]),
    )
    yield peer.row("bytes to nodes", best(lambda: same.batch(jm.read(file))))
    yield peer.row(
        "bytes to nodes", best(lambda: own.batch(jm.read(file))), ", suggested extractor"
    )
    docs = list(jm.read(file))
    yield peer.row("objects to nodes", best(lambda: same.batch(docs)))
    yield peer.row("one document", typical(same, docs[:256]))


def training(peer: Peer) -> Iterator[list[str]]:
    import torch
    from torch import nn

    torch.set_num_threads(1)
    docs = list(jm.read(data_folder() / f"{peer.name}.jsonl.gz"))
    classes, codes = np.unique([doc[UNREAD[peer.name][0]] for doc in docs], return_inverse=True)
    extractor = same_extractor(peer.name, jm.infer_schema(docs))

    def layer(dim: int) -> nn.Module:
        # As deep as Mill's: a ReLU layer for the leaves, and another for an object of several keys.
        several_keys = len(extractor.children) > 1
        return (
            nn.Sequential(nn.ReLU(), nn.Linear(dim, dim), nn.ReLU()) if several_keys else nn.ReLU()
        )

    model = jm.build_model(extractor, dim=32, outputs=len(classes), layer=layer)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def step(batch: tuple) -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(batch[0]), batch[1]).backward()
        optimizer.step()

    @torch.no_grad()
    def forward(batch: tuple) -> None:
        model(batch[0])

    x, y, random = extractor.batch(docs), torch.from_numpy(codes), np.random.default_rng(0)
    ahead = best(lambda: model.pack(extractor.batch(docs)), 3) - best(
        lambda: extractor.batch(docs), 3
    )
    yield [peer.name, f"pack, {len(docs):,} documents, once", duration(ahead), "", ""]
    for job, work in (("step, 32", step), ("step, 256", step), ("forward, 256", forward)):
        draws = random.integers(len(x), size=(40, int(job.split()[-1])))
        for data, variant in ((x, ", nodes"), (model.pack(x), ", packed")):
            # As in Julia, batches are sliced beforehand. No call leaves anything behind in them.
            batches = [(data[rows], y[rows]) for rows in draws]
            yield peer.row(job, typical(work, batches), variant)


def latency() -> Iterator[list[str]]:
    files = {name: data_folder() / f"{name}.jsonl.gz" for name in ("mutagenesis", "recipes")}
    docs = list(jm.read(files["mutagenesis"]))
    x = same_extractor("mutagenesis", jm.infer_schema(docs)).batch(docs)
    draws = np.random.default_rng(0).integers(len(x), size=(100, 256))
    yield ["a random batch of 256, mutagenesis", duration(typical(x.__getitem__, draws))]
    docs = list(jm.read(files["recipes"]))
    classifier = jm.JsonClassifier(random_state=0).fit(docs, "cuisine")
    one = typical(lambda doc: classifier.predict([doc]), docs[:200])
    yield ["one prediction, recipes", duration(one)]
    for name, file in files.items():
        with tempfile.TemporaryDirectory() as cache:
            for run in ("the very first run", "a cold start"):
                elapsed = _process(["-c", FIRST_GRADIENT, str(file), *UNREAD[name]], cache)
                yield [f"first gradient on {name}, from {run}", duration(elapsed)]
    yield [
        "python -c 'import jsonmill'",
        duration(min(_process(["-c", "import jsonmill"]) for _ in range(5))),
    ]


def _process(arguments: list[str], cache: str = "") -> float:
    start = time.perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, *arguments], env=environment, check=True)
    return time.perf_counter() - start


def main() -> None:
    parts = sys.argv[1:] or ["extraction", "training", "latency"]
    header = ["Data", "Job", "jsonmill", "Julia, carried over", "Speed"]
    if "extraction" in parts:
        with tempfile.TemporaryDirectory() as folder:
            print_table(header, (row for n in UNREAD for row in extraction(Peer(n), Path(folder))))
    if "training" in parts:
        print_table(header, (row for name in list(UNREAD)[:2] for row in training(Peer(name))))
    if "latency" in parts:
        print_table(["Job", "Time"], latency())


if __name__ == "__main__":
    main()
