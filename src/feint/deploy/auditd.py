"""A trap plan as a file for /etc/audit/rules.d. It only adds rules, and Feint never loads it."""

import json
import re
from collections.abc import Iterable, Iterator

from feint.files.hosts.syscalls import calls_of
from feint.model.trap_plan import TrapDeployment

FILE_NAME = "90-feint-traps.rules"

_LINEAGE = "execve execveat fork vfork clone clone3 connect accept accept4"
_LINEAGE_SOCKETCALLS = (3, 5, 18)  # connect, accept and accept4, where one call stands for them all.
_FLOWS = (
    "exit_group open openat openat2 creat truncate rename renameat renameat2 link linkat unlink unlinkat "
    "chmod fchmodat bind ptrace process_vm_readv process_vm_writev"
)
_TRANSFERS = (
    "read readv preadv write writev pwritev sendfile splice copy_file_range sendto sendmsg sendmmsg "
    "recvfrom recvmsg recvmmsg close socket dup dup2 dup3 fcntl pipe pipe2 socketpair"
)
_ALSO_RUNS = {"x86_64": "i386"}  # A 32-bit program must not slip past the rules.
_LONGEST_NAME_BYTES = 4095


def why_unnameable(name: str) -> str | None:
    """Why no audit rule can hold this name. A space is no reason: auditctl reads it after a backslash."""
    if not name.startswith("/") or name.endswith("/"):
        return "it is not a file's absolute path"
    if not name.isprintable() or "\\" in name:
        return "it holds a control character, a backslash or bytes that are not UTF-8"
    if re.search(r"[!<>&]=", name):
        return "libaudit would read part of it as a comparison"
    if len(name.encode()) + name.count(" ") > _LONGEST_NAME_BYTES:
        return "it is too long"
    return None


def auditd_rules(plan: TrapDeployment) -> str:
    """Names for which `why_unnameable` gives a reason are listed in comments, and get no rule."""
    machine = plan.machine or "x86_64"
    tables = {"b32" if machine in ("i386", "arm") else "b64": calls_of(machine)}
    if machine in _ALSO_RUNS:
        tables["b32"] = calls_of(_ALSO_RUNS[machine])

    def starts(calls: str) -> list[str]:
        return [
            f"-a always,exit -F arch={arch} -S {','.join(call for call in calls.split() if call in table)}"
            for arch, table in tables.items()
        ]

    flows = starts(f"{_FLOWS} {_TRANSFERS}" if plan.logs_transfers else _FLOWS)
    uses = [f"-a always,exit -F arch={arch}" for arch in tables]
    lines = [
        f"# Feint's traps, for {machine}. These rules only log: `feint traps replay` raises the alerts.",
        "\n# Every start and connection, which is how taint is followed from an entry to a trap.",
        *(f"{start} -k feint-trail" for start in starts(_LINEAGE)),
        *(
            f"-a always,exit -F arch={arch} -S socketcall -F a0={call} -k feint-trail"
            for arch, table in tables.items()
            for call in _LINEAGE_SOCKETCALLS
            if "socketcall" in table
        ),
        "\n# Trapped programs.",
        *_for_each(plan.trapped_programs, flows, "-F exe={} -k feint-trap"),
        "\n# Trapped files, and the trapped programs' own.",
        *_for_each(dict.fromkeys(plan.traps), uses, "-F path={} -F perm=rwa -k feint-trap"),
        "\n# Programs that hand taint to a trap by file, pipe or memory.",
        *_for_each((feeder.name for feeder in plan.feeders), flows, "-F exe={} -k feint-trail"),
    ]
    return "\n".join(lines) + "\n"


def _for_each(names: Iterable[str], starts: list[str], ending: str) -> Iterator[str]:
    for name in names:
        if reason := why_unnameable(name):
            yield f"# NO RULE for {json.dumps(name[:200])}: {reason}."
        else:
            yield from (start + " " + ending.format(name.replace(" ", "\\ ")) for start in starts)
