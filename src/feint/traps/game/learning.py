"""The paper's method: a convex network for each player, fitted to sampled plays, then alternating optimisation.

Each round samples plays around the current profile, fits both networks, and lets the players take turns
against them. Two things are ours. The networks take the strategies one state at a time, where a utility really
is concave in the player's own; what follows a move is scored by the networks of the round before. And each
player's replies are averaged, because plain turn-taking circles round a mixed equilibrium.
"""

from collections.abc import Callable
from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from feint.model.trap_game import ATTACKER, Floats
from feint.traps.game.picnn import Picnn
from feint.traps.game.plays import Board, Play

Networks = tuple[Picnn, Picnn]  # The defender's and the attacker's.


@dataclass(frozen=True)
class Settings:
    rounds: int = 30
    steps: int = 300  # Of gradient descent, a round.
    turns: int = 300  # Of each player, a round; the last round has ten times as many.
    batch: int = 256
    learning_rate: float = 4e-3
    weight_decay: float = 0.0
    rows_an_action: int = 8  # Pairs of strategies tried at each state, a round.


FULL, QUICK = Settings(), Settings(rounds=12, steps=200)


@dataclass(frozen=True, eq=False)
class Learned:
    strategies: Floats  # [state, player, action]
    entry: int  # A state.
    networks: Networks


def fewest_plays(board: Board, settings: Settings) -> int:
    return settings.rounds * settings.rows_an_action * int(board.allowed.sum())


def learn(
    board: Board,
    play: Play,
    most_plays: int,
    settings: Settings,
    seed: int,
    progress: Callable[[str], None] = lambda line: None,
) -> Learned:
    random, (key, *keys) = np.random.default_rng(seed), jax.random.split(jax.random.key(seed % 2**32), 3)
    count, actions = board.allowed.shape
    networks = (Picnn(count, actions, keys[0]), Picnn(count, actions, keys[1]))
    schedule = optax.cosine_decay_schedule(settings.learning_rate, settings.rounds * settings.steps, 0.01)
    optimiser = optax.adamw(schedule, weight_decay=settings.weight_decay)
    moments = optimiser.init(networks)

    visits = np.repeat(np.arange(count), settings.rows_an_action * board.allowed.sum(axis=1))
    repeats = most_plays // fewest_plays(board, settings)
    # Room for every round from the start, so that `_fit` is compiled once.
    states = np.tile(visits, settings.rounds)
    tried, through = np.zeros((len(states), 2, actions)), np.zeros((len(states), actions))
    payoffs, values = np.zeros((len(states), 2)), np.zeros((count + 1, 2))
    strategies = _normalised(np.stack([board.allowed] * 2, axis=1).astype(float))

    for round_ in range(settings.rounds):
        new = slice(round_ * len(visits), (round_ + 1) * len(visits))
        plays = play(visits, _explore(strategies[visits], board.allowed[visits], random), repeats)
        tried[new], through[new], payoffs[new] = plays.strategies, plays.through, plays.payoffs
        if round_ == 0:
            scale = np.maximum(np.ptp(plays.payoffs, axis=0), 1e-12)
        utilities = payoffs / scale + np.einsum("ra,rap->rp", through, values[board.leads_to[states]])

        rows = random.integers(new.stop, size=(settings.steps, settings.batch))
        networks, moments = _fit(networks, moments, optimiser, states, tried, utilities, rows)
        turns = settings.turns * (10 if round_ == settings.rounds - 1 else 1)
        found, values[:count] = _take_turns(networks, board.allowed, strategies, jnp.asarray(turns))
        strategies = _normalised(np.asarray(found, float))
        if (round_ + 1) % 5 == 0:
            progress(f"Learning from plays: round {round_ + 1} of {settings.rounds}")
    return Learned(strategies, int(board.entries[np.argmax(values[board.entries, ATTACKER])]), networks)


def _normalised(weights: Floats) -> Floats:
    return weights / weights.sum(axis=-1, keepdims=True)


def _explore(current: Floats, allowed: Floats, random: np.random.Generator) -> Floats:
    """In each row one player strays far from its strategy, mostly towards one action, and the other less."""
    drawn = _normalised((random.gamma(0.25, size=current.shape) + 1e-30) * allowed[:, None])
    far = random.permuted(np.tile([True, False], (len(current), 1)), axis=1)
    share = np.where(far, 1, random.random(far.shape) ** 2)[:, :, None]
    return (1 - share) * current + share * drawn


def _losses(networks: Networks, states: Array, strategies: Array) -> Array:
    """[row, player]: minus the utility."""
    by_player = [jax.vmap(networks[p])(states, strategies[:, 1 - p], strategies[:, p]) for p in range(2)]
    return jnp.stack(by_player, axis=1)


@eqx.filter_jit
def _fit(
    networks: Networks,
    moments: optax.OptState,
    optimiser: optax.GradientTransformation,
    states: Array,
    strategies: Array,
    utilities: Array,
    batches: Array,
) -> tuple[Networks, optax.OptState]:
    def error(networks: Networks, rows: Array) -> Array:
        return jnp.mean((_losses(networks, states[rows], strategies[rows]) + utilities[rows]) ** 2)

    def step(
        carry: tuple[Networks, optax.OptState], rows: Array
    ) -> tuple[tuple[Networks, optax.OptState], None]:
        networks, moments = carry
        updates, moments = optimiser.update(jax.grad(error)(networks, rows), moments)
        return (eqx.apply_updates(networks, updates), moments), None

    return jax.lax.scan(step, (networks, moments), batches)[0]


@jax.jit
def _take_turns(networks: Networks, allowed: Array, start: Array, turns: Array) -> tuple[Array, Array]:
    """Each state's profile with the least regret that the networks foresee, and its utilities.

    A turn is one Frank-Wolfe step: the action with the best slope is averaged into the player's strategy.
    Convexity makes the slopes bound the regret, and leaves no local optimum to be caught in.
    """
    states = jnp.arange(len(allowed))

    def reply(strategies: Array, player: int) -> tuple[Array, Array]:
        own = strategies[:, player]
        slopes = jax.vmap(jax.grad(networks[player], argnums=2))(states, strategies[:, 1 - player], own)
        best = jax.nn.one_hot(jnp.argmin(jnp.where(allowed, slopes, jnp.inf), axis=1), allowed.shape[1])
        return best, jnp.sum(slopes * (own - best), axis=1)

    def turn(number: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        strategies, kept, least = carry
        regret = reply(strategies, 0)[1] + reply(strategies, 1)[1]
        kept, least = jnp.where((regret < least)[:, None, None], strategies, kept), jnp.minimum(regret, least)
        for player in range(2):
            step = (reply(strategies, player)[0] - strategies[:, player]) * 2 / (number + 2)
            strategies = strategies.at[:, player].add(step)
        return strategies, kept, least

    kept = jax.lax.fori_loop(0, turns, turn, (start, start, jnp.full(len(allowed), jnp.inf)))[1]
    return kept, -_losses(networks, states, kept)
