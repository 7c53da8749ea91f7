"""Moving nodes between numpy and torch, which is imported only when it is needed."""

import sys
from typing import Any

import numpy as np

from jsonmill.tree.walk import walk


def is_tensor(value: Any) -> bool:
    """Whether a value is a torch tensor."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def to_numpy(array: Any) -> Any:
    """A tensor as an array. Torch refuses if that would cut the tensor off from its gradient."""
    return array.cpu().numpy() if is_tensor(array) else array


def detach_to_numpy(array: Any) -> Any:
    """A tensor as an array, whether or not it has a gradient."""
    if not is_tensor(array):
        return array
    # numpy has no bfloat16, which is what a network gives under autocast.
    is_bfloat = array.dtype == sys.modules["torch"].bfloat16
    return (array.float() if is_bfloat else array).numpy(force=True)


def to_tensor(array: Any) -> Any:
    """An array as a tensor on the same memory. Torch has no read-only tensors, so those copy."""
    import torch

    if not isinstance(array, np.ndarray):
        return array
    return torch.from_numpy(np.require(array, requirements=("W", "C")))


def placed(array: Any, device: Any) -> Any:
    """An array as a tensor on a device, or as it is for the device None."""
    return array if device is None else to_tensor(array).to(device)


def to_device(node: Any, device: Any, non_blocking: bool) -> Any:
    """See `Node.to`."""
    import torch

    device = torch.device(device)
    return _moved(node, lambda tensor: tensor.to(device, non_blocking=non_blocking), device)


def to_pinned(node: Any) -> Any:
    """See `Node.pin_memory`. Without an accelerator there is nothing to pin for."""
    import torch

    pin = torch.Tensor.pin_memory if torch.accelerator.is_available() else torch.Tensor.cpu
    return _moved(node, pin, torch.device("cpu"))


def _moved(node: Any, move: Any, device: Any) -> Any:
    register_pytrees()
    node = node.map_arrays(lambda array: move(to_tensor(array)), device)
    for _, each in walk(node):
        each.shared = {key: move(v) if is_tensor(v) else v for key, v in each.shared.items()}
    return node


def register_pytrees() -> None:
    """Make nodes torch pytrees, if torch is in use."""
    if "torch" in sys.modules and "jsonmill.nodes.pytrees" not in sys.modules:
        import jsonmill.nodes.pytrees  # noqa: F401
