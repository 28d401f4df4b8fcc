"""The routes that information took from entries to targets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class FlowGraph:
    """Acyclic, and every path respects time: a node is an entity as it was between two inputs.

    Each node lies on a path from an entry to a target. A node marked in `arrivals` is a step into
    something of another name, which is where a trap acts; the other inner nodes only join earlier states.
    """

    names: list[str]  # Of each label.
    label_of: NDArray[np.intp]  # Of each node.
    arrivals: NDArray[np.bool_]
    by_transfer: NDArray[np.bool_]  # Arrivals by anything but a start or a connection.
    tails: NDArray[np.intp]
    heads: NDArray[np.intp]
    entries: NDArray[np.intp]
    targets: NDArray[np.intp]  # One node for each name that was reached.

    @property
    def size(self) -> int:
        return len(self.label_of)

    def name(self, node: int) -> str:
        return self.names[self.label_of[node]]
