"""What the benchmarks share: timing a whole command, and a separate environment for each peer."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

FEINT = [sys.executable, "-m", "feint"]
TOOLS = Path(__file__).parent.parent / ".tools"

# A child starts out with its parent's peak memory as its own, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(code)
"""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def run(*command: object) -> Cost:
    """The cost of a command and its children. Its standard output is dropped."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    return Cost(*map(float, subprocess.run(launcher, stdout=subprocess.PIPE, check=True).stdout.split()))


def peer_python(*packages: str) -> Path:
    """The interpreter of an environment that holds these packages alone, made on first use."""
    folder = TOOLS / "peers" / packages[0].split("=")[0]
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "-q", *packages], check=True)
        (folder / "installed").touch()
    return folder / "bin" / "python"
