"""One plan for one site: decoys for the quiet intruder, then sampling for the loud one, then the judge."""

import numpy as np
from msgspec.structs import asdict

from feint.errors import InputError
from feint.model.figures import Assumption
from feint.model.plan import Comparison, DecoyPoint, Plan, SamplingPoint
from feint.model.site import Site
from feint.plan.assessing import Defence, assess, compare
from feint.plan.board import Board
from feint.plan.intruder import Intruder
from feint.plan.joint import JointSearch
from feint.routes.goal import Clock
from feint.routes.reply import best_reply
from feint.routes.whole import DEFAULT_GAP, Placement, Placer
from feint.sampling.solving import DEFAULT_FASTEST_RATE, DEFAULT_RISK_SHARE, best_sampling
from feint.text import number, percent

ON_RISK = "risk"
ON_LOUD_RISK = "the loud intruder's risk, given these decoys"


def make_plan(
    board: Board,
    intruder: Intruder,
    samples: float | None,
    decoys: int | None,
    today: Comparison | None,
    clock: Clock,
) -> Plan:
    """With no budget of either kind, a sampling budget is assumed."""
    game, strength = board.game, intruder.strength
    units, sampling, points, bound_on = None, None, list[DecoyPoint](), ON_RISK
    if decoys is not None:
        placer = _placer(board, intruder, decoys, clock)
        placement = placer.place(decoys)
        units, bounds = placement.units, (placement.lower_bound, placement.coverable_bound)
    if decoys and samples and len(intruder.packets) == 1 and len(board.samplers.nodes):
        search = JointSearch(board, placer, strength, samples, decoys, clock)
        joint, proven = search.best(placement.units)
        units, sampling = joint.decoys, joint.sampling
        bounds = (search.goal.risk(proven), search.goal.risk(proven, coverable_only=True))
    elif decoys is None or (samples and len(board.samplers.nodes)):
        fixed = np.zeros(game.size) if units is None else placer.controls.node_weights(units)
        sampling = best_sampling(game, board.samplers, strength, fixed, samples, clock)
        goal, proven = sampling.relaxation.goal, sampling.proven_level
        bounds = (goal.risk(proven), goal.risk(proven, coverable_only=True))
        bound_on = ON_LOUD_RISK if decoys else ON_RISK
    time_ran_out = clock.ran_out
    if decoys is not None:
        points = _decoy_curve(placer, placement, decoys)

    budget = sampling.budget if sampling else samples or 0.0
    defence = Defence(sampling.rates if sampling else board.samplers.even(0), units)
    assessment = assess(board, intruder, defence, sampling=sampling is not None)
    worst = assessment.worst_coverable()
    fields = asdict(assessment)
    if samples is None and decoys is None and budget:
        fields["assumptions"] += (_assumed_budget(budget),)
    at_budget = {point.decoys: point.risk for point in points}
    return Plan(
        **fields,
        lower_bound=min(bounds[0], assessment.risk),  # They can cross in the last digit.
        bound_on=bound_on,
        coverable_lower_bound=min(bounds[1], assessment.targets[worst].risk) if worst else 0.0,
        sample_budget=budget,
        decoy_budget=decoys or 0,
        time_ran_out=time_ran_out,
        today=today or _spread_evenly(board, intruder, budget, decoys),
        curve=tuple(SamplingPoint(*point) for point in (sampling.curve() if sampling else ())),
        decoy_curve=tuple(points),
        one_more_decoy=None if decoys is None else at_budget[decoys] - at_budget[decoys + 1],
        rotation=intruder.rotation,
        site=board.site if decoys else _switches(board.site, assessment.sampling),
    )


def _placer(board: Board, intruder: Intruder, decoys: int, clock: Clock) -> Placer:
    if not board.segments.names:
        raise InputError(
            "decoys stand beside hosts, and this site has none; add a scan or an asset list", "--decoys"
        )
    controls = board.segments.controls(intruder.alarm, _curve_budgets(decoys)[-1])
    return Placer(board.game, controls, np.zeros(board.game.size), clock)


def _curve_budgets(decoys: int) -> list[int]:
    return sorted({0, decoys // 4, decoys // 2, decoys, decoys + 1, decoys + max(2, decoys // 4)})


def _curve_gap(budget: int, decoys: int) -> float:
    """What one more decoy buys is a small difference, so that point gets the closer look."""
    return DEFAULT_GAP / 4 if budget == decoys + 1 else 2 * DEFAULT_GAP


def _decoy_curve(placer: Placer, planned: Placement, decoys: int) -> list[DecoyPoint]:
    points, units = [], None
    for budget in _curve_budgets(decoys):
        placement = (
            planned
            if budget == decoys
            else placer.place(budget, _curve_gap(budget, decoys), start=units, quick=True)
        )
        units = placement.units
        risks = best_reply(placer.game, placer.controls.node_weights(units)).risks
        risk = float(risks[placement.coverable].max(initial=0))
        points.append(DecoyPoint(budget, risk, min(placement.coverable_bound, risk)))
    return points


def _spread_evenly(board: Board, intruder: Intruder, samples: float, decoys: int | None) -> Comparison:
    label = (
        "even sampling"
        if not decoys
        else "the same budget spread evenly"
        if samples
        else "decoys spread evenly"
    )
    defence = Defence(board.samplers.even(samples), board.segments.even(decoys) if decoys else None)
    return compare(board, intruder, defence, label)


def _assumed_budget(budget: float) -> Assumption:
    statement = (
        f"Budget: {number(budget)} samples a second, the least that leaves {percent(DEFAULT_RISK_SHARE)} of "
        f"the risk, or as near as 1 in {DEFAULT_FASTEST_RATE} gets."
    )
    return Assumption(
        "samples", budget, statement, "Give --samples: what your collector can take each second."
    )


def _switches(site: Site, sampling: dict[str, int]) -> Site:
    """All that deploying needs: those that sample, and any other that has a bridge to be told apart from."""
    return Site(tuple(node for node in site.nodes if node.id in sampling or node.bridge))
