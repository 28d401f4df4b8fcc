"""Defenders trained against a learned, a random and the scripted attacker, which all meet the planted one."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from feint.api.scenarios import load_scenario
from feint.intent.simulated import conduct
from feint.model.actions import Attack
from feint.model.intervals import mean_estimate
from feint.papers.claims import Claim, Table
from feint.respond.judging import Judge
from feint.respond.learning import train_defender
from feint.respond.players import Learned
from feint.respond.scoring import score
from feint.rl.cache import keep_compiled_code
from feint.sim.terms import Lead

SEEDS, QUICK_SEEDS = 5, 3
STEPS, QUICK_STEPS = 4_000_000, 1_500_000
TEST_SESSIONS = 20_000
_AT_RANDOM = (((1 / len(Attack),) * len(Attack),) * len(Lead),) * 2
_LEARNED, _RANDOM = "the learned reward", "a random attacker"


def compare_defenders(
    planted: Mapping[str, float], learned: Mapping[str, float], quick: bool, seed: int
) -> tuple[Claim, Table]:
    """The random attacker is paid the learned reward too, so only its behaviour sets it apart."""
    keep_compiled_code()
    scenario, profiled = load_scenario(), conduct(learned)
    judge = Judge(replace(scenario, conduct=conduct(planted)), TEST_SESSIONS, seed)
    teachers = {_LEARNED: profiled, _RANDOM: replace(profiled, chances=_AT_RANDOM)}
    steps, seeds = (QUICK_STEPS, QUICK_SEEDS) if quick else (STEPS, SEEDS)
    returns, rows = {}, []
    for name, teacher in (teachers if quick else teachers | {"the scripted attacker": None}).items():
        game = replace(scenario, conduct=teacher)
        policies = [train_defender(game, "ppo", seed + run, steps=steps).policy for run in range(seeds)]
        scores = [score(judge.play(Learned(policy))) for policy in policies]
        returns[name] = np.array([one.defender_return.mean for one in scores])
        earned = mean_estimate(returns[name])
        successes = float(np.mean([one.attack_success_rate.mean for one in scores]))
        rows.append((name, earned.mean, earned.low, earned.high, successes))
    idle = score(judge.play(judge.baseline("none")))
    earned = idle.defender_return
    rows.append(("(no defence)", earned.mean, earned.low, earned.high, idle.attack_success_rate.mean))
    lead = mean_estimate(returns[_LEARNED] - returns[_RANDOM])
    claim = Claim(
        "A defender trained against the learned reward beats one trained against a random attacker",
        "proposed",
        f"its return is higher by {lead.mean:.2f} (95% interval {lead.low:.2f} to {lead.high:.2f})",
        lead.low > 0,
    )
    return claim, Table(
        "Defenders against the planted attacker",
        ("trained against", "return", "95% low", "high", "attacks that succeed"),
        rows,
        f"PPO for {steps:,} steps, {seeds} seeds each, on the multi-domain network. The return includes the"
        " negative of the planted reward.",
    )
