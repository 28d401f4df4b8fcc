"""The files of one run: opened so that their format can be told first, even from a pipe."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from feint.errors import InputError
from feint.files.lines import read_block
from feint.files.sources import Sources, expand, open_bytes
from feint.files.traffic.ledger import Ledger
from feint.text import count, listing

PCAP_MAGICS = (0xA1B2C3D4, 0xA1B23C4D, 0xA1B2CD34)  # Microseconds, nanoseconds, Kuznetzov's longer records.
PCAPNG_MAGIC = 0x0A0D0D0A

_HEAD_BYTES = 1 << 17


def is_capture(head: bytes) -> bool:
    return any(int.from_bytes(head[:4], order) in (*PCAP_MAGICS, PCAPNG_MAGIC) for order in ("big", "little"))


class Inputs:
    """`-` is standard input. A file in another format is refused if named, and passed over in a folder."""

    def __init__(self, sources: Sources, ledger: Ledger) -> None:
        given = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
        self.named = [
            Path("/dev/stdin" if source == "-" or source == Path("-") else source) for source in given
        ]
        self._ledger = ledger
        self.paths = expand(self.named)

    @contextmanager
    def open(self, path: Path) -> Iterator[tuple[bytes, IO[bytes]]]:
        """The file's first bytes, and a stream of the whole of it."""
        with open_bytes(path) as stream:
            head, cut = read_block(stream, _HEAD_BYTES)
            if path.is_file():
                stream.seek(0)
                yield head, stream
            else:
                yield head, io.BufferedReader(_Rewound(head, stream, cut))

    def pass_over(self, path: Path, head: bytes, wanted: str) -> None:
        cause = f"is not {wanted}" if head.strip() else "is empty"
        if len(self.paths) == 1 or (head and path in self.named):
            raise InputError(cause, path)
        self._ledger.note(f"{path}: passed over, as it {cause}")

    def require_some_used(self) -> None:
        tally = self._ledger.tally
        if not tally.used:
            reasons = [f"{reason}: {amount:,}" for reason, amount in tally.skipped.items()]
            cause = f"none of {count(tally.read, 'record')} can be used" if tally.read else "holds no traffic"
            cause += f" ({'; '.join(reasons)})" if reasons else ""
            raise InputError(
                ". ".join([cause, *self._ledger.notes[:2]]), listing(list(map(str, self.paths)), 3)
            )


class _Rewound(io.RawIOBase):
    """A pipe with its first bytes put back."""

    def __init__(self, head: bytes, rest: Any, cut: bool) -> None:
        self._head, self._rest, self._cut = io.BytesIO(head), rest, cut

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._head.readinto(buffer):
            return size
        if self._cut:
            raise EOFError
        return self._rest.readinto1(buffer)
