"""Any value that can be saved, as strict JSON and named arrays. docs/formats.md has the tags."""

import math
import re
from collections import Counter, OrderedDict
from typing import Any

import numpy as np

from jsonmill.extractors import Extractor
from jsonmill.nodes import ArrayNode, BagNode, Node, ProductNode
from jsonmill.nodes.sentinels import Sentinel
from jsonmill.nodes.tensors import is_tensor
from jsonmill.storage.saved.arrays import is_storable
from jsonmill.storage.saved.scalars import describe_scalar
from jsonmill.tree.errors import StorageError, brief
from jsonmill.tree.limits import MAX_DEPTH, make_room
from jsonmill.tree.paths import format_step
from jsonmill.tree.registry import registered_name, settings_of

#: The format version that is written. Every earlier one is read too.
VERSION = 2
TAG = "$"
# JSON would read two lone surrogates in this order as one character.
_FALSE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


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
        make_room(MAX_DEPTH)
        try:
            return self._value(value)
        except _Refusal as refusal:
            path = "$" + "".join(reversed(refusal.steps))
            raise StorageError(f"cannot save {path}: {refusal.problem}") from None
        except RecursionError:
            raise StorageError("cannot save a value that holds itself, or is so deep") from None

    def _value(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind is bool:
            return value
        if kind is str:
            return value if _is_plain(value) else _tagged("text", points=list(map(ord, value)))
        if kind is int:
            return value if value.bit_length() <= 64 else _tagged("int", hex=hex(value))
        if kind is float:
            return value if math.isfinite(value) else _tagged("float", name=str(value))
        if kind is list:
            return self._items(value)
        if kind is tuple:
            return _tagged("tuple", items=self._items(value))
        if kind in (dict, OrderedDict, Counter):
            return self._mapping(value)
        if kind is Sentinel:
            return _tagged("sentinel", name=value.name)
        if kind in (np.ndarray, np.memmap):
            return self._array(value)
        if isinstance(value, np.generic):
            return _tagged("scalar", array=self._listed(np.asarray(value)))
        if scalar := describe_scalar(value):
            return _tagged(scalar[0], **scalar[1])
        if is_tensor(value):
            return self._tensor(value)
        if kind in (ArrayNode, BagNode, ProductNode):
            return self._node(value.numpy())
        if isinstance(value, type) or (callable(value) and hasattr(value, "__name__")):
            return _tagged("code", name=self._name(value, value))
        return self._instance(value)

    def _at(self, step: Any, value: Any) -> Any:
        try:
            return self._value(value)
        except _Refusal as refusal:
            refusal.steps.append(format_step(step) if type(step) is str else f"[{brief(step)}]")
            raise

    def _items(self, values: Any) -> list[Any]:
        return [self._at(position, value) for position, value in enumerate(values)]

    def _mapping(self, mapping: Any) -> Any:
        values = [self._at(key, value) for key, value in mapping.items()]
        if type(mapping) is Counter:
            return _tagged("counter", keys=self._items(mapping), values=values)
        if all(type(key) is str and key != TAG and _is_plain(key) for key in mapping):
            return dict(zip(mapping, values))
        return _tagged("dict", keys=self._items(mapping), values=values)

    def _array(self, array: np.ndarray) -> Any:
        if array.size <= 1 or not is_storable(array.dtype):
            return self._listed(array)
        name = self._names.setdefault(id(array), str(len(self.arrays)))
        self.arrays[name] = array
        return _tagged("array", name=name)

    def _listed(self, array: np.ndarray) -> Any:
        if array.dtype.kind not in "biufSUOMm":
            raise _Refusal(f"an array holds numbers, times, strings or objects, not {array.dtype}")
        plain = array.astype(np.int64) if array.dtype.kind in "Mm" else array
        items = self._items(plain.ravel().tolist())
        return _tagged("listed", dtype=array.dtype.str, shape=list(array.shape), items=items)

    def _tensor(self, tensor: Any) -> Any:
        import torch

        plain = tensor.detach()
        try:
            array = (plain.float() if plain.dtype == torch.bfloat16 else plain).numpy(force=True)
        except (TypeError, RuntimeError) as error:
            raise _Refusal(f"only dense tensors of real numbers are saved: {error}") from None
        return _tagged(
            "tensor",
            array=self._array(array),
            bfloat16=tensor.dtype == torch.bfloat16,
            parameter=isinstance(tensor, torch.nn.Parameter),
            requires_grad=tensor.requires_grad,
        )

    def _node(self, node: Node) -> Any:
        parts: dict[str, Any]
        if isinstance(node, ArrayNode):
            tag, parts = "leaf", {"data": node.buffer, "present": node.present}
        elif isinstance(node, BagNode):
            tag, parts = "bag", {"data": node.instances, "offsets": node.offsets}
            parts |= {"weights": node.weights, "collapsed": node.collapsed}
        else:
            tag, parts = "product", {"children": node.children, "nobs": len(node)}
        parts |= {"metadata": node.metadata, "shared": node.shared or None}
        return _tagged(tag, **self._mapping(parts))

    def _instance(self, value: Any) -> Any:
        name = self._name(type(value), value)
        if hasattr(value, "saved_state"):
            return _tagged("state", name=name, state=self._value(value.saved_state()))
        encoded = _tagged("object", name=name, settings=self._value(settings_of(value)))
        if isinstance(value, Extractor) and value.reason:
            encoded["reason"] = self._value(value.reason)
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


def _is_plain(text: str) -> bool:
    return text.isascii() or not _FALSE_PAIR.search(text)
