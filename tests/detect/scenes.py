"""Ordinary traffic that resembles an attack, and attacks."""

import numpy as np

from feint.model.flows import ACK, FIN, ICMP, PSH, RST, SYN, URG
from tests.detect.traffic import (
    CLOSE,
    HANDSHAKE,
    HOME,
    IGNORED,
    PING,
    REFUSED,
    SERVER,
    STRANGER,
    datagrams,
    fetch,
)

SUBNET = HOME + 256 + np.arange(200)


def browsing(s):
    s.add(1_500, 120, HOME, s.hosts(1_500, 500), 443, fetch(4))
    s.add(60, 120, HOME, s.hosts(60), 443, REFUSED)
    s.add(40, 120, HOME, s.hosts(40), 443, IGNORED * 3, gap_s=1)
    s.udp(400, 120, HOME, s.hosts(400, 150), 443, datagrams(1_200, 1_200, 8))
    return s.udp(1_500, 120, HOME, HOME - 19, 53, datagrams(40, 120))


def resolver(s):
    s.udp(8_000, 20, SERVER, s.hosts(8_000, 3_000), 53, datagrams(45, 200))
    s.udp(1_200, 20, SERVER, s.hosts(1_200, 600), 53, datagrams(45, 1_100))
    return s.udp(400, 20, SERVER, s.hosts(400), 53, datagrams(45))


def peer_to_peer(s):
    for port in (6881, s.ports(300, 1_024)):
        s.add(300, 60, HOME, s.hosts(300), port, IGNORED * 2)
        s.udp(300, 60, HOME, s.hosts(300), port, datagrams(100), source_port=51_413)
        s.udp(300, 60, HOME, s.hosts(300), port, datagrams(100, 300), source_port=51_413)
    s.add(60, 60, HOME, s.hosts(60), s.ports(60), fetch(60))
    return s.udp(80, 10, s.hosts(80), HOME, 51_413, datagrams(1_400, 20, 200), gap_s=0.05)


def discovery(s):
    s.udp(2, 0.1, HOME, int.from_bytes(bytes([239, 255, 255, 250])), 1900, datagrams(100), source_port=50_000)
    return s.udp(120, 2, SUBNET[:120], HOME, 50_000, datagrams(300), source_port=1900)


ORDINARY = {
    "busy browsing": browsing,
    "a DNS resolver": resolver,
    "a DNS server": lambda s: s.udp(15_000, 15, s.hosts(15_000, 6_000), SERVER, 53, datagrams(45, 150)),
    "an NTP server": lambda s: s.udp(
        2_000, 20, np.tile(SUBNET, 10), SERVER, 123, datagrams(48, 48), source_port=123
    ),
    "a web server": lambda s: s.add(6_000, 15, s.hosts(6_000, 4_000), SERVER, 443, fetch(1)),
    "a download server": lambda s: s.add(600, 10, s.hosts(600), SERVER, 443, fetch(60)),
    "a big download": lambda s: s.add(4, 1, HOME, SERVER, 443, fetch(8_000), gap_s=1e-4),
    "a QUIC upload": lambda s: s.udp(1, 1, HOME, SERVER, 443, datagrams(1_300, 30, 40_000), gap_s=2e-5),
    "video calls": lambda s: s.udp(8, 1, HOME, SERVER, s.ports(8), datagrams(1_100, 900, 4_000), gap_s=0.002),
    "peer to peer": peer_to_peer,
    "passive FTP": lambda s: s.add(400, 60, HOME, SERVER, s.ports(400), fetch(2)),
    "health checks, some failing": lambda s: s.add(
        1_800, 100, HOME, np.tile(SUBNET[20:], 10), 8080, HANDSHAKE + CLOSE
    ).add(200, 100, HOME, np.tile(SUBNET[:20], 10), 8080, REFUSED),
    "ping monitoring": lambda s: s.add(200, 5, HOME, SUBNET, 0, PING * 30, ICMP, gap_s=1),
    "SNMP polling": lambda s: s.udp(200, 5, HOME, SUBNET, 161, datagrams(60, 900, 20)),
    "a syslog collector": lambda s: s.udp(5_000, 20, np.tile(SUBNET, 25), HOME, 514, datagrams(200)),
    "traceroute": lambda s: s.udp(90, 5, HOME, SERVER, 33_434 + np.arange(90), datagrams(0)),
    "device discovery": discovery,
    "an outage": lambda s: s.add(60, 30, HOME, s.hosts(60), 443, IGNORED * 4, gap_s=1),
    "a dead server": lambda s: s.add(600, 600, HOME, SERVER, 5_888, REFUSED),
}


def reflection(port, size):
    return lambda s: s.udp(
        6_000, 4, s.hosts(6_000, 1_500), SERVER, s.ports(6_000), datagrams(size), source_port=port
    )


def spoofed(steps, port=80, **options):
    return lambda s: s.add(20_000, 4, s.hosts(20_000), SERVER, port, steps, **options)


def port_scan(steps, ports=1_000, seconds=5, **options):
    return lambda s: s.add(ports, seconds, STRANGER, SERVER, 1 + np.arange(ports), steps, **options)


FLOODS = {
    "DNS amplification": ("DDoS", reflection(53, 1_400)),
    "NTP amplification": ("DDoS", reflection(123, 440)),
    "memcached amplification": ("DDoS", reflection(11_211, 1_400)),
    "a few big amplifiers": (
        "DDoS",
        lambda s: s.udp(
            8, 1, s.hosts(8), SERVER, 443, datagrams(1_400, times=1_500), source_port=11_211, gap_s=4e-4
        ),
    ),
    "SSDP reflection": ("DDoS", reflection(1_900, 300)),
    "reflection from an unlisted port": ("DDoS", reflection(28_015, 300)),
    "SYN-ACK reflection": ("DDoS", spoofed([(True, SYN | ACK, 0), (False, RST, 0)], 40_000, source_port=443)),
    "spoofed SYNs": ("DDoS", spoofed([(True, SYN, 0), (False, SYN | ACK, 0)])),
    "spoofed ACKs": ("DDoS", spoofed([(True, ACK, 0), (False, RST, 0)])),
    "spoofed RSTs": ("DDoS", spoofed([(True, RST, 0)])),
    "spoofed UDP": ("DDoS", spoofed(datagrams(512), 27_000, protocol=17)),
    "spoofed pings": ("DDoS", spoofed(PING, protocol=ICMP)),
    "SYNs from one source": ("DoS", lambda s: s.add(8_000, 4, STRANGER, SERVER, 80, REFUSED)),
    "one UDP stream": (
        "DoS",
        lambda s: s.udp(1, 1, STRANGER, SERVER, 80, datagrams(64, times=40_000), gap_s=5e-5),
    ),
    "UDP to random ports": (
        "DoS",
        lambda s: s.udp(20_000, 4, STRANGER, SERVER, s.ports(20_000, 1), datagrams(64)),
    ),
    "pings from one source": (
        "DoS",
        lambda s: s.add(1, 1, STRANGER, SERVER, 0, PING * 8_000, ICMP, gap_s=2e-4),
    ),
}

SCANS = {
    "SYN scan": port_scan(REFUSED),
    "filtered scan": port_scan(IGNORED),
    "Xmas scan": port_scan([(True, FIN | PSH | URG, 0), (False, RST | ACK, 0)]),
    "ACK scan": port_scan([(True, ACK, 0), (False, RST, 0)]),
    "UDP scan": port_scan(datagrams(0), protocol=17),
    "a port every five minutes": port_scan(REFUSED, 60, 18_000),
    "SMB sweep": lambda s: s.add(200, 20, STRANGER, SUBNET, 445, IGNORED),
    "Telnet worm": lambda s: s.add(500, 60, STRANGER, s.hosts(500), 23, IGNORED * 2),
    "a host every ten minutes": lambda s: s.add(60, 36_000, STRANGER, SUBNET[:60], 22, REFUSED),
    "SNMP sweep": lambda s: s.udp(200, 20, STRANGER, SUBNET, 161, datagrams(40)),
    "ping sweep": lambda s: s.add(200, 20, STRANGER, SUBNET, 0, PING[:1], ICMP),
}
