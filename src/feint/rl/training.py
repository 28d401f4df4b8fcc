"""The one way to train: any learner on any task, with a curve, checkpoints and resumption."""

import dataclasses
import hashlib
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import numpy as np
from msgspec.structs import replace

from feint.errors import FeintError, InputError, did_you_mean
from feint.model.learned import Checkpoint, Point, Run
from feint.rl.a2c import A2C
from feint.rl.cache import keep_compiled_code
from feint.rl.ddpg import DDPG
from feint.rl.dqn import DQN
from feint.rl.learner import Learner, State, owned
from feint.rl.playing import Games, metric_names, new_games
from feint.rl.policy import Policy
from feint.rl.ppo import PPO
from feint.rl.randomised import RandomisedDDPG
from feint.rl.task import Task, observation_size

LEARNERS: dict[str, type[Learner]] = {kind.name: kind for kind in (PPO, A2C, DQN, DDPG, RandomisedDDPG)}
POINTS = 100  # On a curve, at most.


class Trained(NamedTuple):
    policy: Policy
    run: Run

    @property
    def curve(self) -> tuple[Point, ...]:
        return self.run.curve


def learner_named(algorithm: str, **settings: Any) -> Learner:
    if algorithm not in LEARNERS:
        raise InputError(
            f'"{algorithm}" is not one of {", ".join(LEARNERS)}{did_you_mean(algorithm, LEARNERS)}'
        )
    known = [field.name for field in dataclasses.fields(LEARNERS[algorithm])]
    for name in settings:
        if name not in known:
            raise InputError(f'{algorithm} has no setting "{name}"{did_you_mean(name, known)}')
    return LEARNERS[algorithm](**settings)


def train(
    task: Task,
    learner: Learner,
    seed: int = 0,
    *,
    start_from: Policy | None = None,
    resume: Checkpoint | None = None,
    on_progress: Callable[[Run], object] | None = None,
    on_checkpoint: Callable[[Checkpoint], object] | None = None,
    checkpoint_every_s: float = 10.0,
) -> Trained:
    """Train a new policy, or a copy of `start_from`.

    `on_progress` is called after each hundredth of the work; `on_checkpoint` at those moments too, at most
    once in `checkpoint_every_s`, and at the end. Given one of those checkpoints as `resume`, and otherwise
    the same arguments, training ends exactly as it would have with no break.
    """
    if seed < 0:
        raise InputError(f"must be at least 0, not {seed}", "seed")
    keep_compiled_code()
    settings = {field.name: getattr(learner, field.name) for field in dataclasses.fields(learner)}
    run = Run(learner.name, settings, seed, _digest((task, start_from)), 0, learner.rounds, ())
    if resume is not None:
        _check_same_run(resume.run, run)
        run = resume.run
        if resume.finished:
            return Trained(Policy.from_stored(resume.policy), run)
    state = _first_state(task, learner, seed, start_from)
    state = owned(state if resume is None else _restored(state, resume))

    names, saved_at = metric_names(task), time.monotonic()
    pauses = sorted({point * run.rounds // POINTS for point in range(POINTS + 1)})
    for first, last in pairwise(pause for pause in pauses if pause >= run.rounds_done):
        state = learner.run(task, state, seed, range(first, last))
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(state.policy)):
            raise FeintError("training diverged; check that rewards are finite, or lower the learning rate")
        steps = last * learner.games * learner.round_steps
        games, points = _read_tally(state.games, task, names, steps, learner.stage(last - 1))
        state, run = state._replace(games=games), replace(run, rounds_done=last, curve=run.curve + points)
        if on_checkpoint and (last == run.rounds or time.monotonic() - saved_at >= checkpoint_every_s):
            arrays = () if last == run.rounds else tuple(map(np.array, jax.tree.leaves(state)))
            on_checkpoint(Checkpoint(learner.result(state).stored(), run, arrays))
            saved_at = time.monotonic()
        if on_progress:
            on_progress(run)
    return Trained(learner.result(state), run)


def check_fits(policy: Policy, task: Task) -> None:
    """Refuse a policy that was made for a task of another shape."""

    def shape(seen: int, owner: Policy | Task) -> str:
        return f"{seen} observed numbers and {owner.actions} {'continuous ' * owner.continuous}actions"

    made_for, needed = shape(policy.observation_size, policy), shape(observation_size(task), task)
    if made_for != needed:
        raise InputError(f"the policy was made for {made_for}; here there are {needed}")


def _first_state(task: Task, learner: Learner, seed: int, policy: Policy | None) -> State:
    random = np.random.default_rng(seed)
    games = new_games(task, learner.games, random.integers(2**32, dtype=np.uint32))
    if policy is None:
        policy = learner.new_policy(task, random)
    check_fits(policy, task)
    return learner.start(task, policy, games, random)


def _read_tally(
    games: Games, task: Task, names: list[str], steps: int, stage: str
) -> tuple[Games, tuple[Point, ...]]:
    ended, counts = np.asarray(games.ended), np.asarray(games.episodes)
    if not (episodes := int(counts.sum())):
        return games, ()
    rewards, metrics = np.split(ended.sum(0, dtype=np.float64) / episodes, [task.weights.size])
    mean_return = float(rewards @ np.asarray(task.weights))
    point = Point(steps, episodes, mean_return, dict(zip(names, metrics.tolist(), strict=True)), stage)
    return Games(games.states, games.running, *owned((0 * ended, 0 * counts))), (point,)


def _digest(tree: object) -> str:
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(tree):
        if not callable(leaf):
            digest.update(np.asarray(leaf).tobytes())
    return digest.hexdigest()[:16]


def _check_same_run(saved: Run, asked: Run) -> None:
    then, now = ({"algorithm": run.algorithm, "seed": run.seed} | run.settings for run in (saved, asked))
    for name, value in now.items():
        if then.get(name) != value:
            raise InputError(f"the checkpoint was trained with {name} {then.get(name)}, not {value}")
    if saved.task_digest != asked.task_digest:
        raise InputError("the checkpoint was trained on another task")


def _restored(fresh: State, checkpoint: Checkpoint) -> State:
    arrays, structure = jax.tree.flatten(fresh)
    if [(a.shape, a.dtype) for a in arrays] != [(a.shape, a.dtype) for a in checkpoint.state]:
        raise InputError("the checkpoint's state does not fit this version of the learner; train afresh")
    return jax.tree.unflatten(structure, checkpoint.state)
