"""How often an explanation finds a planted cause, and how its time grows with the document.

python -m benchmarks.explanations
"""

import itertools
import random
import statistics
import time

import torch

import jsonmill as jm
from benchmarks.common import duration, print_table, seconds

CAUSE = ("udp", 53)
FILLERS = [
    (proto, port)
    for proto, port in itertools.product(("icmp", "tcp", "udp"), (22, 53, 80, 443))
    if port != 53 or proto == "icmp"
]


def host(rng: random.Random, positive: bool, fillers: int) -> dict:
    """Flows, of which one is udp and on port 53 if `positive`. No single path shows that."""
    ports = (53, 443) if positive else (443, 53)
    kinds = [*zip(("udp", "tcp"), ports), *rng.choices(FILLERS, k=fillers)]
    flows = [{"proto": p, "port": q, "bytes": round(rng.lognormvariate(7, 2))} for p, q in kinds]
    return {"flows": rng.sample(flows, len(flows))}


def is_found(explanation: jm.Explanation) -> bool:
    """Whether it holds the cause, with both of its fields, and at most one other flow."""
    flows = explanation.document.get("flows", [])
    return len(flows) <= 2 and any((f.get("proto"), f.get("port")) == CAUSE for f in flows)


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    for seed in range(3):
        rng = random.Random(seed)
        y = [i % 2 for i in range(2000)]
        docs = [host(rng, bool(label), 1 + int(rng.expovariate(1 / 6))) for label in y]
        model = jm.JsonClassifier(random_state=seed).fit(docs[:1600], y[:1600])
        positives = docs[1601::2]
        found, times = [], []
        for doc in itertools.compress(positives, model.predict(positives)):
            start = time.process_time()
            found.append(is_found(model.explain(doc)))
            times.append(time.process_time() - start)
        ranked = ", ".join(list(model.path_importances(docs[1600:], y[1600:]))[:2])
        timing = duration(statistics.median(times)), duration(max(times))
        rows.append([seed, len(found), f"{statistics.mean(found):.1%}", *timing, ranked])
    print_table(["Seed", "True positives", "Found", "Median", "Slowest", "Top paths"], rows)

    def timed(flows: int) -> list[object]:
        doc = host(rng, True, flows - 2)
        return [f"{4 * flows + 1:,}", duration(seconds(lambda: model.explain(doc)))]

    print_table(["Parts in the document", "Time"], map(timed, (25, 250, 2500, 25000)))


if __name__ == "__main__":
    main()
