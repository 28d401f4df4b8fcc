"""The example sites, and the question that each one asks."""

from pathlib import Path
from typing import Any

from feint.api.planning import plan, read_network
from feint.errors import InputError
from feint.files.sources import PathLike
from feint.model.plan import Plan
from feint.model.site import Site

FOLDER = Path(__file__).parent
_ROTATION = {"attack_gap": "90d", "rotation_cost": "1d"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "office": {"samples": 25, "decoys": 8, "today": FOLDER / "office-today.json", **_ROTATION},
    "testbed": {
        "decoys": 6,
        "targets": {"back/database": 100, "back/ldap": 80, "front/ftp": 50},
        **_ROTATION,
    },
}


def run_example(name: str = "office", output: PathLike | None = None) -> tuple[Plan, Site]:
    if name not in _OPTIONS:
        raise InputError(f'unknown example "{name}"; choose {" or ".join(_OPTIONS)}')
    network = read_network(FOLDER / f"{name}.yaml")
    return plan(network, output=output, **_OPTIONS[name]), network.site
