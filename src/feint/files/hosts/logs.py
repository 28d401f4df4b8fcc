"""Any mix of audit logs, each told by its content."""

import re
from collections import Counter
from pathlib import Path

from feint.errors import InputError
from feint.files.hosts.cdm import read_cdm
from feint.files.hosts.recorder import Recorder
from feint.files.hosts.sysmon import READERS, read_sysmon
from feint.files.lines import text_blocks
from feint.files.sources import Sources, expand, open_bytes
from feint.model.events import Events
from feint.text import count

_SIGNS = {
    "Sysmon EVTX": rb"\AElfFile\0",
    "Sysmon XML": rb"\A\s*<(?s:.*?)Events?\b",
    "auditd": rb"(?m)^(?:node=\S+ )?type=\S+ msg=audit\([\d.]+:\d+\)",
    "CDM": rb'"datum"\s*:',
    "Sysmon JSON": rb'"(?:EventID|winlog)"\s*:',
}
_INTERPRETED = re.compile(rb"type=\S+ msg=audit\(\d+[-/.]\d+[-/.]\d+ ")
_SAMPLE_BYTES = 1 << 20


def read_events(sources: Sources) -> Events:
    """The flows of auditd, Sysmon and CDM logs. Files of one kind are merged by time."""
    paths, recorder = expand(sources), Recorder()
    formats = {path: name for path in paths if (name := _format_of(path))}
    if not formats:
        raise InputError("is empty", paths[0])
    if of_auditd := [path for path, name in formats.items() if name == "auditd"]:
        from feint.files.hosts.auditd import read_auditd  # Polars is slow to import.

        read_auditd(of_auditd, recorder)
    read_sysmon({path: name for path, name in formats.items() if name in READERS}, recorder)
    read_cdm([path for path, name in formats.items() if name == "CDM"], recorder)
    events = recorder.finish(tuple(sorted(set(formats.values()))))
    if not len(events.flows):
        reasons = "; ".join(f"{reason}: {number:,}" for reason, number in events.summary.skipped.items())
        raise InputError(
            f"holds no information flow among {count(events.summary.events, 'event')}"
            + (f" ({reasons})" if reasons else "")
            + ". Log at least the starts of programs, and connections",
            paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more",
        )
    return events


def _format_of(path: Path) -> str | None:
    """None for an empty file, as a log is just after rotation."""
    if not path.is_file():
        raise InputError("is a pipe or a device, and a log is read twice; save it to a file", path)
    with open_bytes(path) as stream:
        start = next(text_blocks(stream, Counter()), b"")[:_SAMPLE_BYTES]
    for name, sign in _SIGNS.items():
        if re.search(sign, start):
            return name
    if _INTERPRETED.search(start):
        raise InputError(
            "this is the output of `ausearch -i`, which loses quoting; use `ausearch --raw`", path
        )
    if start.strip():
        raise InputError(
            "this is not an auditd log, a Sysmon log (JSON, EVTX or XML) or a CDM trace in JSON", path
        )
    return None
