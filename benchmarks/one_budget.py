"""One shared budget beside eleven fixed splits, and at 5,000 hosts: `python -m benchmarks.one_budget`."""

import statistics
import time
from pathlib import Path

import numpy as np
import topohub

from benchmarks.sites import decoy_site
from feint.api import plan, read_network
from feint.demo.examples import FOLDER
from feint.model.plan import Plan
from feint.model.site import Node, Site

DECOYS_WORTH = 10


def with_hosts(site: Site, seed: int) -> Site:
    """A segment of one to six hosts on each of ten switches: three hold an entry, and five a target."""
    random, nodes, links = np.random.default_rng(seed), list(site.nodes), list(site.links)
    for place, at in enumerate(random.choice(len(nodes), min(10, len(nodes)), replace=False)):
        for host in range(random.integers(1, 7)):
            value = float(random.choice([40, 70, 100])) if host == 0 and 3 <= place < 8 else None
            name = f"host {place}.{host}"
            nodes.append(
                Node(name, "host", segment=f"net {place}", entry=host == 0 and place < 3, value=value)
            )
            links.append((name, site.nodes[at].id))
    return Site(tuple(nodes), tuple(links))


def risk_sum(made: Plan) -> float:
    return sum(threat.risk for threat in made.threats.values())


def splits() -> None:
    """The budget buys ten decoys, or three times the default sampling."""
    zoo = sorted((Path(topohub.__file__).parent / "data" / "topozoo").glob("*.json"))[::14]
    sites = [read_network(FOLDER / f"{name}.yaml").site for name in ("office", "testbed")]
    sites += [with_hosts(read_network(path).site, seed) for seed, path in enumerate(zoo)]
    gaps, against_best, gains = [], [], []
    for site in sites:
        samples = 3 * plan(site).sample_budget or 1.0
        made = plan(site, budget=samples, sample_price=1, decoy_price=samples / DECOYS_WORTH)
        fixed = [
            risk_sum(plan(site, decoys=k, samples=samples * (1 - k / DECOYS_WORTH)))
            for k in range(DECOYS_WORTH + 1)
        ]
        gaps.append(risk_sum(made) / made.lower_bound - 1)
        against_best.append(risk_sum(made) / min(fixed))
        gains.append(1 - risk_sum(made) / fixed[DECOYS_WORTH // 2])
    print(
        f"{len(sites)} sites: gap at most {max(gaps):.2%}; at most {max(against_best):.4f} of the best split"
    )
    print(f"median gain over an even split: {statistics.median(gains):.1%}", flush=True)


def large() -> None:
    for layers, allows in ((1, 10_000), (4, 5_000), (6, 12_000)):
        site, start = decoy_site(5_000, 200, layers, allows, seed=1), time.process_time()
        made = plan(site, budget=1_000, sample_price=3, decoy_price=8, time_limit="10m")
        took_s, gap = time.process_time() - start, risk_sum(made) / made.lower_bound - 1
        print(f"5,000 hosts, {layers} layers: {took_s:.1f} s CPU, gap {gap:.2%}", flush=True)


if __name__ == "__main__":
    splits()
    large()
