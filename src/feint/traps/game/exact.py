"""The exact solver: backward induction, from the last stage and from the end of each path.

Where the graph has cycles the pass repeats, from a start at which the attacker quits everywhere, until no
value moves. In a constant-sum game that is Shapley's value iteration, and it converges.
"""

import functools
import inspect
import zlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from feint.model.trap_game import (
    ATTACKER,
    CAUGHT,
    DEFENDER,
    FALSE_ALARM,
    QUIT,
    REACHED,
    Floats,
    Indices,
    Profile,
    TrapGame,
)
from feint.traps.game import bimatrix, node_game
from feint.traps.game.node_game import COLUMNS, TOLERANCE, describe, solve_node, weigh

# Work is counted in edges visited. Below the first figure, Python is done before Numba has loaded.
_INTERPRETED_WORK = 8_000
_MOST_PASSES = 200
_MOST_WORK = 30_000_000  # Where that allows more passes.
_VANISHING = 1e-10


def solve_exactly(game: TrapGame) -> Profile:
    """An equilibrium from every node and stage, reached in play or not. Only cycles can keep it from one."""
    stages, edges = len(game.targets), len(game.heads)
    if stages * (edges + len(game.ids)) < _INTERPRETED_WORK:
        profile, settled = solve_with(game, solve_stage, _INTERPRETED_WORK // stages + 2 * edges)
        if settled:
            return profile
    return solve_with(game, compiled(), max(_MOST_WORK // stages, _MOST_PASSES * edges))[0]


@functools.cache
def compiled() -> Callable[..., bool]:
    """`solve_stage` as machine code, which Numba keeps on disk."""
    import numba.extending

    modules = (bimatrix, node_game)
    helpers: list[Callable[..., object]] = [_adopt, _successors_first]
    helpers += [f for module in modules for _, f in inspect.getmembers(module, inspect.isfunction)]
    for function in set(helpers):
        numba.extending.register_jitable(error_model="numpy")(function)
    # Numba would notice a change to this file alone. Its cache goes by name, so the name covers the others.
    sources = "".join(map(inspect.getsource, modules))
    solve_stage.__qualname__ = f"solve_stage_{zlib.crc32(sources.encode())}"
    return numba.njit(cache=True, error_model="numpy")(solve_stage)


def solve_with(game: TrapGame, stage_solver: Callable[..., bool], most_work: int) -> tuple[Profile, bool]:
    """The profile, and whether every stage settled within `most_work`."""
    stages, nodes = game.targets.shape
    payoffs = game.payoffs - game.payoffs[:, [QUIT]]
    payoffs[:-1, REACHED] += game.payoffs[1:, QUIT]
    scale = np.abs(payoffs).max(axis=(0, 1))
    scale[scale == 0] = 1
    payoffs /= scale
    cost = np.minimum(game.cost, 4 * (stages + 1) * scale[DEFENDER]) / scale[DEFENDER]  # Never worth more.

    traps, moves = np.zeros((2, stages, len(game.heads)))
    values, settled = np.zeros((nodes, 2)), True
    for stage in reversed(range(stages)):
        arrivals = np.where(game.targets[stage, :, None], payoffs[stage, REACHED] + values, 0)
        values = np.zeros((nodes, 2))
        graph = (game.offsets, game.heads, game.targets[stage], game.fn, game.fp, cost)
        settled &= stage_solver(
            *graph, payoffs[stage], arrivals, values, traps[stage], moves[stage], most_work
        )
    entry = game.entries[np.argmax(values[game.entries, ATTACKER])]
    return Profile(traps, moves, int(entry)), settled


def solve_stage(
    offsets: Indices,
    heads: Indices,
    is_target: NDArray[np.bool_],
    fn: Floats,
    fp: Floats,
    cost: Floats,
    payoffs: Floats,
    arrivals: Floats,
    values: Floats,
    traps: Floats,
    moves: Floats,
    most_work: int,
) -> bool:
    """Fills in `values`, `traps` and `moves`. `arrivals[j]` is what a move to j is worth to each player."""
    widest = 0
    for node in range(len(values)):
        widest = max(widest, offsets[node + 1] - offsets[node])
    tables, scratch = np.zeros((widest, COLUMNS)), np.zeros((2, widest))
    solved_at, changed_at = np.zeros(len(values), np.int64), np.zeros(len(values), np.int64)
    order, work, moved = _successors_first(offsets, heads, is_target), 0, True
    while moved and work <= most_work:
        moved = False
        for node in order:
            first, degree = offsets[node], offsets[node + 1] - offsets[node]
            latest = -1
            for j in heads[first : first + degree]:
                latest = max(latest, changed_at[j])
            work += degree
            if latest < solved_at[node]:
                continue
            table, worth, fresh = tables[:degree], scratch[0, :degree], scratch[1, :degree]
            for row in range(degree):
                j = heads[first + row]
                describe(
                    table[row], arrivals[j], payoffs[CAUGHT], payoffs[FALSE_ALARM], fn[j], fp[j], cost[j]
                )
            x, y = traps[first : first + degree], moves[first : first + degree]
            if weigh(table, x, y, worth)[2] > TOLERANCE:
                solve_node(table, x, fresh, worth)
                _adopt(table, x, y, fresh, worth)
            defender, attacker, _ = weigh(table, x, y, worth)
            values[node, DEFENDER], values[node, ATTACKER], solved_at[node] = defender, attacker, work
            change = abs(defender - arrivals[node, DEFENDER]) + abs(attacker - arrivals[node, ATTACKER])
            if change > TOLERANCE / 10 and not is_target[node]:
                arrivals[node, DEFENDER], arrivals[node, ATTACKER] = defender, attacker
                changed_at[node], moved = work, True
    return not moved


def _adopt(table: Floats, x: Floats, y: Floats, fresh: Floats, worth: Floats) -> None:
    """The attacker trades `y` for `fresh` only for a gain.

    A circle can tie with the way out that gives it its value, and a flow that took the circle alone would
    never arrive. So a strategy whose way out has all but vanished has to gain more.
    """
    needed = TOLERANCE
    for chance in fresh:
        needed = 100 * _VANISHING if 0 < chance < _VANISHING else needed
    if weigh(table, x, y, worth)[2] > needed:
        for row in range(len(y)):
            y[row] = fresh[row]


def _successors_first(offsets: Indices, heads: Indices, is_target: NDArray[np.bool_]) -> Indices:
    """Depth-first finishing order. An edge into a target leaves the stage, so it is not followed."""
    nodes = len(is_target)
    order, path, seen = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    followed, finished = np.zeros(nodes, np.int64), 0
    for root in range(nodes):
        depth = 0 if seen[root] else 1
        path[0], seen[root] = root, 1
        while depth:
            node = path[depth - 1]
            edge = offsets[node] + followed[node]
            followed[node] += 1
            if edge == offsets[node + 1]:
                order[finished] = node
                finished, depth = finished + 1, depth - 1
            elif not seen[heads[edge]] and not is_target[heads[edge]]:
                path[depth], seen[heads[edge]] = heads[edge], 1
                depth += 1
    return order
