"""NetFlow's and IPFIX's data records: how a template lays them out, and what their fields mean.

Fields go by their numbers in IANA's list of IPFIX information elements.
"""

import struct
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from feint.files.traffic.addresses import address_text
from feint.files.traffic.compiled import Records
from feint.files.traffic.one_way import packet_table
from feint.files.traffic.packets import ETHERNET, FRAME, IPV4_PREFIX, RAW_IP, USED, count_skipped, dissect
from feint.model.flows import ICMP, ICMPV6, TCP

VARIABLE = 0xFFFF
REVERSE = (
    29305 << 16
)  # An enterprise's fields are numbered from its number times 2^16. RFC 5103 has this one.

# Each column comes from the first of these fields that a template has.
_COLUMNS = {
    "src_port": (7, 180, 182),
    "dst_port": (11, 181, 183),
    "protocol": (4,),
    "fwd_packets": (2, 298, 86, 24),
    "fwd_bytes": (1, 231, 85, 23),
    "fwd_flags": (6,),
    "bwd_packets": (REVERSE | 2, 299, REVERSE | 86),
    "bwd_bytes": (REVERSE | 1, 232, REVERSE | 85),
    "bwd_flags": (REVERSE | 6,),
}
_MASKS = {"src_port": 0xFFFF, "dst_port": 0xFFFF, "protocol": 0xFF, "fwd_flags": 0xFF, "bwd_flags": 0xFF}
_SRC_V4, _DST_V4, _SRC_V6, _DST_V6 = 8, 12, 27, 28
_ICMP_TYPE, _ICMP_TYPE_AND_CODE = (176, 178), (32, 139)
_SAMPLER, _INTERVAL = (48, 302), (34, 50)
_TAKEN, _PASSED, _SAMPLE_SIZE, _POPULATION, _PROBABILITY = 305, 306, 309, 310, 311
# The start's field and the end's, by the kind of clock.
_SECONDS, _MILLISECONDS, _NTP_US, _NTP_NS = (150, 151), (152, 153), (154, 155), (156, 157)
_BEFORE_EXPORT_US, _UPTIME_MS, _BOOT_MS, _OBSERVED_MS = (158, 159), (22, 21), 160, 323
_NTP_TO_1970_S = 2_208_988_800
# A sampled packet's first bytes, with their link type; and two fields that hold its length.
_SECTIONS, _FRAME_BYTES, _SECTION_BYTES = {315: ETHERNET, 313: RAW_IP}, 312, -1
_KEPT_SECTION_BYTES = 256


class Template:
    """Records are kept at one width, so that each field is a column of a byte matrix."""

    def __init__(self, fields: Iterable[tuple[int, int]], is_options: bool = False) -> None:
        self.fields, self.is_options = tuple(fields), is_options
        self.least_bytes = sum(1 if size == VARIABLE else size for _, size in self.fields)
        self._is_fixed = all(size != VARIABLE for _, size in self.fields)
        self.places: dict[int, slice] = {}
        self.width = 0
        for number, size in self.fields:
            if size != VARIABLE:
                self._place(number, size)
            elif number in _SECTIONS and number not in self.places:
                self._place(_SECTION_BYTES, 2)
                self._place(number, _KEPT_SECTION_BYTES)

    def _place(self, number: int, size: int) -> None:
        if size:
            self.places.setdefault(number, slice(self.width, self.width + size))
        self.width += size

    def records(self, body: bytes) -> tuple[int, bytes]:
        """How many whole records a set has, and those records at `width` bytes each."""
        if self._is_fixed:
            return len(body) // self.width, body[: len(body) - len(body) % self.width]
        records, at = [], 0
        while len(body) - at >= self.least_bytes:
            record = b""
            for number, size in self.fields:
                if size != VARIABLE:
                    record += body[at : at + size]
                else:
                    size, at = int.from_bytes(body[at : at + 1]), at + 1
                    if size == 255:
                        size, at = int.from_bytes(body[at : at + 2]), at + 2
                    if number in _SECTIONS and self.places[number].start == len(record) + 2:
                        kept = min(size, _KEPT_SECTION_BYTES)
                        record += struct.pack(f">H{_KEPT_SECTION_BYTES}s", kept, body[at : at + kept])
                at += size
            if at <= len(body):
                records.append(record)
        return len(records), b"".join(records)


class Fields:
    """Many records of one template."""

    def __init__(self, template: Template, amount: int, records: bytes | bytearray) -> None:
        self._places = template.places
        self._matrix = np.frombuffer(bytearray(records), np.uint8).reshape(amount, template.width)

    def _first(self, *numbers: int) -> Any:
        """The first of these fields that the template has, as whole numbers; or None."""
        place = next((self._places[number] for number in numbers if number in self._places), None)
        return None if place is None else _big_endian(self._matrix[:, place][:, -8:])

    def samplers(self) -> Records:
        """Which of the exporter's samplers each record is from or about; -1 if it does not say."""
        samplers = self._first(*_SAMPLER)
        return np.full(len(self._matrix), -1) if samplers is None else samplers.view(np.int64)

    def rates(self) -> Records:
        """N of "1 in N", in any of the four ways that it is stated; NaN where it is not."""
        with np.errstate(all="ignore"):
            if (taken := self._first(_TAKEN)) is not None:
                passed = self._first(_PASSED)
                rates = taken * 1.0 if passed is None else 1 + passed / taken
            elif self._places.keys() >= {_SAMPLE_SIZE, _POPULATION}:
                rates = self._first(_POPULATION) / self._first(_SAMPLE_SIZE)
            elif (interval := self._first(*_INTERVAL)) is not None:
                rates = interval * 1.0
            elif (place := self._places.get(_PROBABILITY)) and place.stop - place.start in (4, 8):
                rates = 1 / self._matrix[:, place].copy().view(f">f{place.stop - place.start}")[:, 0].astype(
                    float
                )
            else:
                rates = np.zeros(len(self._matrix))
            return np.where((rates >= 1) & (rates <= 2**32), rates, np.nan)

    def table(self, export_s: Records, uptime_ms: Records, skipped: Counter[str]) -> pl.DataFrame:
        """A row for each record that describes IP traffic, with its place among them all in `index`."""
        start_s, end_s = (self._times_s(end, export_s, uptime_ms) for end in (0, 1))
        src, dst = self._address(_SRC_V4, _SRC_V6), self._address(_DST_V4, _DST_V6)
        if src is not None and dst is not None:
            table, usable = self._flows(src, dst), np.ones(len(self._matrix), bool)
        elif sections := self._places.keys() & _SECTIONS.keys():
            packets = self._packets(max(sections))
            count_skipped(packets, skipped)
            table, usable = packet_table(packets), packets["fate"] == USED
        else:
            skipped["not IP"] += len(self._matrix)
            return pl.DataFrame(schema={"index": pl.UInt32})
        times = pl.Series("start_s", np.minimum(start_s, end_s)), pl.Series("end_s", end_s)
        return table.with_columns(times).with_row_index().filter(usable)

    def _address(self, ipv4: int, ipv6: int) -> pl.Series | None:
        """Some templates have both kinds, and fill the one that they do not use with zeros."""
        short, place = self._first(ipv4), self._places.get(ipv6)
        low = None if short is None else short.view(np.int64) & 0xFFFFFFFF | IPV4_PREFIX
        if place is None or place.stop - place.start != 16:
            return None if low is None else address_text(np.zeros_like(low), low)
        halves = self._matrix[:, place].copy().view(">i8").astype(np.int64)
        return address_text(
            halves[:, 0], halves[:, 1] if low is None else np.where(halves.any(1), halves[:, 1], low)
        )

    def _flows(self, src: pl.Series, dst: pl.Series) -> pl.DataFrame:
        zeros = np.zeros(len(src), np.uint64)
        columns = dict.fromkeys(("src_port", "dst_port", "protocol"), zeros)
        for name, numbers in _COLUMNS.items():
            if (values := self._first(*numbers)) is not None:
                columns[name] = values & _MASKS[name] if name in _MASKS else values
        if (icmp_type := self._first(*_ICMP_TYPE)) is None:  # Older exporters pack it into the port.
            packed = [self._first(number) for number in _ICMP_TYPE_AND_CODE if number in self._places]
            icmp_type = np.max([*packed, columns["dst_port"]], axis=0) >> 8
        is_icmp = pl.col("protocol").is_in([ICMP, ICMPV6])
        return pl.DataFrame(columns).with_columns(
            pl.when(is_icmp).then(0).otherwise(pl.col("src_port", "dst_port")).name.keep(),
            pl.col("^.wd_flags$") * (pl.col("protocol") == TCP),
            src=src,
            dst=dst,
            icmp_type=pl.when(is_icmp).then(pl.Series(icmp_type & 0xFF).cast(pl.Int16)).otherwise(-1),
        )

    def _packets(self, section: int) -> Records:
        place, frames = self._places[section], np.zeros(len(self._matrix), FRAME)
        frames["start"] = np.arange(len(frames)) * self._matrix.shape[1] + place.start
        kept, original = self._first(_SECTION_BYTES), self._first(_FRAME_BYTES)
        frames["captured"] = np.minimum(place.stop - place.start, VARIABLE if kept is None else kept)
        frames["original"], frames["link"] = 0 if original is None else original & 0xFFFF, _SECTIONS[section]
        return dissect(self._matrix.reshape(-1), frames)

    def _times_s(self, end: int, export_s: Records, uptime_ms: Records) -> Records:
        """`uptime_ms` is NaN for IPFIX, whose header has none. A record with no time has its export's."""
        if (time := self._first(_MILLISECONDS[end])) is not None:
            times_s = time / 1e3
        elif (time := self._first(_NTP_US[end], _NTP_NS[end])) is not None:
            times_s = time / 2**32 - _NTP_TO_1970_S
        elif (time := self._first(_SECONDS[end])) is not None:
            times_s = time * 1.0
        elif (time := self._first(_BEFORE_EXPORT_US[end])) is not None:
            times_s = export_s - time / 1e6
        elif (time := self._first(_UPTIME_MS[end])) is not None:
            if (boot_ms := self._first(_BOOT_MS)) is not None:
                uptime_ms = export_s * 1e3 - boot_ms
            elif (last_ms := self._first(_UPTIME_MS[1])) is not None:
                uptime_ms = np.where(np.isnan(uptime_ms), last_ms, uptime_ms)
            times_s = (
                export_s - ((uptime_ms - time + 2**31) % 2**32 - 2**31) / 1e3
            )  # Uptime wraps in 50 days.
        else:
            times_s = export_s if (time := self._first(_OBSERVED_MS)) is None else time / 1e3
        return np.where((times_s > 0) & (times_s < 2**33), times_s, export_s)


def _big_endian(columns: Records) -> Records:
    padded = np.zeros((len(columns), 8), np.uint8)
    padded[:, 8 - columns.shape[1] :] = columns
    return padded.view(">u8")[:, 0].astype(np.uint64)
