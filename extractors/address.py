"""IP addresses, by their bytes and by their networks."""

import functools
import ipaddress
import re
import socket
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.decoding import UNSEEN, where_present
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.scaling import placeholders, scaled
from jsonmill.extractors.vector import one_or_each
from jsonmill.nodes import ArrayNode, Node, Tokens
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.buffers import Dense

_MAPPED = bytes(10) + b"\xff\xff"
#: The sizes of the networks that are told apart, in bytes, for IPv4 and for IPv6.
_PREFIXES = {4: (1, 2, 3, 4), 16: (2, 4, 6, 7, 8, 16)}
# Java writes a slash before an address. IPv6 needs brackets before a port.
_SUFFIXED = re.compile(r"/?([0-9.]+|\[[^\]]+\]|[0-9a-fA-F:.]+(?=/))(:[0-9]{1,5}|/[0-9]{1,3})?")


class Address(NamedTuple):
    """The 4 or 16 bytes of an address, and its port or prefix, such as ``":443"`` or ``"/24"``."""

    packed: bytes
    suffix: str


def parse_address(text: str) -> Address | None:
    """The address that a string spells, if any. IPv4 that is written as IPv6 has 4 bytes."""
    suffix = ""
    if (packed := _packed(text)) is None and (found := _SUFFIXED.fullmatch(text.strip())):
        packed, suffix = _packed(found[1]), found[2] or ""
    return None if packed is None else Address(packed, suffix)


def _packed(text: str) -> bytes | None:
    try:
        if ":" not in text:
            return socket.inet_pton(socket.AF_INET, text.strip())
        address = socket.inet_pton(socket.AF_INET6, text.strip(" []").partition("%")[0])
    except OSError, ValueError:
        return None
    return address.removeprefix(_MAPPED)


def networks_of(address: bytes) -> list[tuple[int, bytes]]:
    """The networks that hold an address, each as the length of its addresses and their start."""
    return [(len(address), address[:size]) for size in _PREFIXES[len(address)]]


def network_name(length: int, start: bytes) -> str:
    """One of `networks_of`, in CIDR notation."""
    return str(ipaddress.ip_network((start.ljust(length, b"\0"), 8 * len(start))))


def address_bytes(addresses: Iterable[bytes], length: int) -> np.ndarray:
    """A row of bytes for each address. In rows of 16, IPv4 takes the last four."""
    padded = b"".join((_MAPPED + address)[-length:] for address in addresses)
    return np.frombuffer(padded, np.uint8).reshape(-1, length)


def _distinct(column: Column, na_values: Sequence[Any], longest: int) -> tuple[list[Address], Any]:
    """The distinct addresses in a column, and which of them each row holds, or -1."""
    found: list[Address] = []

    def place(text: str) -> int | None:
        if (address := parse_address(text)) is None or len(address.packed) > longest:
            return None
        found.append(address)
        return len(found) - 1

    expected = "an IP address" if longest == 16 else "an IPv4 address"
    column.expect((STRING,), expected)
    places, present = column.only(STRING).numbers(na_values, place, expected)
    return found, np.where(present, places, -1).astype(np.int64)


@attrs.frozen
class ExtractAddress(Leaf):
    """An IP address, as ``(x - center) * scale`` for each of its bytes.

    With a `length` of 4 it reads IPv4, and with 16 both versions.

    >>> ExtractAddress(4)("10.1.2.3").to_dense().tolist()
    [[10.0, 1.0, 2.0, 3.0]]
    """

    length: int = attrs.field(default=16, validator=attrs.validators.in_((4, 16)))
    center: float | tuple[float, ...] = attrs.field(default=0.0, converter=one_or_each)
    scale: float | tuple[float, ...] = attrs.field(default=1.0, converter=one_or_each)
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)

    expects = (STRING,)

    @override
    def extract(self, column: Column) -> Node:
        addresses, places = _distinct(column, self.na_values, self.length)
        rows = np.zeros((len(addresses) + 1, self.length), np.float32)
        packed = address_bytes((each.packed for each in addresses), self.length)
        rows[:-1] = scaled(packed * 1.0, self.center, self.scale)
        return ArrayNode.trusted(Dense(rows[places]), places >= 0)

    @override
    def restore(self, node: Any) -> list[Any]:
        rows = (node.data / np.asarray(self.scale) + self.center).round().astype(np.uint8)
        addresses = (ipaddress.ip_address(row.tobytes().removeprefix(_MAPPED)) for row in rows)
        return where_present(list(map(str, addresses)), node)

    @override
    def column_names(self) -> Sequence[str]:
        return [f"byte {place + 1}" for place in range(self.length)]

    @override
    def summary(self) -> str:
        return f"ExtractAddress({self.length} bytes)"


def _as_networks(names: Iterable[str]) -> tuple[str, ...]:
    networks = dict.fromkeys(map(ipaddress.ip_network, placeholders(names)))
    for network in networks:
        if network.prefixlen / 8 not in (sizes := _PREFIXES[network.max_prefixlen // 8]):
            raise ValueError(f"{network} must have a prefix of {[8 * n for n in sizes]} bits")
    return tuple(map(str, networks))


@attrs.frozen
class ExtractNetworks(Leaf):
    """An IP address, as those of `networks` that hold it. One more code counts those not listed.

    Networks have 8, 16, 24 or 32 bits in IPv4, and 16, 32, 48, 56, 64 or 128 in IPv6. After that
    code come those of `suffixes`, which are ports and prefixes such as ``":443"`` and ``"/24"``.

    >>> ExtractNetworks(["10.0.0.0/8", "10.1.0.0/16"])("10.2.3.4").to_dense().tolist()
    [[1.0, 0.0, 3.0]]
    """

    networks: tuple[str, ...] = attrs.field(converter=_as_networks)
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)
    suffixes: tuple[str, ...] = attrs.field(default=(), converter=placeholders, kw_only=True)

    expects = (STRING,)

    @functools.cached_property
    def _codes(self) -> dict[tuple[int, bytes], int]:
        return {
            (net.max_prefixlen // 8, net.network_address.packed[: net.prefixlen // 8]): code
            for code, net in enumerate(map(ipaddress.ip_network, self.networks))
        }

    @functools.cached_property
    def _suffix_codes(self) -> dict[str, list[int]]:
        return {each: [code] for code, each in enumerate(self.suffixes, len(self.networks) + 1)}

    def _codes_of(self, address: Address) -> list[int]:
        other = len(self.networks)
        codes = [self._codes.get(net, other) for net in networks_of(address.packed)]
        return codes + self._suffix_codes.get(address.suffix, [])

    @override
    def extract(self, column: Column) -> Node:
        addresses, places = _distinct(column, self.na_values, 16)
        held = [*map(self._codes_of, addresses), []]
        codes = np.array([code for each in held for code in each], np.int32)
        width = len(self.networks) + 1 + len(self.suffixes)
        distinct = Tokens(codes, segments.from_sized(held), width)
        return ArrayNode.trusted(distinct.take(places % len(held)), places >= 0)

    @override
    def restore(self, node: Any) -> list[Any]:
        """The smallest listed network of each address."""
        codes, other = node.buffer.codes.tolist(), len(self.networks)
        rows = (codes[start:end] for start, end in pairwise(node.buffer.offsets.tolist()))
        listed = ([self.networks[code] for code in row if code < other] for row in rows)
        return where_present([names[-1] if names else UNSEEN for names in listed], node)

    @override
    def column_names(self) -> Sequence[str]:
        return [*self.networks, "other networks", *self.suffixes]

    @override
    def summary(self) -> str:
        return f"ExtractNetworks({len(self.networks):,})"
