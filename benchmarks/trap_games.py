"""The exact trap game solver on large games, and beside general solvers run at each node.

python -m benchmarks.trap_games
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.timing import FEINT, peer_python, run
from feint.files.trap_game_file import trap_game_from
from feint.traps.game.exact import solve_exactly
from feint.traps.game.judge import judge
from feint.traps.game.random_games import random_game

NODES = 100_000
WIN_OR_LOSE = {"caught": [100, 0], "quit": [100, 0], "reached": [0, 100], "false_alarm": [0, 100]}


def star(nodes: int) -> dict:
    """One node with every other as its successor, all of them in play."""
    game = random_game(nodes, 0, false_positives=True)
    ids = [node["id"] for node in game["nodes"]]
    for node in game["nodes"]:
        node["cost"] = 0
    edges = [[ids[0], other] for other in ids[1:]]
    return game | {"edges": edges, "entries": ids[:1], "stages": [ids[1:]], "payoffs": WIN_OR_LOSE}


def tangle(nodes: int) -> dict:
    """A constant-sum game on a random directed graph, nearly all of it one component."""
    game = star(nodes)
    ids = [node["id"] for node in game["nodes"]]
    edges = [
        [ids[a], ids[b]] for a, b in np.random.default_rng(0).integers(nodes, size=(3 * nodes, 2)).tolist()
    ]
    return game | {"edges": edges, "entries": ids[:20], "stages": [ids[-nodes // 100 :]]}


def timed(game: dict) -> tuple[float, float]:
    """CPU seconds to solve, and the larger regret as a share of the payoff range."""
    rules = trap_game_from(game)
    start = time.process_time()
    profile = solve_exactly(rules)
    seconds = time.process_time() - start
    regret = judge(rules, profile)[1]
    return seconds, max(regret.defender, regret.attacker) / rules.payoff_range


def main(folder: Path) -> None:
    path = folder / "game.json"
    timed(random_game(10_000, 0))  # Loads the compiled solver.
    print(
        f"{NODES:,} nodes: CPU seconds to solve; the whole command with --json; regret over the payoff range"
    )
    for name, game in {
        "3 stages, edges far ahead": random_game(NODES, 1, stages=3, reach=NODES // 10, false_positives=True),
        "3 stages, one deep chain": random_game(NODES, 2, stages=3, false_positives=True),
        "1 stage, 10 successors": random_game(NODES, 3, degree=10, reach=NODES // 10),
        "a star": star(NODES),
        "cycles, constant-sum": tangle(NODES),
        "1 stage, edges far ahead": random_game(NODES, 4, reach=NODES // 10, false_positives=True),
    }.items():
        path.write_text(json.dumps(game))
        (seconds, regret), cost = timed(game), run(*FEINT, "traps", "solve", path, "--json")
        print(
            f"  {name:28}{len(game['edges']):>10,} edges {seconds:6.2f} s {cost.cpu_s:6.2f} s  {regret:.0e}"
        )
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "cache")):
        print(
            f"  The last again, compiling first: {run(*FEINT, 'traps', 'solve', path, '--json').cpu_s:.2f} s"
        )

    print("Beside a general solver at each node, on 10,000 nodes: CPU seconds to solve")
    general = random_game(10_000, 5, reach=1000, false_positives=True)
    constant = general | {
        "nodes": [node | {"cost": 0} for node in general["nodes"]],
        "payoffs": [WIN_OR_LOSE],
    }
    for peer, game in (("nashpy", general), ("highs", constant)):
        path.write_text(json.dumps(game))
        command = [peer_python("nashpy"), Path(__file__).with_name("trap_game_peers.py"), path, peer]
        peer_s, peer_value = json.loads(subprocess.check_output(command))
        rules, seconds = trap_game_from(game), timed(game)[0]
        value = judge(rules, solve_exactly(rules))[0].attacker
        print(
            f"  {peer:7}{peer_s:7.2f} s, ours {seconds:.3f} s: {peer_s / seconds:,.0f} times;"
            f" the attacker's value {peer_value:.6f} and {value:.6f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
