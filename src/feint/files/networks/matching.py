"""Which nodes of different files are the same: by id, else by address, else by a name that only one has."""

import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from feint.errors import InputError
from feint.files.networks.fields import ip_address
from feint.files.networks.part import Form, Part
from feint.model.site import Node
from feint.text import count, listing

_NOT_GIVEN = asdict(Node("-"))
_CONFLICTS_NAMED = 10
_QUALIFIED = re.compile(r"([a-z][\w-]*)(?:\.[a-z][\w-]*)+|[a-z0-9-]+/([a-z][a-z0-9.-]*)")


def _address(node: Node) -> str | None:
    return ip_address(node.address or node.id)


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def _short(name: str) -> str:
    """`erp` for `erp.corp.example`, and for the workload `finance/erp`."""
    match = _QUALIFIED.fullmatch(name)
    return (match[1] or match[2]) if match else name


class Roster:
    """The nodes so far. Two nodes of one file are never taken for one, unless the file is a list."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self._origin: dict[str, Part] = {}
        self._unindexed: list[tuple[Node, str]] = []  # One file alone needs no index.
        self._by_address: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_name: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_short_name: dict[str, dict[str, None]] = defaultdict(dict)
        self._conflicts: list[str] = []
        self._notes: list[str] = []

    def add(self, part: Part) -> dict[str, str]:
        """Merge the part's nodes in. Returns those of its ids that the site knows by another."""
        if not self.nodes:
            self.nodes = {node.id: node for node in part.nodes}
            self._origin = dict.fromkeys(self.nodes, part)
            self._unindexed = list(zip(part.nodes, self.nodes, strict=True))
            return {}
        prefix = self._prefix(part)
        nodes = [replace(node, id=prefix + node.id) for node in part.nodes] if prefix else part.nodes
        matches = [self._match(node, part, index) for index, node in enumerate(nodes)]
        claims = Counter(matches)
        renamed, added = {}, []
        for given, node, match in zip(part.nodes, nodes, matches, strict=True):
            if match is None or (match != node.id and claims[match] > 1 and part.form is not Form.ASSETS):
                match = node.id
                self.nodes[match], self._origin[match] = node, part
                added.append(match)
            else:
                self.nodes[match] = self._combined(self.nodes[match], node, part)
            self._unindexed.append((node, match))
            if match != given.id:
                renamed[given.id] = match
        if added and part.form is Form.ASSETS:
            rows = count(len(added), "row")
            self._notes.append(
                f"{part.source}: no other file has {rows} of it, added anew: {listing(added)}."
            )
        return renamed

    def add_end(self, end: str, part: Part) -> None:
        """A node that only a link names."""
        self.nodes[end], self._origin[end] = Node(end), part
        self._by_name[_key(end)][end] = None
        if address := ip_address(end):
            self._by_address[address][end] = None

    def find(self, reference: str) -> list[str]:
        """The nodes that an address or a name, in any case, may mean."""
        self._index()
        name = _key(reference)
        if address := ip_address(reference):
            return [*self._by_address.get(address, {})]
        found = self._by_name.get(name) or self._by_short_name.get(name)
        return [*(found or ({} if "/" in name else self._by_name.get(_short(name), {})))]

    def find_in_others(self, reference: str, part: Part) -> list[str]:
        return [found for found in self.find(reference) if self._origin[found] is not part]

    def notes(self) -> list[str]:
        more = len(self._conflicts) - _CONFLICTS_NAMED
        rest = [f"The files disagree in {count(more, 'more place')}."] if more > 0 else []
        return [*self._notes, *self._conflicts[:_CONFLICTS_NAMED], *rest]

    def _index(self) -> None:
        for node, site_id in self._unindexed:
            if address := _address(node):
                self._by_address[address][site_id] = None
            for name in filter(None, (node.id, node.name)):
                self._by_name[_key(name)][site_id] = None
                if "." in name or "/" in name:
                    self._by_short_name[_short(_key(name))][site_id] = None
        self._unindexed = []

    def _prefix(self, part: Part) -> str:
        """Two graphs that each number their nodes from 0 do not mean the same nodes."""
        for node in part.nodes if part.form is Form.GRAPH else ():
            known = self.nodes.get(node.id)
            numbered = known is not None and self._origin[node.id].form is Form.GRAPH
            if (
                known
                and numbered
                and known.name
                and node.name
                and known.name.casefold() != node.name.casefold()
            ):
                prefix = f"{Path(part.source).name.partition('.')[0]}:"
                self._notes.append(
                    f'{part.source}: its id "{node.id}" is another node in {self._origin[node.id].source}, '
                    f'so its ids start with "{prefix}".'
                )
                return prefix
        return ""

    def _match(self, node: Node, part: Part, index: int) -> str | None:
        if node.id in self.nodes:
            return node.id
        address = _address(node)
        for reference in dict.fromkeys(filter(None, (address, node.id, node.name))):
            found = self.find(reference)
            if address and reference != address:  # Namesakes at two addresses are two hosts.
                found = [other for other in found if _address(self.nodes[other]) in (None, address)]
            if len(found) == 1:
                return found[0]
            if found and part.form is Form.ASSETS and address is None:
                cause = f'"{reference}" could be {listing(found)}; write the id or the address'
                raise InputError(cause, part.source, part.line_of("nodes", index))
        return None

    def _combined(self, known: Node, new: Node, part: Part) -> Node:
        """A site file outranks a list, and a list what a tool found. Among equals the higher value stands."""
        origin = self._origin[known.id]
        new_wins = part.form is Form.ASSETS and origin.form not in (Form.SITE, Form.ASSETS)
        if new.name is None and new.id != known.id and part.form is Form.ASSETS and not ip_address(new.id):
            new = replace(new, name=new.id)
        changes: dict[str, Any] = {}
        for key, given in asdict(new).items():
            kept = getattr(known, key)
            if key == "id" or given == _NOT_GIVEN[key] or given == kept:
                continue
            if kept == _NOT_GIVEN[key]:
                changes[key] = given
            elif key == "services":
                ports = {(service.port, service.protocol) for service in kept}
                changes[key] = kept + tuple(s for s in given if (s.port, s.protocol) not in ports)
            elif key == "kind" and origin.form is part.form is Form.SCAN:
                changes[key] = "router"  # One scan saw it forward.
            else:
                higher = key == "value" and origin.form is part.form and given > kept
                changes[key] = given if new_wins or higher else kept
                if key not in ("name", "os"):  # Each tool has its own words for these.
                    self._conflicts.append(
                        f'{part.source} gives "{known.id}" the {key} {_said(given)} and an earlier file '
                        f"{_said(kept)}; {_said(changes[key])} is used."
                    )
        return replace(known, **changes)


def _said(given: object) -> str:
    return f"{given:.12g}" if isinstance(given, int | float) else f'"{given}"'
