"""One equilibrium of any two-player game, by Lemke and Howson's pivoting. Plain loops, for Numba."""

import numpy as np

from feint.model.trap_game import Floats, Indices

_SMALLEST_PIVOT = 1e-11
_TIE = 1e-13


def lemke_howson(first: Floats, second: Floats, dropped: int, x: Floats, y: Floats) -> bool:
    """Fills in the strategies `x` and `y`, or says False if rounding led the path astray.

    Both players have n actions. `first[i, j]` pays the first player for its action i against j, and
    `second[j, i]` pays the second. The path starts by dropping one of the labels 0 to 2n - 1.
    """
    n = len(first)
    # One tableau for each player's payoffs. Columns: its slacks, the opponent's strategy, the right side.
    tableaus = np.zeros((2, n, 2 * n + 1))
    bases = np.zeros((2, n), np.int64)
    _fill(tableaus[0], bases[0], first)
    _fill(tableaus[1], bases[1], second)
    start_side, start_column = dropped // n, n + dropped % n
    side, column = start_side, start_column
    for _ in range(100 + 40 * n):
        row = _leaving_row(tableaus[side], column)
        if row < 0:
            return False
        left = bases[side, row]
        _pivot(tableaus[side], row, column)
        bases[side, row] = column
        if left == (start_column if side == start_side else start_column - n):
            return _read(tableaus[0], bases[0], y) and _read(tableaus[1], bases[1], x)
        side, column = 1 - side, (left + n) % (2 * n)
    return False


def _fill(tableau: Floats, basis: Indices, payoffs: Floats) -> None:
    """Payoffs are moved into [1, 2], which changes no best reply."""
    n = len(payoffs)
    lows, spread = np.zeros(n), 0.0
    for j in range(n):
        lows[j] = high = payoffs[0, j]
        for i in range(n):
            lows[j], high = min(lows[j], payoffs[i, j]), max(high, payoffs[i, j])
        spread = max(spread, high - lows[j])
    for i in range(n):
        basis[i], tableau[i, i], tableau[i, 2 * n] = i, 1.0, 1.0
        for j in range(n):
            tableau[i, n + j] = 1 + ((payoffs[i, j] - lows[j]) / spread if spread > 0 else 0.0)


def _leaving_row(tableau: Floats, column: int) -> int:
    """The least ratio. Ties go by the slacks' columns in turn, so that a degenerate game cannot cycle."""
    best = -1
    for row in range(len(tableau)):
        if tableau[row, column] <= _SMALLEST_PIVOT:
            continue
        if best < 0:
            best = row
            continue
        for key in range(-1, len(tableau)):
            lead = tableau[best, key] / tableau[best, column] - tableau[row, key] / tableau[row, column]
            if abs(lead) > _TIE:
                best = row if lead > 0 else best
                break
    return best


def _pivot(tableau: Floats, row: int, column: int) -> None:
    chosen, divisor = tableau[row], tableau[row, column]
    for k in range(len(chosen)):
        chosen[k] /= divisor
    for other in range(len(tableau)):
        line, factor = tableau[other], tableau[other, column]
        if other != row and factor != 0:
            for k in range(len(chosen)):
                line[k] -= factor * chosen[k]


def _read(tableau: Floats, basis: Indices, strategy: Floats) -> bool:
    n, total = len(tableau), 0.0
    for action in range(n):
        strategy[action] = 0.0
    for row in range(n):
        if basis[row] >= n and tableau[row, -1] > _TIE:
            strategy[basis[row] - n] = tableau[row, -1]
            total += tableau[row, -1]
    if total == 0:
        return False
    for action in range(n):
        strategy[action] /= total
    return True
