"""Containers for extracted observations."""

from jsonmill.nodes.array import ArrayNode
from jsonmill.nodes.bag import BagNode
from jsonmill.nodes.base import Node, catobs
from jsonmill.nodes.buffers import Codes, Tokens
from jsonmill.nodes.ngrams import NGrams
from jsonmill.nodes.product import ProductNode
from jsonmill.nodes.sentinels import extractempty, missing
from jsonmill.nodes.strings import Strings
from jsonmill.nodes.switch import emptyismissing, set_emptyismissing

__all__ = [
    "ArrayNode",
    "BagNode",
    "Codes",
    "NGrams",
    "Node",
    "ProductNode",
    "Strings",
    "Tokens",
    "catobs",
    "emptyismissing",
    "extractempty",
    "missing",
    "set_emptyismissing",
]
