"""sFlow, NetFlow and IPFIX: counts as observed, and each exporter's rate beside them."""

import struct

import pytest

from feint.errors import InputError
from feint.files.traffic.ledger import Ledger
from feint.files.traffic.netflow import NetflowDecoder
from feint.files.traffic.sflow import SflowDecoder
from tests.traffic.made import (
    ACK,
    CLIENT,
    SERVER,
    START_S,
    SYN,
    address,
    conversation,
    ethernet,
    exported,
    flow_sample,
    flow_set,
    flows_of,
    netflow,
    pcap,
    sflow,
    tagged,
    tcp,
    template,
    udp,
)

SAMPLED = ethernet(tcp(SYN, 1000))
FIELDS = [(8, 4), (12, 4), (4, 1), (11, 2), (2, 4), (1, 8)]
RECORD = address(CLIENT) + address(SERVER) + struct.pack(">BHIQ", 6, 80, 3, 180)


def rates(flows):
    return flows.table["sampling_rate"].to_list()


def test_sflow_keeps_counts_and_rates_apart_for_each_agent(tmp_path):
    first = sflow(flow_sample(SAMPLED, 512), tagged(2, bytes(12)), flow_sample(bytes(60), 512))
    second = sflow(flow_sample(SAMPLED, 64, expanded=True), agent="192.0.2.2")
    flows = flows_of(tmp_path, pcap(exported(first, second, port=12345)))
    columns = "exporter", "sampling_rate", "src", "fwd_packets", "fwd_bytes", "fwd_flags", "bwd_packets"
    assert flows.table.select(columns).rows() == [
        ("sflow 192.0.2.1", 512, CLIENT, 1, 1040, SYN, None),
        ("sflow 192.0.2.2", 64, CLIENT, 1, 1040, SYN, None),
    ]
    assert flows.tally.skipped == {"counter sample": 1, "not IP": 1}


def test_an_sflow_sample_with_fields_in_place_of_a_header(tmp_path):
    fields = struct.pack(">II4s4sIIII", 500, 6, address(CLIENT), address(SERVER), 4000, 80, ACK, 0)
    sample = tagged(1, struct.pack(">8xI16xI", 8, 1) + tagged(3, fields))
    table = flows_of(tmp_path, pcap(exported(sflow(sample)))).table
    assert table.select("dst", "dst_port", "fwd_bytes", "fwd_flags").rows() == [(SERVER, 80, 500, ACK)]


@pytest.mark.parametrize(
    "datagram",
    [sflow(flow_sample(SAMPLED, 0)), netflow(template(256, FIELDS), flow_set(256, RECORD))],
    ids=["sFlow", "IPFIX"],
)
def test_a_missing_rate_is_never_zero_and_never_silent(tmp_path, datagram):
    flows = flows_of(tmp_path, pcap(exported(datagram)))
    assert rates(flows) == [1]
    assert "192.0.2.1 states no sampling rate" in flows.notes[0]
    assert rates(flows_of(tmp_path, pcap(exported(datagram)), unstated_rate=100)) == [100]


def test_a_capture_s_other_packets_are_metered(tmp_path):
    lookalikes = [udp(struct.pack(">HH", number, 0x0100) + bytes(range(40))) for number in (0, 5, 9, 10)]
    frames = conversation() + lookalikes + exported(sflow(flow_sample(SAMPLED, 10)))
    table = flows_of(tmp_path, pcap(frames)).table
    assert table.select("meter", "fwd_packets").rows() == [("sflow", 1), ("feint-1", 5), ("feint-1", 4)]


def test_a_cut_datagram_keeps_its_whole_samples(tmp_path):
    flows = flows_of(tmp_path, pcap(exported(sflow(*[flow_sample(SAMPLED, 10)] * 4)), snap=550))
    assert (len(flows), flows.tally.skipped) == (2, {"cut off": 1})


def test_netflow_5(tmp_path):
    header = struct.pack(">HHIII6xH", 5, 1, 1000, START_S, 0, 0x4000 | 100)
    times = struct.pack(">II", 2**32 - 4000, 500)  # The uptime wrapped within the flow.
    record = address(CLIENT) + address(SERVER) + struct.pack(">8xII8sHHxBB9x", 3, 180, times, 0, 0x0800, 0, 1)
    table = flows_of(tmp_path, pcap(exported(header + record))).table
    columns = "sampling_rate", "fwd_packets", "start_s", "end_s", "dst_port", "icmp_type"
    assert table.select(columns).rows() == [(100, 3, START_S - 5, START_S - 0.5, 0, 8)]


@pytest.mark.parametrize("version", [9, 10])
@pytest.mark.parametrize(
    ("fields", "values"),
    [
        ([(34, 4)], struct.pack(">I", 50)),
        ([(305, 2), (306, 2)], struct.pack(">HH", 2, 98)),
        ([(309, 1), (310, 1)], b"\x02\x64"),
        ([(311, 8)], struct.pack(">d", 0.02)),
    ],
    ids=["interval", "taken and passed", "sample of a population", "probability"],
)
def test_rates_and_templates_may_come_after_their_data(tmp_path, version, fields, values):
    sets = [
        flow_set(256, RECORD * 2 + bytes(2)),
        flow_set(300, bytes(4) + values),
        template(256, FIELDS, version),
        template(300, [(1, 4), *fields], version, scopes=1),
    ]
    table = flows_of(tmp_path, pcap(exported(*(netflow(one, version=version) for one in sets)))).table
    assert (
        table.select("sampling_rate", "fwd_packets", "fwd_bytes", "start_s").rows()
        == [(50, 3, 180, START_S)] * 2
    )


def test_each_sampler_has_its_rate_until_it_changes(tmp_path):
    templates = template(256, [*FIELDS, (48, 1)]), template(300, [(48, 1), (50, 2)], scopes=1)
    data = flow_set(256, RECORD + b"\x01" + RECORD + b"\x02")
    before, after = (
        flow_set(300, struct.pack(">BHBH", 1, 10, 2, 20)),
        flow_set(300, struct.pack(">BH", 2, 99)),
    )
    assert rates(flows_of(tmp_path, pcap(exported(netflow(*templates, before, data, after, data))))) == [
        10,
        20,
        10,
        99,
    ]


def test_templates_belong_to_their_exporter(tmp_path):
    data = netflow(flow_set(256, RECORD))
    frames = exported(netflow(template(256, FIELDS)), data) + exported(data, exporter="192.0.2.2")
    assert flows_of(tmp_path, pcap(frames)).tally.skipped == {"set whose template never came": 1}
    with pytest.raises(InputError, match="template never came"):
        flows_of(tmp_path, pcap(exported(data)))


def test_variable_fields_and_sampled_frames(tmp_path):
    named = netflow(
        template(256, [(82, 0xFFFF), *FIELDS]),
        flow_set(256, b"\x04eth0" + RECORD + b"\xff\x01\x00" + bytes(256) + RECORD),
    )
    framed = netflow(
        template(257, [(315, 0xFFFF), (312, 2)]),
        flow_set(257, b"\x40" + SAMPLED[:64] + struct.pack(">H", 1054)),
    )
    table = flows_of(tmp_path, pcap(exported(named, framed))).table
    assert table.select("dst", "dst_port", "fwd_bytes").rows() == [(SERVER, 80, 180)] * 2 + [
        (SERVER, 80, 1040)
    ]


def test_a_template_of_no_width_is_refused(tmp_path):
    datagram = netflow(
        template(257, [(1, 0)]), flow_set(257, bytes(8)), template(256, FIELDS), flow_set(256, RECORD)
    )
    flows = flows_of(tmp_path, pcap(exported(datagram)))
    assert flows.tally.skipped == {"malformed template": 1, "set whose template never came": 1}


def test_a_collector_feeds_single_datagrams_and_takes_what_has_gathered():
    ledger = Ledger()
    samples, records = SflowDecoder(ledger), NetflowDecoder(ledger)
    assert len(samples.take()) == len(records.take()) == 0
    assert not samples.feed(b"Hello", 0)
    assert not records.feed(sflow(flow_sample(SAMPLED, 8)), "192.0.2.1")
    assert records.feed(netflow(template(256, FIELDS)), "192.0.2.1")
    for _ in range(2):
        assert samples.feed(sflow(flow_sample(SAMPLED, 8)), START_S * 10**6)
        assert records.feed(netflow(flow_set(256, RECORD)), "192.0.2.1")
        assert [decoder.take().table["fwd_bytes"].to_list() for decoder in (samples, records)] == [
            [1040],
            [180],
        ]
