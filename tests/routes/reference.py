"""Slow, plain statements of the route game, which share nothing with the product."""

import math

import networkx as nx
import numpy as np
from scipy.optimize import linprog

from feint.routes.game import RouteGame


def random_game(random, size, targets=3):
    """Mostly two-way arcs, often with dead ends, tied values and unreachable targets."""
    pairs = {tuple(random.choice(size, 2, replace=False)) for _ in range(int(size * random.uniform(1, 2)))}
    pairs |= {(b, a) for a, b in sorted(pairs) if random.random() < 0.8}
    tails, heads = np.array(sorted(pairs)).T
    entries = random.choice(size, random.integers(1, 3), replace=False)
    chosen = random.choice(size, random.integers(1, targets + 1), replace=False)
    return RouteGame(size, tails, heads, entries, chosen, random.choice([10.0, 35.0, 100.0], len(chosen)))


def all_routes(game):
    """Every (value, simple path)."""
    graph = nx.DiGraph(zip(game.tails.tolist(), game.heads.tolist(), strict=True))
    graph.add_nodes_from(range(game.size))
    return [
        (value, path)
        for target, value in zip(game.targets.tolist(), game.values, strict=True)
        for entry in game.entries.tolist()
        for path in nx.all_simple_paths(graph, entry, target)
    ]


def worst_risk(routes, weights):
    return max((value * math.exp(-sum(weights[node] for node in path)) for value, path in routes), default=0)


def linear_program(routes, prices, caps, budget, fixed):
    """The least risk with divisible weights: one variable a node and one row a path."""
    rows = [[-path.count(node) for node in range(len(caps))] + [-1] for _, path in routes]
    limits = [sum(fixed[node] for node in path) - math.log(value) for value, path in routes]
    result = linprog(
        [0] * len(caps) + [1],
        [*rows, [*prices, 0]],
        [*limits, budget],
        bounds=[(0, cap) for cap in caps] + [(None, None)],
    )
    return math.exp(result.fun)
