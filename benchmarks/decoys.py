"""100 decoys among 5,000 hosts in 200 segments, beside two simple rules: `python -m benchmarks.decoys`."""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.sites import decoy_site
from benchmarks.timing import FEINT, run
from feint.api import assess
from feint.decoys.placement import apportion
from feint.files.networks import write_site

DECOYS = 100

if __name__ == "__main__":
    for layers, allows in ((1, 3_000), (1, 20_000), (4, 5_000), (6, 12_000), (10, 8_000)):
        site = decoy_site(5_000, 200, layers, allows, seed=1)
        with tempfile.TemporaryDirectory() as folder:
            write_site(site, Path(folder, "site.yaml"))
            cost = run(*FEINT, "plan", Path(folder, "site.yaml"), "--decoys", DECOYS, "-o", folder)
            made = json.loads(Path(folder, "plan.json").read_text())
        segments = site.segments()
        by_size = apportion(DECOYS, np.array([len(hosts) for hosts in segments.values()], float))
        proportional = assess(site, {"decoys": dict(zip(segments, by_size.tolist(), strict=True))})
        print(
            f"{layers} layers, {allows:,} allowed: {cost.cpu_s:.1f} s CPU, risk {made['risk']:.1f}, "
            f"gap {made['risk'] / made['lower_bound'] - 1:.2%}; "
            f"even {made['today']['risk']:.1f}, proportional {proportional.risk:.1f}",
            flush=True,
        )
