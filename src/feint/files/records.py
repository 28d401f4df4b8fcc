"""Feint's own JSON: results for scripts, and stored files that carry a format version."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from feint.errors import InputError
from feint.files.sources import read_text

SCHEMA_VERSION = 1

T = TypeVar("T")


def to_json(record: object) -> bytes:
    """One indented object, `schema_version` first, from a struct, a dataclass or a dict."""
    fields = {"schema_version": SCHEMA_VERSION} | msgspec.to_builtins(record, enc_hook=_plain)
    return msgspec.json.format(msgspec.json.encode(fields), indent=1) + b"\n"


def _plain(value: Any) -> object:
    if isinstance(value, Path):
        return str(value)
    return value.tolist()  # NumPy's arrays and scalars.


def parse_json(text: str, path: Path) -> Any:
    """Plain data, or an error that names the line."""
    try:
        return msgspec.json.decode(text)
    except RecursionError as error:
        raise InputError("the JSON is nested too deeply", path) from error
    except msgspec.DecodeError as error:
        data = text.encode()
        found = re.search(r" \(byte (\d+)\)", str(error))
        offset = int(found[1]) if found else len(data)
        cause = str(error).replace(found[0], "") if found else str(error)
        if "truncated" in cause:
            cause = "the JSON is cut off"
        elif data[offset:].lstrip(b"-").startswith((b"NaN", b"Infinity")):
            cause = "NaN and Infinity are not allowed; write a finite number"
        raise InputError(cause, path, data.count(b"\n", 0, offset) + 1) from error


def to_record(data: object, kind: type[T], path: Path) -> T:
    """Plain data checked against the type `kind`."""
    version = data.get("schema_version", SCHEMA_VERSION) if isinstance(data, dict) else SCHEMA_VERSION
    if version != SCHEMA_VERSION:
        raise InputError(f"has format version {version}; this Feint reads {SCHEMA_VERSION}. Upgrade it", path)
    try:
        return msgspec.convert(data, kind, str_keys=True)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        raise InputError(cause, path, place.strip("`$.") or None) from error


def read_record(path: Path, kind: type[T]) -> T:
    return to_record(parse_json(read_text(path), path), kind, path)
