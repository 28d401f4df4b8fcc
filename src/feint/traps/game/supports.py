"""Any node's game, by pivoting on a growing set of its successors. Plain loops, for Numba."""

import numpy as np

from feint.model.trap_game import Floats, Indices
from feint.traps.game.bimatrix import lemke_howson
from feint.traps.game.node_game import (
    COLUMNS,
    COST,
    FP,
    ONWARD,
    RELIEF,
    descending,
    move_payoff,
    tolerance_of,
    trap_gain,
    weigh,
)

LARGEST_SUPPORT = 1500  # Time grows with its cube.


def solve_by_pivots(table: Floats, x: Floats, y: Floats) -> None:
    """Solves the game on a few successors, and adds those that a player would rather have, until none is."""
    kept, is_kept, size = np.zeros(len(table), np.int64), np.zeros(len(table), np.int64), 0
    worth, tolerance = np.zeros(len(table)), tolerance_of(table)
    for j in range(len(table)):
        worth[j] = table[j, ONWARD]
    while True:
        before = size
        for j in descending(worth):
            if size < max(4, 2 * before) and not is_kept[j] and (before == 0 or worth[j] > tolerance):
                kept[size], is_kept[j] = j, 1
                size += 1
        if size == before or size > LARGEST_SUPPORT:
            return
        for j in range(len(table)):
            x[j] = y[j] = 0.0
        _solve_restricted(table, kept[:size], x, y, tolerance)
        weigh(table, x, y, worth)


def _solve_restricted(table: Floats, kept: Indices, x: Floats, y: Floats, tolerance: float) -> None:
    """The last row and column are no trap and quitting. Where rounding spoils one path, another is tried."""
    size = len(kept)
    part, defender, attacker = (
        np.zeros((size, COLUMNS)),
        np.zeros((size + 1, size + 1)),
        np.zeros((size + 1, size + 1)),
    )
    for i in range(size):
        row = table[kept[i]]
        for column in range(COLUMNS):
            part[i, column] = row[column]
        defender[i, size], attacker[i, size] = -row[COST], row[ONWARD]
        for j in range(size):
            same = 1.0 if i == j else 0.0
            defender[i, j] = trap_gain(row, table[kept[j], RELIEF], same)
            attacker[i, j] = move_payoff(row, table[kept[j], FP], same)
    traps, moves, worth, least = np.zeros(size + 1), np.zeros(size + 1), np.zeros(size), np.inf
    for attempt in range(min(2 * size + 2, 12)):
        dropped = (size + attempt // 2) % (size + 1) + (size + 1) * (attempt % 2)
        if lemke_howson(defender, attacker, dropped, traps, moves):
            regret = weigh(part, traps, moves, worth)[2]
            if regret < least:
                least = regret
                for i in range(size):
                    x[kept[i]], y[kept[i]] = traps[i], moves[i]
            if regret <= tolerance:
                return
