"""DDPG with reward randomisation (Tang et al. 2021).

One policy is trained for each draw of weights on the reward's parts, then tried, frozen, on the true reward.
The best is kept, its critic is warmed up on the true reward, and both are fine-tuned.

All stages share one ring of past moves: it keeps the parts apart, so any weights can be put on them.
"""

from dataclasses import fields
from itertools import accumulate, pairwise
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jax import Array

from feint.errors import InputError
from feint.rl.ddpg import DDPG, Networks
from feint.rl.learner import State, owned, run_rounds
from feint.rl.playing import Games
from feint.rl.policy import Policy
from feint.rl.replay import Memory
from feint.rl.task import Task

# Shares of all the steps. The first two are divided among the draws; fine-tuning has the rest.
DRAWS_SHARE, TRIALS_SHARE, WARM_UP_SHARE = 0.5, 0.08, 0.04


class Stage(NamedTuple):
    kind: str
    draw: int
    rounds: range


class Search(NamedTuple):
    ddpg: Memory
    first: Policy  # Where every draw starts.
    best: tuple[Policy, Networks]
    best_return: Array
    trial: Array  # The true reward of the episodes that the trial has seen end, and their number.


class RandomisedDDPG(DDPG):
    name: ClassVar[str] = "rr-ddpg"

    steps: int = 2_000_000
    draws: int = 4
    spread: float = 1.0  # Each true weight is multiplied by a number drawn evenly from 1 ± spread.

    def __check_init__(self) -> None:
        if not all(stage.rounds for stage in self.stages()):
            least = int(np.ceil(2 * self.draws / TRIALS_SHARE)) * self.games * self.round_steps
            raise InputError(
                f"{self.steps:,} are too few for {self.draws} draws; {least:,} are enough", "steps"
            )

    def stages(self) -> list[Stage]:
        each = (("draw", DRAWS_SHARE / self.draws), ("trial", TRIALS_SHARE / self.draws))
        plan = [(kind, draw, share) for draw in range(1, self.draws + 1) for kind, share in each]
        plan.append(("warm-up", 0, WARM_UP_SHARE))
        ends = [round(share * self.rounds) for share in accumulate(share for *_, share in plan)]
        names = [*(stage[:2] for stage in plan), ("fine-tuning", 0)]
        spans = pairwise([0, *ends, self.rounds])
        return [Stage(*name, range(*span)) for name, span in zip(names, spans, strict=True)]

    def stage(self, round_index: int) -> str:
        stage = next(stage for stage in self.stages() if round_index in stage.rounds)
        return f"{stage.kind} {stage.draw}" if stage.draw else stage.kind

    def start(self, task: Task, policy: Policy, games: Games, random: np.random.Generator) -> State:
        policy, games, memory = super().start(task, policy, games, random)
        no_return, no_trial = jax.device_put((np.float32(-np.inf), np.zeros(2, np.float32)))
        return State(policy, games, Search(memory, policy, (policy, memory.networks), no_return, no_trial))

    def run(self, task: Task, state: State, seed: int, rounds: range) -> State:
        for stage in self.stages():
            if part := range(max(rounds.start, stage.rounds.start), min(rounds.stop, stage.rounds.stop)):
                state = self._run_stage(task, state, seed, stage, part)
        return state

    def _run_stage(self, task: Task, state: State, seed: int, stage: Stage, rounds: range) -> State:
        policy, games, search = state
        random = np.random.default_rng([seed, stage.draw])
        weights = true_weights = np.asarray(task.weights)
        if stage.kind == "draw":
            weights = (weights * random.uniform(1 - self.spread, 1 + self.spread, weights.shape)).astype(
                weights.dtype
            )
        memory = search.ddpg
        if rounds.start == stage.rounds.start and stage.kind in ("draw", "warm-up"):
            policy, networks = owned(self.new_networks(search.first, random) if stage.draw else search.best)
            memory = Memory(memory.replay, networks)

        before = _tally(games, true_weights)
        reweighted = eqx.tree_at(lambda task: task.weights, task, weights)
        learner = self._learner(stage.kind)
        policy, games, memory = run_rounds(
            learner, reweighted, State(policy, games, memory), seed, rounds, stage.rounds
        )
        search = search._replace(ddpg=memory)
        if stage.kind == "trial":
            reward, episodes = trial = np.asarray(search.trial) + _tally(games, true_weights) - before
            search = search._replace(trial=trial)
            if rounds.stop == stage.rounds.stop:
                mean_return = reward / episodes if episodes else np.float32(-np.inf)
                if mean_return >= search.best_return:
                    search = search._replace(best=owned((policy, memory.networks)), best_return=mean_return)
                search = search._replace(trial=np.zeros_like(trial))
        return State(policy, games, search)

    def _learner(self, kind: str) -> DDPG:
        """Plain DDPG, so that every stage runs the same compiled code."""
        settled = {"first_exploration": 0.0}
        changes: dict[str, Any] = {
            "draw": {},
            "trial": settled | {"exploration": 0.0, "actor_learning_rate": 0.0},
            "warm-up": settled | {"actor_learning_rate": 0.0},
            "fine-tuning": settled,
        }[kind]
        settings: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(DDPG)}
        return DDPG(**settings | changes)


def _tally(games: Games, weights: np.ndarray) -> np.ndarray:
    reward = np.asarray(games.ended)[:, : weights.size].sum(0) @ weights
    return np.array([reward, np.asarray(games.episodes).sum()], np.float32)
