"""A trained detector as JSON, with its weights in base 64. Reading one runs no code."""

from pathlib import Path

from feint.errors import InputError
from feint.files.records import parse_json, to_record
from feint.files.sources import PathLike, decode, read_bytes
from feint.model.detector import Detector

_LIMIT_BYTES = 64 << 20


def read_detector(source: PathLike) -> Detector:
    path = Path(source)
    data = read_bytes(path, _LIMIT_BYTES)
    if b'"feint-detector"' not in data:
        raise InputError("is not a model that `feint detector train` wrote", path)
    return to_record(parse_json(decode(data, path), path), Detector, path)
