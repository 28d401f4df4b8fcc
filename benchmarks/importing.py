"""Reading a network: Feint against NetworkX's readers, and PyYAML's C loader, on the same files.

    python -m benchmarks.importing [--nodes 30000] [--workloads 2000]

Each figure is the least CPU time of three runs in this process. The peers stop at a graph or at plain
data; Feint also checks every field and builds the site.
"""

import argparse
import csv
import json
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import networkx
import yaml

from benchmarks.timing import FEINT, run
from feint.files.networks import read_site, write_site


def cpu_s(job: Callable[[Path], object], path: Path, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job(path)
        times.append(time.process_time() - start)
    return min(times)


def networkx_csv(folder: Path) -> networkx.Graph:
    with (folder / "links.csv").open() as links, (folder / "assets.csv").open() as assets:
        graph = networkx.parse_edgelist(list(links)[1:], delimiter=",")
        graph.add_nodes_from((row["id"], row) for row in csv.DictReader(assets))
    return graph


def networkx_json(path: Path) -> networkx.Graph:
    return networkx.node_link_graph(json.loads(path.read_text()), edges="edges")


def pyyaml(path: Path) -> object:
    return list(yaml.load_all(path.read_text(), yaml.CSafeLoader))


def write_networks(folder: Path, nodes: int) -> None:
    graph = networkx.relabel_nodes(networkx.gnm_random_graph(nodes, 3 * nodes, seed=1), lambda n: f"sw{n}")
    for position, node in enumerate(graph):
        graph.nodes[node].update(kind="switch", load=1000 + position)
    networkx.write_graphml(graph, folder / "net.graphml")
    networkx.write_gml(graph, folder / "net.gml")
    (folder / "net.json").write_text(json.dumps(networkx.node_link_data(graph, edges="edges")))
    site = read_site(folder / "net.json").site
    write_site(site, folder / "site.yaml")
    write_site(site, folder / "site.json")
    (folder / "csv").mkdir()
    assets = "".join(f"{node.id},switch,{node.load:.0f}\n" for node in site.nodes)
    (folder / "csv" / "assets.csv").write_text("id,type,load\n" + assets)
    (folder / "csv" / "links.csv").write_text(
        "source,target\n" + "".join(f"{a},{b}\n" for a, b in site.links)
    )


def write_cluster(path: Path, workloads: int) -> None:
    """Namespaces of 20 workloads, each with a policy that admits three others."""
    draw, objects = random.Random(1), []
    for index in range(workloads):
        metadata, labels = {"name": f"w{index}", "namespace": f"n{index // 20}"}, {"app": f"w{index}"}
        pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"ports": [{"containerPort": 80}]}]}}
        peers = [
            {"namespaceSelector": {}, "podSelector": {"matchLabels": {"app": f"w{caller}"}}}
            for caller in draw.sample(range(workloads), 3)
        ]
        policy = {
            "podSelector": {"matchLabels": labels},
            "ingress": [{"from": peers, "ports": [{"port": 80}]}],
        }
        objects += [
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": pod}},
            {
                "apiVersion": "networking.k8s.io/v1",
                "kind": "NetworkPolicy",
                "metadata": metadata,
                "spec": policy,
            },
        ]
    path.write_text(yaml.dump_all(objects, Dumper=yaml.CSafeDumper))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=30_000)
    parser.add_argument("--workloads", type=int, default=2_000)
    options = parser.parse_args()
    peers = {
        "site.json": ("json.loads", lambda path: json.loads(path.read_text())),
        "site.yaml": ("PyYAML, C loader", pyyaml),
        "net.graphml": ("NetworkX", networkx.read_graphml),
        "net.gml": ("NetworkX", networkx.read_gml),
        "net.json": ("NetworkX", networkx_json),
        "csv": ("NetworkX", networkx_csv),
        "cluster.yaml": ("PyYAML, C loader", pyyaml),
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_networks(folder, options.nodes)
        write_cluster(folder / "cluster.yaml", options.workloads)
        print(f"{options.nodes:,} nodes and {3 * options.nodes:,} links; {options.workloads:,} workloads")
        print("| file | Feint | peer | ratio | `feint import -o site.yaml` |\n|---|---|---|---|---|")
        for file, (peer, read) in peers.items():
            ours, theirs = cpu_s(read_site, folder / file), cpu_s(read, folder / file)
            command = run(*FEINT, "import", folder / file, "-o", folder / "out.yaml")
            print(
                f"| {file} | {ours:.2f} s | {peer}: {theirs:.2f} s | {theirs / ours:.1f} "
                f"| {command.cpu_s:.2f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
