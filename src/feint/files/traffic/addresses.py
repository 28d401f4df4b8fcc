"""Addresses as text, from their two 64-bit halves."""

import socket
import struct

import numpy as np
import polars as pl

from feint.files.traffic.compiled import Records
from feint.files.traffic.packets import IPV4_PREFIX

_OCTETS = pl.Series([str(octet) for octet in range(256)])


def address_text(high: Records, low: Records) -> pl.Series:
    octets = [_OCTETS.gather((low >> shift & 255).astype(np.uint32)) for shift in (24, 16, 8, 0)]
    text = pl.select(pl.concat_str([pl.lit(octet) for octet in octets], separator=".")).to_series()
    ipv6 = np.flatnonzero((high != 0) | (low >> 32 != IPV4_PREFIX >> 32))
    if not len(ipv6):
        return text
    halves = list(zip(high[ipv6].tolist(), low[ipv6].tolist(), strict=True))
    names = {pair: socket.inet_ntop(socket.AF_INET6, struct.pack(">qq", *pair)) for pair in set(halves)}
    return text.scatter(ipv6, [names[pair] for pair in halves])


def ends(records: Records) -> dict[str, pl.Series | Records]:
    """The columns that name a flow, from packets or from the meter's flows."""
    return {
        "src": address_text(records["src_high"], records["src_low"]),
        "dst": address_text(records["dst_high"], records["dst_low"]),
        **{name: records[name] for name in ("src_port", "dst_port", "protocol")},
    }
