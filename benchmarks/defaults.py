"""The estimators' own steps, with default settings, on the files of the accuracy suite.

    python -m benchmarks.defaults [TASK ...] [--no-fit]

Times for a file are multiples of orjson's time to parse its lines, with the cycle collector off.
"""

import argparse
import gc
import gzip
import json
import tempfile
import warnings
from pathlib import Path
from statistics import geometric_mean

import orjson

import jsonmill as jm
from benchmarks.common import best, data_folder, print_table, typical


def measured(name: str, kind: str, file: Path, fit: bool) -> list[float]:
    """Inference and extraction over parsing, and the milliseconds for one prediction."""
    with gzip.open(data_folder().parent / f"suite/{name}.jsonl.gz") as stream:
        rows = list(map(orjson.loads, stream))
    docs, y = [row["x"] for row in rows], [row["y"] for row in rows]
    file.write_bytes(b"\n".join(lines := list(map(orjson.dumps, docs))))
    del rows
    gc.disable()
    unit = best(lambda: list(map(orjson.loads, lines)), 3)
    gc.enable()
    extractor = jm.suggest_extractor(jm.infer_schema(docs), rules=jm.RICH_RULES).fit(docs)
    figures = [
        best(lambda: jm.infer_schema(jm.read(file)), 3) / unit,
        best(lambda: extractor.batch(jm.read(file)), 3) / unit,
    ]
    if fit:
        estimator = jm.JsonRegressor if kind == "regression" else jm.JsonClassifier
        step = len(docs) // 1000 + 1
        fitted = estimator(random_state=0).fit(docs[::step], y[::step])
        figures.append(1e3 * typical(lambda doc: fitted.predict([doc]), docs[-40:], 3))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--no-fit", action="store_true")
    given = parser.parse_args()
    index = json.loads((data_folder().parent / "suite/index.json").read_bytes())
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        figures = {
            name: measured(name, index[name]["kind"], Path(folder, "a.jsonl"), not given.no_fit)
            for name in given.names or index
        }
    figures["geometric mean"] = list(map(geometric_mean, zip(*figures.values())))
    print_table(
        ["Task", "infer_schema", "extractor_.batch", *["predict([doc]), ms"] * (not given.no_fit)],
        ([name, *(f"{each:.1f}" for each in row)] for name, row in figures.items()),
    )


if __name__ == "__main__":
    main()
