"""The DIFT game on an information flow graph, and how both players play it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

OUTCOMES = ("caught", "quit", "reached", "false_alarm")
CAUGHT, QUIT, REACHED, FALSE_ALARM = range(4)
DEFENDER, ATTACKER = range(2)


@dataclass(frozen=True, eq=False)
class TrapGame:
    """Nodes are numbered. Node v's edges are those from `offsets[v]` up to `offsets[v + 1]`."""

    ids: tuple[str, ...]
    fn: Floats  # [node]: the chance that a trap there misses the flow.
    fp: Floats  # [node]: the chance that a trap there fires when the flow goes elsewhere.
    cost: Floats  # [node]: what the defender pays to trap it.
    offsets: Indices  # [node + 1]
    heads: Indices  # [edge]: the successor. No edge repeats.
    entries: Indices
    targets: NDArray[np.bool_]  # [stage, node]
    payoffs: Floats  # [stage, outcome, player]

    @property
    def tails(self) -> Indices:
        return np.repeat(np.arange(len(self.ids)), np.diff(self.offsets))

    @property
    def payoff_range(self) -> float:
        """The widest difference between two payoffs of one player."""
        return float(np.ptp(self.payoffs, axis=(0, 1)).max())


@dataclass(frozen=True, eq=False)
class Profile:
    """Each player's chance of picking each edge. What a node's edges leave over is no trap, or quitting."""

    traps: Floats  # [stage, edge]
    moves: Floats  # [stage, edge]
    entry: int  # A node.
