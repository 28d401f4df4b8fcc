"""GraphML, as the Topology Zoo, NetworkX, Gephi, igraph and yEd write it."""

from itertools import combinations
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

from feint.errors import InputError
from feint.files.networks.graphs import field_of, graph_part
from feint.files.networks.markup import line_of_element, refuse_entities, xml_error
from feint.files.networks.part import Part

HYPEREDGE_LIMIT_ENDS = 256


def read_graphml(data: bytes, path: Path) -> Part:
    refuse_entities(data, path)
    try:
        root = fromstring(data)
    except (ParseError, LookupError, ValueError) as error:
        raise xml_error(error, path) from error
    space = root.tag.removesuffix("graphml")
    names: dict[str | None, str] = {}
    defaults: dict[str, str] = {}
    drawings = set()  # yEd keeps a node's label within its drawing.
    for key in root.iterfind(f"{space}key"):
        name = key.get("attr.name") or key.get("id", "")
        if key.get("yfiles.type") == "nodegraphics":
            drawings.add(key.get("id"))
        elif key.get("for", "all") in ("node", "all") and field_of(name):
            names[key.get("id")] = name
            if default := key.findtext(f"{space}default", "").strip():
                defaults[name] = default

    def attributes(node: Element) -> dict[str, str]:
        found = defaults.copy()
        for item in node:
            key = item.get("key")
            if key in names and item.text:
                found[names[key]] = item.text.strip()
            elif key in drawings:
                found.setdefault("label", item.findtext(".//{*}NodeLabel", "").strip())
        return found

    nodes = [(node.get("id"), attributes(node)) for node in root.iter(f"{space}node")]
    edges = [(edge.get("source"), edge.get("target")) for edge in root.iter(f"{space}edge")]
    for index, shared in enumerate(root.iter(f"{space}hyperedge")):
        ends = [end.get("node") for end in shared.iterfind(f"{space}endpoint")]
        if len(ends) > HYPEREDGE_LIMIT_ENDS:
            cause = f"a hyperedge has over {HYPEREDGE_LIMIT_ENDS} ends; draw it as a switch"
            raise InputError(cause, path, line_of_element(data, "hyperedge", index))
        edges += combinations(ends, 2)
    tags = {"nodes": "node", "links": "edge"}
    return graph_part(path, nodes, edges, lambda section, index: line_of_element(data, tags[section], index))
