"""He, Tan et al. (2023): FlipIt for deception, in one stage and in eight, with the exact answer beside it."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from feint.errors import InputError, require_extra
from feint.flipit.eight_stages import EIGHT_STAGES, TRANSITIONS
from feint.flipit.rules import utility
from feint.flipit.schedules import best_period, equilibrium, recommend
from feint.flipit.simulator import simulate
from feint.flipit.stages import exact_periods, utilities, visits
from feint.flipit.swarm import search
from feint.model.stage_game import Swarm
from feint.papers.claims import Claim, Reproduction, Table
from feint.report.chart import Axis, Chart, Series, line_chart
from feint.text import listing

PAPER_PERIODS_S = (20, 20, 22, 24, 20, 20, 20, 20)
PAPER_VALUES = (1.05, 0.96, 1.02, 0.58, 0.62, 0.99, 0.53, 1.06)
GAP_S, COST_S = 20.0, 5.0
CURVES = ((50.0, 5.0), (20.0, 5.0), (10.0, 5.0), (20.0, 2.0), (20.0, 10.0))  # Gaps and costs.


def reproduce(quick: bool, data: Path | None, seed: int) -> Reproduction:
    exact = _without_agents(seed)
    try:
        require_extra("jax", "Training the paper's agents, MFD-PPO and MFD-A2C,")
    except InputError as error:
        return replace(exact, left_out=[str(error)])
    from feint.papers.rotation_agents import with_agents

    return with_agents(exact, quick, seed)


def _without_agents(seed: int) -> Reproduction:
    game = EIGHT_STAGES
    periods_s = np.array(exact_periods(game), float)
    values = visits(game) @ utilities(game.stages, periods_s.tolist())
    swarm = search(game, seed)
    stages = zip(
        TRANSITIONS,
        PAPER_PERIODS_S,
        periods_s.tolist(),
        swarm.periods_s,
        PAPER_VALUES,
        values.tolist(),
        strict=True,
    )
    paper_reward = (visits(game) @ utilities(game.stages, PAPER_PERIODS_S)).sum()
    difference = np.abs(values - PAPER_VALUES)
    return Reproduction(
        "Rotating decoys by FlipIt",
        "He, Tan et al. 2023, on multi-stage deception",
        claims=[
            *_single_stage_claims(),
            Claim(
                "The periods found for the eight stages are optimal (to within 1% of the reward).",
                "20 to 24 seconds",
                f"{periods_s[0]:.2f} in every stage; the paper's earn {paper_reward:.3f} of the best"
                f" {values.sum():.3f}",
                bool(paper_reward >= 0.99 * values.sum()),
            ),
            Claim(
                "The eight stages' rewards follow from its equations (to within 0.02).",
                ", ".join(f"{value:.2f}" for value in PAPER_VALUES),
                ", ".join(f"{value:.2f}" for value in values) + f": up to {difference.max():.2f} apart",
                bool(difference.max() <= 0.02),
            ),
            Claim(
                "Particle swarm solves the eight stages, but by a new search for each state.",
                "a plot only",
                f"{swarm.reward:.4f} in {swarm.evaluations:,} tries; a formula gives {values.sum():.4f}",
                bool(swarm.reward >= 0.999 * values.sum()),
            ),
        ],
        tables=[
            _single_stage_table(seed),
            Table(
                "Eight stages",
                ("stage", "period: paper", "exact", "swarm", "reward: paper", "exact"),
                list(stages),
                "The authors' code has two slips in these equations, chiefly stage 3 using stage 5's own"
                " utility where its value belongs. Ours are the equations as printed.",
            ),
        ],
        charts=_charts(swarm, float(values.sum())),
        reconstructed=[
            "The attack rates and costs are lost. For the eight stages we fitted a gap of 20 seconds and a"
            " cost of 5.3 to the paper's figures, so their agreement is partly by construction.",
            "The discount of 0.5 and the transitions are from the authors' code. The rows do not add up to"
            " 1, and are used as they stand.",
            "The swarm's settings are lost. Ours has 30 particles and 200 rounds.",
        ],
    )


def _fixed_period(gap_s: float, cost_s: float) -> float:
    return best_period("fixed", "blind", gap_s, cost_s) or np.inf


def _single_stage_claims() -> list[Claim]:
    shares, grid = np.linspace(0.01, 0.99, 99), np.geomspace(0.1, 1e4, 2000)
    curves = {
        k: np.array([utility("fixed", "blind", p, GAP_S, k * GAP_S) for p in grid])
        for k in (0.1, 0.5, 0.9, 1, 2)
    }
    peaks = [int(((c[1:-1] > np.maximum(c[:-2], c[2:])) & (c[1:-1] > 1e-12)).sum()) for c in curves.values()]
    by_cost = [_fixed_period(GAP_S, share * GAP_S) for share in shares]
    by_rate = [_fixed_period(COST_S / share, COST_S) for share in shares]
    period_s, balance = _fixed_period(GAP_S, COST_S), equilibrium(COST_S, COST_S)
    blind, timed = (utility("fixed", one, period_s, GAP_S, COST_S) for one in ("blind", "timing"))
    random_blind = max(utility("exponential", "blind", p, GAP_S, COST_S) for p in grid)
    random_timed = recommend(GAP_S, COST_S).worst_case_utility or 0.0
    return [
        Claim(
            "One period is best while a rotation costs less than the attack gap; otherwise never rotate.",
            "derived",
            f"at costs of {listing([*map(str, curves)])} gaps the utility has {listing([*map(str, peaks)])}"
            " peaks",
            peaks == [k < 1 for k in curves],
        ),
        Claim(
            "The cheaper a rotation, the shorter the best period.",
            "a plot only",
            f"from {by_cost[-1]:.1f} to {by_cost[0]:.1f} seconds, as the cost falls from 99% to 1% of the"
            " gap",
            bool((np.diff(by_cost) > 0).all()),
        ),
        Claim(
            "The faster the intruder, the shorter the best period.",
            "a plot only",
            f"it shortens until the cost is {shares[np.argmin(by_rate)]:.0%} of the gap, and then grows"
            " again",
            bool((np.diff(by_rate) < 0).all()),
        ),
        Claim(
            "A fixed period is the best defence against an intruder who moves at random.",
            "strongly dominant",
            f"it nets {blind:.3f}; random timing nets {random_blind:.3f} at best",
            blind > random_blind,
        ),
        Claim(
            "That defence is robust.",
            "tested by varying the attack rate alone",
            f"against an intruder who times its moves it nets {timed:.3f}; random timing nets"
            f" {random_timed:.3f}",
            timed >= random_timed,
        ),
        Claim(
            "The game has no Nash equilibrium.",
            "none",
            f"if the intruder picks its rate, and each move costs 5, a gap of {balance.attack_gap_s:.2f} and"
            f" a period of {balance.period_s:.2f} are best replies to each other",
            not np.isclose(_fixed_period(balance.attack_gap_s, COST_S), balance.period_s),
        ),
    ]


def _single_stage_table(seed: int) -> Table:
    rows = []
    for gap_s, cost_s in CURVES:
        period_s = _fixed_period(gap_s, cost_s)
        estimate = simulate("fixed", "blind", period_s, gap_s, cost_s, seed)[0]
        exact = utility("fixed", "blind", period_s, gap_s, cost_s)
        rows.append((gap_s, cost_s, period_s, exact, f"{estimate.low:.3f} to {estimate.high:.3f}"))
    return Table(
        "One stage, in seconds", ("attack gap", "cost", "best period", "utility", "simulated (95%)"), rows
    )


def _charts(swarm: Swarm, best_reward: float) -> list[tuple[str, Chart]]:
    def curve(label: str, gap_s: float, cost_s: float) -> Series:
        periods_s = np.linspace(cost_s, 100, 200).tolist()
        return Series(label, periods_s, [utility("fixed", "blind", p, gap_s, cost_s) for p in periods_s])

    curves = [curve(f"gap {gap_s:g}, cost {cost_s:g}", gap_s, cost_s) for gap_s, cost_s in CURVES]
    rounds = range(1, len(swarm.rewards) + 1)
    progress = [
        Series("particle swarm", rounds, swarm.rewards),
        Series("exact", [1, rounds[-1]], [best_reward] * 2, "dashed"),
    ]
    return [
        (
            "One stage: the defender's utility.",
            line_chart(curves, Axis("period, in seconds"), Axis("utility")),
        ),
        (
            "Eight stages: the best reward that the swarm has found.",
            line_chart(progress, Axis("round", log=True), Axis("reward", from_zero=False)),
        ),
    ]
