"""Follows taint through a log, and raises an alert where it crosses a trap by a flow that is not known."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from feint.incidents.grouping import QUIET_GAP_S, group_alerts
from feint.model.alerts import Alert
from feint.model.allow_list import AllowList
from feint.model.events import Events, Kind, Operation, name_key, without_port
from feint.model.trap_plan import Arrival, Crossing, Replay, TrapAlert
from feint.traps.graph import name_ids
from feint.traps.roles import Roles
from feint.traps.taint import tainted_flows

ALERT_KIND = "Trap"
_SERIAL = re.compile(r"(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{4,}(?![a-z0-9])|\d{4,}", re.IGNORECASE)
_LONGEST_CHAIN = 64


class _Step(NamedTuple):
    """How an entity came to be tainted. Of its chains it keeps one with no alert, if any, and then the shortest."""

    is_alerted: bool
    length: int
    label: int
    entry: int
    alerted_us: int
    before: "_Step | None"


def flow_keys(events: Events) -> list[str]:
    """For each label, what a baseline knows it by: without a caller's port, or serial numbers in a file name."""
    return [
        without_port(name)
        if kind == Kind.INBOUND
        else name_key(name if kind in (Kind.PROCESS, Kind.OUTBOUND) else _SERIAL.sub("#", name))
        for name, kind in zip(events.names, events.kinds.tolist(), strict=True)
    ]


def known_flows(baseline: Events) -> set[tuple[str, str]]:
    """Each (source, sink) in the log, tainted or not. A read also shows that the reader touches its source."""
    keys, ends = flow_keys(baseline), baseline.label_of[baseline.flows[:, 1:3]]
    reads = np.isin(baseline.flows[:, 3], (Operation.RUN, Operation.READ))
    pairs = [np.unique(part[:, 0] * len(keys) + part[:, 1]).tolist() for part in (ends, ends[reads])]
    known = {(keys[pair // len(keys)], keys[pair % len(keys)]) for pair in pairs[0]}
    return known | {(keys[pair % len(keys)], _touched(keys[pair // len(keys)])) for pair in pairs[1]}


def _touched(key: str) -> str:
    return "\0" + key


def replay_traps(
    events: Events, roles: Roles, traps: Iterable[str], known: set[tuple[str, str]], allowed: AllowList
) -> Replay:
    names, label_of, name_of = events.names, events.label_of.tolist(), name_ids(events).tolist()
    trapped, is_target = set(map(name_key, traps)), roles.targets.tolist()
    is_trap = [name_key(name) in trapped for name in names]
    keys = flow_keys(events)

    @functools.cache
    def is_excused(source: int, sink: int, is_touch: bool) -> bool:
        is_known = (keys[source], keys[sink]) in known or (
            is_touch and (keys[source], _touched(keys[sink])) in known
        )
        return is_known or allowed.allows(names[source], names[sink])

    states: list[_Step | None] = [None] * len(label_of)
    found: list[
        tuple[int, _Step, int | None]
    ] = []  # The time, the chain, and the trap unless it is past one.
    last_us: dict[tuple[str, str, str], int] = {}
    reached: dict[int, tuple[int, _Step]] = {}
    excused, touch, quiet_us = 0, int(Operation.TOUCH), QUIET_GAP_S * 1e6
    for time_us, source, sink, operation, sticks in tainted_flows(events, roles, states):
        start, end = label_of[source], label_of[sink]
        step = states[source] or _Step(False, 1, start, start, 0, None)
        if name_of[start] != name_of[end]:
            trap = end if is_trap[end] else start if is_trap[start] else None
            is_news = trap is not None or (is_target[end] and step.is_alerted)
            if is_news and is_excused(start, end, operation == touch):
                is_news, excused = False, excused + (trap is not None)
            alerted_us = step.alerted_us if step.is_alerted else time_us
            step = _Step(step.is_alerted or is_news, step.length + 1, end, step.entry, alerted_us, step)
            if (
                is_news
                and time_us - last_us.get(key := (keys[step.entry], keys[start], keys[end]), -quiet_us)
                >= quiet_us
            ):
                last_us[key] = time_us
                found.append((time_us, step, trap))
            if is_target[end] and (name_of[end] not in reached or step[0] < reached[name_of[end]][1][0]):
                reached[name_of[end]] = time_us, step
        if sticks and ((before := states[sink]) is None or step[:2] < before[:2]):
            states[sink] = step
    found.sort(key=lambda finding: finding[0])
    return Replay(
        alerts=_grouped(events, is_target, found),
        crossings=tuple(
            Crossing(time_us / 1e6, names[trap], _chain(step, names))
            for time_us, step, trap in found
            if trap is not None
        ),
        reached={
            names[step.label]: Arrival(
                time_us / 1e6, _chain(step, names), step.alerted_us / 1e6 if step[0] else None
            )
            for time_us, step in reached.values()
        },
        excused=excused,
        entries_seen=int(roles.entries.sum()),
        log=events.summary,
        assumptions=roles.assumptions,
    )


def _chain(last: _Step, names: list[str]) -> tuple[str, ...]:
    """From the entry on. The early middle of a very long one is left out."""
    chain: list[str] = []
    step: _Step | None = last
    while step is not None and len(chain) < _LONGEST_CHAIN:
        chain.append(names[step.label])
        step = step.before
    return tuple(reversed(chain if step is None else [*chain, "…", names[last.entry]]))


def _grouped(
    events: Events, is_target: list[bool], found: list[tuple[int, _Step, int | None]]
) -> tuple[TrapAlert, ...]:
    """One incident for each entry and spell of activity, explained by a chain to a target if there is one."""
    alerts, chains = [], {}
    crossed: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for time_us, step, trap in found:
        chain, time_s = _chain(step, events.names), time_us / 1e6
        subject = without_port(chain[0]) if events.kinds[step.entry] == Kind.INBOUND else chain[0]
        why = " -> ".join(chain)
        chains[why] = chain
        if trap is not None:
            crossed[subject].append((time_s, events.names[trap]))
        alerts.append(
            Alert(
                kind=ALERT_KIND,
                subject=subject,
                sources=chain[:1],
                targets=chain[-1:],
                start_s=time_s,
                end_s=time_s,
                why=why,
                strength=1 + is_target[step.label] + min(step.length, 99) / 100,
            )
        )
    return tuple(
        TrapAlert(
            **asdict(incident),
            chain=chains[incident.why],
            traps=tuple(
                dict.fromkeys(
                    trap
                    for time_s, trap in crossed[incident.subject]
                    if incident.start_s <= time_s <= incident.end_s
                )
            ),
        )
        for incident in group_alerts(alerts)
    )
