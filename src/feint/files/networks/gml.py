"""GML, the Graph Modelling Language. Repeated labels and parallel edges are normal in it."""

import html
import re
from itertools import islice
from pathlib import Path
from typing import Any

from feint.errors import InputError
from feint.files.networks.documents import NESTING_LIMIT
from feint.files.networks.graphs import graph_part
from feint.files.networks.part import Part

# A comment, a key with its value or opening bracket, or else a closing bracket or stray text.
_ITEM = re.compile(r'\s*(?:#[^\n]*|([A-Za-z_][\w.-]*+)\s*+("[^"]*"|\[|[^\s\[\]"]+)|(\]|[^\s\]]+))')


def read_gml(text: str, path: Path) -> Part:
    text = text.rstrip()

    def line_of_item(position: int) -> int:
        item = next(islice(_ITEM.finditer(text), position, None))
        return text.count("\n", 0, item.end() - len(item[0].lstrip())) + 1

    records: dict[str, list[dict[str, Any]]] = {"node": [], "edge": []}
    starts: dict[str, list[int]] = {"node": [], "edge": []}
    fields: dict[str, Any] = {}
    outer: list[dict[str, Any]] = []
    for position, (key, value, stray) in enumerate(_ITEM.findall(text)):
        if value == "[":
            if len(outer) == NESTING_LIMIT:
                raise InputError(f"is nested over {NESTING_LIMIT} deep", path, line_of_item(position))
            outer.append(fields)
            fields = {}
            if key in records and len(outer) == 2:
                records[key].append(fields)
                starts[key].append(position)
        elif key:
            if value[0] == '"':
                value = html.unescape(value[1:-1]) if "&" in value else value[1:-1]
            if key == "services" and key in fields:  # A list is its key, repeated.
                value = f"{fields[key]},{value}"
            if value != "_networkx_list_start":
                fields[key] = value
        elif stray == "]" and outer:
            fields = outer.pop()
        elif stray:
            cause = "the GML is cut off" if text[-1] != "]" else f'this is not GML: unexpected "{stray[:40]}"'
            raise InputError(cause, path, line_of_item(position))
    if outer:
        raise InputError("the GML is cut off: a bracket is never closed", path, text.count("\n") + 1)
    kinds = {"nodes": "node", "links": "edge"}
    return graph_part(
        path,
        [(node.get("id"), node) for node in records["node"]],
        [(edge.get("source"), edge.get("target")) for edge in records["edge"]],
        lambda section, index: line_of_item(starts[kinds[section]][index]),
    )
