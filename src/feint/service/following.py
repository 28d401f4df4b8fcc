"""Follows logs through rotation.

A file is known by its first line, not by its name or its inode. So it keeps its offset when it is
renamed, copied and truncated, or compressed, even while the service is down.
"""

import glob
import hashlib
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from feint.errors import InputError
from feint.files.lines import read_block
from feint.files.sources import open_bytes
from feint.service.state import State

BLOCK_BYTES = 1 << 20
MOST_OFFSETS = 10_000
ABANDONED_S = 60.0  # A line that has lacked its end for this long will never get it.

_MARK_BYTES = 4096
_FIRST_LINE = re.compile(rb"\s*+[^\n]+\n")
_UNREADABLE = (".bz2", ".xz", ".zst", ".lz4", ".zip")


class Piece(NamedTuple):
    """Whole lines, and the offset that follows them in the file known by `mark`."""

    path: Path
    lines: bytes
    mark: str
    end: int


class Follower:
    """Of the files that match `pattern`, and their rotations: NAME.1, NAME.2.gz, NAME-20270102."""

    def __init__(self, pattern: Path, state: State) -> None:
        self._pattern, self._state = pattern, state
        self._finished: dict[Path, tuple[tuple[int, int, int], str]] = {}

    @property
    def marks(self) -> set[str]:
        """Of the files that are there, and read to the end."""
        return {mark for _, mark in self._finished.values()}

    def pieces(self) -> Iterator[Piece]:
        """What is unread, oldest file first. `advance` past each before asking for the next."""
        files, refusal = self._files(), None
        self._finished = {path: done for path, done in self._finished.items() if path in files}
        for path in sorted(files, key=lambda path: files[path].st_mtime_ns):
            status = files[path]
            version = status.st_ino, status.st_size, status.st_mtime_ns
            if path not in self._finished or self._finished[path][0] != version:
                try:
                    yield from self._read(path, version, time.time() - status.st_mtime > ABANDONED_S)
                except (InputError, zlib.error) as error:
                    if path.exists():  # Or else it was rotated just now, and will be met by its new name.
                        refusal = error
        if refusal:
            raise refusal
        if not files and not glob.has_magic(str(self._pattern)):
            raise InputError("no such log yet, or its folder cannot be read", self._pattern)

    def advance(self, piece: Piece) -> None:
        """Call it in the transaction that stores what came of the lines."""
        self._state.run("REPLACE INTO offsets VALUES (?, ?)", piece.mark, piece.end)

    def _files(self) -> dict[Path, os.stat_result]:
        files = {}
        for ending in ("", "[.-][0-9]*", ".gz"):
            for path in map(Path, glob.glob(f"{self._pattern}{ending}")):  # noqa: PTH207
                with suppress(FileNotFoundError):
                    if path.is_file() and path.suffix not in _UNREADABLE:
                        files[path] = path.stat()
        return files

    def _read(self, path: Path, version: tuple[int, int, int], is_abandoned: bool) -> Iterator[Piece]:
        with open_bytes(path) as stream:
            first = read_block(stream, _MARK_BYTES)[0]
            if line := _FIRST_LINE.match(first):
                first = line[0]
            elif len(first) < _MARK_BYTES:
                return
            mark = hashlib.sha256(first).hexdigest()[:32]
            offset = self._state.value("SELECT bytes FROM offsets WHERE mark = ?", mark) or 0
            with suppress(EOFError):  # It is still being compressed.
                stream.seek(offset)
                rest = b""
                while block := rest + read_block(stream, BLOCK_BYTES - len(rest))[0]:
                    end = block.rfind(b"\n") + 1
                    if not end and len(block) < BLOCK_BYTES and not is_abandoned:
                        return
                    if not _still_begins_with(path, first):
                        return
                    lines, rest = (block[:end], block[end:]) if end else (block, b"")
                    offset += len(lines)
                    yield Piece(path, lines, mark, offset)
                self._finished[path] = version, mark


def _still_begins_with(path: Path, first: bytes) -> bool:
    """If not, it was truncated and written again as it was being read, and the bytes are another file's."""
    with open_bytes(path) as stream:
        return read_block(stream, len(first))[0] == first


def forget_offsets(state: State, present: set[str]) -> None:
    """Those of files that are long gone. The newest `MOST_OFFSETS` stay whatever became of their files."""
    old = state.run("SELECT mark FROM offsets ORDER BY rowid DESC LIMIT -1 OFFSET ?", MOST_OFFSETS)
    if gone := {mark for (mark,) in old} - present:
        with state.transaction():
            for mark in gone:
                state.run("DELETE FROM offsets WHERE mark = ?", mark)
