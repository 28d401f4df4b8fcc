"""Who may connect to whom under a cluster's NetworkPolicies. Each doubt is settled for the intruder.

A connection needs a port that both the caller's egress and the callee's ingress allow. Sets of workloads
are the bits of one integer, so a rule is evaluated once, not once for each pair.
"""

import ipaddress
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple, get_args

from feint.model.cluster import (
    HIGHEST_PORT,
    NAMESPACE_NAME_LABEL,
    Cluster,
    IpBlock,
    Peer,
    PolicyPort,
    Protocol,
    Requirement,
    Selector,
    Workload,
)

_POD_RANGES = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")

# Labels that a controller gives each pod for itself, so that its template does not show them.
_POD_NAME_LABEL = "statefulset.kubernetes.io/pod-name"
_PER_POD_LABELS = {
    _POD_NAME_LABEL: ("StatefulSet",),
    "apps.kubernetes.io/pod-index": ("StatefulSet",),
    "controller-revision-hash": ("StatefulSet", "DaemonSet"),
    "pod-template-hash": ("Deployment",),
}

Ports = tuple[PolicyPort, ...]


class _Span(NamedTuple):
    protocol: str
    first: int
    last: int


def _spans(ports: Ports, callee: Workload) -> Iterator[_Span]:
    for port in ports or [PolicyPort(protocol) for protocol in get_args(Protocol)]:
        if port.port is None:
            yield _Span(port.protocol, 1, HIGHEST_PORT)
        elif isinstance(port.port, int):
            yield _Span(port.protocol, port.port, port.end_port or port.port)
        else:
            named = (own for own in callee.ports if (own.name, own.protocol) == (port.port, port.protocol))
            yield from (_Span(own.protocol, own.port, own.port) for own in named)


def share_a_port(one: Ports, other: Ports, callee: Workload) -> bool:
    """Whether two rules' ports overlap. A port's name means the callee's port of that name."""
    return any(
        a.protocol == b.protocol and a.first <= b.last and b.first <= a.last
        for a in _spans(one, callee)
        for b in _spans(other, callee)
    )


def _overlaps(block: IpBlock, cidr: str) -> bool:
    """Whether some address of `cidr` is in the block, and in none of its exceptions."""
    whole, asked, *holes = (ipaddress.ip_network(c, False) for c in (block.cidr, cidr, *block.excepted))
    if whole.version != asked.version:
        return False
    first, last = max(int(whole[0]), int(asked[0])), min(int(whole[-1]), int(asked[-1]))
    for low, high in sorted((int(hole[0]), int(hole[-1])) for hole in holes if hole.version == whole.version):
        if low <= first <= high:
            first = high + 1
    return first <= last


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def _members(bits: int) -> Iterator[int]:
    digits = bin(bits)[:1:-1]
    position = digits.find("1")
    while position >= 0:
        yield position
        position = digits.find("1", position + 1)


class Connections:
    """The policies of one cluster, evaluated. To try a change, build another from a changed `Cluster`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._position = {workload.id: position for position, workload in enumerate(cluster.workloads)}
        self._everyone = (1 << len(cluster.workloads)) - 1
        self._in_namespace: dict[str, int] = defaultdict(int)
        self._with_label: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        self._in_block: dict[IpBlock, int] = {}
        self._on_node = 0  # Pods on the node's own network, to which policies do not apply.
        for position, workload in enumerate(cluster.workloads):
            self._in_namespace[workload.namespace] |= 1 << position
            self._on_node |= workload.host_network << position
            for key, value in workload.labels.items():
                self._with_label[key][value] |= 1 << position

        self._closed_in = self._closed_out = 0
        # For each callee and list of ports: the callers that it admits, and the callers that may send to it.
        self._admits: list[dict[Ports, int]] = [defaultdict(int) for _ in cluster.workloads]
        self._senders: list[dict[Ports, int]] = [defaultdict(int) for _ in cluster.workloads]
        for policy in cluster.policies:
            bound = self._in_namespace.get(policy.namespace, 0) & ~self._on_node
            selected = bound & self._matching(policy.pod_selector)
            closed = bound & self._matching(policy.pod_selector, every_pod=True)
            self._closed_in |= 0 if policy.ingress is None else closed
            self._closed_out |= 0 if policy.egress is None else closed
            for rule in policy.ingress or ():
                callers = self._peers(rule.peers, policy.namespace)
                for callee in _members(selected):
                    self._admits[callee][rule.ports] |= callers
            for rule in policy.egress or ():
                for callee in _members(self._peers(rule.peers, policy.namespace)):
                    self._senders[callee][rule.ports] |= selected

    def callers(self, callee: Workload) -> list[Workload]:
        """The other workloads that may connect to this one."""
        position = self._position[callee.id]
        admits = self._admits[position] if self._closed_in >> position & 1 else {(): self._everyone}
        senders = [*self._senders[position].items(), ((), self._everyone & ~self._closed_out)]
        allowed = self._on_node | _union(  # A node always reaches its own pods.
            admitted & sending
            for ports_in, admitted in admits.items()
            for ports_out, sending in senders
            if admitted & sending and share_a_port(ports_in, ports_out, callee)
        )
        return self._workloads(allowed & ~(1 << position))

    def restricts_ingress(self, workload: Workload) -> bool:
        return bool(self._closed_in >> self._position[workload.id] & 1)

    def restricts_egress(self, workload: Workload) -> bool:
        return bool(self._closed_out >> self._position[workload.id] & 1)

    def named_by(self, peers: Sequence[Peer], namespace: str) -> list[Workload]:
        """The workloads that a rule of a policy in `namespace` may mean by these peers."""
        return self._workloads(self._peers(peers, namespace))

    def _workloads(self, bits: int) -> list[Workload]:
        return [self._cluster.workloads[position] for position in _members(bits)]

    def _peers(self, peers: Sequence[Peer], namespace: str) -> int:
        return _union(self._peer(peer, namespace) for peer in peers) if peers else self._everyone

    def _peer(self, peer: Peer, namespace: str) -> int:
        if peer.ip_block is not None:
            return self._addressed(peer.ip_block)
        pods = self._matching(peer.pod_selector or Selector())
        if peer.namespace_selector is None:
            return pods & self._in_namespace.get(namespace, 0)
        requirements = peer.namespace_selector.requirements()
        return pods & _union(
            members
            for name, members in self._in_namespace.items()
            if members & pods and all(self._may_hold(requirement, name) for requirement in requirements)
        )

    def _may_hold(self, requirement: Requirement, namespace: str) -> bool:
        """A namespace that no file lists may carry any label."""
        if requirement.key == NAMESPACE_NAME_LABEL:
            return requirement.holds({NAMESPACE_NAME_LABEL: namespace})
        labels = self._cluster.namespaces.get(namespace)
        return labels is None or requirement.holds(labels)

    def _matching(self, selector: Selector, *, every_pod: bool = False) -> int:
        """The workloads of which some pod may match, or else of which `every_pod` surely does."""
        matching = self._everyone
        for requirement in selector.requirements():
            by_value = self._with_label.get(requirement.key, {})
            values = requirement.values if requirement.operator in ("In", "NotIn") else by_value
            having = _union(by_value.get(value, 0) for value in values)
            meeting = having if requirement.operator in ("In", "Exists") else ~having
            in_doubt = self._in_doubt(requirement)
            matching &= meeting & ~in_doubt if every_pod else meeting | in_doubt
        return matching

    def _in_doubt(self, requirement: Requirement) -> int:
        """The workloads whose pods each have their own value of the label asked about."""
        kinds = _PER_POD_LABELS.get(requirement.key)
        if not kinds:
            return 0
        by_name = requirement.key == _POD_NAME_LABEL and requirement.operator == "In"
        owners = {value.rpartition("-")[0] for value in requirement.values}
        return _union(
            1 << position
            for position, workload in enumerate(self._cluster.workloads)
            if workload.kind in kinds and (not by_name or workload.name in owners)
        )

    def _addressed(self, block: IpBlock) -> int:
        """Some network plugins match pods by address. With none known, a pod may have any private one."""
        if block not in self._in_block:
            unknown = any(_overlaps(block, cidr) for cidr in _POD_RANGES)
            self._in_block[block] = _union(
                1 << position
                for position, workload in enumerate(self._cluster.workloads)
                if (any(_overlaps(block, a) for a in workload.addresses) if workload.addresses else unknown)
            )
        return self._in_block[block]
