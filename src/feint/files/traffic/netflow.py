"""NetFlow versions 5 and 9 and IPFIX, one datagram at a time, from a capture or from a socket."""

import math
import struct
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from feint.files.lines import CUT_OFF
from feint.files.traffic.compiled import Records
from feint.files.traffic.ledger import Ledger
from feint.files.traffic.netflow_records import Fields, Template
from feint.files.traffic.one_way import one_way_flows
from feint.model.flows import Flows

NO_TEMPLATE = "set whose template never came"

_IPFIX = 10
_TEMPLATE_SETS, _OPTIONS_SETS, _FIRST_DATA_SET = (0, 2), (1, 3), 256
_TEMPLATE_LIMIT, _FIELD_LIMIT, _EARLY_SET_LIMIT, _RATE_LIMIT = 1 << 14, 512, 1 << 15, 1 << 10
_VERSION_5 = Template(
    [
        (8, 4),
        (12, 4),
        (0, 8),
        (2, 4),
        (1, 4),
        (22, 4),
        (21, 4),
        (7, 2),
        (11, 2),
        (0, 1),
        (6, 1),
        (4, 1),
        (0, 9),
    ]
)

_two_shorts = struct.Struct(">HH").unpack_from


class _Source(NamedTuple):
    """Templates and samplers are numbered within one domain of one exporter."""

    exporter: str
    domain: int


class _Header(NamedTuple):
    export_s: float
    uptime_ms: float = math.nan
    rate: float = math.nan


@dataclass
class _Gathered:
    records: bytearray = field(default_factory=bytearray)
    amounts: list[int] = field(default_factory=list)
    headers: list[_Header] = field(default_factory=list)


class NetflowDecoder:
    """Gathers flow records until they are taken. Data that comes before its template waits for it."""

    def __init__(self, ledger: Ledger, unstated_rate: int = 1) -> None:
        self._ledger, self._unstated_rate = ledger, unstated_rate
        self._templates: dict[tuple[_Source, int], Template] = {}
        self._early: defaultdict[tuple[_Source, int], list[tuple[_Header, bytes]]] = defaultdict(list)
        self._early_sets = 0
        self._rates: defaultdict[str, dict[tuple[int, int], float]] = defaultdict(
            dict
        )  # By domain and sampler.
        self._gathered: defaultdict[tuple[_Source, Template], _Gathered] = defaultdict(_Gathered)
        self._tables: list[pl.DataFrame] = []
        self.waiting = 0

    def feed(self, datagram: bytes, sender: str, cut: bool = False) -> bool:
        """Is this NetFlow or IPFIX? If it is known to be `cut` short, its whole records are kept."""
        if len(datagram) < 24:
            return False
        version, size = _two_shorts(datagram)
        if version == 5 and size and (cut or len(datagram) == 24 + size * _VERSION_5.width):
            uptime_ms, whole_s, part_ns, sampling = struct.unpack_from(">4xIII6xH", datagram)
            header = _Header(whole_s + part_ns / 1e9, uptime_ms, sampling & 0x3FFF or math.nan)
            self._gather(_Source(f"netflow {sender}", 0), _VERSION_5, header, datagram[24:])
        elif version == 9 and (sets := _sets(datagram, 20, cut)):
            uptime_ms, export_s, domain = struct.unpack_from(">4xII4xI", datagram)
            self._read_sets(sets, _Source(f"netflow {sender}", domain), _Header(export_s, uptime_ms))
        elif version == _IPFIX and (cut or size == len(datagram)) and (sets := _sets(datagram, 16, cut)):
            export_s, domain = struct.unpack_from(">4xI4xI", datagram)
            self._read_sets(sets, _Source(f"ipfix {sender}", domain), _Header(export_s))
        else:
            return False
        self._ledger.skipped[CUT_OFF] += cut
        return True

    def take(self) -> Flows:
        self._make_tables()
        empty = pl.DataFrame(
            schema={"exporter": pl.String} | dict.fromkeys(("sampling_rate", "start_s", "end_s"), pl.Float64)
        )
        table = pl.concat([empty, *self._tables], how="diagonal_relaxed")
        self._tables, self.waiting = [], 0
        return one_way_flows(table, "netflow", self._unstated_rate, self._ledger)

    def give_up_waiting(self) -> None:
        """Count the data that still has no template as skipped."""
        self._ledger.skipped[NO_TEMPLATE] += self._early_sets
        self._early.clear()
        self._early_sets = 0

    def _read_sets(self, sets: list[tuple[int, bytes]], source: _Source, header: _Header) -> None:
        for number, body in sets:
            if number < _FIRST_DATA_SET:
                try:
                    for template_number, template in _templates(number, body):
                        self._learn(source, template_number, template)
                except (struct.error, ValueError):
                    self._ledger.skipped["malformed template"] += 1
            elif known := self._templates.get((source, number)):
                self._gather(source, known, header, body)
            else:
                if self._early_sets == _EARLY_SET_LIMIT:
                    self.give_up_waiting()
                self._early[source, number].append((header, body))
                self._early_sets += 1

    def _learn(self, source: _Source, number: int, template: Template) -> None:
        self._templates.pop((source, number), None)
        self._templates[source, number] = template
        if len(self._templates) > _TEMPLATE_LIMIT:  # Forget the one that was sent longest ago.
            del self._templates[next(iter(self._templates))]
        for header, body in self._early.pop((source, number), ()):
            self._early_sets -= 1
            self._gather(source, template, header, body)

    def _gather(self, source: _Source, template: Template, header: _Header, body: bytes) -> None:
        amount, records = template.records(body)
        if template.is_options:
            return self._learn_rates(source, Fields(template, amount, records))
        gathered = self._gathered[source, template]
        gathered.records += records
        gathered.amounts.append(amount)
        gathered.headers.append(header)
        self.waiting += amount

    def _learn_rates(self, source: _Source, options: Fields) -> None:
        for sampler, rate in zip(options.samplers().tolist(), options.rates().tolist(), strict=True):
            if math.isnan(rate):
                continue
            known = self._rates[source.exporter]
            if known.get((source.domain, sampler), rate) != rate:
                self._make_tables()  # What came before the change was sampled at the old rate.
            if len(known) < _RATE_LIMIT or (source.domain, sampler) in known:
                known[source.domain, sampler] = rate

    def _make_tables(self) -> None:
        for (source, template), gathered in self._gathered.items():
            fields = Fields(template, sum(gathered.amounts), gathered.records)
            export_s, uptime_ms, rates = np.repeat(
                np.array(gathered.headers, float), gathered.amounts, axis=0
            ).T
            for stated in (fields.rates(), self._samplers_rates(source, fields.samplers())):
                rates = np.where(np.isnan(rates), stated, rates)
            table = fields.table(export_s, uptime_ms, self._ledger.skipped)
            if table.height:
                rate = pl.Series(rates[table["index"].to_numpy()])
                self._tables.append(table.with_columns(exporter=pl.lit(source.exporter), sampling_rate=rate))
        self._gathered.clear()

    def _samplers_rates(self, source: _Source, samplers: Records) -> Records:
        """A sampler that was never described has the exporter's rate, if it has only one."""
        known = self._rates.get(source.exporter, {})
        rates = set(known.values())
        fallback = known.get((source.domain, -1), rates.pop() if len(rates) == 1 else math.nan)
        distinct, places = np.unique(samplers, return_inverse=True)
        return np.array([known.get((source.domain, sampler), fallback) for sampler in distinct.tolist()])[
            places
        ]


def _sets(datagram: bytes, at: int, cut: bool) -> list[tuple[int, bytes]]:
    """(Number, body) of each set; none unless they fill the datagram, as other protocols' bytes will not."""
    sets = []
    while at + 4 <= len(datagram):
        number, size = _two_shorts(datagram, at)
        if size < 4 or _OPTIONS_SETS[1] < number < _FIRST_DATA_SET:
            break
        sets.append((number, datagram[at + 4 : at + size]))
        at += size
    return sets if cut or (at <= len(datagram) and not any(datagram[at:])) else []


@lru_cache(maxsize=1 << 10)  # Exporters send the same templates again and again.
def _templates(set_number: int, body: bytes) -> list[tuple[int, Template]]:
    templates = []
    is_options, is_ipfix, at = set_number in _OPTIONS_SETS, set_number >= _TEMPLATE_SETS[1], 0
    while at + 4 <= len(body):
        number, amount = _two_shorts(body, at)
        at += 4
        if not amount and (is_ipfix or not number):  # A withdrawal, which UDP must ignore, or padding.
            continue
        scopes = 0
        if is_options:
            if not is_ipfix:  # Version 9 gives two lengths in bytes, and numbers its scopes apart.
                scopes = amount // 4
                amount = scopes + _two_shorts(body, at - 2)[1] // 4
            at += 2
        fields = []
        for place in range(min(amount, _FIELD_LIMIT)):
            kind, size = _two_shorts(body, at)
            at += 4
            if is_ipfix and kind & 0x8000:
                kind, at = struct.unpack_from(">I", body, at)[0] << 16 | kind & 0x7FFF, at + 4
            fields.append((0 if place < scopes else kind, size))
        template = Template(fields, is_options)
        if number < _FIRST_DATA_SET or amount > _FIELD_LIMIT or not template.least_bytes:
            raise ValueError
        templates.append((number, template))
    return templates
