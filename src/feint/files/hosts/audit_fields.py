"""The encoded fields of audit records: quoted or hex text, and socket addresses."""

import functools
import posixpath
import socket

from feint.model.events import UNKNOWN_PROGRAM

_UNIX, _INET, _INET6 = 1, 2, 10  # Linux's numbers, whatever machine reads the log.


def _decode_text(field: str) -> str:
    """Bytes that are not UTF-8 are spelt as `\\xNN`."""
    if field[0] == '"':
        return field[1:-1]
    return "" if field == "(null)" else _from_hex(field).decode(errors="backslashreplace")


def _from_hex(field: str) -> bytes:
    return bytes.fromhex(field[: len(field) & ~1])


@functools.lru_cache(1 << 14)
def decode_program(field: str) -> str:
    return _decode_text(field).removesuffix(" (deleted)") or UNKNOWN_PROGRAM


@functools.lru_cache(1 << 16)
def decode_path(field: str, folder: str) -> str:
    """The path, taken from `folder` if it is relative. Empty if the record names none."""
    name = _decode_text(field)
    return name and posixpath.normpath(posixpath.join(folder, name)).replace("//", "/")


@functools.lru_cache(1 << 14)
def decode_socket_address(field: str | None) -> tuple[str, int | None]:
    """An IP address and its port, a Unix socket's name and None, or else an empty name and None."""
    data = _from_hex(field) if field and field.isalnum() else b""
    family = sum(data[:2])  # In either byte order, one of the two is zero.
    port = int.from_bytes(data[2:4], "big")
    if family == _INET and len(data) >= 8:
        return socket.inet_ntop(socket.AF_INET, data[4:8]), port
    if family == _INET6 and len(data) >= 24:
        return socket.inet_ntop(socket.AF_INET6, data[8:24]), port
    if family == _UNIX and data[2:].strip(b"\0"):
        name = data[2:] if data[2] else b"@" + data[3:]
        return name.partition(b"\0")[0].decode(errors="backslashreplace"), None
    return "", None
