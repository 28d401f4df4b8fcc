"""The simulator's steps for each CPU-second beside nasim's, its compilation, and its growth with the site.

    python -m benchmarks.simulator

Both sides play random actions, and make every observation and every reset.
"""

import subprocess
import time
from functools import partial

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np

import feint.envs  # noqa: F401
from benchmarks.timing import peer_python
from feint.api.scenarios import load_scenario
from feint.model.site import Node, Site
from feint.respond.tasks import DEFENDER_DRAW, defending
from feint.sim.dice import Luck, key_at
from feint.sim.tables import tables_of

GAMES, ROUNDS = 512, 4000
NASIM = """
import time, nasim, numpy as np
env = nasim.make_benchmark("medium", seed=0, flat_actions=True, flat_obs=True)
actions = np.random.default_rng(0).integers(env.action_space.n, size=100_000).tolist()
env.reset()
start = time.process_time()
for action in actions:
    if any(env.step(action)[2:4]):
        env.reset()
print(len(actions) / (time.process_time() - start))
"""


def site_of(hosts: int) -> tuple[Site, dict]:
    """Segments of 4 to 20 hosts, in a tree of allowed connections. Each has a target and a decoy."""
    size = 4 if hosts <= 16 else 20
    nodes, links, allows = [Node("core", "switch")], [], []
    for segment in range(hosts // size):
        nodes.append(Node(f"switch{segment}", "switch"))
        links.append(("core", f"switch{segment}"))
        for host in range(size):
            value = 100.0 if segment and host == size - 1 else None
            entry = not segment and not host
            nodes.append(Node(f"h{segment}.{host}", "host", segment=f"s{segment}", entry=entry, value=value))
            links.append((f"switch{segment}", f"h{segment}.{host}"))
        if segment:
            allows.append((f"h{(segment - 1) // 2}.1", f"h{segment}.0"))
    plan = {"sampling": {"*": 100_000}, "decoys": {f"s{segment}": 1 for segment in range(hosts // size)}}
    return Site(tuple(nodes), tuple(links), allows=tuple(allows)), plan


def rollout(task, words):
    """Observations and rewards are summed, so that the compiler cannot skip them."""

    def game(index, state, keys):
        step_key, reset_key = key_at(keys, 2 * index), key_at(keys, 2 * index + 1)
        step = task.step(step_key, state, Luck(step_key).pick(DEFENDER_DRAW, task.actions))
        return jax.tree.map(partial(jnp.where, step.done), task.reset(reset_key), step.state), step.rewards

    def one_round(index, carried):
        states, observations, rewards = carried
        states, earned = jax.vmap(partial(game, index))(states, words)
        return states, observations + jax.vmap(task.observe)(states), rewards + earned

    states = jax.vmap(lambda keys: task.reset(key_at(keys, -1)))(words)
    first = (states, jax.vmap(task.observe)(states), jnp.zeros((GAMES, len(task.weights))))
    return jax.lax.fori_loop(0, ROUNDS, one_round, first)[1:]


def cpu_s(job):
    start = time.process_time()
    result = job()
    return time.process_time() - start, result


def compiled_speed(name, nasim_rate, *source, **options):
    load_s, task = cpu_s(lambda: defending(tables_of(load_scenario(*source, **options))))
    words = np.random.default_rng(0).integers(2**32, size=(GAMES, 2), dtype=np.uint32)
    compile_s, compiled = cpu_s(lambda: jax.jit(rollout).lower(task, words).compile())
    run_s, (observations, _) = cpu_s(lambda: jax.block_until_ready(compiled(task, words)))
    rate = GAMES * ROUNDS / run_s
    print(
        f"{name:<22}{rate:>12,.0f} steps/s {rate / nasim_rate:>6.1f}x nasim;"
        f" {observations.shape[1]} observed, {task.actions} actions;"
        f" load {load_s:.2f} s, compile {compile_s:.1f} s"
    )


def gymnasium_speed(count, nasim_rate):
    env = gymnasium.make_vec("feint/MultiDomain-v0", count)
    actions = np.random.default_rng(0).integers(env.single_action_space.n, size=(2000, count))
    env.reset(seed=0)
    env.step(actions[0])
    rate = actions.size / cpu_s(lambda: [env.step(row)[1].sum() for row in actions])[0]
    print(f"{f'Gymnasium, {count} at once':<22}{rate:>12,.0f} steps/s {rate / nasim_rate:>6.1f}x nasim")


def main():
    jax.config.update("jax_enable_compilation_cache", False)
    nasim_rate = float(subprocess.check_output([peer_python("nasim"), "-W", "ignore", "-c", NASIM]))
    print(f"{'nasim medium':<22}{nasim_rate:>12,.0f} steps/s")
    compiled_speed("multi-domain", nasim_rate)
    for hosts in (16, 100, 300, 1000):
        site, plan = site_of(hosts)
        compiled_speed(f"{hosts:,} hosts", nasim_rate, site, plan=plan)
    for count in (1, 64, 1024):
        gymnasium_speed(count, nasim_rate)


if __name__ == "__main__":
    main()
