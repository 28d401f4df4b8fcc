"""A real Open vSwitch with a private database. Its datapath runs in a network namespace of its own."""

import os
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.deploy.processes import run, running, wait_for
from tests.support import ROOT, need_program

SCHEMA = ROOT / ".tools/openvswitch-switch/usr/share/openvswitch/vswitch.ovsschema"


@dataclass
class OpenVswitch:
    folder: Path

    @property
    def database(self):
        return f"unix:{self.folder}/db.sock"

    @property
    def environment(self):
        return os.environ | {f"OVS_{name}DIR": str(self.folder) for name in ("RUN", "LOG", "DB", "SYSCONF")}

    def vsctl(self, *arguments, wait=False):
        options = [f"--db={self.database}", "--timeout=60", *([] if wait else ["--no-wait"])]
        return run("ovs-vsctl", *options, *arguments).strip()

    def settings(self):
        """Each bridge's sFlow row as ovs-vsctl prints it, or None: in one read, as it may be swapped."""
        columns = "--columns=agent,external_ids,header,polling,sampling,targets"
        return {
            bridge: self.vsctl("--if-exists", columns, "list", "sFlow", bridge) or None
            for bridge in self.vsctl("list-br").split()
        }

    def datapath(self, namespace):
        command = ["ovs-vswitchd", self.database, "--disable-system"]
        return namespace.running(*command, log=self.folder / "switch.log", env=self.environment)


@contextmanager
def open_vswitch():
    need_program("ovs-vswitchd")
    with TemporaryDirectory() as folder:  # A socket's path must be short.
        switch = OpenVswitch(Path(folder))
        file, log = switch.folder / "conf.db", switch.folder / "database.log"
        run(need_program("ovsdb-tool"), "create", file, SCHEMA)
        with running("ovsdb-server", file, f"--remote=p{switch.database}", log=log, env=switch.environment):
            wait_for((switch.folder / "db.sock").exists, log)
            switch.vsctl("--retry", "init")
            yield switch
