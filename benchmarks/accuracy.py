"""The estimators' scores with default settings, beside flattening for scikit-learn.

    python -m benchmarks.accuracy [TASK ...] [--seeds 3] [--tasks FILE] [--reshuffle]

FILE defines `TASKS` (a name to a function that gives pairs of document and label), `FOLDS`, and the
flattenings `tokens` and `aggregates` with the scores of `baselines` on them. By default it is the
``tasks.py`` beside the data folder. With ``--reshuffle``, each seed has folds of its own, and the
baselines are averaged over the same folds.
"""

import argparse
import runpy
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import jsonmill as jm
from benchmarks.common import data_folder, print_table


def log_loss(model: object, x: object, y: np.ndarray) -> float:
    """The mean cross-entropy, over the documents whose class was in the training part."""
    chances = model.predict_proba(x)[y[:, None] == model.classes_]
    return float(-np.log(chances.clip(1e-15)).mean())


def baseline_log_losses(tasks: dict, docs: np.ndarray, y: np.ndarray) -> list[float]:
    """The log loss of a linear model on tokens, and of a forest and boosting on aggregates."""
    table = DictVectorizer().fit_transform(map(tasks["aggregates"], docs))
    table = table[:, np.argsort(-np.diff(table.tocsc().indptr), kind="stable")[:600]].toarray()
    words = np.fromiter((list(tasks["tokens"](doc)) for doc in docs), object)
    linear = make_pipeline(TfidfVectorizer(analyzer=list), LogisticRegression(C=10, max_iter=1000))
    trees = RandomForestClassifier(random_state=0), HistGradientBoostingClassifier()
    folds = list(tasks["FOLDS"].split(docs))
    return [
        np.mean([log_loss(model.fit(x[a], y[a]), x[b], y[b]) for a, b in folds])
        for model, x in [(linear, words), *((tree, table) for tree in trees)]
    ]


def row(tasks: dict, name: str, seeds: int, with_baselines: bool, reshuffle: bool) -> list[str]:
    pairs = tasks["TASKS"][name]()
    docs, y = np.fromiter((doc for doc, _ in pairs), object), np.array([y for _, y in pairs])
    is_number = y.dtype.kind == "f"
    scores, losses, times, their_scores, their_losses = [], [], [], [], []
    for seed in range(seeds):
        if reshuffle:
            tasks["FOLDS"].random_state = seed + 1
        if with_baselines and (reshuffle or not seed):
            their_scores.append(list(tasks["baselines"](pairs).values()))
            their_losses += [] if is_number else [baseline_log_losses(tasks, docs, y)]
        for train, test in tasks["FOLDS"].split(docs):
            estimator = (jm.JsonRegressor if is_number else jm.JsonClassifier)(random_state=seed)
            start = time.process_time()
            estimator.fit(list(docs[train]), y[train])
            times.append(time.process_time() - start)
            scores.append(estimator.score(list(docs[test]), y[test]))
            losses.append(np.nan if is_number else log_loss(estimator, list(docs[test]), y[test]))
    by_seed = np.reshape(scores, (seeds, -1)).mean(axis=1)
    return [
        name + " (R²)" * is_number,
        f"{by_seed.mean():.3f}",
        f"{by_seed.min():.3f} to {by_seed.max():.3f}",
        f"{np.mean(their_scores, axis=0).max():.3f}" if their_scores else "",
        "" if is_number else f"{np.mean(losses):.3f}",
        f"{np.mean(their_losses, axis=0).min():.3f}" if their_losses else "",
        f"{max(times):.1f} s",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tasks", type=Path)
    parser.add_argument("--no-baselines", action="store_true")
    parser.add_argument("--reshuffle", action="store_true")
    given = parser.parse_args()
    tasks = runpy.run_path(str(given.tasks or data_folder().parent / "tasks.py"))
    # Test folds hold kinds of value that their training folds lack.
    warnings.simplefilter("ignore", jm.MismatchWarning)
    # The first fit loads torch's optimiser and the kernels, which is no part of a fit's time.
    jm.JsonClassifier(epochs=1).fit([{"a": [str(i), "b"] * 20} for i in range(64)], [0, 1] * 32)
    header = ["Task", "jsonmill", "By seed", "Best baseline", "Log loss", "Best baseline's"]
    with threadpool_limits(1):
        names = given.names or tasks["TASKS"]
        rows = (row(tasks, n, given.seeds, not given.no_baselines, given.reshuffle) for n in names)
        print_table([*header, "Slowest fit"], rows)


if __name__ == "__main__":
    main()
