"""How long `export` and `apply` take, beside ovs-vsctl and kubectl. It needs the programs of `.ci/tools`."""

import os
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import FEINT, TOOLS, run
from feint.api.deploying import apply, export
from feint.decoys.moments import Rotation, Timetable
from feint.files.networks.reading import read_site
from feint.model.secret import Secret
from feint.model.site import Node, Service, Site
from tests.deploy.control_plane import control_plane
from tests.deploy.open_vswitch import open_vswitch
from tests.deploy.plans import DAILY, write_plan

COLLECTOR = "127.0.0.1:6343"  # No datapath runs, so nothing is sent.
AT = "2027-03-01"
SHOP = Path(__file__).parent.parent / "tests/deploy/shop.yaml"


def seconds(job, *arguments, **options) -> float:
    start = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - start


def moments() -> None:
    timetable = Timetable("exponential", 60, Secret(b"benchmark"))
    for years in (1, 100):
        times_s = [seconds(Rotation.at, timetable, years * 31_557_600 + 997 * step) for step in range(200)]
        print(f"rotation after {years} years of minutes: {1e3 * statistics.median(times_s):.2f} ms")


def exports(folder: Path) -> None:
    services = (Service(22), Service(80), Service(5432))
    for segments, each in ((2, 2), (200, 1), (200, 5)):
        hosts = tuple(
            Node(f"host-{segment}-{last}", "host", address=f"10.0.{segment}.{last}", services=services)
            for segment in range(segments)
            for last in range(1, 26)
        )
        decoys = {f"10.0.{segment}.0/24": each for segment in range(segments)}
        plan = write_plan(folder, decoys=decoys, rotation=DAILY, site=Site(hosts))
        ranges = [f"--range=10.0.{segment}.192/26" for segment in range(segments)]
        cost = run(*FEINT, "export", plan, "--to", "opencanary", "-o", folder / f"{segments}-{each}", *ranges)
        print(
            f"{len(hosts)} hosts, {segments * each} decoys: {cost.cpu_s:.2f} s of CPU, {cost.peak_mb:.0f} MB"
        )


def switches(folder: Path) -> None:
    for amount in (1, 200):
        bridges = [f"br{number}" for number in range(amount)]
        plan = write_plan(folder, sampling=dict.fromkeys(bridges, 512))
        by_hand = " ".join(
            f'-- --id=@{name} create sFlow sampling=512 targets="{COLLECTOR}" '
            f"-- set Bridge {name} sflow=@{name}"
            for name in bridges
        )
        with open_vswitch() as switch:
            switch.vsctl(*(word for name in bridges for word in ("--", "add-br", name)))
            python_s = seconds(apply, plan, ovsdb=switch.database, collector=COLLECTOR, confirm=True)
            apply(ovsdb=switch.database, undo=True, confirm=True)
            cost = run(*FEINT, "apply", plan, "--ovsdb", switch.database, "--collector", COLLECTOR, "--yes")
            apply(ovsdb=switch.database, undo=True, confirm=True)
            peer_s = seconds(switch.vsctl, *by_hand.split())
        print(
            f"{amount} bridges: API {python_s:.3f} s, command {cost.wall_s:.3f} s, ovs-vsctl {peer_s:.3f} s"
        )


def clusters(folder: Path) -> None:
    with control_plane(folder) as plane:
        plane.kubectl("apply", "-f", SHOP)
        for amount in (3, 100):
            plan = write_plan(folder, decoys={"shop": amount}, rotation=DAILY, site=read_site(SHOP).site)
            export(plan, "kubernetes", folder, at=AT)
            ours = [*FEINT, "apply", plan, "--kubeconfig", plane.kubeconfig, "--at", AT, "--yes"]
            ours_s = [run(*ours).wall_s for _ in range(2)]
            apply(kubeconfig=plane.kubeconfig, undo=True, confirm=True)
            peer_s = [
                seconds(plane.kubectl, "apply", "--server-side", "-f", folder / "decoys.yaml")
                for _ in range(2)
            ]
            apply(kubeconfig=plane.kubeconfig, undo=True, confirm=True)
            for turn, our_s, their_s in zip(("first", "second"), ours_s, peer_s, strict=True):
                print(f"{amount} decoys, {turn} apply: feint {our_s:.2f} s, kubectl {their_s:.2f} s")


if __name__ == "__main__":
    os.environ["PATH"] = os.pathsep.join([str(TOOLS / "bin"), os.environ["PATH"], "/usr/sbin"])
    moments()
    with TemporaryDirectory() as scratch:
        os.environ["FEINT_SECRET_FILE"] = f"{scratch}/secret"
        for measure in (exports, switches, clusters):
            measure(Path(scratch))
