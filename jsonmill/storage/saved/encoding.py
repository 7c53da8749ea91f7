"""Any value that can be saved, as strict JSON and named arrays. docs/formats.md has the tags."""

import math
import re
from collections import Counter, OrderedDict
from collections.abc import Iterable
from typing import Any

import numpy as np

from jsonmill.extractors import Extractor
from jsonmill.nodes import Node
from jsonmill.nodes.fields import own_fields
from jsonmill.nodes.sentinels import Sentinel
from jsonmill.nodes.tensors import is_tensor
from jsonmill.storage.saved.arrays import is_storable
from jsonmill.storage.saved.scalars import describe_scalar
from jsonmill.tree.errors import StorageError, brief
from jsonmill.tree.paths import format_step
from jsonmill.tree.recursion import Call, unwind
from jsonmill.tree.registry import registered_name, settings_of

#: The format version that is written. Every earlier one is read too.
VERSION = 2
TAG = "$"
# JSON would read two lone surrogates in this order as one character.
_FALSE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")
# Twice what the trees for the deepest documents need.
_DEEPEST = 2500


class _Refusal(Exception):
    """A value that cannot be saved. Each level that it passes adds its step."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.steps: list[str] = []


class Serialiser:
    """Turns values into JSON, and gathers the arrays and the registered code that it names."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.code: dict[str, Any] = {}
        self._names: dict[int, str] = {}

    def encode(self, value: Any) -> Any:
        """The JSON for a value."""
        try:
            return value if _is_json(value) else unwind(self._value(value), _DEEPEST)
        except _Refusal as refusal:
            path = "$" + "".join(reversed(refusal.steps))
            raise StorageError(f"cannot save {path}: {refusal.problem}") from None
        except RecursionError:
            raise StorageError("cannot save a value that holds itself, or is so deep") from None

    def _value(self, value: Any) -> Call[Any]:
        kind = type(value)
        if _is_json(value):
            return value
        if kind is str:
            return _tagged("text", points=list(map(ord, value)))
        if kind is int:
            return _tagged("int", hex=hex(value))
        if kind is float:
            return _tagged("float", name=str(value))
        if kind is list:
            return (yield from self._items(enumerate(value)))
        if kind is tuple:
            return _tagged("tuple", items=(yield from self._items(enumerate(value))))
        if kind in (dict, OrderedDict, Counter):
            return (yield from self._mapping(value))
        if kind is Sentinel:
            return _tagged("sentinel", name=value.name)
        if kind in (np.ndarray, np.memmap):
            return (yield from self._array(value))
        if isinstance(value, np.generic):
            return _tagged("scalar", array=(yield from self._listed(np.asarray(value))))
        if scalar := describe_scalar(value):
            return _tagged(scalar[0], **scalar[1])
        if is_tensor(value):
            return (yield from self._tensor(value))
        if isinstance(value, Node) and value.role:
            return (yield from self._node(value.numpy()))
        if isinstance(value, type) or (callable(value) and hasattr(value, "__name__")):
            return _tagged("code", name=self._name(value, value))
        return (yield from self._instance(value))

    def _items(self, entries: Iterable[tuple[Any, Any]]) -> Call[list[Any]]:
        items = []
        for step, value in entries:
            try:
                items.append(value if _is_json(value) else (yield self._value(value)))
            except _Refusal as refusal:
                refusal.steps.append(format_step(step) if type(step) is str else f"[{brief(step)}]")
                raise
        return items

    def _mapping(self, mapping: Any) -> Call[Any]:
        values = yield from self._items(mapping.items())
        is_counter = type(mapping) is Counter
        if not is_counter and all(type(k) is str and k != TAG and _is_plain(k) for k in mapping):
            return dict(zip(mapping, values))
        keys = yield from self._items(enumerate(mapping))
        return _tagged("counter" if is_counter else "dict", keys=keys, values=values)

    def _array(self, array: np.ndarray) -> Call[Any]:
        if array.size <= 1 or not is_storable(array.dtype):
            return (yield from self._listed(array))
        name = self._names.setdefault(id(array), str(len(self.arrays)))
        self.arrays[name] = array
        return _tagged("array", name=name)

    def _listed(self, array: np.ndarray) -> Call[Any]:
        if array.dtype.kind not in "biufSUOMm":
            raise _Refusal(f"an array holds numbers, times, strings or objects, not {array.dtype}")
        plain = array.astype(np.int64) if array.dtype.kind in "Mm" else array
        items = yield from self._items(enumerate(plain.ravel().tolist()))
        return _tagged("listed", dtype=array.dtype.str, shape=list(array.shape), items=items)

    def _tensor(self, tensor: Any) -> Call[Any]:
        import torch

        plain = tensor.detach()
        try:
            array = (plain.float() if plain.dtype == torch.bfloat16 else plain).numpy(force=True)
        except (TypeError, RuntimeError) as error:
            raise _Refusal(f"only dense tensors of real numbers are saved: {error}") from None
        return _tagged(
            "tensor",
            array=(yield from self._array(array)),
            bfloat16=tensor.dtype == torch.bfloat16,
            parameter=isinstance(tensor, torch.nn.Parameter),
            requires_grad=tensor.requires_grad,
        )

    def _node(self, node: Any) -> Call[Any]:
        rows, held = node.compact() if node.is_sparse else (None, node)
        parts: dict[str, Any]
        if node.role == "leaf":
            parts = {"data": held.buffer, "present": held.present}
        elif node.role == "bag":
            parts = {"data": held.instances, "offsets": held.offsets}
            parts |= {"weights": held.weights, "collapsed": node.collapsed}
        else:
            parts = {"children": node.branches(), "nobs": len(node)}
        parts |= {"metadata": node.metadata, "shared": node.shared or None}
        if node.mark is not None:
            parts["mark"] = node.mark.to_json(of_leaf=node.role == "leaf")
        if rows is not None:
            parts["among"] = [rows, len(node)]
        if node.is_subclass:
            parts["subclass"] = [type(node), own_fields(node)]
        return _tagged(node.role, **(yield from self._mapping(parts)))

    def _instance(self, value: Any) -> Call[Any]:
        name = self._name(type(value), value)
        if hasattr(value, "saved_state"):
            return _tagged("state", name=name, state=(yield self._value(value.saved_state())))
        encoded = _tagged("object", name=name, settings=(yield self._value(settings_of(value))))
        if isinstance(value, Extractor) and value.reason:
            encoded["reason"] = yield self._value(value.reason)
        return encoded

    def _name(self, code: Any, value: Any) -> str:
        if (name := registered_name(code)) is None:
            raise _Refusal(
                f"{brief(value)} is neither JSON nor an array, and {code.__name__} is not "
                "registered; put @jm.register on a named function or class of your own"
            )
        self.code[name] = code
        return name


def _tagged(tag: str, /, **parts: Any) -> dict[str, Any]:
    return {TAG: tag, **parts}


def _is_json(value: Any) -> bool:
    """Whether a value is a scalar that JSON holds as it is."""
    kind = type(value)
    if kind is str:
        return _is_plain(value)
    if kind is int:
        return value.bit_length() <= 64
    return math.isfinite(value) if kind is float else value is None or kind is bool


def _is_plain(text: str) -> bool:
    return text.isascii() or not _FALSE_PAIR.search(text)
