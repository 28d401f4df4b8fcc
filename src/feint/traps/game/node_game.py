"""The game at one node, once its successors' values are known. Plain loops, for Numba.

Payoffs are measured from those of quitting, and are of the order of 1. With the defender's strategy x and the
attacker's y over the successors, each matrix is a diagonal plus one rank:

    the attacker's payoff for j              ONWARD[j] + φ ALARM[j] + EXPOSURE[j] x[j],   φ = Σ FP[i] x[i]
    the defender's gain from a trap on j     ψ FP[j] - COST[j] + CATCH[j] y[j],           ψ = Σ RELIEF[i] y[i]

That lets `_level` solve the usual node, where a trap hurts the attacker and helps the defender, in the time
of one sort. Its answer is checked, and any other node is solved in `supports`.
"""

import numpy as np

from feint.model.trap_game import Floats, Indices

# The columns of a node's table, which has a row for each successor.
ONWARD, ALARM, EXPOSURE, HELD, RELIEF, CATCH, FP, COST = range(8)
COLUMNS = 8
TOLERANCE = 1e-13


def describe(
    row: Floats, onward: Floats, caught: Floats, alarm: Floats, fn: float, fp: float, cost: float
) -> None:
    """One successor's row, from the (defender, attacker) pairs for arriving, a catch and a false alarm."""
    row[HELD], row[ONWARD], row[FP], row[COST] = onward[0], onward[1], fp, cost
    row[RELIEF], row[ALARM] = alarm[0] - onward[0], alarm[1] - onward[1]
    row[CATCH] = (1 - fn) * (caught[0] - onward[0]) - fp * row[RELIEF]
    row[EXPOSURE] = (1 - fn) * (caught[1] - onward[1]) - fp * row[ALARM]


def weigh(table: Floats, x: Floats, y: Floats, worth: Floats) -> tuple[float, float, float]:
    """The defender's value, the attacker's, and the larger regret.

    `worth[j]` gets how much either player would gain, at most, by switching to successor j.
    """
    phi = psi = untrapped = gained = attacker = regret = 0.0
    for j in range(len(table)):
        phi += table[j, FP] * x[j]
        psi += table[j, RELIEF] * y[j]
        untrapped += table[j, HELD] * y[j]
    for j in range(len(table)):
        gained += x[j] * trap_gain(table[j], psi, y[j])
        attacker += y[j] * move_payoff(table[j], phi, x[j])
    for j in range(len(table)):
        worth[j] = max(trap_gain(table[j], psi, y[j]) - gained, move_payoff(table[j], phi, x[j]) - attacker)
        regret = max(regret, worth[j])
    return untrapped + gained, attacker, max(regret, max(-gained, -attacker))


def trap_gain(row: Floats, psi: float, chosen: float) -> float:
    return psi * row[FP] - row[COST] + row[CATCH] * chosen


def move_payoff(row: Floats, phi: float, trapped: float) -> float:
    return row[ONWARD] + phi * row[ALARM] + row[EXPOSURE] * trapped


def tolerance_of(table: Floats) -> float:
    """The regret that rounding may leave."""
    return TOLERANCE * (1 + len(table) / 100)


def solve_by_levels(table: Floats, x: Floats, y: Floats) -> None:
    """Finds the ψ that `_level` gives back. It may jump there, so the two sides' strategies are blended."""
    for j in range(len(table)):
        x[j] = table[j, ONWARD]
    order, low, high = descending(x), 0.0, 0.0
    for j in range(len(table)):
        if table[j, FP] > 0:
            for i in range(len(table)):
                low, high = min(low, table[i, RELIEF]), max(high, table[i, RELIEF])
            break
    above = _level(table, order, low, x, y) - low
    if low == high or above <= 0:
        return
    below = _level(table, order, high, x, y) - high
    for step in range(120):
        if below >= 0 or high - low < 1e-15:
            break
        psi = low + (high - low) * (0.5 if step % 2 else above / (above - below))
        excess = _level(table, order, psi, x, y) - psi
        if abs(excess) < 1e-15:
            return
        if excess > 0:
            low, above = psi, excess
        else:
            high, below = psi, excess
    other = np.zeros(len(table))
    _level(table, order, low, x, other)
    _level(table, order, high, x, y)
    for j in range(len(table)):
        y[j] += (other[j] - y[j]) * below / (below - above) if below < 0 else 0.0


def _level(table: Floats, order: Indices, psi: float, x: Floats, y: Floats) -> float:
    """An equilibrium if the defender took ψ as given; returns the ψ that it leads to.

    Traps press the attacker's best successors down to one level, while the attacker takes each just often
    enough to make its trap worthwhile. That ends when the traps are all spent, when quitting is as good, or
    at a successor that the attacker can take untrapped for the rest of the time.
    """
    # Traps left over go where a false alarm pays best, or nowhere.
    spare, spare_gain, spare_fp = -1, 0.0, 0.0
    for j in range(len(table)):
        x[j] = y[j] = 0.0
        if trap_gain(table[j], psi, 0.0) > spare_gain and table[j, FP] < 1:
            spare, spare_gain, spare_fp = j, trap_gain(table[j], psi, 0.0), table[j, FP]
    # Scaled by 1 / (1 - φ), the trap that presses j to the level is (level - ONWARD) / EXPOSURE, `spent` is
    # 1 when none is left, and the attacker's payoff is `lead`. Both are linear in the level.
    top = order[0]
    level, alarm = table[top, ONWARD], table[top, ONWARD] + table[top, ALARM]
    spent, lead = 0.0, level + alarm * spare_fp / (1 - spare_fp)
    spent_slope, lead_slope = 0.0, 1.0
    pressed, unused, exhausted = 0, 1.0, False
    while lead > 0:
        j = order[pressed]
        wanted = spare_gain - trap_gain(table[j], psi, 0.0)
        if table[j, CATCH] * unused <= wanted or min(table[j, CATCH], -table[j, EXPOSURE]) < TOLERANCE / 10:
            y[j] = unused
            break
        y[j] = max(wanted, 0.0) / table[j, CATCH]
        unused -= y[j]
        pressed += 1
        spent_slope -= (1 - table[j, FP]) / table[j, EXPOSURE]
        lead_slope += alarm * (table[j, FP] - spare_fp) / (1 - spare_fp) / table[j, EXPOSURE]
        to_next = level - table[order[pressed], ONWARD] if pressed < len(table) else np.inf
        to_spent = (1 - spent) / spent_slope if spent_slope > 0 else np.inf
        to_quit = lead / lead_slope if lead_slope > 0 else np.inf
        drop = min(to_next, min(to_spent, to_quit))
        if drop == np.inf:
            return psi
        level, spent, lead = level - drop, spent + drop * spent_slope, lead - drop * lead_slope
        exhausted = drop == to_spent
        if exhausted or drop == to_quit:
            break

    total = shares = relief = 0.0
    for j in order[:pressed]:
        x[j] = max((level - table[j, ONWARD]) / table[j, EXPOSURE], 0.0)
        total += x[j]
        shares += 1 / table[j, CATCH]
    left_over = 0.0 if exhausted else max(1 - spent, 0.0) / (1 - spare_fp)
    if spare >= 0:
        x[spare] += left_over
    for j in order[: pressed if exhausted else 0]:
        y[j] += unused / shares / table[j, CATCH]
    for j in range(len(table)):
        x[j] /= max(total + left_over, TOLERANCE)
        relief += y[j] * table[j, RELIEF]
    return relief


def descending(keys: Floats) -> Indices:
    """Positions by Shell's sort, which compiles ten times faster than `np.argsort`."""
    order, gap = np.zeros(len(keys), np.int64), len(keys)
    for position in range(len(keys)):
        order[position] = position
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for position in range(gap, len(keys)):
            moving, place = order[position], position
            while place >= gap and keys[order[place - gap]] < keys[moving]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = moving
    return order
