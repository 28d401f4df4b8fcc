"""The DARPA Transparent Computing Common Data Model, as JSON, with short or full type names."""

from collections import Counter
from pathlib import Path
from typing import Any

from msgspec import Struct

from feint.files.hosts.recorder import NO_FLOW, Recorder
from feint.files.json_lines import WRONG_FIELDS, json_records
from feint.model.events import UNKNOWN_PROGRAM, Kind, Operation

_INWARD = {"READ", "RECVFROM", "RECVMSG", "LOADLIBRARY", "MMAP"}
_OUTWARD = {
    **dict.fromkeys(("WRITE", "SENDTO", "SENDMSG"), Operation.WRITE),
    **dict.fromkeys(("FORK", "CLONE"), Operation.START),
    **dict.fromkeys(("UNLINK", "TRUNCATE", "MODIFY_FILE_ATTRIBUTES"), Operation.TOUCH),
}
_OTHERS = {"EXECUTE", "CONNECT", "ACCEPT", "RENAME", "LINK", "OPEN"}
# A socket's first use tells who called whom.
_FIRST_USE = {
    **dict.fromkeys(("CONNECT", "WRITE", "SENDTO", "SENDMSG"), Kind.OUTBOUND),
    **dict.fromkeys(("ACCEPT", "READ", "RECVFROM", "RECVMSG"), Kind.INBOUND),
}


class _Record(Struct):
    datum: dict[str, dict[str, Any]]


class _Event(Struct, gc=False):
    time_us: int
    type: str
    subject: str
    program: str
    objects: tuple[str, str]
    paths: tuple[str, str]
    peer: tuple[str, int] | None


def read_cdm(paths: list[Path], recorder: Recorder) -> None:
    trace, events = _Trace(recorder), []
    for path in paths:
        for _, record in json_records(path, recorder.skipped, _Record):
            try:
                ((kind, fields),) = record.datum.items()
                if (kind := kind.rpartition(".")[2]) == "Event":
                    events.append(_event(fields))
                else:
                    trace.declare(kind, fields)
                    recorder.skipped["describes an object, and is no event"] += 1
            except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
                recorder.skipped[WRONG_FIELDS] += 1
    events.sort(key=lambda event: event.time_us)
    recorder.cover([event.time_us for event in events])
    for event in events:  # Objects are often named, or given a peer, by one event among many.
        trace.learn_names(event)
    reasons = Counter(map(trace.record, events))
    recorder.used += reasons.pop("", 0)
    recorder.skipped.update(reasons)


def _value(field: Any) -> Any:
    """Avro's JSON wraps an optional value in an object that names its type."""
    return next(iter(field.values())) if isinstance(field, dict) and len(field) == 1 else field


def _text(field: Any) -> str:
    return str(_value(field) or "")


def _properties(fields: dict[str, Any]) -> dict[str, Any]:
    properties = fields.get("properties") or {}
    return properties.get("map", properties)


def _peer(address: Any, port: Any) -> tuple[str, int] | None:
    return (_text(address), int(_text(port))) if _text(address) and _text(port).isdigit() else None


def _event(fields: dict[str, Any]) -> _Event:
    properties, time_us = _properties(fields), int(fields["timestampNanos"]) // 1000
    if not 0 <= time_us < 2**62:
        raise ValueError
    return _Event(
        time_us=time_us,
        type=fields["type"].removeprefix("EVENT_"),
        subject=_text(fields.get("subject")),
        program=_text(properties.get("exec")),
        objects=(_text(fields.get("predicateObject")), _text(fields.get("predicateObject2"))),
        paths=(_text(fields.get("predicateObjectPath")), _text(fields.get("predicateObject2Path"))),
        peer=_peer(properties.get("address"), properties.get("port")),
    )


class _Trace:
    """Objects have UUIDs, which are never reused."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self._kinds: dict[str, Kind] = {}
        self._names: dict[str, str] = {}
        self._peers: dict[str, tuple[str, int]] = {}
        self._directions: dict[str, Kind] = {}
        self._same_as: dict[str, str] = {}  # A pipe's ends stand for the pipe, and a thread for its process.
        self._entities: dict[str, int] = {}

    def declare(self, kind: str, fields: dict[str, Any]) -> None:
        uuid = _text(fields.get("uuid"))
        known = _properties(fields) | _properties(fields.get("baseObject") or {})
        name = _text(known.get("path") or known.get("filename") or known.get("name"))
        if kind == "Subject":
            self._kinds[uuid], name = Kind.PROCESS, name or _text(fields.get("cmdLine")).partition(" ")[0]
            if fields.get("type") != "SUBJECT_PROCESS" and (parent := _text(fields.get("parentSubject"))):
                self._same_as[uuid] = self._same_as.get(parent, parent)
        elif kind == "FileObject" and "SOCKET" not in _text(fields.get("type")):
            self._kinds[uuid] = Kind.FILE
        elif peer := _peer(fields.get("remoteAddress"), fields.get("remotePort")):
            self._peers[uuid] = peer
        for end in ("sourceUUID", "sinkUUID", "uuid1", "uuid2"):
            if _text(fields.get(end)):
                self._same_as[_text(fields[end])] = uuid
        if name:
            self._names[uuid] = name

    def learn_names(self, event: _Event) -> None:
        for uuid, path in zip(event.objects, event.paths, strict=True):
            if path and path != "<unknown>":
                self._names.setdefault(uuid, path)
                self._kinds.setdefault(uuid, Kind.FILE)
        socket = event.objects[1] or event.objects[0]
        if event.peer and event.type in ("CONNECT", "ACCEPT"):
            self._peers[socket] = event.peer
        if socket in self._peers and event.type in _FIRST_USE:
            self._directions.setdefault(socket, _FIRST_USE[event.type])

    def _entity(self, uuid: str, program: str = "") -> int:
        uuid = self._same_as.get(uuid, uuid)
        if uuid not in self._entities:
            kind, name = self._kinds.get(uuid, Kind.CHANNEL), self._names.get(uuid)
            if program or kind == Kind.PROCESS:
                entity = self.recorder.entity(Kind.PROCESS, name or program or UNKNOWN_PROGRAM)
            elif uuid in self._peers:
                entity = self.recorder.peer(*self._peers[uuid], self._directions.get(uuid, Kind.OUTBOUND))
            else:
                entity = self.recorder.entity(kind, name or f"<unnamed {kind.name.lower()}>")
            self._entities[uuid] = entity
        return self._entities[uuid]

    def record(self, event: _Event) -> str:
        """Records the event's flows and returns nothing, or returns why it has none."""
        recorder, time_us = self.recorder, event.time_us
        if not event.subject:
            return NO_FLOW
        process = self._entity(event.subject, event.program or UNKNOWN_PROGRAM)
        if event.type == "EXECUTE":
            program = event.paths[0] or self._names.get(event.objects[0], UNKNOWN_PROGRAM)
            before, process = process, recorder.entity(Kind.PROCESS, program)
            self._entities[self._same_as.get(event.subject, event.subject)] = process
            recorder.flow((time_us, before, process, Operation.START))
        recorder.count(recorder.name(process))
        if not event.objects[0] or not (
            event.type in _INWARD or event.type in _OUTWARD or event.type in _OTHERS
        ):
            return NO_FLOW
        is_fork = _OUTWARD.get(event.type) == Operation.START
        other = self._entity(event.objects[0], recorder.name(process) if is_fork else "")
        if event.type in _OUTWARD:
            recorder.flow((time_us, process, other, _OUTWARD[event.type]))
        elif event.type == "CONNECT":
            recorder.connect(time_us, process, other)
        elif event.type == "ACCEPT":
            peer = self._entity(event.objects[1] or event.objects[0])
            recorder.flow((time_us, peer, process, Operation.CONNECT))
        elif event.type == "OPEN":
            recorder.flow((time_us, process, other, Operation.TOUCH))
        else:
            recorder.flow(
                (time_us, other, process, Operation.RUN if event.type == "EXECUTE" else Operation.READ)
            )
        if event.type in ("RENAME", "LINK") and event.paths[1]:
            renamed = recorder.entity(Kind.FILE, event.paths[1])
            self._entities[event.objects[1] or event.objects[0]] = renamed
            recorder.flow((time_us, process, renamed, Operation.WRITE))
        return ""
