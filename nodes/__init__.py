"""Containers for extracted observations."""

from jsonmill.nodes.array import ArrayNode
from jsonmill.nodes.bag import BagNode
from jsonmill.nodes.base import Node
from jsonmill.nodes.buffers import Codes, Tokens
from jsonmill.nodes.joining import catobs
from jsonmill.nodes.ngrams import NGrams
from jsonmill.nodes.product import ProductNode
from jsonmill.nodes.sentinels import extractempty, missing
from jsonmill.nodes.sites import Site, leaves, sites
from jsonmill.nodes.strings import Strings
from jsonmill.nodes.switch import emptyismissing, set_emptyismissing
from jsonmill.nodes.tensordict_reading import from_tensordict

__all__ = [
    "ArrayNode",
    "BagNode",
    "Codes",
    "NGrams",
    "Node",
    "ProductNode",
    "Site",
    "Strings",
    "Tokens",
    "catobs",
    "emptyismissing",
    "extractempty",
    "from_tensordict",
    "leaves",
    "missing",
    "set_emptyismissing",
    "sites",
]
