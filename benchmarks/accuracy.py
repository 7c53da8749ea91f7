"""The default estimators' error and time, over those of the recorded peers.

    python -m benchmarks.accuracy [TASK ...] [--kinds KIND ...] [--seed 0] [--text-model NAME]

The tasks, their splits and their scoring are in the ``suite.py`` beside the data folder, and the
peers' results on the same splits in its ``suite/peers.json``. They are not in the repository.
"""

import argparse
import json
import sys
import warnings
from functools import partial
from importlib import import_module
from statistics import geometric_mean, median
from typing import Any

import jsonmill as jm
from benchmarks.common import data_folder, print_table


def fit_and_predict(options: dict[str, Any], train: list, y: list, test: list, kind: str) -> tuple:
    """The outputs for the test documents, and the classes of their columns."""
    if kind == "anomaly":
        return -jm.JsonAnomalyDetector(**options).fit(train).score_samples(test), None
    if kind == "regression":
        return jm.JsonRegressor(**options).fit(train, y).predict(test), None
    fitted = jm.JsonClassifier(**options).fit(train, y)
    return fitted.predict_proba(test), fitted.classes_


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--kinds", nargs="+", default=["binary", "multiclass", "regression"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--text-model")
    given = parser.parse_args()
    sys.path.append(str(folder := data_folder().parent))
    suite, peers = import_module("suite"), json.loads((folder / "suite/peers.json").read_bytes())
    names = given.names or [name for name, peer in peers.items() if peer["kind"] in given.kinds]
    ours = partial(fit_and_predict, {"random_state": given.seed, "text_model": given.text_model})
    warnings.simplefilter("ignore")
    # The first fit loads the libraries and the kernels, which is no part of a fit's time.
    jm.JsonClassifier().fit(docs := [[f"{i} b"] * 20 for i in range(64)], [0, 1] * 32).predict(docs)
    errors, times = [], []

    def row(name: str) -> list[str]:
        (error, seconds), peer = suite.measure(ours, *suite.load(name)), peers[name]
        errors.append(error / peer["error"])
        times.append(seconds / peer["seconds"])
        spent = f"{seconds:.1f} s", f"{peer['seconds']:.1f} s"
        return [name, f"{error:.4g}", f"{peer['error']:.4g}", f"{errors[-1]:.2f}", *spent]

    print_table(["Task", "Error", "The peer's", "Ratio", "Time", "The peer's"], map(row, names))
    print(
        f"Error over the peer's: geometric mean {geometric_mean(errors):.3f}, median "
        f"{median(errors):.3f}, worst {max(errors):.3f}. Time: {geometric_mean(times):.3f}."
    )


if __name__ == "__main__":
    main()
