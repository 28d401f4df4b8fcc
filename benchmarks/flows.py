"""`feint flows` beside nfstream, and how it grows: `python -m benchmarks.flows [--no-peer] [--no-growth]`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import FEINT, Cost, peer_python, run

# Statistics on, dissection off, and the one meter that costs it the least CPU.
NFSTREAM = """
import sys, nfstream
flows = nfstream.NFStreamer(sys.argv[1], statistical_analysis=True, n_dissections=0, n_meters=1)
flows.to_csv(sys.argv[2]) if sys.argv[2:] else sum(1 for _ in flows)
"""
SAMPLES = {
    "cicids2017_ml/friday_ddos_head_benign.csv": 1,
    "zeek/iot23_b2_conn.log": 8,
    "zeek/mixed_conn.json.log": 0,
    "suricata/slips_eve.json": 0,
    "flow_export/sflow_long.pcap": 0,
    "flow_export/akvorado_netflow/data+templates.pcap": 0,
}


def show(name: str, packets: int, cost: Cost) -> None:
    pace = f"{packets / cost.cpu_s / 1e6:.2f}M packets a CPU-second"
    print(
        f"{name:44} {packets:>11,} packets {cost.cpu_s:7.2f} s CPU {cost.peak_mb:5.0f} MB  {pace}", flush=True
    )


def beside_nfstream(folder: Path, packets: int, with_peer: bool) -> None:
    path = folder / "office.pcap"
    subprocess.run(
        [sys.executable, "-m", "benchmarks.captures", "office", str(packets)],
        stdout=path.open("wb"),
        check=True,
    )
    run(*FEINT, "flows", path, "-o", os.devnull)  # The first run after installing compiles the loops.
    ours = {name: run(*FEINT, "flows", path, "-o", folder / name) for name in ("flows.csv", "flows.parquet")}
    for name, cost in ours.items():
        show(f"feint flows -o {name}", packets, cost)
    for name, output in {"to CSV": [folder / "peer.csv"], "writing nothing": []}.items() if with_peer else ():
        cost = run(peer_python("nfstream"), "-c", NFSTREAM, path, *output)
        show(f"nfstream, {name}", packets, cost)
        print(f"  {cost.cpu_s / ours['flows.csv'].cpu_s:.1f} times Feint's CPU time for CSV")


def piped(folder: Path, kind: str, packets: int) -> Cost:
    """The capture comes through a pipe and the CSV is thrown away, so neither fills the disk."""
    pipe = folder / f"{kind}-{packets}"
    os.mkfifo(pipe)
    maker = f'exec "$0" -m benchmarks.captures {kind} {packets} > "$1"'
    with subprocess.Popen(["sh", "-c", maker, sys.executable, pipe]):
        return run(*FEINT, "flows", pipe, "-o", os.devnull)


def readers(folder: Path, data: Path) -> None:
    """Each sample of the public data, its records repeated to about 50 MB, through the Python API."""
    from feint.files.traffic import read_flows

    for name, header_lines in SAMPLES.items():
        content = (data / name).read_bytes()
        start = 24 if name.endswith(".pcap") else sum(map(len, content.splitlines(True)[:header_lines]))
        (folder / "repeated").write_bytes(content[:start] + content[start:] * (50_000_000 // len(content)))
        read_flows(data / name)
        start_s = time.process_time()
        records = read_flows(folder / "repeated").tally.read
        print(
            f"{name:50} {records / (time.process_time() - start_s):11,.0f} records a CPU-second", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packets", type=int, default=5_000_000)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--no-growth", action="store_true")
    parser.add_argument("--data", type=Path, help="The public data: time the other readers instead.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.data:
            return readers(Path(name), options.data)
        beside_nfstream(Path(name), options.packets, not options.no_peer)
        for kind in () if options.no_growth else ("office", "flood"):
            for packets in (options.packets, 10 * options.packets):
                show(f"feint flows, {kind} through a pipe", packets, piped(Path(name), kind, packets))


if __name__ == "__main__":
    main()
