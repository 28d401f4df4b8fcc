"""The rules of the route game.

The intruder picks an entry, a target and any path between them. Each node on the path, both ends
included, adds its weight, and the chance of passing unseen is exp(-sum of weights). The risk is the
largest value(target) * that chance. The defender buys controls, each of which sets the weight of its nodes.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True)
class RouteGame:
    """A directed graph on nodes 0 to `size` - 1. Targets are distinct, and their values above 0."""

    size: int
    tails: Indices
    heads: Indices
    entries: Indices
    targets: Indices
    values: Floats


@dataclass(frozen=True)
class WholeControls:
    """Controls bought in whole units: decoys in a segment, or a trap that is on or off.

    `weights[c][k]` is the weight of each of control c's nodes once k units are bought. It starts at 0,
    rises, and is concave in k. An infinite weight stops every intruder.
    """

    control_of: Indices  # For each node, its control, or -1.
    unit_costs: Floats
    weights: list[Floats]

    def node_weights(self, units: Indices) -> Floats:
        bought = [ladder[k] for ladder, k in zip(self.weights, units, strict=True)]
        return np.array([*bought, 0.0])[self.control_of]
