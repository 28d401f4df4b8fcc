"""Random information flow graphs, as the paper's first study has."""

from typing import Any

import numpy as np


def random_game(
    nodes: int, seed: int, *, stages: int = 1, degree: int = 3, reach: int = 6, false_positives: bool = False
) -> dict[str, Any]:
    """What a game file holds: an acyclic, general-sum game with costs.

    Each node has edges to up to `degree` of the `reach` nodes after it. The first two nodes are the entries,
    and each stage's targets are the two that end its share of the graph.
    """
    random = np.random.default_rng(seed)
    ids = [f"n{node}" for node in range(nodes)]
    fn, fp, cost = (
        random.uniform((0.1, 0, 0.5), (0.6, 0.1 * false_positives, 4), (nodes, 3)).round(3).T.tolist()
    )
    tails = np.repeat(np.arange(nodes - 1), degree)
    heads = tails + random.integers(1, np.minimum(reach, nodes - 1 - tails), endpoint=True)
    ends = [nodes * (stage + 1) // stages for stage in range(stages)]

    def table() -> dict[str, list[float]]:
        ranges = {
            "caught": ((10, -12), (30, -4)),
            "quit": ((10, -12), (20, -4)),
            "reached": ((-70, 60), (-50, 90)),
            "false_alarm": ((-20, 0), (-5, 10)),
        }
        return {outcome: random.uniform(*pair).round().tolist() for outcome, pair in ranges.items()}

    return {
        "version": 1,
        "nodes": [
            {"id": i, "fn": a, "fp": b, "cost": c} for i, a, b, c in zip(ids, fn, fp, cost, strict=True)
        ],
        "edges": [
            [ids[a], ids[b]] for a, b in dict.fromkeys(zip(tails.tolist(), heads.tolist(), strict=True))
        ],
        "entries": ids[:2],
        "stages": [ids[end - 2 : end] for end in ends],
        "payoffs": [table() for _ in ends],
    }
