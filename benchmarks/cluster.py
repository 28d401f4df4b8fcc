"""What share of each job stays on the calling machine: python -m benchmarks.cluster

However many workers there are, a job is sped up by no more than its CPU time alone over the caller's CPU
time with a cluster. The scheduler and two workers run on loopback, each in a process of its own.
"""

import gzip
import json
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random

from benchmarks.captures import capture
from benchmarks.timing import FEINT, run
from feint.api import read_network
from feint.demo import evidence
from feint.demo.examples import FOLDER

FILES = 16
PACKETS_A_FILE = 250_000


@contextmanager
def scheduler(folder: Path) -> Iterator[str]:
    """Its address, once it listens."""
    note = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        for role in (["scheduler", "--port", "0"], worker, worker):
            command = [sys.executable, "-m", "dask", *role, *common, "--scheduler-file", str(note)]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
        while not (note.exists() and note.read_text()):
            time.sleep(0.1)
        yield json.loads(note.read_text())["address"]


def with_payloads(headers: bytes, random: Random) -> bytes:
    """The same packets at their whole length. Their payloads compress by about half."""
    pieces, at = [headers[:16], struct.pack("<II", 65_535, 1)], 24
    while at < len(headers):
        captured, length = struct.unpack_from("<II", headers, at + 8)
        payload = random.randbytes(length).hex().encode()[: length - captured]
        frame = headers[at + 16 : at + 16 + captured] + payload
        pieces += headers[at : at + 8], struct.pack("<II", length, length), frame
        at += 16 + captured
    return b"".join(pieces)


def jobs(folder: Path) -> dict[str, list[object]]:
    site = read_network(FOLDER / "office.yaml").site
    for kind in ("captures", "whole", "zeek", "cowrie", "sites"):
        (folder / kind).mkdir()
    whole = gzip.compress(with_payloads(b"".join(capture("office", PACKETS_A_FILE)), Random(0)), 1)
    (folder / "whole.gz").write_bytes(whole)
    for number in range(FILES):
        contents = {
            "captures": b"".join(capture("office", PACKETS_A_FILE, number)),
            "zeek": evidence.connection_log(site, Random(number)).encode(),
            "cowrie": "".join(evidence.shell_log(Random(20 * number + part)) for part in range(20)).encode(),
        }
        for kind, content in contents.items():
            (folder / kind / f"{number:02}.gz").write_bytes(gzip.compress(content, 1))
        (folder / "whole" / f"{number:02}.gz").hardlink_to(folder / "whole.gz")
        shutil.copy(FOLDER / "office.yaml", folder / "sites" / f"{number}.yaml")
    return {
        "flows, whole": ["flows", folder / "whole", "-o", folder / "flows.parquet"],
        "flows, heads": ["flows", folder / "captures", "-o", folder / "flows.parquet"],
        "detect": ["detect", folder / "zeek"],
        "profile": ["profile", folder / "cowrie"],
        "plan --each": ["plan", "--each", *(folder / "sites").iterdir(), "--samples", 25, "--decoys", 8],
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as name, scheduler(Path(name)) as address:
        print(f"{'job':12} {'alone, CPU s':>14} {'caller, CPU s':>14} {'ratio':>6}")
        for job, arguments in jobs(Path(name)).items():
            shared = run(*FEINT, *arguments, "--cluster", address).cpu_s
            alone = run(*FEINT, *arguments).cpu_s
            print(f"{job:12} {alone:14.1f} {shared:14.1f} {alone / shared:6.1f}", flush=True)


if __name__ == "__main__":
    main()
