"""Starting real servers, waiting for them, and stopping them by process id."""

import ctypes
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support import need_program


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=90, **options)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


@contextmanager
def running(*command, log, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_for(condition, what, seconds=90):
    """The first true result of `condition`. `what` names the wait, or is a log to show if it fails."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, what if isinstance(what, str) else what.read_text()[-3000:]
        time.sleep(0.05)
    return result


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Namespace:
    """A network that holds only what a test puts in it, and ends with the process that holds it."""

    def __init__(self, pid):
        self.pid = pid
        self.enter = ["nsenter", f"--net=/proc/{pid}/ns/net"]

    def run(self, *command, **options):
        return run(*self.enter, *command, **options)

    def socket(self, *kind):
        """A socket stays in the namespace where it was made, so a passing thread makes it there."""

        def make():
            with Path(f"/proc/{self.pid}/ns/net").open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
            made = socket.socket(*kind)
            made.settimeout(30)
            return made

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(make).result()

    def running(self, *command, **options):
        return running(*self.enter, *command, **options)


@contextmanager
def network_namespace():
    need_program("ip")
    command = [need_program("unshare"), "--net", "sh", "-c", "ip link set lo up && echo made && exec cat"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip(f"a network namespace cannot be made here: {holder.stderr.read().strip()}")
        yield Namespace(holder.pid)
