"""What the check for drift costs in prediction and in the first save.

python -m benchmarks.drift
"""

import random
import tempfile
import timeit
from functools import partial
from pathlib import Path

import jsonmill as jm


def orders(count: int, keys: int) -> list[dict]:
    """Documents with an array, and so many keys, of which a few are sometimes absent."""
    rng = random.Random(0)
    return [
        {f"k{k}": rng.random() for k in range(keys) if k % 10 or rng.random() < 0.97}
        | {"lines": [{"price": rng.random()} for _ in range(rng.randint(1, 5))]}
        for _ in range(count)
    ]


def one_by_one(clf: jm.JsonClassifier, docs: list[dict]) -> None:
    for doc in docs:
        clf.predict([doc])


def main() -> None:
    for keys in (10, 100):
        docs = orders(3000, keys)
        clf = jm.JsonClassifier(epochs=1, random_state=0)
        clf.fit(docs, [doc["k1"] + doc["k2"] > 1 for doc in docs])
        jobs = {"singly": partial(one_by_one, clf, docs[:100]), "batch": partial(clf.predict, docs)}
        for name, job in jobs.items():
            seconds = {}
            for on_drift in ("ignore", "raise"):
                clf.set_params(on_drift=on_drift)
                seconds[on_drift] = min(timeit.repeat(job, number=1, repeat=5))
            print(f"{keys} keys, {name}: {seconds['raise'] / seconds['ignore'] - 1:+.1%}")
        with tempfile.TemporaryDirectory() as folder:
            saves = timeit.repeat(partial(jm.save, clf, Path(folder) / "m.jm"), number=1, repeat=2)
        print(f"{keys} keys, the first save and the second: {saves[0]:.2f} s, {saves[1]:.2f} s")


if __name__ == "__main__":
    main()
