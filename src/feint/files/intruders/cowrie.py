"""Cowrie's JSON log. User names, passwords and `message`, which quotes both, are never decoded."""

from datetime import datetime
from sys import intern

from msgspec import Struct

from feint.files.traffic.clock import seconds
from feint.model.activity import Sighting

_SERVED_PORTS = {2222: 22, 2223: 23}  # Cowrie's defaults, to which a firewall sends the usual ports.
_CLIENT_LETTERS = 80
# These restate another event, or tell of Cowrie's own work.
_BOOKKEEPING = (
    *("cowrie.log.", "cowrie.session.params", "cowrie.session.input", "cowrie.session.file_download"),
    *("cowrie.client.kex", "cowrie.client.size", "cowrie.client.var", "cowrie.client.fingerprint"),
    *("cowrie.command.failed", "cowrie.command.success", "cowrie.command.chpasswd", "cowrie.telnet.option"),
    *("cowrie.direct-tcpip.data", "cowrie.direct-tcpip.ja4", "cowrie.proxy.", "cowrie.session.closed"),
    *("cowrie.virustotal.", "cowrie.reversedns.", "cowrie.greynoise.", "cowrie.abuseipdb."),
)


class Record(Struct, frozen=True, gc=False):
    eventid: str
    timestamp: datetime
    session: str
    src_ip: str
    sensor: str = ""
    dst_ip: str | None = None
    dst_port: int | None = None
    input: str = ""
    version: str = ""


def sighting(record: Record, file: int = 0) -> Sighting | str:
    """The record's sighting, or the reason why it is none."""
    event = record.eventid
    if event.startswith(_BOOKKEEPING):
        return "not an action"
    time_s, source = seconds(record.timestamp), intern(record.src_ip)
    session = intern(f"{record.sensor}/{record.session}")
    if event == "cowrie.command.input":
        return Sighting("cowrie", time_s, source, "command", record.input, session, file=file)
    target, port = "", 0
    if event == "cowrie.session.connect":  # In other events, these fields say where a tunnel leads.
        target, port = intern(record.dst_ip or record.sensor), record.dst_port or 0
        port = _SERVED_PORTS.get(port, port)
    client = intern(record.version.removeprefix("b'").strip("'")[:_CLIENT_LETTERS])
    return Sighting("cowrie", time_s, source, "event", intern(event), session, target, port, client, 0, file)
