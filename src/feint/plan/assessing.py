"""The judge: the exact worst case of any plan. It uses the game's rules, and no solver."""

from dataclasses import dataclass

import numpy as np

from feint.errors import InputError, did_you_mean
from feint.model.plan import Assessment, Comparison, Deployment, TargetExposure, ThreatExposure
from feint.model.site import SCANNER
from feint.plan.board import Board
from feint.plan.intruder import Intruder
from feint.routes.game import Floats, Indices
from feint.routes.reply import Reply, best_reply
from feint.text import listing


@dataclass(frozen=True)
class Defence:
    rates: Floats  # One for each of the board's samplers.
    decoys: Indices | None = None  # One for each of its segments.

    def node_weights(self, board: Board, strength: float, alarm: float) -> Floats:
        weights = board.samplers.node_weights(self.rates, strength, board.game.size)
        return weights if self.decoys is None else weights + board.segments.node_weights(self.decoys, alarm)


def defence_of(board: Board, deployment: Deployment, source: str) -> Defence:
    """A glob sets every switch that it matches, as fast as each can go; a named switch overrides it."""
    samplers = board.samplers
    rates, sampler_at = np.full(len(samplers.nodes), np.inf), np.full(len(board.ids), -1)
    sampler_at[samplers.nodes] = np.arange(len(rates))
    named: dict[int, int] = {}
    for word, rate in deployment.sampling.items():
        nodes = board.names.find(word, source)
        if not board.names.exactly(word):
            rates[sampler_at[nodes][sampler_at[nodes] >= 0]] = rate
        elif len(nodes) > 1:
            raise InputError(
                f'"{word}" could be {listing([board.ids[at] for at in nodes])}; give the id', source
            )
        elif sampler_at[nodes[0]] < 0:
            raise InputError(f'"{word}" cannot sample: it is a host, or has can_sample: false', source)
        else:
            named[int(sampler_at[nodes[0]])] = rate
    rates[list(named)] = list(named.values())
    allowed = samplers.slower(rates)
    for at, rate in named.items():
        if allowed[at] != rate:
            switch = board.ids[samplers.nodes[at]]
            raise InputError(
                f'"{switch}" cannot sample 1 in {rate}; its next rate is 1 in {allowed[at]:.0f}', source
            )
    if not deployment.decoys:
        return Defence(allowed)
    segments = board.segments.names
    for segment in sorted(deployment.decoys.keys() - set(segments)):
        raise InputError(f'unknown segment "{segment}"{did_you_mean(segment, segments)}', source)
    return Defence(allowed, np.array([deployment.decoys.get(segment, 0) for segment in segments]))


def assess(board: Board, intruder: Intruder, defence: Defence, *, sampling: bool = True) -> Assessment:
    """A target counts as coverable by decoys if the defence has any, and by sampling if that is on offer."""
    threats, reply = _face(board, intruder, defence)
    game, ids, first = board.game, board.ids, next(iter(threats.values()))
    order = np.argsort(reply.weights - np.log(game.values), kind="stable").tolist()
    risks, unseen, values = reply.risks.tolist(), reply.unseen.tolist(), game.values.tolist()
    remedies = _remedies(board, intruder, sampling, defence.decoys is not None)
    on = np.flatnonzero(np.isfinite(defence.rates))
    return Assessment(
        risk=first.risk,
        unseen_probability=first.unseen_probability,
        weakest_route=first.weakest_route,
        threats=threats,
        targets={
            ids[game.targets[at]]: TargetExposure(
                risk=risks[at],
                unseen_probability=unseen[at],
                weakest_route=board.route_ids(reply.route(at)),
                value=values[at],
            )
            for at in order
        },
        entries=board.route_ids(game.entries.tolist()),
        unreachable=board.unreachable,
        uncoverable=tuple(remedies),
        remedies=remedies,
        sampling={ids[board.samplers.nodes[at]]: int(defence.rates[at]) for at in on},
        decoys=_named_decoys(board, defence),
        samples_per_s=board.samplers.cost(defence.rates),
        decoy_alarm=None if defence.decoys is None else intruder.alarm,
        assumptions=board.assumptions + intruder.assumptions,
        notes=board.notes,
    )


def compare(board: Board, intruder: Intruder, defence: Defence, label: str) -> Comparison:
    threats, reply = _face(board, intruder, defence)
    first = next(iter(threats.values()))
    return Comparison(
        risk=first.risk,
        unseen_probability=first.unseen_probability,
        weakest_route=first.weakest_route,
        label=label,
        threats=threats,
        target_risks=dict(
            zip(board.route_ids(board.game.targets.tolist()), reply.risks.tolist(), strict=True)
        ),
        samples_per_s=board.samplers.cost(defence.rates),
        decoys=sum(_named_decoys(board, defence).values()),
    )


def _face(board: Board, intruder: Intruder, defence: Defence) -> tuple[dict[str, ThreatExposure], Reply]:
    """Each threat's worst case, and the first threat's whole reply."""
    threats, replies = {}, []
    for name, packets in intruder.packets.items():
        reply = best_reply(board.game, defence.node_weights(board, packets * intruder.recall, intruder.alarm))
        replies.append(reply)
        threats[name] = ThreatExposure(
            risk=float(reply.risks[reply.worst]),
            unseen_probability=float(reply.unseen[reply.worst]),
            weakest_route=board.route_ids(reply.route(reply.worst)),
            packets=packets,
        )
    return threats, replies[0]


def _named_decoys(board: Board, defence: Defence) -> dict[str, int]:
    if defence.decoys is None:
        return {}
    return {name: k for name, k in zip(board.segments.names, defence.decoys.tolist(), strict=True) if k}


def _remedies(board: Board, intruder: Intruder, sampling: bool, decoys: bool) -> dict[str, str]:
    """For each target with a route that no control on offer touches, most valuable first."""
    game, nodes = board.game, board.site.nodes
    touched = np.zeros(game.size)
    touched[board.samplers.nodes] = sampling
    if decoys and intruder.alarm:
        touched[board.segments.segment_of >= 0] = 1
    reply, remedies = best_reply(game, touched), {}
    bare = np.flatnonzero(reply.weights == 0)
    can_sample = set(board.samplers.nodes.tolist()) if len(bare) else set()
    for at in bare[np.argsort(-game.values[bare], kind="stable")].tolist():
        route = [node for node in reply.route(at) if node < len(nodes)]
        if len(route) == 1 and route[0] not in can_sample:
            remedy = (
                "It is an entry itself. Put it behind something that can be watched, or name other entries."
            )
        elif can_sample.intersection(route):
            remedy = "No decoy guards that route. Add a budget for sampling with --samples."
        elif decoys and not intruder.alarm:
            remedy = "Decoys raise no alarm here, since the intruder soon learns them. Make rotation cheaper."
        else:
            mute = [
                nodes[node].label
                for node in route
                if not nodes[node].can_sample and nodes[node].kind != SCANNER
            ]
            where = f"Let {listing(mute, 3)} sample" if mute else "Put a switch that can sample on that route"
            guarded = not decoys and (board.segments.segment_of[route] >= 0).any()
            remedy = f"{where}, close the route{', or stand decoys with --decoys' if guarded else ''}."
        remedies[board.ids[game.targets[at]]] = remedy
    return remedies
