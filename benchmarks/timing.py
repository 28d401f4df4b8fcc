"""What the benchmarks share: timing a whole command, and a separate environment for each peer."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

FEINT = [sys.executable, "-m", "feint"]
TOOLS = Path(__file__).parent.parent / ".tools"


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def run(*command: object) -> Cost:
    """The cost of a command and its children. Its standard output is dropped."""
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def peer_python(*packages: str) -> Path:
    """The interpreter of an environment that holds these packages alone, made on first use."""
    folder = TOOLS / "peers" / packages[0].split("=")[0]
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "-q", *packages], check=True)
        (folder / "installed").touch()
    return folder / "bin" / "python"
