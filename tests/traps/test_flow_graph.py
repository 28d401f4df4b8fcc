"""Paths respect time, and reused process ids, descriptors and file names are told apart."""

import networkx
import pytest

from feint.api.trapping import flow_graph, plan_traps
from tests.traps.audit_writer import CLOSE_ON_EXEC, WRITE, AuditLog

PEER, SECRET = "198.51.100.1:4000", "/etc/shadow"


@pytest.fixture
def log():
    return AuditLog()


@pytest.fixture
def route(log, tmp_path):
    """The weakest route from the peer, by last path parts."""

    def find(target=SECRET):
        plan = plan_traps(log.save(tmp_path / "audit.log"), entries=PEER, targets=target, events_per_s=0)
        return [name.rpartition("/")[2] for name in plan.weakest_route[1:]]

    return find


def test_a_file_read_before_it_is_tainted_passes_nothing(log, route):
    job = log.process(20, "/bin/job").open("/tmp/drop")
    log.process(10, "/bin/server").accept(PEER).open("/tmp/drop", WRITE)
    job.open(SECRET)
    assert route() == []
    job.open("/tmp/drop").open(SECRET)
    assert route() == ["server", "drop", "job", "shadow"]


def test_a_child_forked_before_the_taint_is_clean(log, route):
    server = log.process(10, "/bin/server")
    early = server.fork(11)
    server.accept(PEER)
    early.execute("/bin/early").open(SECRET)
    assert route() == []
    server.fork(12).execute("/bin/late").open(SECRET)
    assert route() == ["server", "late", "shadow"]


def test_a_read_that_waited_comes_after_the_write_that_woke_it(log, route):
    shell = log.process(9, "/bin/sh").call("pipe", extra=[("FD_PAIR", "fd0=5 fd1=6")])
    reader, writer = shell.fork(10).execute("/bin/reader"), shell.fork(11).execute("/bin/writer")
    log.time_s += 60
    writer.accept(PEER).call("dup2", 6, 1, result=1).call("write", 1, result=9)
    reader.call("read", 5, result=9, waited_s=50).open(SECRET)
    assert route() == ["writer", "<pipe>", "reader", "shadow"]


@pytest.mark.parametrize("sign", ["exit", "fork", "parent", "boot"])
def test_a_reused_process_id_is_clean(log, route, sign):
    cron = log.process(5, "/bin/cron")
    first = cron.fork(10).execute("/bin/server").accept(PEER)
    if sign == "exit":
        first.call("exit_group")
    elif sign == "fork":
        cron.fork(10)
    elif sign == "boot":
        log.lines.append(f"type=SYSTEM_BOOT msg=audit({log.time_s + 0.5:.3f}:999): pid=1\n")
    (log.process(6, "/bin/atd") if sign == "parent" else cron).run(10, "/bin/backup").open(SECRET)
    assert route() == []


@pytest.mark.parametrize("adopter", [1, 4])
def test_an_orphan_stays_tainted(log, route, adopter):
    server = log.process(4, "/bin/init").run(10, "/bin/server").accept(PEER)
    orphan = server.fork(11).execute("/bin/daemon")
    server.call("exit_group")
    orphan.parent = adopter
    orphan.open(SECRET)
    assert route() == ["server", "daemon", "shadow"]


def test_a_child_logged_before_its_vfork_keeps_its_descriptors(log, route):
    log.step_s = 0.001
    shell = log.process(9, "/bin/sh").open("/etc/motd")
    child = shell.run(10, "/bin/server").open("/tmp/out", WRITE, 7)
    shell.call("vfork", result=10)
    child.accept(PEER).call("write", 7, result=1)
    assert route("/tmp/out") == ["server", "out"]


@pytest.mark.parametrize("sign", ["open", "close", "socket", "exec"])
def test_a_reused_descriptor_means_the_new_file(log, route, sign):
    server = log.process(10, "/bin/server").open(SECRET, WRITE | CLOSE_ON_EXEC, 3)
    {
        "open": lambda: server.open("/tmp/log", WRITE, 3),
        "close": lambda: server.call("close", 3),
        "socket": lambda: server.call("socket", result=3),
        "exec": lambda: server.execute("/bin/server"),
    }[sign]()
    server.accept(PEER).call("write", 3, result=1)
    assert route() == []


def test_a_deleted_file_takes_its_taint_along_and_a_renamed_one_keeps_it(log, route):
    log.process(10, "/bin/server").accept(PEER).open("/tmp/a", WRITE).open("/tmp/b", WRITE)
    log.process(11, "/bin/rm").call("unlink", paths=["/tmp/a"])
    job = log.process(12, "/bin/job").open("/tmp/a").open(SECRET)
    assert route() == []
    log.process(13, "/bin/mv").call("rename", paths=["/tmp/b", "/tmp/c"])
    job.open("/tmp/c").open(SECRET)
    assert route() == ["server", "b", "mv", "c", "job", "shadow"]


def test_devices_peers_and_other_hosts_pass_nothing(log, route):
    log.process(10, "/bin/server").accept(PEER).open("/dev/null", WRITE).open("/tmp/x", WRITE).connect(
        "192.0.2.1:53"
    )
    log.process(11, "/bin/job").open("/dev/null").connect("192.0.2.1:53").open(SECRET)
    here = len(log.lines)
    log.process(10, "/bin/server").open("/tmp/x").open(SECRET)
    log.lines[here:] = [f"node=other {line}" for line in log.lines[here:]]
    assert route() == []


@pytest.mark.parametrize(
    ("bound", "called"), [("/run/db.sock", "/run/db.sock"), ("0.0.0.0:5432", "127.0.0.1:5432")]
)
def test_taint_crosses_a_local_socket(log, route, bound, called):
    database = log.process(8, "/bin/db").socket_call("bind", bound)
    log.process(10, "/bin/server").accept(PEER).connect(called)
    database.accept("/" if bound[0] == "/" else "127.0.0.1:50000").open(SECRET)
    assert [*route()[::2], route()[-1]] == ["server", "db", "shadow"]


def test_taint_follows_injection_and_copies(log, route):
    victim = log.process(8, "/bin/victim").open("/etc/motd", 0, 3).open("/tmp/loot", WRITE, 4)
    log.process(10, "/bin/server").accept(PEER).call("ptrace", 4, 8)
    victim.call("copy_file_range", 3, 0, 4, result=9)
    assert route("/tmp/loot") == ["server", "victim", "loot"]


def test_the_graph_is_acyclic_small_and_all_between_an_entry_and_a_target(log, tmp_path):
    server = log.process(10, "/bin/server").accept(PEER)
    for pid in range(100, 400):
        server.run(pid, "/bin/job").open("/tmp/state", 2).open("/tmp/state", 2).open("/tmp/idle", WRITE).open(
            SECRET
        )
    graph = flow_graph(log.save(tmp_path / "audit.log"), entries=PEER, targets=SECRET)
    arcs = networkx.DiGraph(zip(graph.tails.tolist(), graph.heads.tolist(), strict=True))
    (entry,), (target,) = graph.entries, graph.targets
    assert networkx.is_directed_acyclic_graph(arcs)
    assert len(networkx.descendants(arcs, entry)) == len(networkx.ancestors(arcs, target)) == graph.size - 1
    assert "/tmp/idle" not in map(graph.name, range(graph.size))
    assert graph.size < 20
