"""How a model was built, which is what `save` writes beside its weights."""

import copy
import pickle
from collections.abc import Mapping
from typing import Any

from torch import nn

from jsonmill.tree.errors import StorageError

_FACTORIES = ("layer", "pooling", "layers", "poolings", "modules")


class Recipe(dict[str, Any]):
    """The arguments of `build_model`. A lambda among them does not keep a model from pickling."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        super().__init__({"modules": {}, "tie": [], "ordered": {}, **given})

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, ({**self, **{name: _picklable(self[name]) for name in _FACTORIES}},)

    def __deepcopy__(self, memo: dict[int, Any]) -> Recipe:
        return Recipe(copy.deepcopy(dict(self), memo))


def _picklable(factory: Any) -> Any:
    try:
        pickle.dumps(factory)
    except pickle.PicklingError, AttributeError, TypeError:
        return unnamed_factory
    return factory


def unnamed_factory(dim: int) -> nn.Module:
    """Stands for a function that pickling lost. It is not registered, so `save` refuses it."""
    raise StorageError("the function that made this module had no name, and was not pickled")


def outline(model: nn.Module) -> dict[str, str]:
    """The class and the settings of each module within a model."""
    return {
        name: f"{type(module).__name__}({module.extra_repr()})"
        for name, module in model.named_modules(remove_duplicate=False)
    }


def check_unchanged(model: nn.Module, built: dict[str, str]) -> None:
    """Refuse to save a model that its recipe would not give back. `built` is its first outline."""
    if changed := dict(outline(model).items() ^ built.items()):
        raise StorageError(
            f"cannot save a model whose module {min(changed)!r} was changed after it was built; "
            "choose layers, poolings and modules in build_model, or save the model's state_dict"
        )
