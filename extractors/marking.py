"""The one place where nodes learn which extractor made them."""

from typing import Any

from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.marks import Cover, Mark
from jsonmill.tree.walk import map_tree


def mark_of(extractor: Any, makes_leaves: bool) -> Mark:
    """The mark that an extractor leaves."""
    steps = {name: s for name in extractor.branches() if (s := extractor.step(name)) is not None}
    # A product of a user's own names its children by their keys, not by the fields that hold them.
    steps |= {step: step for step in steps.values() if isinstance(step, str)}
    return Mark(steps, extractor if makes_leaves else None)


def mark_new(node: Node, mark: Mark) -> Node:
    """Mark the levels that a built-in extractor has just made. Its children marked theirs."""
    if node.mark is None:
        node.mark = mark
        for child in () if node.role == "leaf" else node.branches().values():
            if child.mark is None:
                mark_new(child, mark)
    return node


def mark_copy(node: Node, mark: Mark) -> Node:
    """Mark what a user's extractor gave, which it may keep, and may have had made by others.

    Its code decides what reaches each leaf, so every leaf means what this extractor says.
    """

    def marked(each: Node) -> Node:
        if each.mark is not None and not isinstance(each, ArrayNode):
            return each
        copy = each.replace()
        copy.mark = mark if each.mark is None else Cover(mark, each.mark)
        return copy

    return map_tree(node, marked)


def copy_marks(marked: Node, bare: Node) -> None:
    """Give a tree the marks of another, wherever the two have the same form."""
    pending = [(marked, bare)]
    while pending:
        ours, theirs = pending.pop()
        if ours.form() == theirs.form() and ours.children.keys() == theirs.children.keys():
            theirs.mark = ours.mark
            pending += [(child, theirs.children[name]) for name, child in ours.children.items()]
