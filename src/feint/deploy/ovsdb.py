"""One OVSDB transaction (RFC 7047): all of its operations happen, or none."""

import json
import socket
from typing import Any
from urllib.parse import urlsplit

from feint.errors import FeintError, InputError

TIMEOUT_S = 20
REPLY_LIMIT_BYTES = 64 << 20


def transact(database: str, operations: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The result of each operation. `database` is `unix:PATH` or `tcp:ADDRESS:PORT`, as for ovs-vsctl."""
    request = {"id": 0, "method": "transact", "params": ["Open_vSwitch", *operations]}
    try:
        with _connect(database) as connection:
            connection.sendall(json.dumps(request).encode())
            reply = _receive(connection)
    except OSError as error:
        raise FeintError(f"{database}: no answer from the switch: {error.strerror or error}") from error
    for result in [reply, *(reply.get("result") or ())]:
        refusal = result and result.get("error")
        if refusal == "timed out":  # How a `wait` says that its condition is false.
            raise FeintError(f"{database}: the switch changed meanwhile. Nothing was applied; run again")
        if refusal:
            raise FeintError(f"{database}: the switch refused: {result.get('details') or refusal}")
    return reply["result"]


def members(value: Any) -> list[Any]:
    """The members of an OVSDB set, which is written bare when there is just one."""
    return value[1] if isinstance(value, list) and value[0] == "set" else [value]


def _connect(database: str) -> socket.socket:
    scheme, _, place = database.partition(":")
    if scheme == "tcp":
        try:
            remote = urlsplit(f"//{place}")
            if remote.hostname and remote.port:
                return socket.create_connection((remote.hostname, remote.port), TIMEOUT_S)
        except ValueError:
            pass
    elif scheme == "unix" or "/" in scheme:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(TIMEOUT_S)
        try:
            connection.connect(place if scheme == "unix" else database)
        except OSError:
            connection.close()
            raise
        return connection
    raise InputError(f'"{database}" is neither unix:PATH nor tcp:ADDRESS:PORT', "--ovsdb")


def _receive(connection: socket.socket) -> dict[str, Any]:
    """Messages have no framing: one ends where its JSON does."""
    data = b""
    while len(data) < REPLY_LIMIT_BYTES and (more := connection.recv(1 << 20)):
        data += more
        if not data.startswith(b"{"):
            break
        try:
            message = json.JSONDecoder().raw_decode(data.decode())[0]
        except ValueError:
            continue
        if message.get("id") == 0 and "result" in message:
            return message
        break
    raise OSError("what came back is not an OVSDB reply")
