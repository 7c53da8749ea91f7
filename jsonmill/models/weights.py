"""A model's weights by name: which of them are one tensor, and what they were called before."""

from collections import defaultdict
from typing import Any

from torch import nn

from jsonmill.models.base import Submodel
from jsonmill.models.submodels import ArrayModel, BagModel

_RENAMED: dict[type, dict[str, str]] = {
    ArrayModel: {"vectors": "vectors.weight", "projection": "vectors.projection"},
    BagModel: {
        "projection": "projection.weight",
        "scale": "standardiser.scale",
        "shift": "standardiser.shift",
    },
}


def shared_names(model: nn.Module) -> list[list[str]]:
    """The names of each set of parameters that have the same memory."""
    groups = defaultdict(list)
    for name, parameter in model.named_parameters(remove_duplicate=False):
        if parameter.numel():
            groups[parameter.data_ptr(), parameter.shape, parameter.stride()].append(name)
    return [names for names in groups.values() if len(names) > 1]


def share_again(model: nn.Module, groups: list[list[str]]) -> None:
    """Make one parameter of each set that `shared_names` found."""
    for first, *others in groups:
        for name in others:
            holder, _, own = name.rpartition(".")
            setattr(model.get_submodule(holder), own, model.get_parameter(first))


def rename_numbered(root: Submodel, weights: dict[str, Any], prefix: str) -> None:
    """Give today's names to weights from version 1, in which the parts were numbered."""
    if prefix + "embedding" not in weights:
        return
    for key in [key for key in weights if key.startswith(prefix)]:
        weights[prefix + _name_today(root, key.removeprefix(prefix))] = weights.pop(key)


def _name_today(part: Submodel, old: str) -> str:
    top, *rest = old.split(".")
    if top != "root":
        return {"embedding": "table.weight", "linear": "linear.table.weight"}.get(old, old)
    names = [top]
    while rest and rest[0].isdecimal() and int(rest[0]) < len(part.branches()):
        key = list(part.branches())[int(rest.pop(0))]
        names.append(part.module_name(key))
        part = part.branches()[key]
    own = ".".join(rest)
    return ".".join([*names, _RENAMED.get(type(part), {}).get(own, own)])
