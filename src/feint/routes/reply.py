"""The judge: the intruder's exact best reply to any node weights. No solver uses it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from feint.routes.game import Floats, Indices, Mask, RouteGame

_CERTAIN = 1e6  # A weight whose exp(-weight) is exactly 0, and yet leaves a route to name.


@dataclass(frozen=True)
class Reply:
    """The best route to each of the game's targets, in their order."""

    game: RouteGame
    weights: Floats  # Along that route; infinite where there is none.
    previous: Indices  # For each node, the one before it; `game.size` at an entry.

    @property
    def reachable(self) -> Mask:
        return np.isfinite(self.weights)

    @property
    def unseen(self) -> Floats:
        return np.exp(-self.weights)

    @property
    def risks(self) -> Floats:
        return self.game.values * self.unseen

    @property
    def worst(self) -> int:
        """The position, among the targets, of the one that the intruder picks."""
        return int(np.argmax(np.log(self.game.values) - self.weights))

    @property
    def risk(self) -> float:
        return float(self.risks.max())

    def route(self, position: int) -> list[int]:
        """From an entry to the target at `position`; empty if there is no route."""
        node, route = int(self.game.targets[position]), []
        while self.previous[node] >= 0:
            route.append(node)
            node = int(self.previous[node])
        return route[::-1]


def best_reply(game: RouteGame, node_weights: Floats) -> Reply:
    """One shortest-path run from a source joined to every entry. Of equal routes it takes a short one."""
    source = game.size
    tails = np.concatenate([game.tails, np.full(len(game.entries), source)])
    heads = np.concatenate([game.heads, game.entries])
    arcs = csr_array((np.ones(len(tails)), (tails, heads)), shape=(source + 1, source + 1))
    arcs.data = np.minimum(node_weights, _CERTAIN)[arcs.indices]
    weights = dijkstra(arcs, indices=source)
    # Among the arcs that lie on some lightest route, count steps.
    before = np.repeat(weights, np.diff(arcs.indptr))
    arcs.data = (before + arcs.data <= weights[arcs.indices]).astype(float)
    arcs.eliminate_zeros()
    _, previous = dijkstra(arcs, indices=source, return_predecessors=True)
    return Reply(game, weights[game.targets], previous.astype(np.intp))
