"""The speed of `feint detect`, beside the time that it takes just to read the same file.

python -m benchmarks.detector [SCALE]; at a scale of 1, each capture has about two million packets.
"""

import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

from benchmarks.timing import FEINT, run
from feint.detect.forest import LEAVES, flatten, forest_logits
from feint.files.traffic import read_flows
from tests.detect.scenes import SCANS
from tests.detect.traffic import HOME, IGNORED, SERVER, Scene, datagrams, fetch, write_capture

READ = "import sys; from feint.files.traffic import read_flows; read_flows(sys.argv[1], features={})"


def office(connections: int) -> Scene:
    scene = SCANS["SYN scan"](Scene())
    clients = HOME + scene.random.integers(0, 200, connections)
    scene.add(connections, 3_600, clients, scene.hosts(connections, 5_000), 443, fetch(4))
    return scene.udp(connections, 3_600, clients, HOME - 19, 53, datagrams(40, 120))


def flood(packets: int) -> Scene:
    scene = Scene()
    return scene.add(packets, 60, scene.hosts(packets), SERVER, 80, IGNORED)


def report(name: str, path: Path, *options: object) -> None:
    flows = read_flows(path, features=False)
    whole = min((run(*FEINT, "detect", path, "--json", *options) for _ in range(2)), key=lambda c: c.cpu_s)
    reading = run(sys.executable, "-c", READ.format(bool(options)), path)
    print(
        f"{name}: {flows.tally.read:,} records, {len(flows):,} flows: {whole.cpu_s:.2f} CPU s, "
        f"{flows.tally.read / whole.cpu_s:,.0f} records a CPU second, {whole.peak_mb:.0f} MB; "
        f"reading alone {reading.cpu_s:.2f} CPU s",
        flush=True,
    )


def compare_with_lightgbm(rows: int) -> None:
    random = np.random.default_rng(0)
    inputs = random.random((rows, 100), np.float32)
    classes = (inputs[:5_000] @ random.normal(size=(100, 5))).argmax(axis=1)
    settings = {"objective": "multiclass", "num_class": 5, "num_leaves": LEAVES, "num_threads": 1}
    booster = lightgbm.train(
        settings | {"verbose": -1, "max_bin": 15}, lightgbm.Dataset(inputs[:5_000], classes), 120
    )
    trees = flatten(booster)
    forest_logits(*trees, inputs[:10], 5)
    start = time.process_time()
    ours = forest_logits(*trees, inputs, 5)
    middle = time.process_time()
    theirs = booster.predict(inputs, raw_score=True, num_threads=1)
    end = time.process_time()
    assert np.allclose(ours, theirs, atol=1e-3)
    speeds = f"Feint {rows / (middle - start):,.0f}, LightGBM {rows / (end - middle):,.0f}"
    print(f"The same 600 trees, in rows a CPU second: {speeds}")


def main(scale: float) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report("small capture", write_capture(office(100).packets, folder / "small.pcap"))
        capture = write_capture(office(int(90_000 * scale)).packets, folder / "office.pcap")
        report("office capture", capture)
        report("spoofed flood", write_capture(flood(int(2_000_000 * scale)).packets, folder / "flood.pcap"))
        table, labelled = folder / "office.csv", folder / "labelled.csv"
        run(*FEINT, "flows", capture, "-o", table)
        report("flow table, rules", table)
        label = pl.when(pl.col("Src IP") == "45.9.9.9").then(pl.lit("PortScan")).otherwise(pl.lit("BENIGN"))
        pl.read_csv(table, n_rows=5_000, infer_schema=False).with_columns(Label=label).write_csv(labelled)
        run(*FEINT, "detector", "train", labelled, "-o", folder / "model")
        report("flow table, rules and trees", table, "--model", folder / "model")
    compare_with_lightgbm(int(50_000 * scale))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1.0)
