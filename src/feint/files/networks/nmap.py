"""nmap's XML (`-oX`). A scan shows hosts, and with `--traceroute` some of the links."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from msgspec.structs import replace

from feint.errors import InputError
from feint.files.networks.fields import ip_address
from feint.files.networks.markup import is_cut_off, refuse_entities, xml_error
from feint.files.networks.part import Form, Part, UnrelatedError
from feint.model.site import HOST, SCANNER, Node, Pair, Service
from feint.text import count

_BLOCK_BYTES = 1 << 16


def read_nmap(data: bytes, path: Path) -> Part:
    refuse_entities(data, path)
    nodes = {SCANNER: Node(SCANNER, SCANNER, can_sample=False, exposed=True)}
    routers: dict[str, str | None] = {}
    links: list[Pair] = []
    assumed_links: list[Pair] = []
    notes: list[str] = []
    skipped: Counter[str] = Counter()
    for element in _hosts(data, path, notes):
        status = element.find("status")
        host = _host(element)
        if status is not None and status.get("state") != "up":
            skipped["not up"] += 1
        elif host is None:
            skipped["with no IP address"] += 1
        elif status is not None and status.get("reason") == "user-set" and not _answered(element):
            skipped["that never answered (-Pn calls every address up)"] += 1
        else:
            nodes[host.id] = _combined(nodes[host.id], host) if host.id in nodes else host
            hops = _hops(element, host.id)
            routers |= {address: name for _, address, name in hops[:-1]}
            last_ttl, last = 0, SCANNER
            for ttl, address, _ in hops if hops[-1][0] > 1 or len(hops) > 1 else ():
                (links if ttl == last_ttl + 1 else assumed_links).append((last, address))
                last_ttl, last = ttl, address
    left_out = [f"{count(amount, 'address', 'addresses')} {reason}" for reason, amount in skipped.items()]
    if len(nodes) == 1:
        if notes:
            raise InputError("the scan is cut off, and no host is up in what is left", path)
        raise UnrelatedError("no host is up in this scan" + "".join(f"; {part}" for part in left_out), path)
    for address, name in routers.items():
        nodes[address] = replace(nodes.get(address, Node(address, name=name, address=address)), kind="router")
    notes += [f"{path}: left out {part}." for part in left_out]
    return Part(Form.SCAN, path, list(nodes.values()), links, assumed_links, notes=notes)


def _hosts(data: bytes, path: Path, notes: list[str]) -> Iterator[Element]:
    """Each whole host. `--append-output` and `--resume` put several documents in one file."""
    lines_above = 0
    for document in re.split(rb"(?=<\?xml\s)", data):
        parser: XMLPullParser[Element] = XMLPullParser()
        try:
            for start in range(0, len(document), _BLOCK_BYTES):
                parser.feed(document[start : start + _BLOCK_BYTES])
                for *_, element in parser.read_events():
                    if isinstance(element, Element) and element.tag == "host":
                        yield element
                        element.clear()
            if b"<" in document:
                parser.close()
        except (ParseError, LookupError, ValueError) as error:
            fault = xml_error(error, path, lines_above)
            if not is_cut_off(error):
                raise fault from error
            notes.append(
                f"{path}:{fault.place}: the scan is cut off, as when nmap is interrupted; "
                "the whole hosts before this line are kept, and any others are missing."
            )
        lines_above += document.count(b"\n")


def _host(element: Element) -> Node | None:
    listed = (item.get("addr", "") for item in element.findall("address") if item.get("addrtype") != "mac")
    address = next(filter(None, map(ip_address, listed)), None)
    if address is None:
        return None
    name, system = _first(element, "hostname"), _first(element, "osmatch")
    services = tuple(filter(None, map(_service, element.iter("port"))))
    return Node(address, HOST, name, address=address, services=services, os=system)


def _first(element: Element, tag: str) -> str | None:
    return next((item.get("name") or None for item in element.iter(tag)), None)


def _service(port: Element) -> Service | None:
    state, service, number = port.find("state"), port.find("service"), port.get("portid", "")
    is_port = re.fullmatch(r"\d{1,5}", number) and 0 < int(number) < 65_536 and port.get("protocol") != "ip"
    if state is None or state.get("state") != "open" or not is_port:
        return None
    details = {} if service is None else service.attrib
    name, product, version = (details.get(key) or None for key in ("name", "product", "version"))
    return Service(int(number), port.get("protocol", "tcp"), name, product, version)


def _answered(element: Element) -> bool:
    states = {item.get("state") for tag in ("state", "extraports") for item in element.iter(tag)}
    return not states or not states.isdisjoint(("open", "closed", "unfiltered")) or _has_hops(element)


def _has_hops(element: Element) -> bool:
    return element.find("trace/hop") is not None


def _combined(first: Node, again: Node) -> Node:
    """One address, scanned twice."""
    services = {(service.port, service.protocol): service for service in first.services + again.services}
    return replace(
        first, name=first.name or again.name, os=first.os or again.os, services=(*services.values(),)
    )


def _hops(element: Element, host: str) -> list[tuple[int, str, str | None]]:
    """Distance, address and name, ending at the host. A trace that stops short ends with a gap.

    A host at distance 1 shares the scanner's segment, whose switch a trace cannot show.
    """
    hops = []
    for hop in element.iter("hop"):
        address, ttl = ip_address(hop.get("ipaddr", "")), hop.get("ttl", "")
        if address and re.fullmatch(r"\d{1,3}", ttl):
            hops.append((int(ttl), address, hop.get("host") or None))
            if address == host:
                return hops
    return [*hops, (hops[-1][0] + 2 if hops else 1, host, None)]
