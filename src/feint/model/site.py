"""A network as the user describes it. `None` means "not given": `feint.plan` fills the defaults."""

import ipaddress
import math
import re
from itertools import chain, filterfalse

from msgspec import Struct

from feint.model.cluster import Cluster

HOST = "host"
DECOY = "decoy"  # One of Feint's own, seen in an import. It is neither a real host nor a target.
SCANNER = "scanner"  # Where a scan was run from. It is neither a host nor able to sample.
Pair = tuple[str, str]

_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
IPV4 = re.compile(rf"((?:{_OCTET}\.){{3}}){_OCTET}")


class Service(Struct, frozen=True, omit_defaults=True):
    port: int
    protocol: str = "tcp"
    name: str | None = None
    product: str | None = None
    version: str | None = None


class Node(Struct, frozen=True, omit_defaults=True, gc=False):
    """A host, or anything else that carries packets and so can sample them."""

    id: str
    kind: str | None = None  # Not given: a switch.
    name: str | None = None
    segment: str | None = None  # Not given: see `Site.segments`.
    address: str | None = None
    services: tuple[Service, ...] = ()
    os: str | None = None
    entry: bool = False
    value: float | None = None  # A node with a value above 0 is a target.
    load: float | None = None  # Packets a second.
    bridge: str | None = None
    can_sample: bool = True
    fastest_rate: int = 1  # The least N of "1 in N".
    powers_of_two: bool = False
    traps: str | None = None  # The path of this host's trap plan.
    camouflage: bool = False  # The user lets this host show false ports.
    exposed: bool = False  # A scanner's position, or a workload open to the outside: an entry by default.
    assumed: bool = False  # No file showed this node. It is planned for, and never exported.

    def __post_init__(self) -> None:
        if not self.id:
            raise ValueError("a node's id is empty")
        if self.value is not None and not 0 <= self.value < math.inf:
            raise ValueError(f"value must be a finite number, 0 or more, not {self.value:g}")
        if self.load is not None and not 0 < self.load < math.inf:
            raise ValueError(f"load must be a finite number of packets a second above 0, not {self.load:g}")
        if self.fastest_rate < 1:
            raise ValueError(f"fastest_rate is the N of 1 in N, so 1 or more, not {self.fastest_rate}")

    @property
    def label(self) -> str:
        return self.name or self.id


class Site(Struct, frozen=True, omit_defaults=True):
    nodes: tuple[Node, ...]
    links: tuple[Pair, ...] = ()  # Two-way, and observed or stated.
    assumed_links: tuple[Pair, ...] = ()  # Two-way, and shown by no file.
    allows: tuple[Pair, ...] | None = None  # One-way. None: the intruder walks the links.
    isolated: tuple[str, ...] = ()
    cluster: Cluster | None = None  # What a decoy needs to mirror a Kubernetes workload.

    def __post_init__(self) -> None:
        ids = {node.id for node in self.nodes}
        if len(ids) < len(self.nodes):
            raise ValueError("two nodes have the same id")
        ends = chain.from_iterable(chain(self.links, self.assumed_links, self.allows or ()))
        for unknown in filterfalse(ids.__contains__, ends):
            raise ValueError(f'unknown node "{unknown}"')

    def segments(self) -> dict[str, list[Node]]:
        """The hosts of each segment."""
        hosts: dict[str, list[Node]] = {}
        for node in self.nodes:
            if node.kind == HOST:
                hosts.setdefault(segment_of(node), []).append(node)
        return hosts


def segment_of(host: Node) -> str:
    """The segment given, else the address's /24 or /64. A host with neither is a segment of its own."""
    if host.segment:
        return host.segment
    return subnet_of(host.address or host.id) or host.id


def subnet_of(address: str) -> str | None:
    """The /24 or /64 of an IP address; None for other text."""
    if ":" not in address:
        match = IPV4.fullmatch(address)
        return f"{match[1]}0/24" if match else None
    try:
        return str(ipaddress.ip_network((address, 64), strict=False))
    except ValueError:
        return None
