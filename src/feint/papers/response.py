"""The multi-domain paper's three learners, and the Tularosa study's four conditions."""

from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from feint.api.scenarios import load_scenario
from feint.errors import require_extra
from feint.model.intervals import mean_estimate
from feint.model.learned import Point
from feint.model.response import Score, success_rate
from feint.papers.claims import Claim, Reproduction, Table
from feint.report.chart import Axis, Chart, Series, line_chart
from feint.report.response_words import amount, share
from feint.text import percent

if TYPE_CHECKING:
    from feint.respond.judging import Judge

SEEDS = 5
EPISODES, QUICK_EPISODES = 100, 15
ATTACKERS_IN_AN_EPISODE = 100
STEPS_IN_AN_EPISODE = 11_000  # 150 honest users of 60 steps, and 100 attackers of about 20.
TEST_SESSIONS = 10_000
NAMES = {"dqn": "DQN", "ddpg": "DDPG", "rr-ddpg": "randomised DDPG"}


class Runs(NamedTuple):
    """One learner, over all the seeds."""

    name: str
    steps: int
    curves: list[list[Point]]
    success_rates: np.ndarray
    returns: np.ndarray


def reproduce(quick: bool, data: Path | None, seed: int) -> Reproduction:
    require_extra("jax", "Reproducing the response paper")
    from feint.respond.judging import Judge
    from feint.respond.scoring import score
    from feint.rl.cache import keep_compiled_code
    from feint.rl.randomised import DRAWS_SHARE, TRIALS_SHARE, WARM_UP_SHARE

    keep_compiled_code()
    judge, episodes = Judge(load_scenario(), TEST_SESSIONS, seed), QUICK_EPISODES if quick else EPISODES
    counted = episodes * STEPS_IN_AN_EPISODE
    total = round(counted / (1 - DRAWS_SHARE - TRIALS_SHARE - WARM_UP_SHARE))
    randomised = _runs(judge, "rr-ddpg", total)
    fine_tuning = [[point for point in curve if point.stage == "fine-tuning"] for curve in randomised.curves]
    protocols = {
        f"On the paper's protocol, {episodes} episodes of 100 attackers": [
            *(_runs(judge, algorithm, counted) for algorithm in ("dqn", "ddpg")),
            randomised._replace(curves=fine_tuning),
        ],
        "At equal total steps": [
            *(_runs(judge, algorithm, total) for algorithm in ("dqn", "ddpg")),
            randomised,
        ],
    }
    baselines = {name: score(judge.play(judge.baseline(name))) for name in ("none", "scripted")}
    conditions = _conditions(seed)
    return Reproduction(
        "Response: reward randomisation in a multi-domain game",
        "Multiple Domain Cyberspace Attack and Defense Game Based on Reward Randomization Reinforcement"
        " Learning (arXiv 2205.10990); Informing Autonomous Deception Systems with Cyber Expert"
        " Performance Data",
        [
            *_learning_claims(next(iter(protocols.values()))),
            *(claim for title, runs in protocols.items() for claim in _ranking_claims(title, runs)),
            *_deception_claims(conditions),
        ],
        [
            *(_table(title, runs, baselines) for title, runs in protocols.items()),
            _conditions_table(conditions),
        ],
        [chart for title, runs in protocols.items() for chart in _charts(title, runs)],
        reconstructed=[
            "The defender's actions, costs and observations, and the learners' settings, are ours.",
            f"An episode is {STEPS_IN_AN_EPISODE:,} steps: about 100 attackers among 250 users.",
            "On the paper's protocol only randomised DDPG's fine-tuning is counted, so it plays more in all.",
            "DDPG's action is a mixture of the discrete actions. Randomisation draws a weight for each"
            " part of the reward, since one factor on the whole would change nothing.",
            "An untrained defender acts at random, which stops most attacks at a ruinous price. So the"
            " success rate starts low, and can rise as the defender learns to spend less.",
            "The Tularosa data are not public. Its conditions are played in the four rooms, undefended.",
        ],
        left_out=[f"All but {episodes} of the paper's {EPISODES} episodes, for speed."] if quick else [],
    )


def _runs(judge: "Judge", algorithm: str, steps: int) -> Runs:
    from feint.respond.learning import train_defender
    from feint.respond.players import Learned
    from feint.respond.scoring import score

    trained = [train_defender(judge.scenario, algorithm, judge.seed + n, steps=steps) for n in range(SEEDS)]
    scores = [score(judge.play(Learned(one.policy))) for one in trained]
    return Runs(
        NAMES[algorithm],
        steps,
        [list(one.curve) for one in trained],
        np.array([one.attack_success_rate.mean for one in scores]),
        np.array([one.defender_return.mean for one in scores]),
    )


def _learning_claims(protocol: list[Runs]) -> list[Claim]:
    """Each compares the first tenth of training with the last."""
    claims = []
    for claim, row, better, text in (
        ("The attack success rate falls as each learner trains.", 1, -1, percent),
        ("The defender's reward rises as each learner trains.", 2, 1, "{:+.2f}".format),
    ):
        tenths = {runs.name: np.array_split(_mean_curve(runs)[row], 10) for runs in protocol}
        ends = {name: (float(parts[0].mean()), float(parts[-1].mean())) for name, parts in tenths.items()}
        ours = "; ".join(f"{name} {text(first)} to {text(last)}" for name, (first, last) in ends.items())
        claims.append(Claim(claim, "a plot only", ours, all(better * (b - a) > 0 for a, b in ends.values())))
    return claims


def _ranking_claims(title: str, protocol: list[Runs]) -> list[Claim]:
    claims = []
    for measure, values, text in (
        (
            "lowest attack success rate",
            [-runs.success_rates for runs in protocol],
            lambda mean: percent(-mean),
        ),
        ("highest reward", [runs.returns for runs in protocol], "{:+.2f}".format),
    ):
        order = sorted(range(len(protocol)), key=lambda at: -values[at].mean())
        ranking = ", ".join(f"{protocol[at].name} {text(values[at].mean())}" for at in order)
        clear = mean_estimate(values[order[0]] - values[order[1]]).low > 0
        ours = f"{ranking}; the lead is {'beyond' if clear else 'within'} the spread between seeds"
        holds = protocol[order[0]].name == NAMES["rr-ddpg"] and clear
        paper = "randomised DDPG, then DDPG, then DQN (a plot only)"
        claims.append(Claim(f"{title}, randomised DDPG has the {measure}.", paper, ours, holds))
    return claims


def _table(title: str, protocol: list[Runs], baselines: dict[str, Score]) -> Table:
    rows: list[list[str | float]] = [
        [runs.name, runs.steps, percent(runs.success_rates.mean()), amount(mean_estimate(runs.returns))]
        for runs in protocol
    ]
    rows += [
        [n, 0, percent(s.attack_success_rate.mean), amount(s.defender_return)] for n, s in baselines.items()
    ]
    note = (
        f"Each policy plays {TEST_SESSIONS:,} new sessions. A learner's 95% interval is over {SEEDS} seeds."
    )
    return Table(title, ("Defender", "Steps in all", "Attacks that succeed", "Defender's return"), rows, note)


def _mean_curve(runs: Runs) -> np.ndarray:
    """Episodes, success rates and returns, each the mean over the seeds."""
    shortest = min(map(len, runs.curves))
    rows = [
        [(p.episodes * p.metrics["attackers"], success_rate(p), p.mean_return) for p in curve[-shortest:]]
        for curve in runs.curves
    ]
    attackers, rates, returns = np.mean(rows, axis=0).T
    return np.array([attackers.cumsum() / ATTACKERS_IN_AN_EPISODE, rates, returns])


def _charts(title: str, protocol: list[Runs]) -> list[tuple[str, Chart]]:
    curves = {runs.name: _mean_curve(runs).tolist() for runs in protocol}
    axes = (Axis("Attack success rate", tick_text=percent), Axis("Defender's reward"))
    return [
        (
            f"{title}: the mean of {SEEDS} seeds, exploration included.",
            line_chart([Series(name, c[0], c[row]) for name, c in curves.items()], Axis("Episode"), axis),
        )
        for row, axis in enumerate(axes, 1)
    ]


def _conditions(seed: int) -> dict[tuple[str, bool], Score]:
    from feint.respond.judging import Judge
    from feint.respond.scoring import score

    judges = {
        (decoys, told): Judge(load_scenario(decoys=decoys, told=told), TEST_SESSIONS, seed)
        for decoys, told in product(("absent", "present"), (False, True))
    }
    return {condition: score(judge.play(judge.baseline("none"))) for condition, judge in judges.items()}


def _deception_claims(conditions: dict[tuple[str, bool], Score]) -> list[Claim]:
    control, claims = conditions["absent", False].attack_success_rate, []
    for claim, paper, condition in (
        ("Decoys hold attackers back.", "real hosts targeted fell from 32 to 23", ("present", False)),
        ("So does being told of decoys that are not there.", "an effect, with no figure", ("absent", True)),
    ):
        rate = conditions[condition].attack_success_rate
        ours = f"attacks that succeed fall from {percent(control.mean)} to {percent(rate.mean)}"
        claims.append(
            Claim(f"{claim} (A check of our model, not of people.)", paper, ours, rate.high < control.low)
        )
    return claims


def _conditions_table(conditions: dict[tuple[str, bool], Score]) -> Table:
    rows = [
        (decoys, "told" if told else "not told", share(one.attack_success_rate), percent(one.decoy_share))
        for (decoys, told), one in conditions.items()
    ]
    header = ("Decoys", "The attacker is", "Attacks that succeed", "Contacts with decoys")
    note = "Half the hosts are decoys, as in the study, where they drew 35% of packets and 52% of commands."
    return Table("The four Tularosa conditions", header, rows, note)
