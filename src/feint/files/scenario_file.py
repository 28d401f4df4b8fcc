"""A scenario of rooms, devices, services, rules, passwords and files, in YAML or JSON."""

import json
import re
from pathlib import Path

import msgspec

from feint.errors import InputError
from feint.files.networks.documents import line_of, load_yaml, place_in
from feint.files.sources import open_bytes, read_text
from feint.model.premises import Premises

MULTI_DOMAIN = Path(__file__).with_name("multi-domain.yaml")
_LIMIT_BYTES = 1 << 20
_ROOMS_KEY = re.compile(r'^rooms\s*:|"rooms"\s*:', re.MULTILINE)


def holds_premises(path: Path) -> bool:
    """No site file has the key `rooms`."""
    with open_bytes(path) as stream:
        start = stream.read(_LIMIT_BYTES)
    return bool(_ROOMS_KEY.search(start.decode(json.detect_encoding(start), errors="ignore")))


def read_premises(path: Path) -> Premises:
    text = read_text(path, _LIMIT_BYTES)
    documents = load_yaml(text, path)
    if len(documents) != 1:
        raise InputError(f"a scenario is one document, and this file holds {len(documents)}", path)
    try:
        return msgspec.convert(documents[0], Premises, strict=False)
    except msgspec.ValidationError as error:
        cause, place = place_in(str(error))
        raise InputError(cause, path, line_of(text, [0, *place]) if place else None) from error
