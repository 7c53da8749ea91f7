"""The one way in which jsonmill compiles a function. Importing this module loads numba."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(signature: Any = None, **options: Any) -> Any:
    """Compile a function with numba, as ``@kernel`` or ``@kernel(signature, fastmath=True)``.

    A kernel releases the GIL, and is cached on disk where a folder can be written to. The cache
    sees changes to the kernel's own file only, so keep the kernels that it calls beside it. Use
    threads rather than ``parallel=True``, which kills forked `DataLoader` workers.
    """

    def compiled(function: Callable[..., Any], signature: Any = signature) -> Any:
        settings = {"nogil": True, "cache": _can_cache(function), **options}
        return numba.njit(signature, **settings)(function)

    return compiled(signature, None) if hasattr(signature, "__code__") else compiled


def _can_cache(function: Callable[..., Any]) -> bool:
    # numba refuses, before it compiles anything, when neither the package nor home is writable.
    try:
        numba.njit(cache=True)(function)
    except RuntimeError:
        return False
    return True
