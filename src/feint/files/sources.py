"""From what a user names (files, folders, globs, gzip) to bytes and text."""

import glob
import gzip
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias, cast

from feint.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
Sources: TypeAlias = PathLike | Iterable[PathLike]

WHOLE_FILE_LIMIT_BYTES = 512 << 20


def expand(sources: Sources) -> list[Path]:
    """Each file named, once, in the order given; a folder's or a glob's files are sorted by name."""
    found: dict[Path, Path] = {}
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        path = Path(source).expanduser()
        matches = [path] if path.exists() else map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
        files = [file for match in matches for file in _files_under(match)]
        if not files:
            raise InputError("the folder holds no file" if path.is_dir() else "no such file", source)
        for file in files:
            found.setdefault(file.resolve(), file)
    if not found:
        raise InputError("no file was given")
    return list(found.values())


def _files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A stream of the file's bytes, unpacked if it is gzipped. A failure to read is an `InputError`.

    A gzip stream that is cut off raises `EOFError` from `read`: catch it to keep what came before.
    """
    try:
        raw = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from error
    try:
        with raw:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip data is cut off or damaged ({error})", path) from error


def read_bytes(path: Path, limit_bytes: int = WHOLE_FILE_LIMIT_BYTES) -> bytes:
    """The whole file, for formats that cannot be streamed."""
    with open_bytes(path) as stream:
        data = stream.read(limit_bytes + 1)
    if len(data) > limit_bytes:
        raise InputError(f"is over the limit of {limit_bytes >> 20} MiB, once unpacked", path)
    return data


def decode(data: bytes, path: Path) -> str:
    """Unicode text, with or without a byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8 text; save the file as UTF-8", path, line) from error


def read_text(path: Path, limit_bytes: int = WHOLE_FILE_LIMIT_BYTES) -> str:
    return decode(read_bytes(path, limit_bytes), path)
