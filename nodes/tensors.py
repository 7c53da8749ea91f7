"""Arrays that may be numpy's or torch's. Torch is imported only when it is needed."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

#: The classes of nodes that torch has not been told of yet.
unregistered: list[type] = []


def is_tensor(value: Any) -> bool:
    """Whether a value is a torch tensor."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_float(array: Any) -> bool:
    """Whether a value is a tensor of floats, which may have a gradient."""
    return is_tensor(array) and array.is_floating_point()


def detach_to_numpy(array: Any) -> Any:
    """A tensor as an array, whether or not it has a gradient."""
    if not is_tensor(array):
        return array
    torch = sys.modules["torch"]
    if torch._C._are_functorch_transforms_active():
        # Inside `torch.func`, each operation wraps its result in a tensor without storage.
        with torch._C._DisableFuncTorch():
            return _as_numpy(torch.func.debug_unwrap(array))
    return _as_numpy(array)


def _as_numpy(tensor: Any) -> np.ndarray:
    # numpy has no bfloat16, which is what a network gives under autocast, and numba no float16.
    is_narrow = tensor.is_floating_point() and tensor.itemsize < 4
    return (tensor.float() if is_narrow else tensor).numpy(force=True)


def indexable(array: Any) -> Any:
    """Codes, masks and offsets as numpy's. Floats stay as they are, and so keep their gradient."""
    return array if is_float(array) else detach_to_numpy(array)


def to_tensor(array: Any) -> Any:
    """An array as a tensor on the same memory. Torch has no read-only tensors, so those copy."""
    import torch

    if not isinstance(array, np.ndarray):
        return array
    return torch.from_numpy(np.require(array, requirements=("W", "C")))


def placed(array: Any, device: Any) -> Any:
    """An array as a tensor on a device, or as it is for the device None."""
    return array if device is None else to_tensor(array).to(device)


def concatenate(parts: Sequence[Any], axis: int = 0) -> Any:
    """Join arrays; the result is a tensor if any of them is."""
    if set(map(type, parts)) != {np.ndarray}:
        for device in (part.device for part in parts if is_tensor(part)):
            return sys.modules["torch"].cat([placed(part, device) for part in parts], axis)
    return np.concatenate(parts, axis)


def device_and_dtype(*targets: Any) -> tuple[Any, Any]:
    """The device and the type of floats among the arguments of `Node.to`, or None for each."""
    import torch

    device = dtype = None
    for target in targets:
        if isinstance(target, torch.dtype):
            dtype = target
        elif target is not None:
            device = torch.device(target)
    if dtype is not None and not dtype.is_floating_point:
        raise TypeError(f"a node's numbers are floats, so it cannot be cast to {dtype}")
    return device, dtype


def register_pytrees() -> None:
    """Make nodes torch pytrees, if torch is in use."""
    if unregistered and "torch" in sys.modules:
        from jsonmill.nodes.pytrees import register

        with contextlib.suppress(IndexError):  # Threads may empty the list together.
            while True:
                register(unregistered.pop())
