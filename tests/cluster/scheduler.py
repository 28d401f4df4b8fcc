"""A real Dask scheduler with two worker processes, all on loopback."""

import os
import signal
from pathlib import Path

import distributed


def local_cluster(workers=2, **options):
    return distributed.LocalCluster(
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_port=0,
        n_workers=workers,
        threads_per_worker=1,
        silence_logs=50,
        **options,
    )


def square_or_die_once(task):
    """The worker that first gets the number 3 is killed in the midst of it."""
    number, marker = task
    if number == 3 and not Path(marker).exists():
        Path(marker).write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number
