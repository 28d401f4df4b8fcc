"""A trap plan's `plan.json`, or as little of one as `{"traps": ["/usr/bin/dash"]}`."""

from pathlib import Path

from feint.errors import InputError
from feint.files.hosts.syscalls import MACHINES
from feint.files.records import parse_json, to_record
from feint.files.sources import PathLike, read_text
from feint.model.trap_plan import TrapDeployment


def read_trap_deployment(source: PathLike) -> TrapDeployment:
    """From the file, or from the folder that `feint traps plan` wrote."""
    path = Path(source) / "plan.json" if Path(source).is_dir() else Path(source)
    data = parse_json(read_text(path), path)
    if not isinstance(data, dict) or "traps" not in data:
        raise InputError('this is not a trap plan: it has no "traps". `feint traps plan` writes one', path)
    plan = to_record(data, TrapDeployment, path)
    if plan.machine not in (None, *MACHINES):
        raise InputError(f'"{plan.machine}" is not one of {", ".join(MACHINES)}', path, "machine")
    return plan
