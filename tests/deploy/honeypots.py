"""Real OpenCanary and Cowrie, started by an export's own script in a network namespace."""

import os
import shutil
import socket
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.deploy.processes import network_namespace, wait_for
from tests.support import ROOT, need_program

ACCOUNT = "nobody"
CLIENT = "10.1.2.1"


class Machine:
    """A network with one interface, and a folder that an unprivileged account can reach."""

    def __init__(self, network, folder):
        self.network, self.folder = network, folder

    @contextmanager
    def honeypot(self, program, decoy_folder, ready_at):
        twistd, library = self._environment(program), ROOT / ".tools" / program / "lib"
        start = 'mount --bind "$1" "$2" && shift 2 && exec sh "$@"'
        command = ["unshare", "--mount", "sh", "-c", start, "sh", library, twistd.parent.parent / "lib"]
        log = self.folder / f"{program}.out"
        with self.network.running(
            *command, decoy_folder / "start.sh", twistd, ACCOUNT, "eth0", log=log
        ) as started:
            try:
                wait_for(lambda: started.poll() is not None or set(ready_at) <= self.listening(), log, 60)
                assert started.poll() is None, log.read_text()
                yield
            finally:
                started.terminate()
                started.wait(30)

    def _environment(self, program):
        """The checkout may be closed to the account, so the installed library is mounted here."""
        installed, own = ROOT / ".tools" / program, self.folder / f"{program}-environment"
        if not (installed / "installed").exists():
            pytest.skip(f"{program} is not installed; run .ci/tools")
        if not own.exists():
            shutil.copytree(installed, own, symlinks=True, ignore=shutil.ignore_patterns("lib"))
            (own / "lib").mkdir()
            (own / "bin/twistd").write_text(
                f"#!{own}/bin/python\nfrom twisted.scripts.twistd import run\nrun()\n"
            )
        return own / "bin/twistd"

    def listening(self):
        places = (line.split()[3].rpartition(":") for line in self.network.run("ss", "-Hltn").splitlines())
        return {(address.strip("[]"), int(port)) for address, _, port in places}

    def ask(self, address, port, request=b""):
        """What a client first hears or, if it sends a request, all of the reply."""
        with self.network.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as client:
            client.connect((address, port))
            client.sendall(request)
            with client.makefile("rb") as reply:
                return (reply.read() if request else reply.readline()).decode(errors="replace").strip()


@contextmanager
def machine():
    need_program("nft")
    if os.getuid():
        pytest.skip("an export's start script drops root's privileges, so it must start with them")
    with network_namespace() as network, TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        network.run("ip", "link", "add", "eth0", "up", "type", "veth", "peer", "eth1")
        network.run("ip", "link", "set", "eth1", "up")
        network.run("ip", "address", "add", f"{CLIENT}/24", "dev", "eth0")
        yield Machine(network, Path(folder))
