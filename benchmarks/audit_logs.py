"""An audit log becomes a flow graph, beside `ausearch -i` reading the same file.

python -m benchmarks.audit_logs [EVENTS]
"""

import random
import sys
import tempfile
from itertools import count
from pathlib import Path

from benchmarks.timing import FEINT, TOOLS, run
from tests.traps.audit_writer import WRITE, AuditLog

GRAPH = "import sys; from feint.api.trapping import flow_graph; flow_graph(sys.argv[1])"


def write_log(path: Path, events: int, *, transfers: bool) -> None:
    """A web server whose requests start jobs that share files, read secrets and call out.

    With `transfers` the log is RAW and most events are reads and writes; without, it is ENRICHED and holds
    starts, opens and connections alone, as the usual rule sets give.
    """
    rng, log = random.Random(0), AuditLog(enriched=not transfers, step_s=0.004)
    pids = (1000 + number % 30_000 for number in count())
    workers = [log.process(100 + number, "/usr/sbin/nginx") for number in range(8)]
    cron = log.process(90, "/usr/sbin/cron")

    def use(process, file, flags=0):
        process.open(file, flags)
        if transfers:
            for _ in range(rng.randrange(1, 8)):
                process.call("write" if flags else "read", 3, result=4096)
            process.call("close", 3)

    with path.open("w") as out:
        while log.serial < events:
            parent = rng.choice([*workers, cron, cron, cron])
            if parent is not cron:
                parent.accept(
                    f"198.18.{rng.randrange(40)}.{rng.randrange(250)}:{rng.randrange(32768, 61000)}"
                )
                use(parent, f"/srv/www/page{rng.randrange(2000)}.html")
            shell = parent.fork(next(pids)).execute("/usr/bin/dash")
            for _ in range(rng.randrange(1, 4)):
                tool = int(200 * rng.random() ** 3)
                job = shell.fork(next(pids)).execute(f"/usr/bin/tool{tool}")
                for _ in range(rng.randrange(1, 5)):
                    use(job, f"/usr/lib/lib{rng.randrange(300)}.so")
                use(job, f"/var/lib/app/{(tool + rng.randrange(3)) % 200}/{rng.randrange(20)}.db")
                use(job, f"/var/lib/app/{tool}/{rng.randrange(20)}.db", WRITE)
                if tool % 40 == 7:
                    use(job, "/etc/shadow")
                if tool % 25 == 3:
                    job.connect(f"203.0.113.{rng.randrange(20)}:443")
                job.call("exit_group")
            shell.call("exit_group")
            out.writelines(log.lines)
            log.lines.clear()


def measure(events: int, *, transfers: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "audit.log"
        write_log(log, events, transfers=transfers)
        mix = "RAW, mostly reads and writes" if transfers else "ENRICHED, starts, opens and connections"
        print(f"{events:,} events, {log.stat().st_size / 1e6:,.0f} MB, {mix}")
        peer = run(TOOLS / "bin" / "ausearch", "-i", "-if", log)
        costs = {
            "ausearch -i": peer,
            "flow graph": run(sys.executable, "-c", GRAPH, log),
            "traps plan": run(*FEINT, "traps", "plan", log, "-o", folder),
            "traps replay": run(*FEINT, "traps", "replay", log, "--plan", folder),
        }
    for name, cost in costs.items():
        print(
            f"  {name:13} {cost.wall_s:6.1f} s ({peer.wall_s / cost.wall_s:4.1f}x)"
            f" {cost.cpu_s:6.1f} CPU s ({peer.cpu_s / cost.cpu_s:4.1f}x) {cost.peak_mb:6,.0f} MB"
        )


def main(events: int = 1_000_000) -> None:
    for transfers in (False, True):
        measure(events, transfers=transfers)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
