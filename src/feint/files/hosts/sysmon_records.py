"""Sysmon's events from JSON lines (flat, Winlogbeat's or evtx_dump's), EVTX or XML."""

import codecs
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgspec
from msgspec import Struct, field

from feint.errors import InputError
from feint.files.json_lines import WRONG_FIELDS, json_records
from feint.files.lines import CUT_OFF, text_blocks
from feint.files.sources import open_bytes

_PROLOG = re.compile(r"\s*<\?xml[^>]*>")


class SysmonEvent(Struct, rename="pascal", gc=False):
    """The fields that flows are made from, under the names that Sysmon and its shippers give them."""

    event_id: int = field(name="EventID", default=0)
    timestamp: str = field(name="@timestamp", default="")
    time_created: str = ""
    utc_time: str = ""
    channel: str = "Sysmon"
    hostname: str = ""
    computer: str = ""
    image: str = ""
    process_guid: str = ""
    process_id: int = 0
    parent_image: str = ""
    parent_process_guid: str = ""
    parent_process_id: int = 0
    source_image: str = ""
    source_process_guid: str = ""
    source_access_guid: str = field(name="SourceProcessGUID", default="")
    source_process_id: int = 0
    target_image: str = ""
    target_process_guid: str = ""
    target_access_guid: str = field(name="TargetProcessGUID", default="")
    target_process_id: int = 0
    granted_access: str | int = 0
    image_loaded: str = ""
    target_filename: str = ""
    target_object: str = ""
    pipe_name: str = ""
    device: str = ""
    initiated: bool = True
    source_ip: str = ""
    source_port: int = 0
    destination_ip: str = ""
    destination_port: int = 0
    winlog: dict[str, Any] | None = field(name="winlog", default=None)
    event: dict[str, Any] | None = None

    def time_us(self) -> int | None:
        """When the event was logged. `UtcTime` comes last: its clock can be days out within one log."""
        for text in filter(None, (self.timestamp, self.time_created, self.utc_time)):
            try:
                time = datetime.fromisoformat(text)
            except ValueError:
                continue
            return round((time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp() * 1e6)
        return None


def json_events(path: Path, skipped: Counter[str]) -> Iterator[SysmonEvent]:
    decode = msgspec.json.Decoder(SysmonEvent, strict=False).decode
    for _, text in json_records(path, skipped, msgspec.Raw):
        try:
            record = decode(text)
        except (msgspec.ValidationError, UnicodeDecodeError):  # Exports from tables fill gaps with null.
            yield from _convert({}, msgspec.json.decode(bytes(text).decode(errors="replace")), skipped)
            continue
        if winlog := record.winlog:
            header = {"EventID": winlog.get("event_id"), "Computer": winlog.get("computer_name")}
            header |= {"Channel": winlog.get("channel"), "@timestamp": record.timestamp}
            yield from _convert(header, winlog.get("event_data"), skipped)
        elif record.event:
            yield from _convert_rendered(record.event, skipped)
        else:
            yield record


def evtx_events(path: Path, skipped: Counter[str]) -> Iterator[SysmonEvent]:
    from evtx import PyEvtxParser

    with open_bytes(path) as stream, warnings.catch_warnings(record=True) as damage:
        warnings.simplefilter("always")
        try:
            records: Any = PyEvtxParser(stream, skip_errors=True).records_json()
            for record in records:
                yield from _convert_rendered(msgspec.json.decode(record["data"]).get("Event"), skipped)
        except (OSError, RuntimeError) as error:
            raise InputError(f"the EVTX data is damaged: {str(error).splitlines()[0]}", path) from error
    skipped["damaged EVTX record or chunk"] += len(damage)


def xml_events(path: Path, skipped: Counter[str]) -> Iterator[SysmonEvent]:
    """`wevtutil` writes events with no root, so all are wrapped in one. That also rules out any DOCTYPE."""
    parser: Any = ElementTree.XMLPullParser(["end"])
    parser.feed("<log>")
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    with open_bytes(path) as stream:
        try:
            for number, block in enumerate(text_blocks(stream, skipped)):
                text = decode(block) if number else _PROLOG.sub("", decode(block), 1)
                for start in range(0, len(text), 1 << 16):
                    parser.feed(text[start : start + (1 << 16)])
                    for _, element in parser.read_events():
                        if element.tag.rpartition("}")[2] == "Event":
                            yield from _convert_element(element, skipped)
                            element.clear()
        except ElementTree.ParseError as error:
            cause = str(error).partition(": line")[0]
            raise InputError(f"the XML is broken: {cause}", path, error.position[0]) from error
    try:
        parser.feed("</log>")
        parser.close()
    except ElementTree.ParseError:
        skipped[CUT_OFF] += 1


def _convert_element(event: ElementTree.Element, skipped: Counter[str]) -> Iterator[SysmonEvent]:
    header = {
        part.tag.rpartition("}")[2]: part.get("SystemTime", part.text)
        for part in event.iterfind("{*}System/*")
    }
    data = {item.get("Name", ""): item.text for item in event.iterfind("{*}EventData/{*}Data")}
    return _convert(header, data, skipped)


def _convert_rendered(event: Any, skipped: Counter[str]) -> Iterator[SysmonEvent]:
    """From the JSON that the `evtx` library makes of an event's XML."""
    try:
        system = event["System"]
        header = {name: system.get(name) for name in ("EventID", "Channel", "Computer")}
        header["TimeCreated"] = system["TimeCreated"]["#attributes"]["SystemTime"]
    except (AttributeError, KeyError, TypeError):
        skipped[WRONG_FIELDS] += 1
    else:
        yield from _convert(header, event.get("EventData"), skipped)


def _convert(header: dict[str, Any], data: Any, skipped: Counter[str]) -> Iterator[SysmonEvent]:
    try:
        fields = {
            name: value for name, value in ((data or {}) | header).items() if value not in (None, "", "-")
        }
        event = msgspec.convert(fields, SysmonEvent, strict=False)
    except (msgspec.ValidationError, TypeError):
        skipped[WRONG_FIELDS] += 1
    else:
        yield event
