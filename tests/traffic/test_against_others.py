"""The public captures, as tshark and as CICFlowMeter itself read them."""

import subprocess
from collections import Counter

import pytest

from feint.files.traffic import read_flows
from tests.support import DATA, feint, need_data, need_program

CAPTURES = sorted(str(path.relative_to(DATA)) for path in DATA.rglob("*") if "cap" in path.suffix)
FIELDS = "frame.protocols ip.src ip.dst ip.len ipv6.src ipv6.dst ipv6.plen tcp.srcport tcp.dstport udp.srcport udp.dstport"
FIELDS += " ip.id ip.frag_offset ipv6.fraghdr.ident ipv6.fraghdr.offset"


def tshark(capture, fields, *options):
    command = [need_program("tshark"), "-n", "-r", capture, "-T", "fields", *options]
    command += [word for field in fields for word in ("-e", field)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [dict(zip(fields, line.split("\t"), strict=True)) for line in lines]


def by_sender(capture):
    """Packets read, and the packets and IP bytes from each address and port to each other, by tshark."""
    options = [
        "-o",
        "ip.defragment:FALSE",
        "-o",
        "ipv6.defragment:FALSE",
        "-o",
        "tcp.analyze_sequence_numbers:FALSE",
    ]
    rows = tshark(capture, FIELDS.split(), "-E", "occurrence=f", *options)
    packets, sizes, first_fragments = Counter(), Counter(), {}
    for row in rows:
        layers = [layer for layer in row["frame.protocols"].split(":") if not layer.startswith("ipv6.")]
        outer = next((layer for layer in layers if layer in ("ip", "ipv6")), None)
        if not outer or not row[f"{outer}.dst"]:
            continue
        transport = [*layers, ""][layers.index(outer) + 1]
        ports = [int(row.get(f"{transport}.{end}port") or 0) for end in ("src", "dst")]
        datagram = row[f"{outer}.src"], row["ip.id"] or row["ipv6.fraghdr.ident"]
        if int(row["ip.frag_offset"] or row["ipv6.fraghdr.offset"] or 0):
            ports = first_fragments.get(datagram, [0, 0])
        first_fragments[datagram] = ports
        key = row[f"{outer}.src"], row[f"{outer}.dst"], *ports
        packets[key] += 1
        sizes[key] += int(row["ip.len"]) if outer == "ip" else 40 + int(row["ipv6.plen"])
    return len(rows), packets, sizes


@pytest.mark.parametrize("name", CAPTURES or ["pcap"])
def test_packets_and_bytes_by_connection(tmp_path, name):
    capture = need_data(name)
    read, packets, sizes = by_sender(capture)
    result = feint("flows", capture, "-o", tmp_path / "flows.parquet", "--json")
    if not packets:
        assert result.code == 2
        assert f"none of {read} records can be used" in result.err
        return
    assert result.json["packets"] == read == result.json["metered"] + sum(result.json["skipped"].values())
    ours = Counter(), Counter()
    for row in read_flows(tmp_path / "flows.parquet", features=False).table.iter_rows(named=True):
        there = row["src"], row["dst"], row["src_port"], row["dst_port"]
        for side, key in (("fwd", there), ("bwd", (there[1], there[0], there[3], there[2]))):
            ours[0][key] += row[f"{side}_packets"]
            ours[1][key] += row[f"{side}_bytes"]
    assert (+ours[0], +ours[1]) == (packets, sizes)
