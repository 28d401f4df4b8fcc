"""Whole sessions between two frozen players, in compiled batches."""

from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from feint.respond.players import UNHEEDED, Player
from feint.respond.tasks import ATTACKER_DRAW, DEFENDER_DRAW
from feint.sim import terms
from feint.sim.dice import Luck, key_at
from feint.sim.rules import Result, advance
from feint.sim.state import State, reset
from feint.sim.tables import Tables
from feint.sim.terms import Outcome
from feint.sim.views import observe_attacker, observe_defender

BATCH = 1024  # Small enough to stay in a core's cache.


class Sessions(NamedTuple):
    """A row for each session."""

    parts: Any
    outcome: Any
    steps: Any
    alarmed: Any  # A trap or a sampled packet gave the attacker away.
    contacts: Any
    decoy_contacts: Any

    @property
    def hostile(self) -> np.ndarray:
        return self.outcome != Outcome.honest

    def returns(self, weights: tuple[float, ...]) -> np.ndarray:
        return self.parts @ np.array(weights)


class Turn(NamedTuple):
    state: State  # After it.
    defence: Array
    result: Result


def play(
    tables: Tables, defender: Player, attacker: Player, sessions: int, seed: int, attacker_share: float
) -> Sessions:
    """Exactly that share of the users are attackers. One seed deals all players the same luck."""
    index = np.arange(-(-sessions // BATCH) * BATCH + 1)
    hostile = np.diff(np.ceil(index * attacker_share - 1e-9)) > 0
    columns = (session_keys(len(hostile), seed), hostile, index[:-1] < sessions)
    starts = zip(*(np.split(column, len(hostile) // BATCH) for column in columns), strict=True)
    batches = [_play_batch(tables, defender, attacker, *start) for start in starts]
    return Sessions(*(np.concatenate(column)[:sessions] for column in zip(*batches, strict=True)))


def session_keys(sessions: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(2**32, size=(sessions, 2), dtype=np.uint32)


@eqx.filter_jit
def turns(tables: Tables, defender: Player, attacker: Player, key: Array) -> Turn:
    """Every step of one attacker's session. Those after its outcome mean nothing."""

    def one(carried: tuple[State, Array], _: None) -> tuple[tuple[State, Array], Turn]:
        turn = _turn(tables, defender, attacker, key, *carried)
        return (turn.state, carried[1] & (turn.result.outcome == Outcome.playing)), turn

    return jax.lax.scan(one, (reset(tables, key_at(key, -1), 1.0), jnp.bool(True)), length=tables.horizon)[1]


@eqx.filter_jit
def _play_batch(
    tables: Tables, defender: Player, attacker: Player, keys: Array, hostile: Array, wanted: Array
) -> Sessions:
    def session(key: Array, hostile: Array, wanted: Array) -> Sessions:
        def one(_: int, carried: tuple[State, Sessions]) -> tuple[State, Sessions]:
            state, totals = carried
            playing = wanted & (totals.outcome == Outcome.playing)
            turn = _turn(tables, defender, attacker, key, state, playing)
            return turn.state, jax.tree.map(partial(jnp.where, playing), _add(totals, turn), totals)

        zero = jnp.int32(0)
        totals = Sessions(jnp.zeros(len(terms.PARTS)), zero, zero, jnp.bool(False), zero, zero)
        return jax.lax.fori_loop(0, tables.horizon, one, (reset(tables, key_at(key, -1), hostile), totals))[1]

    return jax.vmap(session)(keys, hostile, wanted)


def _turn(
    tables: Tables, defender: Player, attacker: Player, key: Array, state: State, playing: Array
) -> Turn:
    luck = Luck(key_at(key, state.tick))
    draw = jnp.where(playing, luck.uniform(DEFENDER_DRAW), UNHEEDED)
    defence = defender.act(observe_defender(tables, state), draw)
    attack = attacker.act(observe_attacker(tables, state), luck.uniform(ATTACKER_DRAW))
    after, result = advance(tables, state, defence, attack, luck)
    return Turn(after, defence, result)


def _add(totals: Sessions, turn: Turn) -> Sessions:
    return Sessions(
        totals.parts + turn.result.parts,
        turn.result.outcome,
        totals.steps + 1,
        turn.state.console.confirmed,
        totals.contacts + turn.result.deed.contact,
        totals.decoy_contacts + turn.result.deed.on_decoy,
    )
