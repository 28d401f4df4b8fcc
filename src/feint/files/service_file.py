"""The configuration of `feint run`: one YAML file. Its paths are relative to its own folder."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from feint.errors import InputError, did_you_mean
from feint.files.networks.documents import line_of, load_yaml, place_in
from feint.files.sources import PathLike, read_text
from feint.text import parse_duration


class Seconds(float):
    """Written as a duration."""


class Words(tuple[str, ...]):
    """Written as a list, or as one word."""


class Paths(tuple[Path, ...]):
    """Written as a list of paths or globs, or as one."""


class Endpoint(str):
    """An IP address and a port."""

    @property
    def parts(self) -> tuple[str, int]:
        address, _, port = self.rpartition(":")
        return address.strip("[]"), int(port)


class _Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Planning(_Section, frozen=True):
    """The options of `feint plan`, and the budget while the detector forecasts an attack."""

    samples: float | None = None
    decoys: int | None = None
    budget: float | None = None
    sample_price: float | None = None
    decoy_price: float | None = None
    event_price: float | None = None
    entries: Words = Words()
    targets: Words = Words()
    packets: float | None = None
    recall: str | None = None
    decoy_alarm: float | None = None
    attack_gap: Seconds | None = None
    rotation_cost: Seconds | None = None
    max_risk: float | None = None
    time_limit: Seconds = Seconds(60)
    alert_samples: float | None = None


class Pace(_Section, frozen=True):
    step: Seconds = Seconds(5)
    window: Seconds = Seconds(300)
    change: Annotated[float, Meta(gt=0, le=10)] = 0.25
    hold: Seconds = Seconds(900)
    settle: Seconds = Seconds(86_400)
    check: Seconds = Seconds(60)
    changes_an_hour: Annotated[int, Meta(ge=1)] = 12


class Listening(_Section, frozen=True):
    sflow: Endpoint | None = Endpoint("127.0.0.1:6343")
    ipfix: Endpoint | None = Endpoint("127.0.0.1:4739")
    http: Endpoint = Endpoint("127.0.0.1:9464")
    senders: Words = Words()

    def __post_init__(self) -> None:
        if not ipaddress.ip_address(self.http.parts[0]).is_loopback:
            raise ValueError("http must be on loopback, as the pages show the defences and ask no password")
        for sender in self.senders:
            ipaddress.ip_network(sender, strict=False)


class Detecting(_Section, frozen=True):
    allow: Words = Words()
    allow_files: Paths = Paths()
    thresholds: Path | None = None
    model: Path | None = None


class AuditLog(_Section, frozen=True):
    log: Path
    plan: Path
    baseline: Paths = Paths()


class Logs(_Section, frozen=True):
    opencanary: Paths = Paths()
    cowrie: Paths = Paths()
    audit: tuple[AuditLog, ...] = ()


class Switch(_Section, frozen=True):
    address: str  # That of its sFlow agent, or the one that it sends IPFIX from.
    ovsdb: str | None = None
    collector: Endpoint | None = None  # Not given: `listen.sflow`.
    replace: bool = False

    def __post_init__(self) -> None:
        ipaddress.ip_address(self.address)


class Honeypots(_Section, frozen=True):
    folder: Path
    restart: Annotated[tuple[str, ...], Meta(min_length=1)]
    program: Literal["opencanary", "cowrie"] = "opencanary"
    ranges: Words = Words()


class Cluster(_Section, frozen=True):
    kubeconfig: Path
    context: str | None = None
    images: dict[str, str] = {}


class Advising(_Section, frozen=True):
    policy: Path
    plan: Path | None = None  # The one that the policy was trained under.


class Settings(_Section, frozen=True):
    site: Paths
    state: Path
    version: Annotated[int, Meta(ge=1, le=1)] = 1
    name: str = "default"
    state_limit_mb: Annotated[int, Meta(ge=16)] = 256
    secret_file: Path | None = None
    plan: Planning = Planning()
    pace: Pace = Pace()
    listen: Listening = Listening()
    detect: Detecting = Detecting()
    logs: Logs = Logs()
    switches: dict[str, Switch] = {}
    honeypots: Honeypots | None = None
    cluster: Cluster | None = None
    advice: Advising | None = None

    def __post_init__(self) -> None:
        addresses = {ipaddress.ip_address(switch.address) for switch in self.switches.values()}
        if len(addresses) < len(self.switches):
            raise ValueError("two switches have one address, so their loads could not be told apart")
        address, port = self.listen.sflow.parts if self.listen.sflow else ("::", 0)
        if not port or ipaddress.ip_address(address).is_unspecified:
            for node in (node for node, each in self.switches.items() if each.ovsdb and not each.collector):
                raise ValueError(f'switches.{node} needs "collector", as listen.sflow is no place to send to')
        usual, alert = self.plan.samples, self.plan.alert_samples
        if alert is not None and not (usual and self.detect.model and alert > usual * (1 + self.pace.change)):
            raise ValueError("alert_samples needs detect.model, and must exceed samples by over pace.change")


def read_settings(source: PathLike) -> Settings:
    path = Path(source)
    text, folder = read_text(path), path.absolute().parent
    documents = load_yaml(text, path)
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError("must be one YAML mapping, with at least `site: FILE`", path)
    given = {"state": "feint-state"} | documents[0]
    try:
        settings = msgspec.convert(
            given, Settings, strict=False, dec_hook=lambda kind, value: _special(kind, value, folder)
        )
    except msgspec.ValidationError as error:
        cause, place = place_in(str(error))
        if "unknown field" in cause:
            place.append(cause.split('"')[1])
            known = (name for kind in _Section.__subclasses__() for name in kind.__struct_fields__)
            cause = f'there is no setting "{place[-1]}" here' + did_you_mean(
                str(place[-1]), (name for name in known if name != place[-1])
            )
        elif place:
            cause = f"{'.'.join(map(str, place))}: {cause}"
        raise InputError(cause, path, line_of(text, [0, *place]) if place else None) from error
    recall = settings.plan.recall
    if recall and not re.fullmatch(r"[\d.e+-]+", recall):
        planning = msgspec.structs.replace(settings.plan, recall=str(folder / recall))
        return msgspec.structs.replace(settings, plan=planning)
    return settings


def _special(kind: type, value: Any, folder: Path) -> object:
    items = value if isinstance(value, list) and kind in (Words, Paths) else [value]
    if not all(isinstance(item, str) and item for item in items):
        raise ValueError("expected text")
    if kind is Words:
        return Words(items)
    if kind is Seconds:
        try:
            return Seconds(parse_duration(value, ""))
        except InputError as error:
            raise ValueError(error.cause) from error
    if kind is Endpoint:
        return _endpoint(value)
    paths = Paths(folder / Path(item).expanduser() for item in items)
    return paths if kind is Paths else paths[0]


def _endpoint(text: str) -> Endpoint:
    try:
        address, port = Endpoint(text).parts
        if ipaddress.ip_address(address) and 0 <= port < 65_536:
            return Endpoint(text)
    except ValueError:
        pass
    raise ValueError(f'"{text}" is not an IP address and a port, such as 127.0.0.1:6343')
