"""Values from the JSON and the arrays that `Serialiser` made."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from jsonmill.extractors.base import rebuild
from jsonmill.nodes import ArrayNode, BagNode, ProductNode, missing
from jsonmill.nodes.fields import as_subclass
from jsonmill.nodes.marks import Mark
from jsonmill.nodes.sentinels import Sentinel
from jsonmill.nodes.sparse import checked_rows, spread
from jsonmill.storage.saved.encoding import TAG, VERSION
from jsonmill.storage.saved.scalars import SCALARS
from jsonmill.tree.errors import StorageError, brief
from jsonmill.tree.paths import printable
from jsonmill.tree.recursion import Call, unwind
from jsonmill.tree.registry import lookup

# The tags of instances, each with the key that holds what was saved of one.
_HOLDERS: dict[Any, str] = {"object": "settings", "state": "state"}


def decode(encoded: Any, arrays: Mapping[str, np.ndarray], version: int = VERSION) -> Any:
    """The value that some JSON of a format version stands for. Only registered classes are made."""

    def values(items: Iterable[Any]) -> Call[list[Any]]:
        found = list(items)
        for place, each in enumerate(found):
            if type(each) in (list, dict):
                found[place] = yield value(each)
        return found

    def value(item: Any) -> Call[Any]:
        if type(item) is list:
            return (yield from values(item))
        # The class comes before its content, since loading it registers the classes of its parts.
        cls = _code(item["name"]) if (holder := _HOLDERS.get(item.get(TAG))) else None
        parts = dict(zip(item, (yield from values(item.values()))))
        if version == 1 and (migrate := getattr(cls, "from_version_1", None)):
            parts[holder] = migrate(parts[holder])
        if TAG not in parts:
            return parts
        tag = parts.pop(TAG)
        return arrays[parts["name"]] if tag == "array" else _MAKERS[tag](**parts)

    return unwind(value(encoded)) if type(encoded) in (list, dict) else encoded


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Whatever goes wrong while saved content is rebuilt becomes an error about its file."""
    try:
        yield
    except MemoryError, ImportError:
        raise
    except Exception as error:
        cause = error if isinstance(error, StorageError) else f"its content is invalid: {error!r}"
        raise StorageError(f"cannot open {printable(name)}: {cause}") from error


def _code(name: str) -> Any:
    if (code := lookup(name)) is None:
        raise StorageError(
            f"it needs {brief(name)}, which is not registered; first import the module that "
            "defines it, as a subclass of jm.Extractor or with @jm.register"
        )
    return code


def _object(name: str, settings: dict[str, Any], reason: str = "") -> Any:
    if not isinstance(cls := _code(name), type):
        raise StorageError(f"it needs a class named {brief(name)}, which is a function here")
    return rebuild(cls, settings, reason)


def _listed(dtype: str, shape: list[int], items: list[Any]) -> np.ndarray:
    return np.fromiter(items, np.dtype(dtype), len(items)).reshape(shape)


def _tensor(array: np.ndarray, bfloat16: bool, parameter: bool, requires_grad: bool) -> Any:
    import torch

    tensor = torch.from_numpy(np.require(array, requirements=("W", "A")))
    tensor = tensor.bfloat16() if bfloat16 else tensor
    if parameter:
        return torch.nn.Parameter(tensor, requires_grad)
    return tensor.requires_grad_(requires_grad)


def _node(kind: Any, metadata: Any, shared: Any, **parts: Any) -> Any:
    mark, among, subclass, collapsed = (
        parts.pop(name, None) for name in ("mark", "among", "subclass", "collapsed")
    )
    if kind is BagNode and parts["data"] is None:
        parts["data"] = missing
    node = kind(**parts)
    if among is not None:
        node = spread(node, checked_rows(among[0], len(node), among[1]), among[1])
    node.metadata, node.shared = metadata, shared
    node.mark = None if mark is None else Mark.from_json(mark)
    if subclass is not None:
        if not issubclass(subclass[0], kind):
            raise StorageError(f"it needs {subclass[0].__name__} to be a {kind.__name__}")
        node = as_subclass(subclass[0], node, subclass[1])
    return node.collapse() if collapsed else node


# Nodes go through their checking constructors, since kernels index them without bounds checks.
_MAKERS: dict[str, Callable[..., Any]] = {
    **SCALARS,
    "text": lambda points: "".join(map(chr, points)),
    "int": lambda hex: int(hex, 16),
    "float": lambda name: float(name),
    "tuple": lambda items: tuple(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "counter": lambda keys, values: Counter(dict(zip(keys, values, strict=True))),
    "sentinel": lambda name: Sentinel[name],
    "listed": _listed,
    "scalar": lambda array: array[()],
    "tensor": _tensor,
    "leaf": functools.partial(_node, ArrayNode),
    "bag": functools.partial(_node, BagNode),
    "product": functools.partial(_node, ProductNode),
    "code": _code,
    "object": _object,
    "state": lambda name, state: _code(name).from_saved_state(state),
}
