"""The table of flows.

Flows lie in a ring in the order that they began, and leave it in that order when it is full, so
memory is fixed whatever the traffic. Each has a serial number, and each bucket of the index is a
chain from its newest flow back. A chain ends at the first flow that has left: nothing is ever deleted.
"""

import secrets
from collections.abc import Iterator

import numpy as np

from feint.files.traffic.compiled import Record, Records, kernel, prefetch, step
from feint.files.traffic.meter.flow import BACKWARD, FLOW, FLOW_TIMEOUT_US, FORWARD, add_packet, is_closed
from feint.files.traffic.packets import ENDS, FIRST_FRAGMENT, LATER_FRAGMENT, USED
from feint.model.flows import ACK, SYN, TCP, UDP

CAPACITY = 1 << 20
BATCH_FLOWS = 1 << 14

_FRAGMENT = np.dtype([*ENDS, ("time_us", "i8"), ("id", "i8"), ("src_port", "u2"), ("dst_port", "u2")])
_FRAGMENT_SLOTS = 1 << 16
_FRAGMENT_LIFE_US = 30_000_000
_LOOK_AHEAD = 16  # Packets. Their buckets and flows are fetched from memory while others are metered.
_ODD = 0x2545F4914F6CDD1D


class FlowTable:
    def __init__(self) -> None:
        self._flows = np.zeros(CAPACITY, FLOW)
        self._buckets = np.zeros(2 * CAPACITY, np.int64)
        self._fragments = np.zeros(_FRAGMENT_SLOTS, _FRAGMENT)
        self._salt = secrets.randbits(63)  # So that nobody can aim a flood at one bucket. No result shows it.
        self._oldest = self._next = CAPACITY  # An empty bucket's 0 is then a flow that has left.
        self.left_early = 0

    def add(self, packets: Records) -> Iterator[Records]:
        """Meter the packets, giving up the oldest flows whenever room is needed."""
        if packets["fragment"].any():
            _give_fragments_ports(packets, self._fragments)
        done = 0
        while True:
            done, self._next = _meter(
                packets, done, self._flows, self._buckets, self._oldest, self._next, self._salt
            )
            if done == len(packets):
                return
            oldest = self._take()
            age_us = packets["time_us"][done] - oldest["start_us"]
            self.left_early += int(np.count_nonzero(np.abs(age_us) <= FLOW_TIMEOUT_US))
            yield oldest
            oldest.view(np.uint8)[:] = 0

    def drain(self) -> Iterator[Records]:
        while self._oldest < self._next:
            yield self._take()

    def _take(self) -> Records:
        start, amount = self._oldest % CAPACITY, min(BATCH_FLOWS, self._next - self._oldest)
        self._oldest += amount
        return self._flows[start : start + amount]


@step
def _mix(value: int) -> int:
    value = (value ^ (value >> 32) & 0xFFFFFFFF) * _ODD
    return value ^ (value >> 29) & 0x7FFFFFFFF


@step
def _hash_end(high: int, low: int, port: int, salt: int) -> int:
    return _mix(_mix(_mix(high ^ salt) ^ low) + port)


@step
def _is_from(packet: Record, flow: Record) -> bool:
    """Does the packet go from the flow's source address to its destination?"""
    low = packet.src_low == flow.src_low and packet.dst_low == flow.dst_low
    return low and packet.src_high == flow.src_high and packet.dst_high == flow.dst_high


@step
def _direction(packet: Record, flow: Record) -> int:
    """FORWARD, BACKWARD, or -1 for another flow's packet."""
    if packet.protocol != flow.protocol:
        return -1
    if packet.src_port == flow.src_port and packet.dst_port == flow.dst_port and _is_from(packet, flow):
        return FORWARD
    ports = packet.src_port == flow.dst_port and packet.dst_port == flow.src_port
    low = packet.src_low == flow.dst_low and packet.dst_low == flow.src_low
    return (
        BACKWARD
        if ports and low and packet.src_high == flow.dst_high and packet.dst_high == flow.src_high
        else -1
    )


@step
def _find(packet: Record, flows: Records, serial: int, oldest: int) -> tuple[int, int]:
    """The slot of the packet's newest flow in the chain from `serial`, and its `_direction` there."""
    while serial >= oldest:
        slot = serial & (len(flows) - 1)
        direction = _direction(packet, flows[slot])
        if direction >= 0:
            return slot, direction
        serial = flows[slot].earlier
    return 0, -1


@kernel
def _meter(
    packets: Records, first: int, flows: Records, buckets: Records, oldest: int, unused: int, salt: int
) -> tuple[int, int]:
    """Meter from `first` on, until the ring is full. Gives where it stopped, and the next serial number."""
    for index in range(first, len(packets)):
        packet = packets[index]
        there = _hash_end(packet.src_high, packet.src_low, packet.src_port, salt)
        back = _hash_end(packet.dst_high, packet.dst_low, packet.dst_port, salt)
        packet.bucket = (there + back + packet.protocol) & (len(buckets) - 1)
    for index in range(first, len(packets)):
        packet = packets[index]
        if packet.fate != USED:
            continue
        if index + _LOOK_AHEAD < len(packets):
            prefetch(buckets, packets[index + _LOOK_AHEAD].bucket)
            prefetch(flows, buckets[packets[index + _LOOK_AHEAD // 2].bucket] & (len(flows) - 1))
        bucket = packet.bucket
        slot, direction = _find(packet, flows, buckets[bucket], oldest)
        flow = flows[slot]
        if direction < 0 or _is_over(flow, packet):
            if unused - oldest == len(flows):
                return index, unused
            before_us = packet.time_us - flow.start_us + flow.before_us
            if direction < 0 or not _goes_on(flow, packet):
                before_us, direction = 0, BACKWARD if packet.flags & (SYN | ACK) == SYN | ACK else FORWARD
            flow = flows[unused & (len(flows) - 1)]
            _begin(flow, direction, packet)
            flow.before_us, flow.earlier, buckets[bucket] = before_us, buckets[bucket], unused
            unused += 1
        add_packet(flow, direction, packet)
    return len(packets), unused


@step
def _is_over(flow: Record, packet: Record) -> bool:
    """A closed connection keeps its last ACKs and RSTs: only a SYN begins the next."""
    if abs(packet.time_us - flow.start_us) > FLOW_TIMEOUT_US:
        return True
    if packet.flags & SYN:
        return is_closed(flow)
    return packet.icmp_type >= 0 and packet.icmp_type != flow.icmp_type and packet.icmp_code != flow.icmp_code


@step
def _goes_on(flow: Record, packet: Record) -> bool:
    """Did only the timeout end the flow? Then the next keeps its direction."""
    quiet_us = packet.time_us - flow.start_us - flow.last_us
    if packet.protocol == TCP:
        return quiet_us >= 0 and not packet.flags & SYN
    return packet.protocol == UDP and 0 <= quiet_us <= FLOW_TIMEOUT_US


@step
def _begin(flow: Record, direction: int, packet: Record) -> None:
    source = packet.src_high, packet.src_low, packet.src_port
    destination = packet.dst_high, packet.dst_low, packet.dst_port
    flow.src_high, flow.src_low, flow.src_port = source if direction == FORWARD else destination
    flow.dst_high, flow.dst_low, flow.dst_port = destination if direction == FORWARD else source
    flow.protocol, flow.start_us = packet.protocol, packet.time_us
    flow.icmp_type, flow.icmp_code = packet.icmp_type, packet.icmp_code


@kernel
def _give_fragments_ports(packets: Records, firsts: Records) -> None:
    """Later fragments take the ports of their first. A second pass serves those that overtook it."""
    for is_first_pass in (True, False):
        for index in range(len(packets)):
            packet = packets[index]
            if packet.fate != USED or not packet.fragment:
                continue
            identity = packet.fragment_id << 8 | packet.protocol
            first = firsts[_hash_end(packet.src_low, packet.dst_low, identity, 0) & (len(firsts) - 1)]
            if packet.fragment == FIRST_FRAGMENT and is_first_pass:
                first.src_high, first.src_low, first.src_port = (
                    packet.src_high,
                    packet.src_low,
                    packet.src_port,
                )
                first.dst_high, first.dst_low, first.dst_port = (
                    packet.dst_high,
                    packet.dst_low,
                    packet.dst_port,
                )
                first.id, first.time_us = identity, packet.time_us
            elif packet.fragment == LATER_FRAGMENT and not (packet.src_port or packet.dst_port):
                is_recent = abs(packet.time_us - first.time_us) <= _FRAGMENT_LIFE_US
                if first.id == identity and is_recent and _is_from(packet, first):
                    packet.src_port, packet.dst_port = first.src_port, first.dst_port
