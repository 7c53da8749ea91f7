"""A training step and one prediction of a network like the estimators', on three kinds of data.

python -m benchmarks.network
"""

from collections.abc import Iterator

import numpy as np
import torch

import jsonmill as jm
from benchmarks.common import duration, print_table, typical

COUNT, BATCH = 1000, 64


def shapes() -> Iterator[tuple[str, jm.Extractor, list, dict]]:
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(COUNT, 50, 160)).tolist()
    yield "50 vectors of 160", jm.ExtractArray(jm.ExtractVector(160)), vectors, {}
    texts = [" ".join(map("w{}".format, rng.zipf(1.3, 3000))) for _ in range(COUNT)]
    yield "a text of 3,000 words", jm.ExtractString(), texts, {}
    events = jm.ExtractArray(jm.ExtractCategorical(list(range(30))))
    sequences = rng.integers(30, size=(COUNT, 100)).tolist()
    yield "100 events", events, sequences, {}
    yield "the same, ordered", events, sequences, {"ordered": ["$"]}
    yield "the same, attention", events, sequences, {"layers": {"$": jm.models.SelfAttention}}


def row(name: str, extractor: jm.Extractor, docs: list, options: dict) -> list[str]:
    model = jm.build_model(
        extractor, 256, outputs=2, members=8, standardised=True, dropout=0.2, **options
    )
    optimizer, x = torch.optim.Adam(model.parameters(), fused=True), extractor.batch(docs)

    def step(batch: object) -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    draws = np.random.default_rng(0).integers(COUNT, size=(10, BATCH))
    times = [typical(step, [data[rows] for rows in draws], 3) for data in (model.pack(x), x)]
    with torch.no_grad():
        times.append(typical(model.eval(), [extractor(doc) for doc in docs[:20]], 3))
    return [name, *map(duration, times)]


def main() -> None:
    torch.set_num_threads(1)
    header = ["Each document", f"A step on {BATCH}, packed", "From nodes", "One prediction"]
    print_table(header, (row(*shape) for shape in shapes()))


if __name__ == "__main__":
    main()
