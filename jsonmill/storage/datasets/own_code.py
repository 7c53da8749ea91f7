"""A fingerprint of the user's own code, and of all that it refers to."""

import dis
import functools
import hashlib
import os
import pickle
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from typing import Any, override

from jsonmill.sources.source import digest

_LIBRARIES = tuple(
    os.path.join(folder, "")
    for folder in (
        sysconfig.get_path("stdlib"),
        site.getusersitepackages(),
        *site.getsitepackages(),
    )
)
# With these, code reaches values that no name in it leads to.
_OPAQUE = {"__import__", "environ", "eval", "exec", "getenv", "globals", "import_module"}
_OPAQUE |= {"fromfile", "genfromtxt", "load", "loadtxt", "open", "urlopen"}
# What Python and attrs note about a class, which does not change what it does.
_NOTES = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_NOTES |= {"__attrs_attrs__", "__attrs_props__", "__dataclass_fields__", "__dataclass_params__"}
_NOTES |= {"__annotate_func__", "__annotations_cache__", "__hash__", "__repr__"}


def code_fingerprint(value: Any) -> str:
    """A text that is the same again only if a value, and the code that it can reach, are.

    The user's functions count with their defaults, closures and globals, and installed libraries
    with their versions. Where that cannot show sameness, the text is random.
    """
    state = hashlib.sha256(sys.version.encode())
    try:
        _Describer(types.SimpleNamespace(write=state.update)).dump(value)
    except Exception:  # An object may refuse to be pickled with any error.
        state.update(os.urandom(16))
    return digest(state.digest())


class _Describer(pickle.Pickler):
    """Pickles code by its content, where pickle would write only its name. Nothing loads this."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, 5)
        self.fast = True  # Equal values give equal bytes, whatever objects they share.
        self._seen: dict[Any, int] = {}

    @override
    def persistent_id(self, obj: Any) -> Any:
        match obj:
            case set() | frozenset():  # Their order differs in each process.
                return sorted(map(code_fingerprint, obj))
            case types.CodeType():
                if any(name in _OPAQUE or name.startswith("read_") for name in obj.co_names):
                    raise pickle.PicklingError("it reads what cannot be compared")
                return obj.co_code, obj.co_consts, obj.co_names, obj.co_exceptiontable
            case types.MappingProxyType():
                return [dict(obj)]
            case types.MemberDescriptorType():
                return obj.__name__
            case property():
                return obj.fget, obj.fset
            case staticmethod() | classmethod() | functools._lru_cache_wrapper():
                return type(obj), obj.__wrapped__
            case types.ModuleType() | types.FunctionType() | type():
                return self._code(obj)
        # numba's functions would go by a random name.
        return [obj.py_func] if callable(obj) and hasattr(obj, "py_func") else None

    def _code(self, code: Any) -> Any:
        if code in self._seen:
            return self._seen[code]
        self._seen[code] = len(self._seen)
        if isinstance(code, types.ModuleType):
            names = {k: v for k, v in vars(code).items() if not k.startswith("__")}
            return _library(code.__name__) or [names]
        if isinstance(code, type):
            members = {k: v for k, v in vars(code).items() if k not in _NOTES}
            return code.__qualname__, _library(code.__module__) or (code.__bases__, members)
        cells = [cell.cell_contents for cell in code.__closure__ or ()]
        if library := _library(code.__globals__.get("__name__", "")):
            return code.__qualname__, library, cells  # A wrapper holds the user's function there.
        used = list(_used(code.__code__, code.__globals__))
        return code.__code__, code.__defaults__, code.__kwdefaults__, vars(code), cells, used


def _used(code: types.CodeType, known: dict[str, Any]) -> Iterator[Any]:
    """The globals that some code reads, and the modules that it imports."""
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield known.get(step.argval)
        elif step.opname == "IMPORT_NAME":
            yield _library(step.argval) or sys.modules[step.argval]
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _used(inner, known)


def _library(module: str) -> str | None:
    """The name and version of an installed library's module, or None for one of the user's."""
    top = module.partition(".")[0]
    package = sys.modules.get(top)
    file = getattr(package, "__file__", None)
    installed = file.startswith(_LIBRARIES) if file else top in sys.stdlib_module_names
    if top == "__main__" or not (installed or top == "jsonmill"):
        return None
    # Not every package tells its version, but an installation writes its files anew.
    return f"{module} {vars(package or sys).get('__version__')} {file and os.path.getmtime(file)}"
