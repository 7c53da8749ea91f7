"""What a recipe asks for at each slot."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jsonmill.models.slots import Slot
from jsonmill.tree.errors import PathError, StructureError, brief
from jsonmill.tree.paths import format_path
from jsonmill.tree.walk import descend, locate, walk


class Choices:
    """The options of `build_model` that name paths, by slot. Tied slots have the same choices."""

    def __init__(self, root: Slot) -> None:
        self.root = root
        self._twins: dict[Slot, Slot] = {}
        self._chosen: dict[tuple[Slot, str], Any] = {}

    def at(self, path: str) -> list[Slot]:
        """The outermost slots at a path."""
        return [descend(self.root, route)[1] for route in locate(self.root, path)]

    def bags_at(self, path: str) -> list[Slot]:
        """The bags at a path, in all its views."""
        return [s for top in self.at(path) for steps, s in walk(top) if not steps and s.is_bag]

    def bags_around(self, path: str) -> list[Slot]:
        """The bags at a path, or else those whose items are there."""
        items = self.at(path)
        holders = (s for _, s in walk(self.root) if s.is_bag and s.children["item"] in items)
        if bags := self.bags_at(path) or list(holders):
            return bags
        raise PathError(f"a bag layer needs a bag, and there is none at {path}")

    def original(self, slot: Slot) -> Slot:
        """The one of all slots that are tied together whose weights the others have."""
        while slot in self._twins:
            slot = self._twins[slot]
        return slot

    def set(self, slots: Iterable[Slot], option: str, value: Any) -> None:
        """Choose a value at some slots."""
        for slot in slots:
            key = self.original(slot), option
            earlier, other = self._chosen.get(key, (value, slot))
            if other is not slot and earlier != value:
                where = f"{format_path(other.path)} and {format_path(slot.path)}"
                raise ValueError(f"{where} are tied, so they cannot differ in their {option}")
            self._chosen[key] = value, slot

    def get(self, slot: Slot, option: str, default: Any = None) -> Any:
        """The choice at a slot, or at one that it is tied to."""
        return self._chosen.get((self.original(slot), option), (default,))[0]

    def tie(self, groups: Iterable[Sequence[str]]) -> list[Slot]:
        """Tie the paths of each group together, before any other choice. Gives their slots."""
        tops: list[Slot] = []
        for group in groups:
            if isinstance(group, str | Mapping) or len(group) < 2:
                raise TypeError(
                    f"tie is a list of pairs such as [('a', 'b')], not of {brief(group)}"
                )
            first, *others = slots = [slot for path in group for slot in self.at(path)]
            for other in others:
                self._tie(first, other)
                other.tied_to = format_path(first.path)
            tops += slots
        return tops

    def _tie(self, first: Slot, second: Slot) -> None:
        for (_, ours), (_, theirs) in zip(walk(first), walk(second)):
            where = f"cannot tie {format_path(ours.path)} to {format_path(theirs.path)}"
            if ours.form != theirs.form or ours.children.keys() != theirs.children.keys():
                shapes = (
                    " of ".join(filter(None, (s.form, ", ".join(s.children))))
                    for s in (ours, theirs)
                )
                raise StructureError(f"{where}: one is {next(shapes)}, the other {next(shapes)}")
            if len({ours.code_meaning, theirs.code_meaning} - {None}) > 1:
                raise StructureError(f"{where}: their codes differ; give both one extractor")
            if self.original(ours) is not self.original(theirs):
                self._twins[self.original(theirs)] = self.original(ours)
