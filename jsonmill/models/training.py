"""The estimators' training loop."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from jsonmill.models.model import Model

K = {"steps": 400, "lr": 3e-3, "wide": 10.0, "wd": 0.01, "bs": 64, "warm": 0.1, "ewd": None, "lwd": 0.0, "b2": 0.99}
_RECORDS = 40


@attrs.frozen
class Budget:
    """How long to train. It is fixed beforehand, since small data has none to spare for stopping."""

    steps: int
    batch_size: int

    @classmethod
    def of(cls, documents: int, epochs: float | None, batch_size: int | None) -> "Budget":
        """The budget for so many documents, where the user has not set it."""
        if not all(given is None or 0 < given < math.inf for given in (epochs, batch_size)):
            raise ValueError(f"epochs and batch_size are positive, not {epochs} and {batch_size}")
        batch_size = min(documents, batch_size or int(np.clip(documents**0.5, K["bs"], 1024)))
        if epochs is None:
            # Fewer passes over more documents, but never fewer than four.
            epochs = max(4, 12 * (documents / 2000) ** -0.2, K["steps"] * batch_size / documents)
        return cls(max(1, round(epochs * documents / batch_size)), batch_size)


def train(
    model: Model,
    batch: Callable[[np.ndarray], Any],
    loss: Callable[[Tensor, Tensor], Tensor],
    targets: np.ndarray,
    weights: np.ndarray,
    budget: Budget,
    learning_rate: float,
    progress: bool | None,
) -> dict[str, list[float]]:
    """Train with AdamW, a warm-up and a cosine decay. Ctrl-C leaves the best weights so far.

    `batch` gives the model's input for some rows. Returns the history: at some forty points, the
    step, the epoch and the mean loss since the point before.
    """
    if not learning_rate > 0:
        raise ValueError(f"learning_rate is positive, not {learning_rate}")
    device = model.embedding.device
    K['n'] = len(targets) * 2
    optimizer = _optimizer(model, learning_rate)
    labels = torch.from_numpy(targets).to(device)
    shares = torch.from_numpy(weights / weights.mean()).to(model.embedding)
    history: dict[str, list[float]] = {"step": [], "epoch": [], "loss": []}
    best, losses, every = None, [], math.ceil(budget.steps / _RECORDS)
    model.train()
    bar = tqdm(total=budget.steps, desc="training", unit="step", disable=not progress, leave=False)
    try:
        for step, rows in enumerate(_batches(len(targets), budget), 1):
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * _schedule(step, budget.steps)
            chosen = torch.from_numpy(rows).to(device)
            each = loss(model(batch(rows), separate=True), labels[chosen])
            mean = (each * shares[chosen]).mean()
            optimizer.zero_grad()
            mean.backward()
            optimizer.step()
            losses.append(mean.detach())
            if step % every == 0 or step == budget.steps:
                recent, losses = torch.stack(losses).mean().item(), []
                if not math.isfinite(recent):
                    raise FloatingPointError("training diverged; lower the learning_rate")
                if recent <= min(history["loss"], default=math.inf):
                    best = [parameter.detach().clone() for parameter in model.parameters()]
                point = step, step * budget.batch_size / len(targets), recent
                for series, value in zip(history.values(), point):
                    series.append(value)
                bar.set_postfix(loss=f"{recent:.3f}", refresh=False)
            bar.update()
    except KeyboardInterrupt:
        for parameter, kept in zip(model.parameters(), best or ()):
            parameter.data = kept
        warnings.warn("training was interrupted; the best model so far is kept", stacklevel=3)
    finally:
        bar.close()
        optimizer.zero_grad()
        model.eval()
    return history


def _optimizer(model: Model, learning_rate: float) -> torch.optim.Optimizer:
    deep = [p for p in model.parameters() if p is not model.linear and p is not model.embedding]
    groups = [{"params": deep, "peak": learning_rate}, {"params": [model.embedding], "peak": learning_rate*K.get("elr",1), "weight_decay": K["ewd"] or K["wd"]}]
    if model.linear is not None:
        groups.append({"params": [model.linear], "peak": learning_rate * K["wide"], "weight_decay": K["lwd"] / K["n"], "decoupled_weight_decay": False, "eps": K.get("leps", 1e-8)})
    return torch.optim.Adam(groups, decoupled_weight_decay=True, betas=(0.9, K["b2"]), weight_decay=K["wd"], fused=True, eps=K.get("eps", 1e-8))


def _schedule(step: int, steps: int) -> float:
    return min(step / (K["warm"] * steps), 1) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2


def _batches(count: int, budget: Budget) -> Iterator[np.ndarray]:
    """Batches of one size, cut from one shuffled pass after another."""
    waiting = np.empty(0, np.int64)
    for _ in range(budget.steps):
        if len(waiting) < budget.batch_size:
            waiting = np.concatenate([waiting, torch.randperm(count).numpy()])
        rows, waiting = waiting[: budget.batch_size], waiting[budget.batch_size :]
        yield rows
