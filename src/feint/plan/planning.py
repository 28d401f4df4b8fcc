"""One plan for one site: the solvers' choice, as the judge scores it."""

import numpy as np
from msgspec.structs import asdict

from feint.model.attacker import Attacker
from feint.model.figures import Assumption
from feint.model.plan import Comparison, Plan, SamplingPoint
from feint.model.site import Site
from feint.plan.assessing import Defence, assess, compare
from feint.plan.board import Board
from feint.plan.choosing import ON_LOUD_RISK, choose, sample_beside
from feint.plan.intruder import Intruder
from feint.plan.tuning import checked_limit, tune
from feint.routes.goal import Clock
from feint.sampling.solving import DEFAULT_FASTEST_RATE, DEFAULT_RISK_SHARE
from feint.text import number, percent


def make_plan(
    board: Board,
    intruder: Intruder,
    samples: float | None,
    decoys: int | None,
    today: Comparison | None,
    clock: Clock,
    attacker: Attacker | None = None,
    max_risk: float | None = None,
) -> Plan:
    choice = choose(board, intruder, samples, decoys, clock)
    sampling, bound, tuning = choice.sampling, choice.bound, None
    budget = sampling.budget if sampling else samples or 0.0
    assessment = assess(board, intruder, choice.defence, sampling=sampling is not None)
    checked_limit(max_risk, assessment.risk)
    if attacker:
        coverable = np.array([board.ids[at] not in assessment.remedies for at in board.game.targets])

        def defend(leaning: Board) -> Defence:
            return choose(leaning, intruder, budget, decoys, clock).defence

        defence, tuning = tune(board, intruder, attacker, choice.defence, coverable, max_risk, defend)
        assessment = assess(board, intruder, defence, sampling=sampling is not None)
        if bound.on == ON_LOUD_RISK:  # That bound is for given decoys, and tuning may have moved them.
            sampling, bound = sample_beside(board, intruder, budget, defence.decoys, clock)
    time_ran_out, worst = clock.ran_out, assessment.worst_coverable()
    fields = asdict(assessment)
    if samples is None and decoys is None and budget:
        fields["assumptions"] += (_assumed_budget(budget),)
        at_the_limit = min(assessment.sampling.values()) < 2 * DEFAULT_FASTEST_RATE
        if at_the_limit and worst and assessment.targets[worst].risk > 1.05 * bound.coverable:
            limit = f"With no budget given, no switch samples faster than 1 in {DEFAULT_FASTEST_RATE}."
            fields["notes"] += (
                f"{limit} To let them, and come nearer the bound, give --samples {budget:.4g}.",
            )
    decoy_curve = choice.decoys.curve() if choice.decoys else []
    risk_with = {point.decoys: point.risk for point in decoy_curve}
    return Plan(
        **fields,
        lower_bound=min(bound.overall, assessment.risk),  # They can cross in the last digit.
        bound_on=bound.on,
        coverable_lower_bound=min(bound.coverable, assessment.targets[worst].risk) if worst else 0.0,
        sample_budget=budget,
        decoy_budget=decoys or 0,
        time_ran_out=time_ran_out,
        today=today or _spread_evenly(board, intruder, budget, decoys),
        curve=tuple(SamplingPoint(*point) for point in (sampling.curve() if sampling else ())),
        decoy_curve=tuple(decoy_curve),
        one_more_decoy=None if decoys is None else max(0.0, risk_with[decoys] - risk_with[decoys + 1]),
        rotation=intruder.rotation,
        tuning=tuning,
        site=board.site if decoys else _switches(board.site, assessment.sampling),
    )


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
