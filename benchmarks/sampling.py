"""Sampling plans beside HiGHS on the compact program: `python -m benchmarks.sampling [PART...]`."""

import dataclasses
import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
import topohub

from benchmarks.compact import least_risk
from benchmarks.sites import SHAPES, sampling_site
from benchmarks.timing import FEINT, run
from feint.api import plan
from feint.files.networks import read_site, write_site
from feint.model.site import HOST, Site
from feint.model.threat import Threat
from feint.plan.board import lay_out
from feint.routes.goal import Clock
from feint.routes.relaxed import Relaxation
from feint.routes.reply import best_reply
from feint.sampling.importance import importance

STRENGTH = 5_000  # The default threat's packets times recall.


def timed(job: Callable[[], float], repeats: int = 1) -> tuple[float, float]:
    """The job's result, and its least CPU time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = job()
        times.append(time.process_time() - start)
    return result, min(times)


def solve_s(site: Site, budget: float) -> tuple[float, float]:
    """The same problem as the peer's: from the graph's arrays to the least risk with real rates."""
    board = lay_out(site, Threat())

    def solve() -> float:
        game = dataclasses.replace(board.game)  # Without what earlier runs cached.
        relaxation = Relaxation(game, board.samplers.controls(STRENGTH), np.zeros(game.size), Clock())
        return relaxation.goal.risk(relaxation.best(budget).level)

    return timed(solve, repeats=3)


def solve() -> None:
    for shape in SHAPES:
        site = sampling_site(shape, 10_000, targets=100, values=8)
        budget, plain = plan(site).sample_budget, msgspec.to_builtins(site)
        ours, ours_s = solve_s(site, budget)
        theirs, theirs_s = timed(lambda: least_risk(plain, STRENGTH, budget))  # noqa: B023
        assert abs(ours / theirs - 1) < 1e-6
        print(f"{shape}, 10,000: {ours_s:.4f} s, HiGHS {theirs_s:.2f} s, {theirs_s / ours_s:.0f} times")


def values() -> None:
    for shape in SHAPES:
        few, many = (sampling_site(shape, 10_000, targets=1_000, values=count) for count in (8, 1_000))
        few_s, many_s = (solve_s(site, plan(site).sample_budget)[1] for site in (few, many))
        print(f"{shape}: 8 values {few_s:.4f} s, 1,000 {many_s:.4f} s, {many_s / few_s:.1f} times")


def command() -> None:
    for size, shape in itertools.product((30_000, 100_000), SHAPES):
        site = sampling_site(shape, size, targets=100, values=8)
        budget = plan(site).sample_budget
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "site.json" if size == 30_000 else "site.yaml")
            write_site(site, path)
            ours = run(*FEINT, "plan", path, "--samples", budget, "-o", folder)
            line = (
                f"{shape}, {size:,}: {ours.cpu_s:.2f} s CPU, {ours.wall_s:.2f} s wall, {ours.peak_mb:.0f} MB"
            )
            if size == 30_000:
                theirs = run(sys.executable, "-m", "benchmarks.compact", path, STRENGTH, budget)
                line += f"; HiGHS {theirs.cpu_s:.1f} s CPU, {theirs.cpu_s / ours.cpu_s:.1f} times"
        print(line)


def coarse() -> None:
    """Rates near 1 in 3. The integer program may pick any N up to 20, and a few slower ones."""
    rates, ratios, times = [*range(1, 21), 25, 32, 50, 100, 200], [], []
    for (shape, size), seed in itertools.product((("mesh", 60), ("fat tree", 170)), range(3)):
        site = sampling_site(shape, size, targets=5, values=3, seed=seed)
        budget = plan(site).sample_budget * 600
        ours, ours_s = timed(lambda: plan(site, packets=20, samples=budget).risk)  # noqa: B023
        ratios.append(ours / least_risk(msgspec.to_builtins(site), 10, budget, rates, seconds=20))
        times.append(ours_s)
    print(f"risk / integer program's: {min(ratios):.3f} to {max(ratios):.3f}, in {max(times):.1f} s at most")


def rules() -> None:
    """How much more budget the simple rules need for the plan's risk, with real rates."""
    zoo = sorted((Path(topohub.__file__).parent / "data" / "topozoo").glob("*.json"))
    needs, gaps = [], []
    for path in zoo:
        site = read_site(path).site
        made = plan(site)
        gaps.append(made.risk / made.lower_bound - 1)
        needs.append(_budget_ratios(site))
    print(f"{len(zoo)} Zoo networks: gap at most {max(gaps):.2%}; even sampling needs a median", end=" ")
    print(
        "{:.1f} times the budget, the paper's rule {:.1f}".format(
            *map(statistics.median, zip(*needs, strict=True))
        )
    )
    for shape in SHAPES:
        even, papers = _budget_ratios(sampling_site(shape, 10_000, targets=100, values=8))
        print(f"{shape}, 10,000: even sampling {even:,.0f} times, the paper's rule {papers:,.0f}")


def _budget_ratios(site: Site) -> tuple[float, float]:
    """A site with no hosts counts one on each switch, or the paper's rule would have nothing to go by."""
    made, board = plan(site), lay_out(site, Threat())
    is_host, links = np.array([node.kind == HOST for node in site.nodes]), board.links
    if not is_host.any():
        switches = np.arange(len(is_host))
        is_host, links = (
            np.append(is_host, ~is_host),
            np.vstack([links, np.column_stack([switches, switches + len(switches)])]),
        )
    ratios = []
    for shares in (np.ones(len(is_host)), importance(is_host, *links.T)):
        weights = np.zeros(board.game.size)
        weights[board.samplers.nodes] = shares[board.samplers.nodes]
        scale = np.max(np.log(board.game.values / made.risk) / best_reply(board.game, weights).weights)
        ratios.append(
            scale * (weights[board.samplers.nodes] @ board.samplers.loads) / STRENGTH / made.samples_per_s
        )
    return ratios[0], ratios[1]


def limits() -> None:
    """Where cuts are not exact: every switch capped at 1 in 4,096, or held to powers of two."""
    for shape, limit in itertools.product(SHAPES, ({"fastest_rate": 4096}, {"powers_of_two": True})):
        site = sampling_site(shape, 10_000, targets=100, values=8)
        budget, start = plan(site).sample_budget, time.process_time()
        nodes = tuple(msgspec.structs.replace(node, **limit) for node in site.nodes)
        made = plan(Site(nodes, site.links), samples=budget)
        took_s = time.process_time() - start
        print(f"{shape}, {limit}: {took_s:.1f} s, gap {made.risk / made.lower_bound - 1:.1%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (solve, values, command, coarse, rules, limits)}
    for name in sys.argv[1:] or parts:
        print(f"== {name}", flush=True)
        parts[name]()
