"""Tells each log's format from its first records, and streams its sightings."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from feint.files.intruders import cowrie, opencanary, shell, suricata
from feint.files.json_lines import stream_json_records
from feint.files.lines import text_blocks, whole_lines
from feint.files.sources import Sources
from feint.files.traffic import eve
from feint.files.traffic.inputs import Inputs, Opened
from feint.files.traffic.ledger import Ledger
from feint.model.activity import Sighting
from feint.parallel import Cluster

_FORMATS = (
    "a JSON log of Cowrie, OpenCanary, Suricata (EVE) or shell commands, nor a shell history with times"
)
_TELLING_KEY = re.compile(r'[{,]\s*\\?"(eventid|logtype|event_type|cmd|cmd_type)\\?"\s*:')


def read_sightings(sources: Sources, ledger: Ledger, cluster: Cluster = None) -> Iterator[Sighting]:
    """Of logs in any mix. Each record that gives none is counted in `ledger.skipped`."""
    inputs = Inputs(sources, ledger)
    folder = os.path.commonpath([path.absolute().parent for path in inputs.paths])
    return inputs.read(partial(_sightings, Path.cwd(), folder), _FORMATS, cluster)


def _sightings(working_folder: Path, folder: str, file: Opened) -> Iterator[Sighting] | None:
    path, place, head, stream, ledger = file
    text = head.decode(json.detect_encoding(head), "replace")
    key = "history" if shell.TIMED_HISTORY.search(text) else next(iter(_TELLING_KEY.findall(text)), None)
    if key is None:
        return None
    person = str((working_folder / path).relative_to(folder)).removesuffix(".gz")
    return _counting_others(_records(key, stream, path, ledger, place, person), ledger)


def _counting_others(records: Iterator[Sighting | str], ledger: Ledger) -> Iterator[Sighting]:
    for found in records:
        if isinstance(found, str):
            ledger.skipped[found] += 1
        else:
            yield found


def _records(
    key: str, stream: IO[bytes], path: Path, ledger: Ledger, file: int, person: str
) -> Iterator[Sighting | str]:
    if key == "history":
        blocks = whole_lines(text_blocks(stream, ledger.skipped), path)
        lines = (line.decode(errors="replace") for _, block in blocks for line in block.splitlines())
        return shell.history_sightings(lines, file, person=person)
    if key == "event_type":
        return (suricata.sighting(event, file) for _, event in eve.events(stream, path, ledger))
    if key in ("cmd", "cmd_type"):
        commands = stream_json_records(stream, path, ledger.skipped, shell.Record)
        return (shell.sighting(record, file, person=person) for _, record in commands)
    honeypot = cowrie if key == "eventid" else opencanary
    records = stream_json_records(stream, path, ledger.skipped, honeypot.Record)
    return (honeypot.sighting(record, file) for _, record in records)
