"""The linear program with caps and fixed weights, solved through its dual, a least-cost flow.

Flow from an entry to a target earns that target's demand. It passes a control free up to the control's
price, and pays its cap beyond that (Fulkerson and Harding 1977). The flow's potentials are the weights.
"""

import numpy as np
from ortools.graph.python.min_cost_flow import SimpleMinCostFlow
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from feint.routes.game import Floats, Indices, RealControls
from feint.routes.network import Network, whole_capacities

_BITS = 40


def cheapest_weights(network: Network, controls: RealControls, demands: Floats) -> Floats:
    """The cheapest weights that give every route to each target its demand."""
    weights = np.zeros(len(controls.nodes))
    needs = np.zeros(network.size)
    np.maximum.at(needs, network.sinks, demands - network.beyond)
    sinks = np.flatnonzero(needs)
    if not len(sinks):
        return weights
    # The solver multiplies costs by the square of the size, within 64 bits.
    scale = min(2.0**40, 2.0**59 / (network.size + 2) ** 2) / needs.max()
    root, count = network.size, len(network.controls)
    caps = controls.caps[network.controls]
    tails = np.concatenate([network.tails, np.full(len(network.sources), root)])
    heads = np.concatenate([network.heads, network.sources])
    fixed = np.zeros(len(tails), np.intp)
    fixed[: len(network.fixed)] = np.ceil(np.minimum(network.fixed, needs.max()) * scale)
    costs = fixed.copy()
    costs[:count] += np.ceil(np.minimum(caps, needs.max()) * scale).astype(np.intp)
    # Rounding must not ask for more than the caps can give, or the flow would have no end.
    most = dijkstra(_lightest(root + 1, tails, heads, costs), indices=root)
    earnings = np.minimum(np.floor(needs[sinks] * scale), most[sinks]).astype(np.intp)

    tails = np.concatenate([tails[:count], tails, sinks])
    heads = np.concatenate([heads[:count], heads, np.full(len(sinks), root)])
    costs = np.concatenate([fixed[:count], costs, -earnings])
    capacities = np.full(len(tails), 1 << _BITS)
    capacities[:count] = whole_capacities(controls.prices[network.controls], _BITS)[0]
    solver = SimpleMinCostFlow()
    arcs = solver.add_arcs_with_capacity_and_unit_cost(tails, heads, capacities, costs)
    status = solver.solve()
    assert status == solver.OPTIMAL, status
    flows = solver.flows(arcs)

    forward, backward = flows < capacities, flows > 0
    forward[count:] = True
    potentials = _distances(
        root,
        np.concatenate([tails[forward], heads[backward]]),
        np.concatenate([heads[forward], tails[backward]]),
        np.concatenate([costs[forward], -costs[backward]]),
    )
    rises = potentials[heads[:count]] - potentials[tails[:count]] - fixed[:count]
    weights[network.controls] = np.clip(np.where(backward[:count], rises, 0) / scale, 0, caps)
    return weights


def _lightest(size: int, tails: Indices, heads: Indices, costs: Indices) -> csr_array:
    """Parallel arcs are links, of cost 0, so it does no harm that they add up."""
    return csr_array((costs.astype(float), (tails, heads)), shape=(size, size))


def _distances(root: int, tails: Indices, heads: Indices, costs: Indices) -> Indices:
    """Bellman and Ford's method from the last node, stopping once nothing changes, as SciPy's does not."""
    distances = np.full(root + 1, 1 << 61)
    distances[root] = 0
    changed = distances == 0
    while len(live := np.flatnonzero(changed[tails])):
        before = distances.copy()
        np.minimum.at(distances, heads[live], before[tails[live]] + costs[live])
        changed = distances < before
    return distances
