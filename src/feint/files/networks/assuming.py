"""The links that scans and asset lists do not show.

Each segment's unlinked nodes get one switch. A backbone that cannot sample joins those switches, so
that the plan leans on no choke point that nobody has seen.
"""

from collections import defaultdict
from collections.abc import Iterable, Set
from itertools import chain

from msgspec.structs import replace

from feint.files.networks.part import Part, distinct_links
from feint.model.site import HOST, SCANNER, Node, Pair, Site, subnet_of
from feint.text import count

_BACKBONE = Node("assumed-backbone", "network", can_sample=False, assumed=True)


def assume_links(site: Site, unplaced: Set[str], scanned: Set[str]) -> tuple[Site, list[str]]:
    """The site with each `unplaced` node linked, and each `scanned` one in the scanner's reach; and notes."""
    if not scanned and not (unplaced and set(unplaced).difference(chain.from_iterable(site.links))):
        return site, []
    neighbours: dict[str, list[str]] = defaultdict(list)
    for one, other in chain(site.links, site.assumed_links):
        neighbours[one].append(other)
        neighbours[other].append(one)
    hosts = {node.id for node in site.nodes if node.kind in (HOST, SCANNER)}
    loose: dict[str | None, list[str]] = defaultdict(list)
    uplinks: dict[str | None, dict[str, None]] = defaultdict(dict)
    for node in site.nodes:
        segment = node.segment or subnet_of(node.address or node.id)
        if node.id in unplaced and node.id not in neighbours and node.kind != SCANNER:
            loose[segment].append(node.id)
        elif segment and node.kind == HOST:  # Its segment's other hosts hang where it does.
            uplinks[segment] |= {other: None for other in neighbours.get(node.id, ()) if other not in hosts}

    added: list[Node] = []
    links: list[Pair] = []
    joined: list[str] = []
    for segment, members in loose.items():
        switch = _switch(f"assumed-switch/{segment}" if segment else "assumed-switch")
        added.append(switch)
        links += [(switch.id, other) for other in chain(members, uplinks[segment])]
        if not uplinks[segment]:
            joined.append(switch.id)
    notes = []
    if loose:
        notes.append(
            f"No file shows the links of {count(sum(map(len, loose.values())), 'node')}, so Feint assumed "
            f"{count(len(loose), 'switch', 'switches')}, one a segment; add a link list to replace them."
        )

    starts = [
        node.id for node in site.nodes if node.kind == SCANNER or (node.entry and node.id in neighbours)
    ]
    centres = _centres(neighbours, starts, scanned) if scanned else []
    if joined and neighbours and not starts:
        centres = [max(neighbours, key=lambda node_id: len(neighbours[node_id]))]
    notes += [
        f'No file shows how "{centre}" is reached, so Feint assumed a link to it.' for centre in centres[:5]
    ]
    is_scanner_alone = SCANNER in starts and SCANNER not in neighbours
    ends = [*joined, *centres, *starts] if joined or centres or is_scanner_alone else []
    if len(ends) == 2:
        links.append((ends[0], ends[1]))
    elif len(ends) > 2:
        added.append(_BACKBONE)
        links += [(_BACKBONE.id, end) for end in ends]
    known = {node.id for node in site.nodes}  # An earlier import may have assumed the same switch.
    nodes = (*site.nodes, *(node for node in added if node.id not in known))
    return replace(site, nodes=nodes, assumed_links=distinct_links(chain(site.assumed_links, links))), notes


def forget_assumptions(part: Part) -> tuple[Part, set[str]]:
    """A site file without the assumed switches that nobody has edited; and what hung on them."""
    stated = set(chain.from_iterable(part.links or ()))
    made = {node.id for node in part.nodes if node in (_BACKBONE, _switch(node.id))} - stated
    kept = [link for link in part.assumed_links if made.isdisjoint(link)]
    freed = {end for link in part.assumed_links if not made.isdisjoint(link) for end in link} - made
    nodes = [node for node in part.nodes if node.id not in made]
    return replace(part, nodes=nodes, assumed_links=kept), freed


def _switch(node_id: str) -> Node:
    return Node(node_id, "switch", assumed=True)


def _centres(neighbours: dict[str, list[str]], starts: Iterable[str], scanned: Set[str]) -> list[str]:
    """The best-linked node of each island that answered a scan, and yet holds no start."""
    seen: set[str] = set()

    def island(first: str) -> list[str]:
        members = [first]
        seen.add(first)
        for member in members:
            fresh = [other for other in dict.fromkeys(neighbours.get(member, ())) if other not in seen]
            seen.update(fresh)
            members += fresh
        return members

    for start in starts:
        island(start)
    islands = (island(node_id) for node_id in neighbours if node_id in scanned and node_id not in seen)
    return [max(members, key=lambda node_id: len(neighbours[node_id])) for members in islands]
