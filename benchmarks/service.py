"""`feint run` under a steady stream of sFlow on loopback: what it holds, drops and spends.

python -m benchmarks.service [--samples 50000] [--seconds 600]
"""

import argparse
import json
import os
import random
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from benchmarks.timing import FEINT
from tests.traffic.made import ACK, PSH, SYN, ethernet, flow_sample, sflow, tcp, udp

SAMPLES_A_DATAGRAM = 7  # With 128 bytes of each packet, these fill an Ethernet frame.
SITE = """nodes: [{id: a, kind: host, entry: true}, {id: b, kind: host, value: 1}, {id: core}]
links: [[a, core], [core, b]]
"""
SETTINGS = """site: site.yaml
plan: {samples: 50000}
listen: {sflow: "127.0.0.1:0", ipfix: null, http: "127.0.0.1:0"}
switches: {core: {address: 192.0.2.1}}
"""


def datagrams(amount: int = 60_000) -> list[bytes]:
    """5,000 clients of 200 servers. Nearly every sample is of another connection, as under real sampling."""
    draw = random.Random(0)

    def sample() -> bytes:
        client, server = draw.randrange(5000), draw.randrange(200)
        ends = f"10.1.{client // 250}.{client % 250 + 1}", f"10.2.0.{server + 1}"
        port, kind, back = draw.randrange(32_768, 61_000), draw.random(), draw.random() < 0.5
        if kind < 0.1:
            return flow_sample(ethernet(udp(bytes(90), back, ends, (port, 53))), 1000)
        flags, size = (SYN | ACK * back, 0) if kind < 0.12 else (PSH | ACK, 500)
        return flow_sample(ethernet(tcp(flags, size, back, ends, (port, 443))), 1000)

    return [sflow(*(sample() for _ in range(SAMPLES_A_DATAGRAM))) for _ in range(amount)]


def usage(pid: int) -> tuple[float, float]:
    """CPU seconds so far, and resident megabytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    cpu_s = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return cpu_s, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def dropped(port: int) -> int:
    """By the kernel's own table, as a check on the service's count."""
    rows = map(str.split, Path("/proc/net/udp").read_text().splitlines())
    return next(int(row[-1]) for row in rows if row[1].endswith(f":{port:04X}"))


def send(port: int, pid: int, samples_per_s: float, seconds: float, stock: list[bytes]) -> int:
    """Prints the service's costs for each tenth of the time. Returns the datagrams sent."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.connect(("127.0.0.1", port))
        start_s, sent = time.monotonic(), 0
        for tenth in range(1, 11):
            cpu_s, sizes_mb = usage(pid)[0], []
            while (now_s := time.monotonic() - start_s) < seconds * tenth / 10:
                for _ in range(min(int(now_s * samples_per_s / SAMPLES_A_DATAGRAM) - sent, 20_000)):
                    sender.send(stock[sent % len(stock)])
                    sent += 1
                sizes_mb.append(usage(pid)[1])
                time.sleep(0.02)
            share = (usage(pid)[0] - cpu_s) / (seconds / 10)
            memory = f"{sum(sizes_mb) / len(sizes_mb):.0f} MB mean, {max(sizes_mb):.0f} MB peak"
            rest = f"{dropped(port)} datagrams dropped so far, load {os.getloadavg()[0]:.1f}"
            print(f"{now_s:4.0f} s: {share:.2f} CPU s/s, {memory}, {rest}", flush=True)
    return sent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=float, default=50_000, help="a second")
    parser.add_argument("--seconds", type=float, default=600)
    options, stock = parser.parse_args(), datagrams()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "site.yaml").write_text(SITE)
        Path(folder, "feint.yaml").write_text(SETTINGS)
        command = [*FEINT, "run", f"{folder}/feint.yaml"]
        with subprocess.Popen(command, stderr=Path(folder, "log").open("w")) as service:
            try:
                while "started" not in (log := Path(folder, "log").read_text()):
                    assert service.poll() is None, log
                    time.sleep(0.2)
                started = next(line for line in map(json.loads, log.splitlines()) if "url" in line)
                sent = send(
                    started["collector_ports"][0], service.pid, options.samples, options.seconds, stock
                )
                time.sleep(20)
                with urllib.request.urlopen(f"{started['url']}/metrics") as reply:
                    lines = reply.read().decode().splitlines()
            finally:
                service.terminate()
    print(f"sent {sent} datagrams, {sent * SAMPLES_A_DATAGRAM} samples")
    print(*(line for line in lines if not line.startswith("#")), sep="\n")


if __name__ == "__main__":
    main()
