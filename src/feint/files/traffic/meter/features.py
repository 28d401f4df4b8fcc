"""CICFlowMeter's features, from the meter's running sums. A mean or a rate over nothing is 0."""

import math

import numpy as np

from feint.files.traffic.compiled import Record, Records, kernel, step
from feint.files.traffic.meter.flow import BACKWARD, FORWARD
from feint.model.flows import FEATURES, TCP

NUMBERS = (*FEATURES, "fwd_bytes", "bwd_bytes", "fwd_flags", "bwd_flags", "sampling_rate")
FRACTIONS = frozenset(
    name for name in NUMBERS if any(word in name for word in ("mean", "std", "variance", "per_s", "_ratio"))
)

_ROW = np.dtype([(name, "f8") for name in NUMBERS])


def numbers(flows: Records, sampling_rate: int) -> Records:
    """A matrix with a row for each flow, and a column for each of `NUMBERS`."""
    matrix = np.empty((len(flows), len(NUMBERS)))
    _describe(flows, matrix.view(_ROW).reshape(-1), sampling_rate)
    return matrix


@kernel
def _describe(flows: Records, rows: Records, sampling_rate: int) -> None:
    for index in range(len(flows)):
        flow, row = flows[index], rows[index]
        _describe_forward(flow, flow.sides[FORWARD], row)
        _describe_backward(flow, flow.sides[BACKWARD], row)
        _describe_lengths(flow.sides[FORWARD].lengths, flow.sides[BACKWARD].lengths, row)
        row.duration_us, row.sampling_rate = flow.last_us, sampling_rate
        row.bytes_per_s = _ratio(row.fwd_payload_bytes + row.bwd_payload_bytes, flow.last_us / 1e6)
        row.packets_per_s = _ratio(row.fwd_packets + row.bwd_packets, flow.last_us / 1e6)
        row.down_up_ratio = _ratio(row.bwd_packets, row.fwd_packets)
        row.gap_mean_us, row.gap_std_us, row.gap_max_us, row.gap_min_us = _summary(flow.gaps)
        row.active_mean_us, row.active_std_us, row.active_max_us, row.active_min_us = _summary(flow.active)
        row.idle_mean_us, row.idle_std_us, row.idle_max_us, row.idle_min_us = _summary(flow.idle)
        row.fin_count, row.syn_count, row.ack_count = flow.fin, flow.syn, flow.ack
        row.cwr_count, row.ece_count = flow.cwr, flow.ece
        row.psh_count = row.fwd_psh_count + row.bwd_psh_count
        row.urg_count = row.fwd_urg_count + row.bwd_urg_count
        row.rst_count = row.fwd_rst_count + row.bwd_rst_count
        row.icmp_type, row.icmp_code = flow.icmp_type, flow.icmp_code
        row.tcp_time_us = flow.before_us + flow.last_us if flow.protocol == TCP else 0


@step
def _describe_forward(flow: Record, side: Record, row: Record) -> None:
    row.fwd_packets, row.fwd_payload_bytes, row.fwd_bytes = (
        side.lengths.count,
        side.lengths.total,
        side.ip_bytes,
    )
    row.fwd_length_mean, row.fwd_length_std, row.fwd_length_max, row.fwd_length_min = _summary(side.lengths)
    row.fwd_gap_mean_us, row.fwd_gap_std_us, row.fwd_gap_max_us, row.fwd_gap_min_us = _summary(side.gaps)
    row.fwd_psh_count, row.fwd_urg_count, row.fwd_rst_count = side.psh, side.urg, side.rst
    row.fwd_bulk_bytes, row.fwd_bulk_packets, row.fwd_bulk_rate = _bulks(side)
    row.fwd_packets_per_s, row.fwd_subflow_packets, row.fwd_subflow_bytes = _paces(flow, side)
    row.fwd_gap_total_us, row.fwd_segment_mean, row.fwd_flags = (
        side.gaps.total,
        row.fwd_length_mean,
        side.flags,
    )
    row.fwd_header_bytes, row.fwd_initial_window = side.header_bytes, side.initial_window
    row.fwd_data_packets, row.fwd_header_min = side.data_packets, side.least_header


@step
def _describe_backward(flow: Record, side: Record, row: Record) -> None:
    row.bwd_packets, row.bwd_payload_bytes, row.bwd_bytes = (
        side.lengths.count,
        side.lengths.total,
        side.ip_bytes,
    )
    row.bwd_length_mean, row.bwd_length_std, row.bwd_length_max, row.bwd_length_min = _summary(side.lengths)
    row.bwd_gap_mean_us, row.bwd_gap_std_us, row.bwd_gap_max_us, row.bwd_gap_min_us = _summary(side.gaps)
    row.bwd_psh_count, row.bwd_urg_count, row.bwd_rst_count = side.psh, side.urg, side.rst
    row.bwd_bulk_bytes, row.bwd_bulk_packets, row.bwd_bulk_rate = _bulks(side)
    row.bwd_packets_per_s, row.bwd_subflow_packets, row.bwd_subflow_bytes = _paces(flow, side)
    row.bwd_gap_total_us, row.bwd_segment_mean, row.bwd_flags = (
        side.gaps.total,
        row.bwd_length_mean,
        side.flags,
    )
    row.bwd_header_bytes, row.bwd_initial_window = side.header_bytes, side.initial_window


@step
def _describe_lengths(one: Record, other: Record, row: Record) -> None:
    count, total = np.int64(one.count) + other.count, one.total + other.total
    row.length_max = max(one.most, other.most)
    row.length_min = min(one.least, other.least) if one.count and other.count else one.least + other.least
    row.length_mean = row.packet_size_mean = total / count
    row.length_variance = _variance(count, total, one.squares + other.squares)
    row.length_std = math.sqrt(row.length_variance)


@step
def _summary(series: Record) -> tuple[float, float, float, float]:
    std = math.sqrt(_variance(np.int64(series.count), series.total, series.squares))
    return _ratio(series.total, series.count), std, series.most, series.least


@step
def _variance(count: Record, total: int, squares: int) -> float:
    """Of a sample. The squares are first centred on the mean's whole part, which is exact."""
    if count < 2:
        return 0.0
    mean = int(total / count)
    rest = total - mean * count
    return max(squares - mean * (total + rest) - rest * rest / count, 0.0) / (count - 1)


@step
def _bulks(side: Record) -> tuple[int, int, int]:
    rate = _ratio(side.bulk_bytes, side.bulk_us / 1e6)
    return int(_ratio(side.bulk_bytes, side.bulks)), int(_ratio(side.bulk_packets, side.bulks)), int(rate)


@step
def _paces(flow: Record, side: Record) -> tuple[float, int, int]:
    """Packets a second; packets and bytes for each subflow, which CICFlowMeter counts by the pauses."""
    packets, size = side.lengths.count, side.lengths.total
    return (
        _ratio(packets, flow.last_us / 1e6),
        int(_ratio(packets, flow.pauses)),
        int(_ratio(size, flow.pauses)),
    )


@step
def _ratio(above: float, below: float) -> float:
    return above / below if below else 0.0
