"""Training under torchrun, for test_loader.py. Each rank writes down what it saw."""

import json
from pathlib import Path

import torch
import torch.distributed as distributed

import jsonmill as jm


def main():
    distributed.init_process_group("gloo")
    rank = distributed.get_rank()
    docs = [{"n": n, "y": n % 2, "tags": [] if 4 <= n < 8 else ["a", str(n)]} for n in range(11)]
    extractor = jm.ExtractDict(
        {"n": jm.ExtractScalar(), "tags": jm.ExtractArray(jm.ExtractString())}
    )
    if rank == 0:
        jm.write_dataset(extractor, docs, "data", "y")
        Path("a.jsonl").write_text("\n".join(map(json.dumps, docs[:9])))
        Path("b.jsonl").write_text("\n".join(map(json.dumps, docs[9:])))
    distributed.barrier()

    torch.manual_seed(rank)
    model = torch.nn.parallel.DistributedDataParallel(jm.build_model(extractor, dim=4, outputs=2))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def weights():
        return [parameter.sum().item() for parameter in model.parameters()]

    before, epochs = weights(), []
    for loader in (
        jm.loader(extractor.batch(docs), [doc["y"] for doc in docs], batch_size=4),
        jm.loader("data", batch_size=4, shuffle=True, max_instances=4),
        jm.loader("*.jsonl", "y", extractor=extractor, batch_size=4, shuffle=True, num_workers=1),
    ):
        for _ in range(2):
            epochs.append([])
            for x, y in loader:
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model(x), y, reduction="sum").backward()
                optimizer.step()
                epochs[-1].append(x["n"].data.ravel().tolist())
    Path(f"{rank}.json").write_text(
        json.dumps({"before": before, "after": weights(), "epochs": epochs})
    )
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
