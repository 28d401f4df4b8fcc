"""Any task, stepped from Python. A call into JAX costs by the array, so all the state travels as one."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from feint.rl.cache import keep_compiled_code
from feint.rl.playing import metric_names
from feint.rl.task import Task, observation_size
from feint.sim.dice import key_at


class Seen(NamedTuple):
    """A row for each episode."""

    observations: np.ndarray
    parts: np.ndarray  # Of the reward.
    done: np.ndarray
    metrics: dict[str, np.ndarray]


class _Carried(NamedTuple):
    states: Any
    done: Array
    seeds: Array
    calls: Array


class Stepper:
    """`count` episodes side by side. The step after one ends ignores its action, and starts another."""

    def __init__(self, task: Task, count: int) -> None:
        keep_compiled_code()
        self.weights, self._metrics, self._size = (
            np.asarray(task.weights),
            metric_names(task),
            observation_size(task),
        )
        first = partial(_first, task, count)
        shapes = jax.eval_shape(first, np.zeros(2, np.uint32))
        self._reset = jax.jit(
            lambda seeds: (_pack(carried := first(seeds)), jax.vmap(task.observe)(carried.states))
        )
        self._step = jax.jit(
            lambda packed, actions: _advance(task, _unpack(packed, shapes), actions), donate_argnums=0
        )
        self._packed: Array | None = None

    def reset(self, random: np.random.Generator) -> np.ndarray:
        self._packed, observations = self._reset(random.integers(2**32, size=2, dtype=np.uint32))
        return np.array(observations)

    def step(self, actions: np.ndarray) -> Seen:
        if self._packed is None:
            raise RuntimeError("call reset before step")
        self._packed, shown = self._step(self._packed, actions)
        rows, done = np.array(shown), self._size + len(self.weights)
        metrics = {name: rows[:, column] for column, name in enumerate(self._metrics, done + 1)}
        return Seen(rows[:, : self._size], rows[:, self._size : done], rows[:, done] > 0, metrics)


def spaces_of(task: Task, low: float, high: float) -> tuple[spaces.Box, spaces.Space[Any]]:
    """Of observations, which lie from `low` to `high`, and of actions."""
    observations = spaces.Box(low, high, (observation_size(task),), np.float32)
    if task.continuous:
        return observations, spaces.Box(-1, 1, (task.actions,), np.float32)
    return observations, spaces.Discrete(task.actions)


def checked_actions(actions: Any, count: int, choices: int, continuous: bool = False) -> np.ndarray:
    """Compiled code checks no index, so a wrong action must stop here."""
    given = np.asarray(actions)
    if continuous and given.shape == (count, choices) and np.isfinite(given).all():
        return given.clip(-1, 1).astype(np.float32)
    whole = not continuous and given.shape == (count,) and given.dtype.kind in "iu"
    if whole and (given.astype(np.uint64) < choices).all():
        return given.astype(np.int32)
    one = f"{choices} finite numbers" if continuous else f"a whole number from 0 to {choices - 1}"
    raise ValueError(f"each of {count} action(s) must be {one}, not {actions!r}")


def _keys(seeds: Array, calls: Array, count: int) -> Array:
    words = seeds + calls
    return jax.vmap(partial(key_at, words))(jnp.arange(2 * count)).reshape(count, 2)


def _first(task: Task, count: int, seeds: Array) -> _Carried:
    states = jax.vmap(task.reset)(_keys(seeds, jnp.uint32(0), count)[:, 0])
    return _Carried(states, jnp.zeros(count, bool), seeds, jnp.uint32(1))


def _advance(task: Task, carried: _Carried, actions: Array) -> tuple[Array, Array]:
    def one(keys: Array, state: Any, ended: Array, action: Array) -> tuple[Any, Array, Array]:
        step = task.step(keys[0], state, action)
        state = jax.tree.map(partial(jnp.where, ended), task.reset(keys[1]), step.state)
        told = jnp.hstack([step.rewards, step.done, *jax.tree.leaves(step.metrics)])
        return state, step.done & ~ended, jnp.hstack([task.observe(state), jnp.where(ended, 0, told)])

    keys = _keys(carried.seeds, carried.calls, len(actions))
    states, done, shown = jax.vmap(one)(keys, carried.states, carried.done, actions)
    return _pack(_Carried(states, done, carried.seeds, carried.calls + 1)), shown


def _pack(tree: Any) -> Array:
    words = (
        leaf.view(jnp.int32) if leaf.itemsize == 4 else leaf.astype(jnp.int32)
        for leaf in jax.tree.leaves(tree)
    )
    return jnp.concatenate([word.ravel() for word in words])


def _unpack(packed: Array, shapes: Any) -> Any:
    leaves, structure = jax.tree.flatten(shapes)
    pieces = jnp.split(packed, np.cumsum([leaf.size for leaf in leaves])[:-1])
    arrays = [
        (piece.view(leaf.dtype) if leaf.dtype.itemsize == 4 else piece.astype(leaf.dtype)).reshape(leaf.shape)
        for piece, leaf in zip(pieces, leaves, strict=True)
    ]
    return jax.tree.unflatten(structure, arrays)
