"""Files as memory."""

import ctypes
import mmap
import os
import sys
import weakref

import numpy as np


def map_file(path: str) -> np.ndarray:
    """The bytes of a file that is not empty, mapped read-only for as long as the array lives."""
    if sys.platform == "win32":
        return np.memmap(path, np.uint8, "r")
    # Python's mmap keeps a descriptor open, and a process often has only 1,024 of them.
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        address = _LIBC.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0)
    if address == ctypes.c_void_p(-1).value:
        raise OSError(code := ctypes.get_errno(), os.strerror(code), path)
    return np.asarray(_Mapping(address, size))


class _Mapping:
    def __init__(self, address: int, size: int) -> None:
        layout = {"version": 3, "typestr": "|u1", "shape": (size,)}
        self.__array_interface__ = {**layout, "data": (address, True)}
        # At exit, other threads may still be reading.
        weakref.finalize(self, _LIBC.munmap, address, size).atexit = False


if sys.platform != "win32":
    _LIBC = ctypes.CDLL(None, use_errno=True)
    _LIBC.mmap.restype = ctypes.c_void_p
    _LIBC.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    _LIBC.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
