"""What an extractor leaves on its nodes: their place in the JSON, and what their numbers mean."""

import json
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, override

from jsonmill.tree.errors import StructureError
from jsonmill.tree.fingerprint import fingerprint
from jsonmill.tree.paths import ITEMS, VALUES, Path, Step, format_path, format_step, parse_pattern


class Maker(Protocol):
    """What a mark asks of an extractor, and only once somebody needs the answer."""

    def meaning(self) -> Mapping[str, Any]: ...

    def column_names(self) -> Sequence[str] | None: ...


class Mark:
    """One object for all the nodes of an extractor. It is pickled and saved without the extractor.

    Parameters
    ----------
    steps : mapping of name to step
        The children that lie deeper in the JSON. Any other child is a view of the same value.
    maker : extractor, optional
        Says what a leaf means.
    """

    def __init__(self, steps: Mapping[str, Step], maker: Maker | None = None) -> None:
        self.steps, self.maker = steps, maker

    @cached_property
    def kind(self) -> str:
        """What a bag with this mark stands for; see `BagNode.kind`."""
        steps = self.steps.values()
        return "array" if ITEMS in steps else "map" if VALUES in steps else "parts"

    @cached_property
    def meaning(self) -> str | None:
        """A fingerprint of the settings that give a leaf's codes and scales their meaning."""
        if self.maker is None:
            return None
        return fingerprint([type(self.maker).__name__, self.maker.meaning()])

    @cached_property
    def names(self) -> Sequence[str] | None:
        """The names of a leaf's columns, if they have any."""
        if self.maker is None:
            packed = vars(self).get("_packed_names")
            return packed and json.loads(zlib.decompress(packed))
        return self.maker.column_names()

    @cached_property
    def _packed_names(self) -> bytes | None:
        # A loader's worker pickles a vocabulary with each batch, which this makes a short copy.
        names = self.to_json(of_leaf=True)["names"]
        return None if names is None else zlib.compress(json.dumps(names).encode(), 1)

    def __reduce__(self) -> tuple[Any, ...]:
        known = {"meaning": self.meaning, "_packed_names": self._packed_names}
        return Mark, (self.steps,), known

    def __deepcopy__(self, memo: Any) -> Mark:
        return self

    def to_json(self, of_leaf: bool) -> dict[str, Any]:
        """What a leaf reads of this mark, or what a bag or a product does."""
        if not of_leaf:
            return {"steps": {name: format_step(step) for name, step in self.steps.items()}}
        names = None if self.names is None else list(map(str, self.names))
        return {"meaning": self.meaning, "names": names}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Mark:
        """The mark that `to_json` described."""
        mark = cls({name: parse_pattern(text)[0] for name, text in saved.get("steps", {}).items()})
        mark.meaning, mark.names = saved.get("meaning"), saved.get("names")
        return mark


class Cover(Mark):
    """The mark of a leaf that one extractor had another make: its meaning, the other's names."""

    def __init__(self, outer: Mark, inner: Mark) -> None:
        super().__init__({})
        self.outer, self.inner = outer, inner

    @property
    @override
    def meaning(self) -> str | None:
        return self.outer.meaning

    @property
    @override
    def names(self) -> Sequence[str] | None:
        return self.outer.names or self.inner.names


def conflict(ours: Mark | None, theirs: Mark | None) -> bool:
    """Whether two leaves are known to mean different things. An unmarked leaf fits any other."""
    if ours is theirs or ours is None or theirs is None:
        return False
    return ours.meaning != theirs.meaning and None not in (ours.meaning, theirs.meaning)


def other_meaning(problem: str, path: Path) -> StructureError:
    """The error for a `conflict`."""
    return StructureError(
        f"{problem}: the leaves at {format_path(path)} come from extractors with other settings, "
        "so their codes or scales mean other things; make all nodes with one extractor"
    )
