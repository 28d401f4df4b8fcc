"""The names that people give to the columns of asset and link lists, the surest first."""

import re
from collections.abc import Mapping, Sequence

from feint.files.tables import column_key

NAMING = ("id", "name", "address")

ASSET_COLUMNS = {
    "id": "id, node id, node",
    "name": "hostname, host, name, fqdn, dns name, computer name, device name, asset name, server name, "
    "system name, machine name, node name, label, asset, device, server, computer, system, workload, "
    "asset id, device id, asset tag",
    "address": "ip, ip address, ipv4, ipv4 address, ip addr, ip addresses, primary ip, host ip, private ip, "
    "private ip address, internal ip, management ip, mgmt ip, ipv6, ipv6 address, address",
    "kind": "kind, type, device type, asset type, node type, device role, role, category, class",
    "segment": "segment, network segment, vlan, vlan id, vlan name, subnet, zone, network zone, "
    "security zone, network",
    "value": "value, asset value, business value, worth, criticality, asset criticality, "
    "business criticality, importance, business impact, impact",
    "entry": "entry, entry point, is entry, internet facing, internet exposed, exposed",
    "services": "services, ports, open ports, service, port",
    "uplink": "uplink, switch, access switch, connected to, connected switch",
    "os": "os, operating system, os name",
    "load": "load, pps, packets per second",
    **{field: field for field in ("bridge", "can_sample", "fastest_rate", "powers_of_two", "camouflage")},
}

_END_NOUNS = ("", "id", "node", "device", "host", "hostname", "name", "switch", "ip", "address")


def _ends(sides: str, marks: str, whole: str) -> str:
    """Such as `source device` from a side, and `device a` or `a end` from a mark."""
    names = [f"{side} {noun}" for noun in _END_NOUNS for side in sides.split()]
    for noun in (*_END_NOUNS[1:], "end", "endpoint", "side", "termination"):
        names += [name for mark in marks.split() for name in (f"{noun} {mark}", f"{mark} {noun}")]
    return ", ".join([*names, whole])


LINK_COLUMNS = {
    "source": _ends("source src from local", "a 1", "a, u, device, switch, node, hostname, host"),
    "target": _ends(
        "target destination dest dst to remote neighbor neighbour peer", "b z 2", "b, v, connected to"
    ),
}
_SYNONYMS = {
    names: [column_key(name) for name in names.split(",")]
    for names in (*ASSET_COLUMNS.values(), *LINK_COLUMNS.values())
}


def match_columns(columns: Sequence[str], known: Mapping[str, str]) -> dict[str, int]:
    """The position of each field's column. A unit in brackets, as in `Value (EUR)`, is not part of a name."""
    positions: dict[str, int] = {}
    for position, column in enumerate(columns):
        positions.setdefault(column_key(re.sub(r"[(\[].*", "", column)), position)
    found = {
        field: next((n for n in _SYNONYMS[names] if n in positions), None) for field, names in known.items()
    }
    return {field: positions[name] for field, name in found.items() if name}
