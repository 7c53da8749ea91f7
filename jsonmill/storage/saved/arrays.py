"""Named arrays as the bytes of a safetensors file."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

_DTYPES = {
    "BOOL": np.dtype(bool),
    **{f"I{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"U{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}


def is_storable(dtype: np.dtype) -> bool:
    """Whether safetensors has a name for a dtype."""
    return dtype in _DTYPES.values()


def pack_arrays(arrays: Mapping[str, np.ndarray]) -> bytes:
    """A safetensors file."""
    from safetensors.numpy import save

    return save({name: np.require(array, requirements="C") for name, array in arrays.items()})


def view_arrays(content: Any) -> dict[str, np.ndarray]:
    """The arrays of a safetensors file, on its own memory. The library's reader would copy them."""
    content = memoryview(content)
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(bytes(content[8:start]))
    arrays = {}
    for name, entry in header.items():
        first, last = entry["data_offsets"]
        flat = np.frombuffer(content[start + first : start + last], _DTYPES[entry["dtype"]])
        arrays[name] = flat.reshape(entry["shape"])
    return arrays
