"""The learners' speed: PPO beside Stable-Baselines3 and Rejax, the others alone, and MFD-PPO end to end.

Everything runs on one core, since threads only add to the processor time of networks this small.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import FEINT, peer_python, run
from feint.flipit.eight_stages import TRANSITIONS

REPEATS = 3
STEPS = 400 * 4096


def measure(python: object, library: str, steps: int, cache: str, *algorithm: str) -> dict[str, float]:
    command = [str(python), "-m", "benchmarks.cart_pole_runs", library, str(steps), *algorithm]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
    return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def against_peers(cache: str) -> None:
    entrants = {
        "feint": (sys.executable, STEPS),
        "rejax": (peer_python("rejax", "gymnax==0.0.9"), STEPS),
        "stable_baselines3": (peer_python("stable-baselines3", "torch==2.13.0"), STEPS // 20),
    }
    heats = [
        {name: measure(python, name, steps, cache) for name, (python, steps) in entrants.items()}
        for _ in range(REPEATS)
    ]
    for name in entrants:
        speed = statistics.median(heat[name]["steps_per_cpu_s"] for heat in heats)
        leads = sorted(heat["feint"]["steps_per_cpu_s"] / heat[name]["steps_per_cpu_s"] for heat in heats)
        cold_s, cached_s = (heat[name]["start_up_s"] for heat in heats[:2])
        print(f"PPO, {name}: {speed:,.0f} steps a CPU-second; Feint {leads[0]:.1f} to {leads[-1]:.1f} times")
        print(f"  start-up {cold_s:.1f} s, and {cached_s:.1f} s once cached")


def other_learners(cache: str) -> None:
    for algorithm in ("a2c", "dqn", "ddpg"):
        speed, start_up_s = measure(sys.executable, "feint", STEPS // 2, cache, algorithm).values()
        print(f"{algorithm}: {speed:,.0f} steps a CPU-second; start-up {start_up_s:.1f} s")


def mfd_ppo(folder: str) -> None:
    stages, game = [{"id": name, "next": to} for name, to in TRANSITIONS.items()], Path(folder, "stages.json")
    game.write_text(json.dumps({"discount": 0.5, "period_range": [1, 100], "stages": stages}))
    os.environ["JAX_COMPILATION_CACHE_DIR"] = folder
    for cache in ("cold", "warm"):
        cost = run(*FEINT, "rotate", game, "--attack-gap", 20, "--rotation-cost", 5.3, "--learn", "ppo")
        print(f"rotate --learn ppo, {cache} cache: {cost.cpu_s:.1f} CPU-seconds, {cost.peak_mb:.0f} MB")


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as empty:
        against_peers(empty)
        other_learners(empty)
        mfd_ppo(empty)
