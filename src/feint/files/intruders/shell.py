"""Shell-command logs as KYPO writes them: a JSON record for each command, and a file for each person."""

from datetime import datetime
from sys import intern

from msgspec import Struct

from feint.files.traffic.clock import seconds
from feint.model.activity import Sighting


class Record(Struct, frozen=True, gc=False):
    cmd: str | None = None
    cmd_type: str = ""
    timestamp_str: datetime | None = None
    timestamp: datetime | None = None
    hostname: str = ""
    sandbox_id: str | int = ""


def sighting(record: Record, file: int = 0, *, person: str) -> Sighting | str:
    """The record's sighting, or the reason why it is none. Metasploit's commands gain the word `msf`."""
    time = record.timestamp_str or record.timestamp
    if record.cmd is None or time is None:
        return "no command or no time"
    source = intern(f"{person} (sandbox {record.sandbox_id})" if record.sandbox_id != "" else person)
    text = f"msf {record.cmd}" if record.cmd_type.startswith("msf") else record.cmd
    return Sighting(
        "shell", seconds(time), source, "command", text, source, intern(record.hostname), file=file
    )
