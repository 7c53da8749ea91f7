"""The one way in which jsonmill compiles a function. Importing this module loads numba."""

import contextlib
import functools
import hashlib
import pickle
from collections.abc import Callable
from typing import Any, override

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function with numba, as ``@kernel`` or ``@kernel(fastmath=True)``.

    A kernel releases the GIL, and is cached on disk where a folder can be written to. The cache
    sees changes to the kernel's own file only, so keep the kernels that it calls beside it. Use
    threads rather than ``parallel=True``, which kills forked `DataLoader` workers.
    """
    if function is None:
        return functools.partial(kernel, **options)
    compiled = numba.njit(nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError, OSError):  # No folder can be written to.
        compiled._cache = _Cache(function)
    return compiled


class _Cache(FunctionCache):
    """numba's cache, whose own faults would otherwise stop the program."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    @override
    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


class _CheckedFiles(IndexDataCacheFile):
    """Entries with a checksum, since numba would run damaged or misfiled machine code."""

    @override
    def save(self, key: Any, data: Any) -> None:
        content = self._dump((self._version, self._source_stamp, key, data))
        super().save(key, (hashlib.sha256(content).digest(), content))

    @override
    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # A damaged pickle can raise anything.
            checksum, content = super().load(key)
            if checksum == hashlib.sha256(content).digest():
                *origin, data = pickle.loads(content)
                if origin == [self._version, self._source_stamp, key]:
                    return data
        return None

    @override
    def _load_index(self) -> dict[Any, str]:
        with contextlib.suppress(Exception):
            return dict(super()._load_index())
        return {}
