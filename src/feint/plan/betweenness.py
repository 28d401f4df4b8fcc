"""Which node the most shortest paths run through (Brandes 2001)."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from feint.routes.game import Floats

_ARC_VISITS = 3_000_000  # Past this, paths are counted from evenly spaced sources and not from all.


def betweenness(arcs: csr_array) -> Floats:
    size = arcs.shape[0]
    count = int(np.clip(_ARC_VISITS // (arcs.nnz + size), 1, size))
    sources = np.arange(count) * size // count
    depths = dijkstra(arcs, indices=sources, unweighted=True)
    tails, heads = arcs.nonzero()
    # Every source's shortest-path arcs, side by side in one graph, in order of depth.
    source, arc = np.nonzero((depths[:, tails] + 1 == depths[:, heads]) & np.isfinite(depths)[:, tails])
    order = np.argsort(depths[source, heads[arc]], kind="stable")
    tails, heads = (source * size + tails[arc])[order], (source * size + heads[arc])[order]
    starts = np.flatnonzero(np.diff(depths.ravel()[heads], prepend=0, append=np.inf))
    layers = [(tails[a:b], heads[a:b]) for a, b in pairwise(starts)]
    log_paths = np.where(depths.ravel() == 0, 0, -np.inf)  # The counts themselves overflow on a large grid.
    for before, after in layers:
        np.logaddexp.at(log_paths, after, log_paths[before])
    through = np.zeros(count * size)
    for before, after in reversed(layers[1:]):
        np.add.at(through, before, np.exp(log_paths[before] - log_paths[after]) * (1 + through[after]))
    return through.reshape(count, size).sum(axis=0)
