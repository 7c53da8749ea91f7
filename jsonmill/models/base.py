"""What every part of a model can do."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NoReturn, Self, override

import torch
from torch import Tensor, nn

from jsonmill.models.computation import Common, Computation
from jsonmill.models.packed import Packed
from jsonmill.models.slots import Slot, escaped
from jsonmill.models.spans import ROWS_OF, Span, other_codes
from jsonmill.nodes import Node
from jsonmill.tree.paths import Step
from jsonmill.tree.walk import Tree, subtree

_CODES_OF = "codes of "
#: Modules whose result for a row depends on that row alone, and is not random.
ROWWISE = {
    *(nn.Sequential, nn.Identity, nn.Linear, nn.LayerNorm, nn.RMSNorm, nn.ReLU, nn.LeakyReLU),
    *(nn.GELU, nn.SiLU, nn.ELU, nn.Mish, nn.Tanh, nn.Sigmoid, nn.Softplus),
}


def is_made_of(module: nn.Module | None, kinds: set[Any]) -> bool:
    """Whether a module, and all within it, are of just these classes."""
    if module is None:
        return True
    return type(module) in kinds and all(is_made_of(m, kinds) for m in module._modules.values())


def refuse_assignment(name: str) -> NoReturn:
    """The error for a change to a built model, whose levels, packs and recipe would not follow."""
    option = {"layer": "layers", "pooling": "poolings"}.get(name, "modules")
    raise AttributeError(
        f"a model's {name} is fixed once it is built; use build_model(..., "
        f"{option}={{path: function}}), or tie=[(path, other)] for one set of weights"
    )


class Submodel(nn.Module, Tree):
    """The model of one node. Called on such a node, it gives a vector for each observation.

    Attributes
    ----------
    layer : Module or None
        The last step. The root and the items of every bag have one.
    """

    layer: nn.Module | None

    def __init__(
        self, slot: Slot, common: Common, below: Mapping[str, Submodel], **own: nn.Module | None
    ) -> None:
        super().__init__()
        self.slot, self.common, self._below = slot, common, dict(below)
        self._modules.update(own)
        self._modules.update({self.module_name(key): part for key, part in below.items()})

    def module_name(self, key: str) -> str:
        """What a child is called in a `state_dict`. A key such as "a.b" or "layer" would not do."""
        return f"[{escaped(key)}]"

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, nn.Module) or name in ("layer", "pooling"):
            refuse_assignment(name)
        super().__setattr__(name, value)

    @override
    def add_module(self, name: str, module: nn.Module | None) -> None:
        refuse_assignment(name)

    @cached_property
    def computation(self) -> Computation:
        """What computes this part."""
        return Computation(self)

    @override
    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in super().__getstate__().items() if name != "computation"}

    @override
    def forward(self, x: Node | Packed) -> Tensor:
        """From this part's node to (len(x), dim)."""
        if torch.compiler.is_compiling():
            # Packing and the kernels work on numpy arrays of every size, and gain nothing.
            return torch.compiler.disable(self.forward)(x)
        packed = self.computation.packed(x)
        # `functional_call` leaves the rows that it was given as attributes.
        if not any(name.startswith(ROWS_OF) for name in (*vars(self), *self._parameters)):
            return self.computation(packed)
        spans = self._spans().items()
        given = {span.rows: getattr(self, name) for name, span in spans if hasattr(self, name)}
        with self.common.table.given(given):
            return self.computation(packed)

    def has_rowwise_layer(self) -> bool:
        """Whether the layer is known to treat each row by itself, and the same each time."""
        return is_made_of(self._modules["layer"], ROWWISE)

    def apply_layer(self, sums: Tensor) -> Tensor:
        """The layer, on the columns of each member."""
        layer, members = self._modules["layer"], self.common.members
        if layer is None or members == 1:
            return sums if layer is None else layer(sums)
        return layer(sums.reshape(-1, sums.shape[1] // members)).reshape(sums.shape)

    def own_modules(self) -> list[nn.Module]:
        """The modules between the children and the layer."""
        others = (module for name, module in self._modules.items() if name != "layer")
        return [module for module in others if not isinstance(module, Submodel | None)]

    @override
    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, nn.Parameter]]:
        """The parameters of this part, and its rows of the model's table as parameters too."""
        yield from super().named_parameters(prefix, recurse, remove_duplicate)
        if not recurse:
            return  # DDP asks each module in this way, and must see the table only once.
        table, seen = self.common.table, set()
        table.settle()
        for name, span in self._spans().items():
            if span.start not in seen or not remove_duplicate:
                seen.add(span.start)
                yield f"{prefix}.{name}".removeprefix("."), table.lend(span)

    def _all_spans(self) -> dict[str, Span]:
        """What the table knows of this part, under names that count from here."""
        names = (name for slot in self.slot.within() for name in (slot.name, slot.bias_name))
        spans = self.common.table.spans
        return {f"${n.removeprefix(self.slot.name)}": spans[n] for n in names if n in spans}

    def _spans(self) -> dict[str, Span]:
        return {ROWS_OF + name: span for name, span in self._all_spans().items() if span.rows}

    def _codes(self) -> dict[str, Span]:
        return {_CODES_OF + name: span for name, span in self._all_spans().items() if span.meaning}

    @override
    def state_dict(self, *args: Any, **options: Any) -> Any:
        """The weights of this part. Unless it is asked for the whole model, its rows too."""
        weights = super().state_dict(*args, **options)
        if not args and options.get("destination") is None:
            table, prefix = self.common.table().detach(), options.get("prefix", "")
            weights.update({prefix + k: table[s.start : s.stop] for k, s in self._spans().items()})
            weights.update({prefix + k: span.to_tensor() for k, span in self._codes().items()})
        return weights

    @override
    def load_state_dict(self, state_dict: Any, strict: bool = True, assign: bool = False) -> Any:
        """Take the weights of a part of the same structure, in this model or in another."""
        spans, table = self._spans(), self.common.table
        if (missing := [name for name in spans if name not in state_dict]) and strict:
            raise RuntimeError(f"the state_dict lacks {missing}")
        for name, span in self._codes().items():
            if name in state_dict and span.has_other_codes_than(Span.from_tensor(state_dict[name])):
                raise RuntimeError(other_codes(f"the {name}"))
        others = {
            name: value
            for name, value in state_dict.items()
            if name not in spans and not name.startswith(_CODES_OF)
        }
        result = super().load_state_dict(others, strict, assign)
        for name in spans.keys() & state_dict.keys():
            table.write(spans[name], state_dict[name])
        result.missing_keys.extend(missing)
        return result

    @override
    def requires_grad_(self, requires_grad: bool = True) -> Self:
        super().requires_grad_(requires_grad)
        self.common.table.settle()
        return self

    @override
    def branches(self) -> Mapping[str, Submodel]:
        return self._below

    @override
    def step(self, name: str) -> Step | None:
        return self.slot.step(name)

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        return self.slot.follow(step)

    def __getitem__(self, path: str) -> Submodel:
        """The part at a path, counted from this one."""
        return subtree(self, path)

    def __setitem__(self, path: str, part: Any) -> None:
        refuse_assignment(f"part at {path}")

    __iter__ = None

    def describe(self) -> str:
        """What this part does before its layer."""
        return ""

    @override
    def caption(self) -> str:
        steps = list(self.layer) if isinstance(self.layer, nn.Sequential) else [self.layer]
        names = (type(step).__name__ for step in steps if step is not None)
        tie = "" if self.slot.tied_to is None else f", tied to {self.slot.tied_to}"
        return " → ".join([type(self).__name__ + self.describe(), *names]) + tie

    def __repr__(self) -> str:
        return self.to_text()
