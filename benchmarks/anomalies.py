"""The anomaly detector's time to fit and to score a file of log events, as the file grows.

python -m benchmarks.anomalies
"""

import tempfile
from pathlib import Path

import jsonmill as jm
from benchmarks.common import duration, print_table, seconds
from benchmarks.grouping import write_events


def row(file: Path, count: int) -> list[str]:
    write_events(file, count, hosts=1000, message=20)
    detector, docs = jm.JsonAnomalyDetector(random_state=0), jm.read(file)
    fitting = seconds(lambda: detector.fit(docs))
    return [
        f"{count:,}",
        duration(fitting),
        duration(seconds(lambda: detector.score_samples(docs))),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rows = (row(Path(folder, "a.jsonl"), count) for count in (100_000, 1_000_000))
        print_table(["Documents", "Fitting", "Scoring"], rows)
