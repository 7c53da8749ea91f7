"""The estimators' training loop."""

import math
import numbers
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from jsonmill.learning.bagging import best_blend, folds_of
from jsonmill.models.model import Model

_RECORDS = 30
_RECORDS_PER_CHECK = 3
_CHECKED_DOCUMENTS = 4096
_CHUNK = 1024
_MIN_STEPS = 250
# The held-out loss is a single member's, and averaging mends much of the later overfitting, so an
# earlier model is kept only if it is clearly better.
_TOLERANCE = 1.5


@attrs.frozen
class Regime:
    """What differs between training for classes and for numbers.

    Attributes
    ----------
    passes : float
        The epochs over 2,000 documents.
    dropout : float
    linear_rate : float
        The linear path's learning rate, as a multiple of the deep one's.
    ridge : float
        The penalty on the linear path's squared weights, beside the summed loss.
    """

    passes: float
    dropout: float
    linear_rate: float
    ridge: float


@attrs.frozen
class Budget:
    """How long to train."""

    steps: int
    batch_size: int

    @classmethod
    def of(cls, count: int, regime: Regime, epochs: float | None, size: int | None) -> Budget:
        """The budget for so many documents, where the user has not set it."""
        if not all(given is None or 0 < given < math.inf for given in (epochs, size)):
            raise ValueError(f"epochs and batch_size are positive, not {epochs} and {size}")
        if not isinstance(size, numbers.Integral | None):
            raise TypeError(f"batch_size is a whole number, not {size!r}")
        size = min(count, size or int(np.clip(min(2 * count**0.5, 8 * count ** (1 / 3)), 64, 1024)))
        if epochs is None:
            # Fewer passes over more documents, but never fewer than six.
            epochs = max(6, regime.passes * (count / 2000) ** -0.2, _MIN_STEPS * size / count)
        return cls(max(1, round(epochs * count / size)), size)


class Trainer:
    """Trains each member of a model on all documents but its own fold of them.

    `batch` gives the model's input for some rows, and `target` is `Classes` or `Numbers`.
    """

    def __init__(
        self,
        model: Model,
        batch: Callable[[np.ndarray], Any],
        target: Any,
        targets: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        assert model.head is not None
        self.model, self.head, self.batch, self.target = model, model.head, batch, target
        like, folds = model.embedding, folds_of(targets, model.members)
        self.targets = torch.from_numpy(targets).to(like.device)
        self.weights = torch.from_numpy(weights / weights.mean()).to(like)
        self.folds = None if folds is None else torch.from_numpy(folds).to(like.device)
        self.head.prior.copy_(torch.from_numpy(target.prior(targets, weights)))
        self.sample = torch.randperm(len(targets))[:_CHECKED_DOCUMENTS].numpy()
        self.history: dict[str, list[Any]] = {"step": [], "epoch": [], "loss": [], "held_out": []}
        self._lowest = math.inf
        self._best: dict[str, Tensor] | None = None

    def run(self, budget: Budget, learning_rate: float, regime: Regime, progress: bool) -> None:
        """Adam with a warm-up and a cosine decay. It leaves the best model seen, on Ctrl-C too."""
        if not learning_rate > 0:
            raise ValueError(f"learning_rate is positive, not {learning_rate}")
        model, count = self.model, len(self.targets)
        optimizer = _optimizer(model, learning_rate, regime, count)
        losses, every = [], math.ceil(budget.steps / _RECORDS)
        bar = tqdm(total=budget.steps, desc="training", disable=not progress, leave=False)
        try:
            model.standardise(self.batch(self.sample[:_CHUNK]))
            model.train()
            for step, rows in enumerate(_batches(count, budget), 1):
                for group in optimizer.param_groups:
                    group["lr"] = group["peak"] * _schedule(step, budget.steps)
                loss = self._training_loss(rows)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.detach())
                if step % every == 0 or step == budget.steps:
                    recent, losses = torch.stack(losses).mean().item(), []
                    self._record(
                        step, step * budget.batch_size / count, recent, step == budget.steps
                    )
                    bar.set_postfix(loss=f"{recent:.3f}", refresh=False)
                bar.update()
        except KeyboardInterrupt:
            warnings.warn("training was interrupted; the best model so far is kept", stacklevel=3)
        finally:
            bar.close()
            optimizer.zero_grad()
            model.eval()
        if self._best is not None:
            model.load_state_dict(self._best)

    def _training_loss(self, rows: np.ndarray) -> Tensor:
        chosen = torch.from_numpy(rows).to(self.targets.device)
        each = self.target.loss(self.model(self.batch(rows), separate=True), self.targets[chosen])
        weights = self.weights[chosen]
        if self.folds is not None:
            members = torch.arange(self.model.members, device=chosen.device)[:, None]
            weights = weights * (self.folds[chosen] != members) / (1 - 1 / len(members))
        return (each * weights).mean()

    def _record(self, step: int, epoch: float, loss: float, is_last: bool) -> None:
        if not math.isfinite(loss):
            raise FloatingPointError("training diverged; lower the learning_rate")
        is_due = is_last or (len(self.history["step"]) + 1) % _RECORDS_PER_CHECK == 0
        held_out = self._blend() if is_due and self.folds is not None else None
        if self.folds is None:
            score, is_best = loss, is_last or loss <= self._lowest
        else:
            score = math.inf if held_out is None else held_out
            is_best = held_out is not None and held_out <= self._lowest * _TOLERANCE
        if is_best:
            self._lowest = min(score, self._lowest)
            self._best = {name: tensor.clone() for name, tensor in self.model.state_dict().items()}
        for series, value in zip(self.history.values(), (step, epoch, loss, held_out)):
            series.append(value)

    def _blend(self) -> float:
        """Blend the paths as is best on held-out documents, and give the loss on those."""
        assert self.folds is not None
        self.model.eval()
        with torch.no_grad():
            chunks = np.split(self.sample, range(_CHUNK, len(self.sample), _CHUNK))
            unseen = torch.cat([self._unseen(rows) for rows in chunks], dim=1)
        self.model.train()
        chosen = torch.from_numpy(self.sample).to(self.targets.device)
        blend, loss = best_blend(
            self.head, unseen, self.target, self.targets[chosen], self.weights[chosen]
        )
        self.head.blend.copy_(blend)
        return loss

    def _unseen(self, rows: np.ndarray) -> Tensor:
        """Each path's outputs for some documents, from the member that left each one out."""
        assert self.folds is not None
        members = self.folds[torch.from_numpy(rows).to(self.folds.device)]
        outputs = self.model(self.batch(rows), separate=True)
        return outputs[:, members, torch.arange(len(rows), device=members.device)]


def _optimizer(model: Model, rate: float, regime: Regime, count: int) -> torch.optim.Optimizer:
    deep = [parameter for parameter in model.parameters() if parameter is not model.linear]
    # The loss is a mean over documents, members and the two paths.
    ridge = regime.ridge / (count * model.members)
    groups: list[dict[str, Any]] = [
        {"params": deep, "peak": rate},
        {"params": [model.linear], "peak": rate * regime.linear_rate, "weight_decay": ridge},
    ]
    return torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)


def _schedule(step: int, steps: int) -> float:
    return min(step / (0.1 * steps), 1) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2


def _batches(count: int, budget: Budget) -> Iterator[np.ndarray]:
    """Batches of one size, cut from one shuffled pass after another."""
    waiting = np.empty(0, np.int64)
    for _ in range(budget.steps):
        if len(waiting) < budget.batch_size:
            waiting = np.concatenate([waiting, torch.randperm(count).numpy()])
        rows, waiting = waiting[: budget.batch_size], waiting[budget.batch_size :]
        yield rows
