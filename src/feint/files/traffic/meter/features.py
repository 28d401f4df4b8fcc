"""CICFlowMeter's features, from the meter's running sums."""

from typing import Any

import numpy as np
import polars as pl

from feint.files.traffic.addresses import ends
from feint.files.traffic.compiled import Records
from feint.files.traffic.meter.flow import BACKWARD, FORWARD
from feint.model.flows import TCP

_Columns = dict[str, Any]


def flow_table(flows: Records, features: bool) -> pl.DataFrame:
    """The columns of `Flows`, with counts still whole numbers. A mean or a rate over nothing is 0."""
    columns = ends(flows) | {
        "start_s": flows["start_us"] / 1e6,
        "end_s": (flows["start_us"] + flows["last_us"]) / 1e6,
        "duration_us": flows["last_us"],
        "icmp_type": flows["icmp_type"],
    }
    sides = {"fwd": flows["sides"][:, FORWARD], "bwd": flows["sides"][:, BACKWARD]}
    for name, side in sides.items():
        of_side = _counts(side) | (_side_features(side, flows) if features else {})
        columns |= {f"{name}_{column}": values for column, values in of_side.items()}
    if features:
        columns |= _flow_features(flows, sides["fwd"], sides["bwd"])
    return pl.DataFrame(columns)


def _counts(side: Records) -> _Columns:
    return {
        "packets": side["lengths"]["count"],
        "payload_bytes": side["lengths"]["total"],
        "bytes": side["ip_bytes"],
        "flags": side["flags"],
    }


def _side_features(side: Records, flows: Records) -> _Columns:
    lengths = _summary(side["lengths"], "length_{}")
    packets = side["lengths"]["count"]
    return {
        **lengths,
        **_summary(side["gaps"], "gap_{}_us"),
        "gap_total_us": side["gaps"]["total"],
        **{f"{flag}_count": side[flag] for flag in ("psh", "urg", "rst")},
        "header_bytes": side["header_bytes"],
        "packets_per_s": _ratio(packets, flows["last_us"] / 1e6),
        "segment_mean": lengths["length_mean"],
        "bulk_bytes": _whole_ratio(side["bulk_bytes"], side["bulks"]),
        "bulk_packets": _whole_ratio(side["bulk_packets"], side["bulks"]),
        "bulk_rate": _whole_ratio(side["bulk_bytes"], side["bulk_us"] / 1e6),
        "subflow_packets": _whole_ratio(packets, flows["pauses"]),
        "subflow_bytes": _whole_ratio(side["lengths"]["total"], flows["pauses"]),
        "initial_window": side["initial_window"],
    }


def _flow_features(flows: Records, forward: Records, backward: Records) -> _Columns:
    one, other = forward["lengths"], backward["lengths"]
    both = {name: one[name] + other[name] for name in ("count", "total", "squares")}
    both["most"] = np.maximum(one["most"], other["most"])
    both["least"] = np.minimum(*(np.where(s["count"], s["least"], both["most"]) for s in (one, other)))
    lengths = _summary(both, "length_{}")
    duration_s = flows["last_us"] / 1e6
    return {
        **lengths,
        **_summary(flows["gaps"], "gap_{}_us"),
        **_summary(flows["active"], "active_{}_us"),
        **_summary(flows["idle"], "idle_{}_us"),
        **{f"{flag}_count": flows[flag] for flag in ("fin", "syn", "ack", "cwr", "ece")},
        **{f"{flag}_count": forward[flag] + backward[flag] for flag in ("psh", "urg", "rst")},
        "length_variance": _variance(both),
        "packet_size_mean": lengths["length_mean"],
        "bytes_per_s": _ratio(both["total"], duration_s),
        "packets_per_s": _ratio(both["count"], duration_s),
        "down_up_ratio": _ratio(other["count"], one["count"]),
        "fwd_data_packets": forward["data_packets"],
        "fwd_header_min": forward["least_header"],
        "icmp_code": flows["icmp_code"],
        "tcp_time_us": np.where(flows["protocol"] == TCP, flows["before_us"] + flows["last_us"], 0),
    }


def _summary(series: Any, name: str) -> _Columns:
    return {
        name.format("mean"): _ratio(series["total"], series["count"]),
        name.format("std"): np.sqrt(_variance(series)),
        name.format("max"): series["most"],
        name.format("min"): series["least"],
    }


def _variance(series: Any) -> Records:
    """Of a sample. The squares are first centred on the mean's whole part, which is exact."""
    count, total = series["count"].astype(np.int64), series["total"]
    mean = _whole_ratio(total, count)
    rest = total - mean * count
    centred = series["squares"] - mean * (total + rest)
    return _ratio(np.maximum(centred - _ratio(rest * rest, count), 0), count - 1)


def _ratio(above: Records, below: Records) -> Records:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)


def _whole_ratio(above: Records, below: Records) -> Records:
    return _ratio(above, below).astype(np.int64)
