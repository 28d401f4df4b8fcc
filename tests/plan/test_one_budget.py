import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from feint.api import plan
from feint.model.site import Node, Site
from tests.plan import reference
from tests.support import feint


def brute_force(site, routes, budget, decoy_price, strengths):
    """Every placement, with what is left shared among the switches in sixths."""
    switches = [n for n in site.nodes if n.load and n.can_sample]
    shares = [s for s in itertools.product(range(7), repeat=len(switches)) if sum(s) == 6] or [()]
    best = math.inf
    for decoys in reference.placements(site, int(budget // decoy_price)):
        left = budget - decoy_price * sum(decoys.values())
        for share in shares:
            rates = {
                n.id: math.ceil(6 * n.load / (s * left))
                for n, s in zip(switches, share, strict=True)
                if s * left
            }
            best = min(best, sum(reference.risk(site, routes, rates, decoys, s) for s in strengths))
    return best


@settings(max_examples=14)
@given(st.integers(0, 2**32), st.booleans(), st.sampled_from([None, 3000]), st.sampled_from([0.02, 0.1, 20]))
def test_it_is_within_two_percent_of_brute_force_and_of_its_bound(seed, pivots, packets, decoy_price):
    random = np.random.default_rng(seed)
    site = reference.random_site(random, switches=3, hosts=5, pivoting=pivots)
    assume(routes := reference.routes(site))
    budget, strengths = decoy_price * random.uniform(1, 4.5), [1500] if packets else [5000, 10]
    made = plan(site, budget=budget, sample_price=1, decoy_price=decoy_price, packets=packets)
    total = sum(reference.risk(site, routes, made.sampling, made.decoys, s) for s in strengths)
    best = brute_force(site, routes, budget, decoy_price, strengths)
    assert sum(threat.risk for threat in made.threats.values()) == pytest.approx(total)
    assert made.samples_per_s + decoy_price * sum(made.decoys.values()) <= budget * (1 + 1e-12)
    assert made.lower_bound <= best * (1 + 1e-9)
    if decoy_price < 1:  # Otherwise rates are coarse, and the bound lets them be real numbers.
        assert total <= 1.02 * made.lower_bound + 1e-9
    assert total <= 1.02 * best + 1e-9


def test_it_says_what_each_kind_buys_and_where_the_next_step_goes(tmp_path, open_page):
    nodes = (Node("in", "host", entry=True), Node("core", "switch", load=5000), Node("db", "host", value=100))
    site = Site(nodes, (("in", "core"), ("core", "db")))
    made = plan(site, budget=7, sample_price=1, decoy_price=2, output=tmp_path)

    def total(decoys, samples):
        return 100 * (1 - 0.8 * decoys / (1 + decoys)) * (math.exp(-samples) + math.exp(-samples / 500))

    assert min(range(4), key=lambda decoys: total(decoys, 7 - 2 * decoys)) == 2 == made.decoys["db"]
    kinds = made.spending.kinds
    assert (kinds["decoys"].without, kinds["sampling"].without) == pytest.approx(
        (total(0, 3), total(2, 0)), 1e-3
    )
    assert kinds["decoys"].with_a_step_more == pytest.approx(total(3, 3), rel=1e-3)
    assert made.spending.next_step == "decoys"
    assert made.sensitivity["convincing"] == pytest.approx(total(2, 3) * (0.6 / (1 - 1.6 / 3) - 1), rel=1e-3)
    page = open_page(tmp_path / "report.html")
    assert page.locator("#spending tbody tr").count() == 2
    assert "how convincing a decoy is" in page.inner_text("#sensitivity")


def test_a_hosts_trap_plan_is_a_control_on_that_host(tmp_path):
    log = tmp_path / "host.json"
    log.write_text(SYSMON)
    traps = feint(
        "traps",
        "plan",
        log,
        "--entry",
        "203.0.113.9:*",
        "--target",
        "*secret*",
        "-o",
        tmp_path / "traps",
        "--json",
    ).json
    assert traps["risk"] == pytest.approx(10)  # One trap, which misses one time in ten.
    nodes = [
        {"id": "in", "kind": "host", "entry": True},
        {"id": "db", "kind": "host", "value": 50, "traps": "traps"},
    ]
    site = tmp_path / "site.json"
    site.write_text(json.dumps({"nodes": nodes, "links": [["in", "db"]]}))
    prices = ("--decoy-price", 10, "--event-price", 10 / traps["events_per_s"], "--packets", 20)
    made = feint("plan", site, "--budget", 20, *prices, "-o", tmp_path / "out", "--json").json
    assert made["trapped_events"] == pytest.approx({"db": traps["events_per_s"]})
    assert (made["decoys"], made["risk"]) == ({"db": 1}, pytest.approx(50 * 0.1 * 0.6))
    assert feint("assess", site, "--plan", tmp_path / "out", "--json").json["risk"] == made["risk"]


SYSMON = "\n".join(
    json.dumps(
        {
            "UtcTime": f"2024-01-01 00:00:0{at}.000",
            "ProcessGuid": "{1}",
            "ProcessId": 7,
            "Image": "C:\\app.exe",
        }
        | event
    )
    for at, event in enumerate(
        [
            {
                "EventID": 3,
                "Initiated": "false",
                "SourceIp": "203.0.113.9",
                "SourcePort": 4444,
                "DestinationIp": "10.0.0.2",
                "DestinationPort": 80,
                "Protocol": "tcp",
            },
            {"EventID": 11, "TargetFilename": "C:\\secret.txt"},
        ]
    )
)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--budget", 5], "--budget: needs --sample-price"),
        (["--sample-price", 5], "--sample-price: needs --budget"),
        (["--budget", 5, "--decoy-price", 0], "--decoy-price: must be"),
        (["--budget", 5, "--decoy-price", 1, "--samples", 1], "leave out --samples and --decoys"),
    ],
)
def test_prices_that_make_no_sense_are_named(tmp_path, options, message):
    (tmp_path / "site.json").write_text('{"nodes": ["a", "b"], "links": [["a", "b"]]}')
    result = feint("plan", tmp_path / "site.json", *options)
    assert (result.code, message in result.err) == (2, True)
