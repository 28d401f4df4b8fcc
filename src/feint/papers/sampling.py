"""Liu et al. (2020): packet sampling in proportion to importance, with the minimax plan beside it."""

from collections.abc import Sequence
from itertools import product
from math import comb
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from feint.papers.claims import Claim, Reproduction, Table
from feint.report.chart import Axis, Series, line_chart
from feint.sampling.importance import importance
from feint.text import number

Floats = NDArray[np.float64]

PACKETS = 20  # The paper's one number: hostile packets, packets at a device, and samples, a second.
REPEATS = 10
ATTACKS = ("even", "by importance")
DEFENCES = ("even", "by importance", "minimax")

# Each switch's hosts, and the links between switches.
TOPOLOGIES: dict[str, tuple[Sequence[int], Sequence[tuple[int, int]]]] = {
    "tree": ((0, 4, 4, 4), ((0, 1), (0, 2), (0, 3))),
    "line": ((2, 2, 2, 2), ((0, 1), (1, 2), (2, 3))),
    "ring": ((1, 2, 3, 4, 5), ((0, 1), (1, 2), (2, 3), (3, 4), (4, 0))),
    "leaf and spine": ((0, 0, 4, 4, 4, 4), tuple(product((0, 1), (2, 3, 4, 5)))),
}

# [m, k]: the chance that k samples of a device's packets miss all of its m hostile ones.
_MISS = np.array(
    [[comb(PACKETS - m, k) / comb(PACKETS, k) for k in range(PACKETS + 1)] for m in range(PACKETS + 1)]
)


def importances(topology: str) -> Floats:
    hosts, links = TOPOLOGIES[topology]
    homes = np.repeat(np.arange(len(hosts)), hosts)
    ends, other_ends = np.array([*links, *enumerate(homes, len(hosts))]).T
    return importance(np.arange(len(hosts) + len(homes)) >= len(hosts), ends, other_ends)


def coverage(defence: str, values: Floats, budget: float) -> Floats:
    """Each device's chance of catching one packet, where these add up to at most `budget`."""
    if defence == "minimax":
        # q = max(0, 1 - v / value). Covering only the k most valuable gives a v no higher than the true.
        level = ((np.arange(len(values)) + 1 - budget) / np.cumsum(1 / np.sort(values)[::-1])).max()
        return np.clip(1 - level / values, 0, 1)
    weights = values if defence == "by importance" else np.ones_like(values)
    return np.minimum(budget * weights / weights.sum(), 1)


def worst_loss(defence: str, values: Floats, budget: float) -> float:
    """To one hostile packet, sent by an attacker who knows the plan."""
    return float((values * (1 - coverage(defence, values, budget))).max())


def expected(values: Floats, attack: Floats, defence: Floats) -> tuple[float, float]:
    """The share of hostile packets whose device detects them, and the attacker's score, both exact."""
    counts = np.arange(PACKETS + 1)
    ways = np.array([comb(PACKETS, count) for count in counts])
    hostile, samples = (
        ways * p[:, None] ** counts * (1 - p[:, None]) ** counts[::-1] for p in (attack, defence)
    )
    missed = hostile * (samples @ _MISS.T)  # [device, m]
    return float(1 - (missed @ counts).sum() / PACKETS), float(values @ missed[:, 1:].sum(axis=1))


def simulated(
    values: Floats, attack: Floats, defence: Floats, repeats: int, random: np.random.Generator
) -> tuple[float, float]:
    """The same two figures, as means of drawn packets and samples."""
    hostile, samples = (random.multinomial(PACKETS, shares, repeats) for shares in (attack, defence))
    missed = (random.hypergeometric(hostile, PACKETS - hostile, samples) == 0) & (hostile > 0)
    return float(1 - (hostile * missed).sum() / PACKETS / repeats), float((missed @ values).mean())


def reproduce(quick: bool, data: Path | None, seed: int) -> Reproduction:
    random, rows, exact = np.random.default_rng(seed), [], {}
    for topology, attack, defence in product(TOPOLOGIES, ATTACKS, DEFENCES):
        values = importances(topology)
        shares = coverage(attack, values, 1), coverage(defence, values, 1)
        rate, score = exact[topology, attack, defence] = expected(values, *shares)
        drawn_rate, drawn_score = simulated(values, *shares, REPEATS, random)
        rows.append((topology, attack, defence, drawn_rate, rate, drawn_score, score))

    by_attack = [(exact[t, ATTACKS[0], d], exact[t, ATTACKS[1], d]) for t in TOPOLOGIES for d in DEFENCES[:2]]
    by_defence = [(exact[t, a, DEFENCES[0]], exact[t, a, DEFENCES[1]]) for t in TOPOLOGIES for a in ATTACKS]
    losses = {
        name: [worst_loss(defence, importances(name), 2) for defence in DEFENCES] for name in TOPOLOGIES
    }
    even, rule, minimax = losses["tree"]
    budgets = np.linspace(0, 6, 61).tolist()
    curves = [Series(d, budgets, [worst_loss(d, importances("tree"), b) for b in budgets]) for d in DEFENCES]
    return Reproduction(
        "Sampling by importance",
        "Liu et al. 2020, on sampling and anomaly prediction in software-defined networks",
        claims=[
            _comparison(
                "Sampling by importance detects more of an aimed attack.", by_defence[1::2], 0, "higher"
            ),
            _comparison(
                "Sampling by importance detects more of an even attack.", by_defence[::2], 0, "higher"
            ),
            _comparison("Sampling by importance lowers the attacker's score.", by_defence, 1, "lower"),
            _comparison("An attack by importance is detected more than an even one.", by_attack, 0, "higher"),
            _comparison("An attack by importance scores less than an even one.", by_attack, 1, "lower"),
            Claim(
                "Sampling by importance is the defender's optimal strategy in the zero-sum game.",
                "assumed; the game is not solved",
                f"the worst loss on the tree is {rule:.1f}, against {minimax:.1f} for minimax and {even:.1f}"
                " for even",
                all(rule <= minimax + 1e-9 for _, rule, minimax in losses.values()),
            ),
        ],
        tables=[
            Table(
                "The worst loss to one hostile packet, with a total coverage of 2",
                ("topology", *DEFENCES),
                [(name, *row) for name, row in losses.items()],
            ),
            Table(
                "The paper's experiment",
                ("topology", "attack", "defence", "detected (10 runs)", "exact", "score (10 runs)", "exact"),
                rows,
                "The claims are judged on the exact expectations, since ten runs are noisy. Minimax is the"
                " plan for one well-aimed packet, so it need not be best against these two fixed attacks.",
            ),
        ],
        charts=[
            (
                "The worst loss on the tree, as the budget grows.",
                line_chart(curves, Axis("total coverage"), Axis("worst loss")),
            )
        ],
        reconstructed=[
            "The four topologies are lost. Ours are a tree, a line, a ring, and a leaf and spine, of 12 to"
            " 22 devices.",
            "The score's formula is lost. Ours is the summed importance of the devices attacked without"
            " detection.",
            "Each hostile packet and each sample goes to a device drawn by its side's shares. A packet"
            " counts as detected if its device samples any hostile packet in that second.",
        ],
    )


def _comparison(
    claim: str, pairs: Sequence[tuple[tuple[float, float], tuple[float, float]]], figure: int, direction: str
) -> Claim:
    before, after = np.array(pairs)[:, :, figure].T
    agreeing = int(((after - before) * (1 if direction == "higher" else -1) > 1e-12).sum())
    ours = (
        f"{direction} in {agreeing} of {len(pairs)} cases;"
        f" on average from {number(before.mean())} to {number(after.mean())}"
    )
    return Claim(claim, direction, ours, agreeing == len(pairs))
