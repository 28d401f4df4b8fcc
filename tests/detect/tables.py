"""A made-up labelled flow table, in which only a flow's neighbours tell a scan from a failed connection."""

import numpy as np
import polars as pl

# The same columns as the 2017, 2018 and later releases of CICFlowMeter spell them.
SPELLINGS = {
    "2017": " Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration,"
    " Total Fwd Packets, Total Backward Packets,Total Length of Fwd Packets,"
    " Total Length of Bwd Packets, Label",
    "2018": "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,"
    "Tot Fwd Pkts,Tot Bwd Pkts,TotLen Fwd Pkts,TotLen Bwd Pkts,Label",
    "v4": "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,"
    "Total Fwd Packet,Total Bwd packets,Total Length of Fwd Packet,Total Length of Bwd Packet,Label",
}
CONTEXT = ("src", "src_port", "dst", "time")


def labelled_table(seed):
    """Two hours. Attacks come in bursts of some minutes; 5% of benign flows look just like a probe."""
    random = np.random.default_rng(seed)

    def flows(label, count, start_s, seconds, src, port, packets, size):
        sent = random.poisson(packets, count) + 1
        return pl.DataFrame(
            {
                "src": [f"10.{seed}.0.{host}" for host in np.broadcast_to(src, count)],
                "src_port": random.integers(32_768, 61_000, count),
                "dst": [f"10.{seed}.1.{host}" for host in random.integers(1, 4, count)],
                "dst_port": np.broadcast_to(port, count),
                "protocol": 6,
                "time": ((1.7e9 + start_s + random.uniform(0, seconds, count)) * 1e6).astype(
                    "datetime64[us]"
                ),
                "duration": sent * random.integers(100, 900, count),
                "sent": sent,
                "received": sent,
                "sent_bytes": sent * size,
                "received_bytes": sent * size * 3,
                "label": label,
            }
        )

    parts = [
        flows("BENIGN", 1_900, 0, 7_200, random.integers(1, 60, 1_900), 443, 9, 300),
        flows("BENIGN", 100, 0, 7_200, random.integers(1, 60, 100), random.integers(1, 9_999, 100), 0, 0),
    ]
    for burst, start_s in enumerate(np.arange(0, 7_200, 1_200) + random.uniform(0, 600, 6)):
        if burst % 2:
            parts.append(flows("DoS Hulk", 200, start_s, 240, 100 + burst, 80, 3, 40))
        else:
            parts.append(
                flows("PortScan", 200, start_s, 240, 100 + burst, random.integers(1, 9_999, 200), 0, 0)
            )
    return pl.concat(parts).sort("time")


def write_table(table, path, spelling="v4"):
    headings = dict(zip(labelled_table(0).columns, SPELLINGS[spelling].split(","), strict=True))
    table.rename(headings, strict=False).write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S%.6f")
    return path
