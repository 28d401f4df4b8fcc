"""The FlipIt paper's claims about its agents: the clip sweep, stability, and the time to decide."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from feint.flipit.agents import PAPER_STEPS, UNSEEN_STATES, Examiner, decide, mfd
from feint.flipit.drifting import DRIFT
from feint.flipit.eight_stages import EIGHT_STAGES
from feint.flipit.stages import exact_periods
from feint.flipit.swarm import search
from feint.model.learned import Checkpoint
from feint.papers.claims import Claim, Reproduction, Table
from feint.report.chart import Axis, Chart, Series, line_chart
from feint.rl.learner import Learner
from feint.rl.policy import Policy
from feint.rl.training import train
from feint.text import listing, percent

CLIPS, QUICK_CLIPS, CHOSEN_CLIP = (0.1, 0.15, 0.2, 0.22, 0.26, 0.3), (0.1, 0.2, 0.3), 0.2
SEEDS = 3
CONVERGED = 0.98  # Of the exact reward.
SWARMS = 5


class Runs(NamedTuple):
    """One learner's training on several seeds."""

    steps: NDArray[np.int64]
    shares: NDArray[np.float64]  # seeds x points: of the exact reward, on the unseen states.
    policy: Policy

    @property
    def final(self) -> float:
        return float(self.shares[:, -1].mean())

    @property
    def steps_to_converge(self) -> float:
        """When the mean curve first reaches `CONVERGED`."""
        reached = self.steps[self.shares.mean(axis=0) >= CONVERGED]
        return float(reached[0]) if reached.size else np.inf

    @property
    def fluctuation(self) -> float:
        """The standard deviation of the change from one point to the next, in the second half."""
        return float(np.diff(self.shares[:, self.steps.size // 2 :]).std())


def with_agents(exact: Reproduction, quick: bool, seed: int) -> Reproduction:
    examiner, seeds = Examiner(EIGHT_STAGES, seed), range(seed, seed + (1 if quick else SEEDS))
    sweep = {
        clip: _runs(examiner, mfd("ppo", clip=clip), seeds) for clip in (QUICK_CLIPS if quick else CLIPS)
    }
    ppo, a2c = sweep[CHOSEN_CLIP], _runs(examiner, mfd("a2c"), seeds)
    named = {f"MFD-PPO, clip {clip}": runs for clip, runs in sweep.items()} | {"MFD-A2C": a2c}
    times, claims = _decision_times(examiner, ppo.policy, a2c.policy, seed)
    training = Table(
        f"The agents after {PAPER_STEPS:,} steps, on {UNSEEN_STATES} unseen states",
        (
            "agent",
            "% of the exact reward",
            "worst seed",
            f"steps to {CONVERGED:.0%}",
            "fluctuation, in points",
        ),
        [
            (name, 100 * r.final, 100 * float(r.shares[:, -1].min()), _steps(r), 100 * r.fluctuation)
            for name, r in named.items()
        ],
        f"Keeping the same periods in every state earns"
        f" {percent(examiner.unchanged_reward / examiner.exact_reward)}.",
    )
    return replace(
        exact,
        claims=[*exact.claims, *_sweep_claims(sweep), *_stability_claims(ppo, a2c), *claims],
        tables=[*exact.tables, training, times],
        charts=[
            *exact.charts,
            ("MFD-PPO's training, by clip.", _chart({f"clip {c}": runs for c, runs in sweep.items()})),
            ("MFD-PPO beside MFD-A2C.", _chart({"MFD-PPO": ppo, "MFD-A2C": a2c})),
        ],
        reconstructed=[
            *exact.reconstructed,
            f"The agents' settings and states are lost. Ours see each gap and cost drawn within a factor of"
            f" {DRIFT:g} of the fitted one. They share sizes, and a learning rate that falls to zero.",
            "The authors' agent acts before it sees the state that it is scored on. Ours sees it first.",
        ],
        left_out=[f"The agents ran on one seed, not {SEEDS}, and on half of the clips."] if quick else [],
    )


def _runs(examiner: Examiner, learner: Learner, seeds: range) -> Runs:
    points: list[tuple[int, float]] = []

    def examine(checkpoint: Checkpoint) -> None:
        reward = examiner.rewards_of(Policy.from_stored(checkpoint.policy)).mean()
        points.append((checkpoint.run.curve[-1].steps, reward / examiner.exact_reward))

    for seed in seeds:
        policy, _ = train(examiner.task, learner, seed, on_checkpoint=examine, checkpoint_every_s=0)
    steps, shares = np.reshape(points, (len(seeds), -1, 2)).transpose(2, 0, 1)
    return Runs(steps[0].astype(np.int64), shares, policy)


def _steps(runs: Runs) -> str:
    return f"{runs.steps_to_converge:,.0f}" if runs.steps_to_converge < np.inf else "never"


def _sweep_claims(sweep: dict[float, Runs]) -> list[Claim]:
    finals = [runs.final for runs in sweep.values()]
    speeds = [runs.steps_to_converge for runs in sweep.values()]
    chosen = sweep[CHOSEN_CLIP]
    return [
        Claim(
            f"MFD-PPO converges within {PAPER_STEPS:,} steps (to 99% of the exact reward).",
            "in three hours",
            f"{percent(chosen.final)} on unseen states",
            chosen.final >= 0.99,
        ),
        Claim(
            "Every clip from 0.1 to 0.3 ends at much the same reward (to within 1%).",
            "a plot only",
            f"from {percent(min(finals))} to {percent(max(finals))} of the exact reward",
            max(finals) - min(finals) <= 0.01,
        ),
        Claim(
            "A clip below 0.2 converges more slowly, and the more so the smaller it is.",
            "a plot only",
            f"at clips of {listing([*map(str, sweep)], len(sweep))}, {CONVERGED:.0%} takes"
            f" {listing([*map(_steps, sweep.values())], len(sweep))} steps",
            bool((np.diff(speeds[: list(sweep).index(CHOSEN_CLIP) + 1]) < 0).all()),
        ),
    ]


def _stability_claims(ppo: Runs, a2c: Runs) -> list[Claim]:
    return [
        Claim(
            "MFD-A2C converges sooner than MFD-PPO.",
            "a plot only",
            f"steps to {CONVERGED:.0%} of the exact reward: {_steps(a2c)} against {_steps(ppo)}",
            a2c.steps_to_converge < ppo.steps_to_converge,
        ),
        Claim(
            "Late in training, MFD-A2C's reward fluctuates far more than MFD-PPO's (at least twice as much).",
            "a plot only",
            f"by {100 * a2c.fluctuation:.2g} points against {100 * ppo.fluctuation:.2g}",
            a2c.fluctuation >= 2 * ppo.fluctuation,
        ),
    ]


def _decision_times(examiner: Examiner, ppo: Policy, a2c: Policy, seed: int) -> tuple[Table, list[Claim]]:
    task, states, games = examiner.task, examiner.states, examiner.unseen
    times_ms = {
        "MFD-PPO": _median_ms(lambda n: decide(task, ppo, states[n]).tolist(), len(states)),
        "MFD-A2C": _median_ms(lambda n: decide(task, a2c, states[n]).tolist(), len(states)),
        "particle swarm": _median_ms(lambda n: search(games[n], seed), SWARMS),
        "exact": _median_ms(lambda n: exact_periods(games[n]), len(games)),
    }
    lead = times_ms["particle swarm"] / max(times_ms["MFD-PPO"], times_ms["MFD-A2C"])
    sizes = [sum(weight.size for weight, _ in policy.network) for policy in (ppo, a2c)]
    note = "Medians, in processor time. These alone differ from one run to the next."
    return Table(
        "The time to decide in a new state", ("method", "milliseconds"), [*times_ms.items()], note
    ), [
        Claim(
            "A trained agent decides far faster than particle swarm (at least 10 times).",
            "a plot only",
            f"{'over 10' if lead >= 10 else f'{lead:.1f}'} times faster; the table has the times",
            lead >= 10,
        ),
        Claim(
            "MFD-PPO decides faster than MFD-A2C.",
            "a plot only",
            f"a decision is one pass through a network: {sizes[0]:,} products against {sizes[1]:,}",
            sizes[0] < sizes[1],
        ),
    ]


def _median_ms(decision: Callable[[int], object], count: int) -> float:
    times_s = []
    for number in range(count):
        start = time.process_time()
        decision(number)
        times_s.append(time.process_time() - start)
    return 1000 * float(np.median(times_s))


def _chart(named: dict[str, Runs]) -> Chart:
    series = [
        Series(name, r.steps.tolist(), (100 * (1 - r.shares.mean(0))).tolist()) for name, r in named.items()
    ]
    return line_chart(series, Axis("steps"), Axis("% short of the exact reward", log=True))
