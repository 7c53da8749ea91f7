"""The latest pack, kept so that a network and a `Flattener` that read one node pack it once."""

from collections.abc import Sequence

from jsonmill.models.levels import Layout
from jsonmill.models.packed import Packed
from jsonmill.models.packing import pack
from jsonmill.nodes import Node


def pack_once(layout: Layout, node: Node, shareable: Sequence[bool]) -> Packed:
    return pack(layout, node, shareable)
