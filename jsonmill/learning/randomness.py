"""A random state of torch's that belongs to one fit, whatever other fits run beside it."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import torch

# Modules draw from torch's one global generator, so fits take turns to put their own state in it.
_TURN = threading.RLock()


class OwnRandomness:
    """Within ``with``, torch draws from this state. Afterwards the caller's state is back."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self._generators = [torch.default_generator]
        if device.type != "cpu":
            self._generators.append(_DeviceGenerator(device))  # type: ignore[arg-type]
        devices = [torch.device("cpu"), device][: len(self._generators)]
        self._states = [torch.Generator(each).manual_seed(seed).get_state() for each in devices]

    def __enter__(self) -> None:
        _TURN.acquire()
        self._swap()

    def __exit__(self, *_: object) -> None:
        try:
            self._swap()
        finally:
            _TURN.release()

    def _swap(self) -> None:
        for number, generator in enumerate(self._generators):
            state, self._states[number] = self._states[number], generator.get_state()
            generator.set_state(state)


class _DeviceGenerator:
    def __init__(self, device: torch.device) -> None:
        self._module: Any = torch.get_device_module(device)
        self._device = device

    def get_state(self) -> torch.Tensor:
        return self._module.get_rng_state(self._device)

    def set_state(self, state: torch.Tensor) -> None:
        self._module.set_rng_state(state, self._device)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Small operations gain nothing from threads, and a seed then gives one model anywhere."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
