"""Gradient descent on several members at once, each of which leaves out its own fold."""

import math
import numbers
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import attrs
import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from jsonmill.learning.blending import tempered_loss
from jsonmill.learning.folds import FOLDS
from jsonmill.learning.task import CHUNK, MOST_JUDGED, Task
from jsonmill.tree.registry import register

_RECORDS, _RECORDS_PER_CHECK, _CHECKED_DOCUMENTS = 30, 3, 4096
_FEWEST_EPOCHS = 4
_MANY_DOCUMENTS, _MANY_OUTPUTS = 20_000, 32

type History = dict[str, list[Any]]


class Effort(NamedTuple):
    """A learner's usual training: its passes over 2,000 documents, and its fewest steps."""

    passes: float
    steps: int


@register
@attrs.frozen
class Schedule:
    """How long and how fast to train. What is None follows from the number of documents."""

    epochs: float | None = None
    batch_size: int | None = None
    learning_rate: float = 8e-3

    def __attrs_post_init__(self) -> None:
        epochs, size = self.epochs, self.batch_size
        if not all(given is None or 0 < given < math.inf for given in (epochs, size)):
            raise ValueError(f"epochs and batch_size are positive, not {epochs} and {size}")
        if not isinstance(size, numbers.Integral | None):
            raise TypeError(f"batch_size is a whole number, not {size!r}")
        if not self.learning_rate > 0:
            raise ValueError(f"learning_rate is positive, not {self.learning_rate}")

    def steps_and_size(self, task: Task, effort: Effort) -> tuple[int, int]:
        """The number of steps, and of documents in each."""
        count, epochs = len(task), self.epochs
        usual = int(np.clip(min(2 * count**0.5, 8 * count ** (1 / 3)), 64, 1024))
        size = min(count, self.batch_size or usual)
        if epochs is None:
            fewest = max(_FEWEST_EPOCHS, effort.steps * size / count)
            epochs = max(fewest, effort.passes * (count / 2000) ** -0.2)
        return max(1, round(epochs * count / size)), size


def members_for(task: Task) -> int:
    """Much data needs no eight members, and many outputs make each costly."""
    return FOLDS if len(task) <= _MANY_DOCUMENTS and task.outputs <= _MANY_OUTPUTS else FOLDS // 2


@attrs.define
class Descent:
    """Trains a module with Adam, a warm-up and a cosine decay.

    Attributes
    ----------
    forward : function of rows
        Gives outputs of shape (members, rows, outputs). Fewer than four members leave nothing out.
    tolerance : float
        An earlier state is kept only if the last one's held-out loss is so many times as high.
    randomness : context manager
        Is entered around each call of `forward`.
    """

    task: Task
    module: nn.Module
    forward: Callable[[np.ndarray], Tensor]
    members: int
    tolerance: float
    randomness: AbstractContextManager[None] = nullcontext()
    history: History = attrs.Factory(lambda: {"step": [], "epoch": [], "loss": [], "held_out": []})
    _lowest: float = math.inf
    _best: dict[str, Tensor] | None = None

    @property
    def _folds(self) -> np.ndarray | None:
        """The member that leaves out each document."""
        if self.task.folds is None or self.members < 4:
            return None
        return self.task.folds * self.members // FOLDS

    def run(self, schedule: Schedule, name: str, effort: Effort, decay: float = 0) -> np.ndarray:
        """Leave the module in the best state seen, on Ctrl-C too, and give its held-out outputs."""
        task, parameters = self.task, [p for p in self.module.parameters() if p.requires_grad]
        optimizer = torch.optim.Adam(parameters, betas=(0.9, 0.99), weight_decay=decay, fused=True)
        (steps, size), losses = schedule.steps_and_size(task, effort), []
        loss_of = self._training_loss(parameters[0])
        bar = tqdm(
            total=steps, desc=f"training {name}", disable=not task.shows_progress, leave=False
        )
        try:
            self.module.train()
            for step, rows in enumerate(_batches(task, steps, size), 1):
                optimizer.param_groups[0]["lr"] = schedule.learning_rate * _share(step, steps)
                loss = loss_of(rows)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.detach())
                if step % math.ceil(steps / _RECORDS) == 0 or step == steps:
                    recent, losses = torch.stack(losses).mean().item(), []
                    self._record(step, step * size / len(task), recent, step == steps)
                    bar.set_postfix(loss=f"{recent:.3f}", refresh=False)
                bar.update()
                if task.stop.is_set():
                    break
        except KeyboardInterrupt:
            task.stop.set()
        finally:
            bar.close()
            optimizer.zero_grad()
            self.module.eval()
        if self._best is not None:
            self.module.load_state_dict(self._best)
        held_out = task.blank()
        if self._folds is not None:
            rows = task.sample(_CHECKED_DOCUMENTS if task.stop.is_set() else MOST_JUDGED)
            held_out[rows] = self._held_out(rows)
        return held_out

    def _training_loss(self, like: Tensor) -> Callable[[np.ndarray], Tensor]:
        task, folds = self.task, self._folds
        members = np.arange(self.members)[:, None]

        def loss_of(rows: np.ndarray) -> Tensor:
            weights = task.weights[rows]
            if folds is not None:
                weights = weights * (folds[rows] != members) / (1 - 1 / self.members)
            with self.randomness:
                outputs = self.forward(rows)
            each = task.loss(outputs, torch.from_numpy(task.values[rows]).to(like.device))
            return (each * torch.from_numpy(weights).to(like)).mean()

        return loss_of

    def _record(self, step: int, epoch: float, loss: float, is_last: bool) -> None:
        if not math.isfinite(loss):
            raise FloatingPointError("training diverged; lower the learning_rate")
        held_out = None
        if self._folds is None:
            score, is_best = loss, is_last or loss <= self._lowest
        elif is_last or (len(self.history["step"]) + 1) % _RECORDS_PER_CHECK == 0:
            score = held_out = self._held_out_loss()
            is_best = score <= self._lowest * self.tolerance
        else:
            is_best = False
        if is_best:
            self._lowest = min(score, self._lowest)
            self._best = {name: value.clone() for name, value in self.module.state_dict().items()}
        for series, value in zip(self.history.values(), (step, epoch, loss, held_out)):
            series.append(value)

    def _held_out_loss(self) -> float:
        """The loss once the outputs are tempered, as the blend will temper them."""
        task, rows = self.task, self.task.sample(_CHECKED_DOCUMENTS)
        self.module.eval()
        outputs = self._held_out(rows)
        self.module.train()
        return tempered_loss(task, rows, outputs)

    @torch.no_grad()
    def _held_out(self, rows: np.ndarray) -> np.ndarray:
        """The outputs for some rows, each from the member that left it out."""
        folds = self._folds
        assert folds is not None
        chunks = np.split(rows, range(CHUNK, len(rows), CHUNK))
        with self.randomness:
            each = (self.forward(chunk).float().numpy(force=True) for chunk in chunks)
            return np.concatenate(
                [out[folds[r], np.arange(len(r))] for out, r in zip(each, chunks)]
            )


def _share(step: int, steps: int) -> float:
    """The share of the learning rate at a step."""
    return min(step / (0.1 * steps), 1) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2


def _batches(task: Task, steps: int, size: int) -> Iterator[np.ndarray]:
    """Batches of one size, cut from one shuffled pass after another."""
    rng, waiting = np.random.default_rng(task.seed + 1), np.empty(0, np.int64)
    for _ in range(steps):
        if len(waiting) < size:
            waiting = np.concatenate([waiting, rng.permutation(len(task))])
        rows, waiting = waiting[:size], waiting[size:]
        yield rows
