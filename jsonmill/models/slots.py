"""The shape of a model without its weights: what each part reads, and which features it has."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, override
from urllib.parse import quote

from jsonmill.extractors import Extractor
from jsonmill.models.sparsifiers import Sparsifier, sparsifier_for
from jsonmill.nodes import ArrayNode, BagNode, Node, extractempty
from jsonmill.nodes.buffers import Dense
from jsonmill.tree.errors import StructureError, brief
from jsonmill.tree.paths import ITEMS, Path, Step
from jsonmill.tree.walk import Tree, extend


class Slot(Tree):
    """The place of one node in the tree.

    Attributes
    ----------
    node : Node
        A node like those that come here, with no observations.
    path : tuple
        The JSON path.
    name : str
        Tells the slot from all others, also from other views of the same path.
    has_layer : bool
        Whether a bias and a layer follow here. The root and the items of every bag have them.
    is_custom : bool
        Whether a module of the user's reads the node. Then nothing is below.
    bias, first : int
        The feature of the bias, and the first feature of a leaf.
    """

    bias = first = -1
    is_custom = False
    #: The path of the part whose weights this one has, for the printer.
    tied_to: str | None = None

    def __init__(self, node: Any, path: Path, name: str, has_layer: bool) -> None:
        self.node, self.path, self.name, self.has_layer = node, path, name, has_layer
        self.is_leaf, self.is_bag = isinstance(node, ArrayNode), isinstance(node, BagNode)
        self.form = node.form()
        self.children: dict[str, Slot] = {}
        self.steps: dict[str, Step | None] = {}
        #: What the children were, before a module of the user's took their place.
        self.inner: dict[str, Slot] = {}

    @property
    def bias_name(self) -> str:
        """Tells the bias here from all other weights."""
        return f"{self.name}, bias"

    @cached_property
    def sparsifier(self) -> Sparsifier:
        """What gives the features of a leaf."""
        return sparsifier_for(self.node.filled()[1])

    @property
    def vectors(self) -> Any:
        """The word vectors that a leaf brings, if any."""
        return getattr(self.node.filled()[1], "vectors", None)

    @property
    def meaning(self) -> str | None:
        """A fingerprint of what a leaf's codes or scales mean, if that is known."""
        return self.node.mark.meaning if self.is_leaf and self.node.mark is not None else None

    @property
    def code_meaning(self) -> str | None:
        """`meaning` for a leaf of codes. Weights suit numbers on another scale, not other codes."""
        if not isinstance(self.node, ArrayNode) or self.node.mark is None:
            return None
        return None if isinstance(self.node.filled()[1], Dense) else self.node.mark.meaning

    def make_custom(self) -> None:
        """Leave this node, and all within it, to a module of the user's."""
        self.is_custom, self.is_leaf, self.is_bag = True, False, False
        self.inner, self.children, self.steps = self.children, {}, {}

    def within(self) -> Iterator[Slot]:
        """This slot and all below it, also those that a module of the user's reads."""
        pending = [self]
        while pending:
            yield (slot := pending.pop())
            pending += reversed((slot.children or slot.inner).values())

    @override
    def branches(self) -> Mapping[str, Slot]:
        return self.children

    @override
    def step(self, name: str) -> Step | None:
        return self.steps[name]

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        if self.is_bag:
            yield "item", step is ITEMS and self.steps["item"] is ITEMS
        else:
            yield from super().follow(step)


def slots_for(extractor: Extractor | Node) -> Slot:
    """The tree of slots for the nodes of an extractor, or for nodes like a given one."""
    if not isinstance(extractor, Extractor | Node):
        raise TypeError(f"expected an extractor, not {brief(extractor)}")
    empty = extractor.numpy()[:0] if isinstance(extractor, Node) else extractor(extractempty)
    slots = [Slot(empty, (), "$", has_layer=True)]
    for slot in slots:
        if slot.is_bag and slot.node.instances is None:
            raise StructureError("a bag for extractempty must hold its child's result, not missing")
        for key, child in sorted(slot.node.branches().items()):
            name, step = "item" if slot.is_bag else key, slot.node.step(key)
            below = Slot(
                child, extend(slot.path, step), f"{slot.name}/{escaped(name)}", slot.is_bag
            )
            slot.children[name], slot.steps[name] = below, step
            slots.append(below)
    return slots[0]


def escaped(key: str) -> str:
    """A key without the dots and slashes that separate the names of modules and of slots."""
    return quote(key, safe="*@ ", errors="surrogatepass").replace(".", "%2E")
