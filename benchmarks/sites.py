"""Seeded sites of any size, in three shapes."""

import math

import numpy as np

from feint.model.site import Node, Site

SHAPES = ("mesh", "fat tree", "campus")


def mesh(size: int, random: np.random.Generator) -> tuple[int, list[tuple[int, int]]]:
    """Switches at random places, each linked to its four nearest, and chained so that none is cut off."""
    from scipy.spatial import KDTree

    places = random.random((size, 2))
    places = places[np.lexsort((places[:, 0], np.floor(places[:, 1] * math.sqrt(size))))]
    nearest = KDTree(places).query(places, 5)[1][:, 1:]
    links = {(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row}
    return size, sorted(links | {(a, a + 1) for a in range(size - 1) if places[a, 0] < places[a + 1, 0]})


def fat_tree(size: int, _: np.random.Generator) -> tuple[int, list[tuple[int, int]]]:
    """The k-ary fat tree nearest in size."""
    half = min(range(2, 60), key=lambda h: abs(5 * h * h + 2 * h**3 - size))
    cores, per_layer = half * half, 2 * half * half
    links = [(c, cores + pod * half + c // half) for c in range(cores) for pod in range(2 * half)]
    links += [
        (cores + a, cores + per_layer + a // half * half + e) for a in range(per_layer) for e in range(half)
    ]
    switches = cores + 2 * per_layer
    return switches, links + [(cores + per_layer + h // half, switches + h) for h in range(per_layer * half)]


def campus(size: int, _: np.random.Generator) -> tuple[int, list[tuple[int, int]]]:
    """Two cores, pairs of distribution switches, access switches on both of a pair, 24 hosts on each."""
    access = max(2, size // 25)
    pairs = max(1, access // 20)
    links = [(0, 1)] + [(core, 2 + d) for core in (0, 1) for d in range(2 * pairs)]
    first = 2 + 2 * pairs
    links += [(2 + 2 * (a % pairs) + side, first + a) for a in range(access) for side in (0, 1)]
    switches = first + access
    return switches, links + [(first + h % access, h) for h in range(switches, size)]


def sampling_site(shape: str, size: int, targets: int, values: int, seed: int = 0) -> Site:
    """One entry for every ten targets. Loads vary threefold about 1,000 packets a second a link."""
    random = np.random.default_rng(seed)
    switches, links = dict(zip(SHAPES, (mesh, fat_tree, campus), strict=True))[shape](size, random)
    degrees = np.bincount(np.ravel(links))
    ends = np.arange(switches if switches < len(degrees) else 0, len(degrees))
    chosen = random.choice(ends, targets + max(3, targets // 10), replace=False).tolist()
    worth = {node: round(1000 * 0.1 ** (i % values / values), 4) for i, node in enumerate(chosen[:targets])}
    entries, loads = set(chosen[targets:]), np.round(1000 * degrees * random.uniform(0.5, 1.5, len(degrees)))
    nodes = tuple(
        Node(
            f"n{i}",
            "switch" if i < switches else "host",
            entry=i in entries,
            value=worth.get(i),
            load=load if i < switches else None,
        )
        for i, load in enumerate(loads.tolist())
    )
    return Site(nodes, tuple((f"n{a}", f"n{b}") for a, b in links))


def decoy_site(hosts: int, segments: int, layers: int, allows: int, seed: int = 0) -> Site:
    """Segments of uneven size in layers, from entries to targets.

    Each allowed connection leads to the same or a neighbouring layer; with one layer, to anywhere.
    """
    random = np.random.default_rng(seed)
    shares = random.lognormal(0, 0.7, segments)
    segment = np.sort(
        np.concatenate(
            [np.arange(segments), random.choice(segments, hosts - segments, p=shares / shares.sum())]
        )
    )
    layer = segment * layers // segments
    members = [np.flatnonzero(layer == at) for at in range(layers)]
    entries = set(random.choice(members[0], 10, replace=False).tolist())
    inner = [host for host in members[-1].tolist() if host not in entries]
    worth = {
        host: float(random.choice([60, 80, 100])) for host in random.choice(inner, 20, replace=False).tolist()
    }
    pairs = set()
    for source in random.integers(hosts, size=allows).tolist():
        pairs.add(
            (
                source,
                int(random.choice(members[np.clip(layer[source] + random.integers(-1, 2), 0, layers - 1)])),
            )
        )
    nodes = [
        Node(f"h{i}", "host", segment=f"net{segment[i]}", entry=i in entries, value=worth.get(i))
        for i in range(hosts)
    ]
    nodes += [Node(f"net{s}", "switch") for s in range(segments)] + [
        Node(f"core{c}", "switch") for c in (0, 1)
    ]
    links = [(f"h{i}", f"net{segment[i]}") for i in range(hosts)]
    links += [(f"net{s}", f"core{c}") for s in range(segments) for c in (0, 1)]
    return Site(
        tuple(nodes), tuple(links), allows=tuple((f"h{a}", f"h{b}") for a, b in sorted(pairs) if a != b)
    )
