"""scikit-learn's objects in saved files, through skops, which unlike pickle runs nothing."""

import sys
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from jsonmill.tree.errors import StorageError, brief
from jsonmill.tree.registry import lookup, register


def is_foreign(value: Any) -> bool:
    """Whether a value is an estimator in the manner of scikit-learn."""
    return (
        not isinstance(value, type) and hasattr(value, "get_params") and hasattr(value, "predict")
    )


@register
@attrs.frozen(eq=False)
class Foreign:
    """An estimator that `save` and `load` can handle."""

    value: Any

    def saved_state(self) -> dict[str, Any]:
        """The estimator in the format of skops."""
        import skops.io

        _trusted(content := skops.io.dumps(self.value))
        return {"skops": np.frombuffer(content, np.uint8)}

    @classmethod
    def from_saved_state(cls, state: Mapping[str, Any]) -> Foreign:
        """The estimator that `saved_state` describes."""
        import skops.io

        content = state["skops"].tobytes()
        return cls(skops.io.loads(content, trusted=_trusted(content)))


def _trusted(content: bytes) -> list[str]:
    """What skops does not vouch for, after making sure that we do."""
    import skops.io

    names = skops.io.get_untrusted_types(data=content)
    for name in names:
        if not _is_known(*name.rsplit(".", 1)):
            raise StorageError(
                f"a learner holds {brief(name)}, which is no class of scikit-learn's and is not "
                "registered; if you trust it, pass it to jm.register first"
            )
    return names


def _is_known(module: str, name: str) -> bool:
    found = getattr(sys.modules.get(module), name, None)
    is_sklearns = isinstance(found, type) and found.__module__.startswith(
        ("sklearn.", "scipy.sparse.")
    )
    return is_sklearns or (found is not None and lookup(name) is found)
