"""One gradient beside `imitation`'s, and a million Cowrie events through `feint profile`.

python -m benchmarks.intent_speed
"""

import json
import os
import random
import tempfile
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from benchmarks.timing import FEINT, peer_python, run
from feint.files.intruders.mapping_file import read_rules
from feint.files.sources import expand, read_bytes
from feint.intent.habits import DISCOUNT
from feint.intent.soft import Dynamics, soft_policy, visits
from tests.intent.logs import cowrie, write
from tests.support import DATA

EVENTS = 1_000_000
ACTIONS, SUCCESSORS, FEATURES = 4, 4, 20
HORIZON = 30  # imitation needs one. At this discount, what lies past it weighs 1e-9.


def gradient(states: int, folder: Path) -> None:
    """The observed features are the same on both sides, so the expected ones are compared."""
    draw = np.random.default_rng(0)
    successors = draw.integers(states, size=(ACTIONS, states, SUCCESSORS))
    chances = draw.dirichlet(np.ones(SUCCESSORS), (ACTIONS, states))
    features, weights = draw.random((states, FEATURES)), draw.normal(size=FEATURES)
    starts = draw.dirichlet(np.ones(states))
    problem = {"successors": successors, "chances": chances, "features": features, "weights": weights}
    np.savez(folder / "problem.npz", **problem, starts=starts, horizon=HORIZON, discount=DISCOUNT)
    python, script = (
        peer_python("imitation==1.0.1", "torch==2.13.0"),
        Path(__file__).with_name("intent_peer.py"),
    )
    run(python, "-P", script, folder / "problem.npz", folder / "theirs.npz")
    theirs, rows = np.load(folder / "theirs.npz"), np.arange(0, successors.size + 1, SUCCESSORS)
    dynamics = Dynamics(
        csr_array((chances.ravel(), successors.ravel(), rows), (ACTIONS * states, states)), DISCOUNT
    )
    start_s = time.process_time()
    log_policy, _ = soft_policy(dynamics, np.tile(features @ weights, (ACTIONS, 1))[..., None])
    expected = visits(dynamics, np.exp(log_policy), starts[:, None]).sum(axis=(0, 2)) @ features
    ours_s = time.process_time() - start_s
    print(
        f"{states:,} states: {1000 * ours_s:.1f} ms against {1000 * theirs['cpu_s']:,.0f} ms,"
        f" {theirs['cpu_s'] / ours_s:,.0f} times as fast;"
        f" they differ by {abs(expected - theirs['expected']).max():.0e}",
        flush=True,
    )


def real_sessions() -> Iterator[dict]:
    """The public Cowrie logs over and over, each time under new session ids."""
    lines = [line for path in expand(DATA / "cowrie") for line in read_bytes(path).splitlines()]
    for copy in count():
        for record in map(json.loads, lines):
            yield record | {"session": f"{copy}{record['session']}"}


def random_sessions() -> Iterator[dict]:
    """The hard case: no two sessions alike, no command twice, and 50,000 sources."""
    draw, programs = random.Random(0), [program for rule in read_rules() for program in rule.programs]
    for number in count():
        commands = [f"{draw.choice(programs)} {draw.getrandbits(40):x}" for _ in range(draw.randrange(20))]
        source = "198.18.{}.{}".format(*divmod(number % 50_000, 256))
        yield from cowrie(source, 30 * number, commands, failures=draw.randrange(3))


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as name:
        for states in (500, 5000):
            gradient(states, Path(name))
        for sessions in (real_sessions, random_sessions):
            log = write(Path(name, "cowrie.json"), islice(sessions(), EVENTS))
            cost = run(*FEINT, "profile", log, "-o", Path(name, "a.json"), "--report", Path(name, "a.html"))
            print(f"{sessions.__name__}: {cost.cpu_s:.1f} CPU s, {cost.wall_s:.1f} s, {cost.peak_mb:.0f} MB")
