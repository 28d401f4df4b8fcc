"""The model stated slowly and plainly on a site's own terms. It shares nothing with the product."""

import itertools
import math

import networkx as nx
import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from feint.model.site import Node, Site


def random_site(random, switches=4, hosts=6, pivoting=False):
    """Ties are common, and some hosts have two links or none. h0 is the entry."""
    names = [f"s{i}" for i in range(switches)]
    nodes = [
        Node(s, "switch", load=float(random.choice([100, 100, 250])), can_sample=random.random() < 0.9)
        for s in names
    ]
    links = [(names[i], names[random.integers(i)]) for i in range(1, switches)]
    links += [tuple(map(str, random.choice(names, 2, replace=False))) for _ in range(switches // 2)]
    for i in range(hosts):
        value = None if i == 0 or (i > 1 and random.random() < 0.5) else float(random.choice([40, 100, 100]))
        nodes.append(Node(f"h{i}", "host", segment="abc"[random.integers(3)], entry=i == 0, value=value))
        places = names + [f"h{j}" for j in range(i) if random.random() < 0.15]
        links += [
            (f"h{i}", str(s)) for s in random.choice(places, random.choice([0, 1, 1, 1, 1, 2]), replace=False)
        ]
    if not pivoting:
        return Site(tuple(nodes), tuple(links))
    pairs = itertools.permutations([f"h{i}" for i in range(hosts)], 2)
    allows = tuple(pair for pair in pairs if random.random() < 0.22)
    return Site(
        tuple(nodes), tuple(links), allows=allows, isolated=tuple(s for s in "abc" if random.random() < 0.5)
    )


def routes(site):
    """Every (value, switches whose samples count, hosts stepped into)."""
    node = {n.id: n for n in site.nodes}
    wires = nx.Graph(site.links)
    wires.add_nodes_from(node)
    hosts = [n for n in site.nodes if n.kind == "host"]
    moves = wires
    if site.allows is not None:
        moves = nx.DiGraph(site.allows)
        moves.add_nodes_from(node)
        mates = itertools.permutations(hosts, 2)
        moves.add_edges_from((a.id, b.id) for a, b in mates if a.segment == b.segment not in site.isolated)

    def sampling(path):
        return tuple(sorted(i for i in path if node[i].kind != "host" and node[i].can_sample))

    def crossings(a, b):
        ways = {sampling(way[1:-1]) for way in nx.all_simple_paths(wires, a, b)} or {()}
        return [way for way in ways if not any(set(other) < set(way) for other in ways)]

    found = set()
    for entry, target in itertools.product(site.nodes, site.nodes):
        for path in nx.all_simple_paths(moves, entry.id, target.id) if entry.entry and target.value else ():
            steps = tuple(sorted(node[i].segment for i in path[1:] if node[i].kind == "host"))
            hops = [] if site.allows is None else [crossings(*hop) for hop in itertools.pairwise(path)]
            for ways in itertools.product(*hops):
                found.add((target.value, tuple(sorted(itertools.chain(sampling(path), *ways))), steps))
    return sorted(found)


def risk(site, routes, sampling, decoys, strength, alarm=0.8):
    sizes = {s: sum(n.segment == s for n in site.nodes) for s in "abc"}
    return max(
        value
        * math.exp(-strength * sum(1 / sampling.get(s, math.inf) for s in switches))
        * math.prod(1 - alarm * decoys.get(s, 0) / (sizes[s] + decoys.get(s, 0)) for s in steps)
        for value, switches, steps in routes
    )


def placements(site, decoys):
    segments = sorted({n.segment for n in site.nodes if n.segment})
    for counts in itertools.product(range(decoys + 1), repeat=len(segments)):
        if sum(counts) <= decoys:
            yield dict(zip(segments, counts, strict=True))


def least_risk(site, routes, decoys, strength, budget, rates=None):
    """One row a route. Each switch takes one of `rates`; without those, any real rate."""
    columns = [(n, rate) for n in site.nodes if n.kind != "host" and n.can_sample for rate in rates or [1]]
    rows = [
        [strength * switches.count(n.id) / rate for n, rate in columns] + [1] for _, switches, _ in routes
    ]
    needs = [math.log(risk(site, [route], {}, decoys, strength)) for route in routes]
    limits = [[float(n is other) for n, _ in columns] + [0] for other in site.nodes]
    result = milp(
        [0] * len(columns) + [1],
        integrality=[bool(rates)] * len(columns) + [0],
        bounds=Bounds([0] * len(columns) + [-np.inf], np.inf),
        constraints=[
            LinearConstraint(rows, needs),
            LinearConstraint(limits, ub=1),
            LinearConstraint([[n.load / rate for n, rate in columns] + [0]], ub=budget),
        ],
        options={"mip_rel_gap": 0},
    )
    return math.exp(result.fun)
