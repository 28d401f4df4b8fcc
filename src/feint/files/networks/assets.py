"""An asset list's columns as nodes."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from feint.errors import InputError
from feint.files.networks.columns import NAMING
from feint.files.networks.fields import (
    FieldError,
    build_node,
    ip_address,
    kind_from_words,
    service_from_text,
    split_services,
)
from feint.files.networks.part import Form, Part
from feint.files.tables import column_key, decimal_mark, parse_number
from feint.model.site import HOST, Node
from feint.text import count, listing

# Words only rank assets. These numbers are ours, and the import says so.
WORD_VALUES = {
    "critical": 100, "veryhigh": 100, "high": 50, "medium": 20, "moderate": 20, "med": 20, "normal": 20,
    "low": 5, "verylow": 1, "none": 0,
}  # fmt: skip
_BLANKS = frozenset(("", "-", "--", "\u2013", "\u2014", "n/a", "#n/a", "?", "tbd"))
_NO_ADDRESS = frozenset(("dhcp", "dynamic", "none", "unknown", "na"))


def read_assets(
    columns: dict[str, list[Any]], lines: list[int], separator: str, path: Path, notes: list[str]
) -> list[Part]:
    """The assets and, if a column names each one's switch, those links."""
    for field, cells in columns.items():
        columns[field] = cells = ["" if cell.casefold() in _BLANKS else cell for cell in cells]
        if field == "value" and any(WORD_VALUES.get(column_key(cell)) for cell in set(cells)):
            columns[field] = _ranked(cells, lines, path, notes)
        elif field in ("value", "load", "fastest_rate"):
            columns[field] = _numbers(field, cells, lines, separator, path)
        elif field == "address":
            columns[field] = [_address(cell, line, path) for cell, line in zip(cells, lines, strict=True)]
        elif field == "kind":
            columns[field] = [cell and (kind_from_words(cell) or HOST) for cell in cells]
            _note_distinct(
                notes, f"{path}: types taken as hosts", (c for c in cells if not kind_from_words(c))
            )
        elif field == "services":
            words = [split_services(cell) if cell else [] for cell in cells]
            columns[field] = [list(filter(service_from_text, row)) for row in words]
            unknown = (word for row in words for word in row if not service_from_text(word))
            _note_distinct(notes, f"{path}: services left out, having no known port", unknown)
    columns["id"] = _ids(columns, len(lines))
    uplinks = [row for row in zip(columns["id"], columns.pop("uplink", ()), lines, strict=False) if row[1]]

    found: dict[str, tuple[Node, int]] = {}
    for line, *row in zip(lines, *columns.values(), strict=True):
        fields = dict(zip(columns, row, strict=True))
        if not fields["id"]:
            raise InputError("this row has no id, name or address", path, line)
        if fields.get("name") == fields["id"]:
            del fields["name"]
        try:
            node = build_node(fields)
        except FieldError as error:
            raise InputError(str(error), path, line) from error
        earlier, earlier_line = found.setdefault(node.id, (node, line))
        if earlier != node:
            raise InputError(f'"{node.id}" is also on line {earlier_line}, with other details', path, line)
    if len(found) < len(lines):
        notes.append(f"{path}: left out {count(len(lines) - len(found), 'repeated row')}.")
    nodes, node_lines = zip(*found.values(), strict=True)
    assets = Part(Form.ASSETS, path, nodes, notes=notes, line_of=lambda _, index: node_lines[index])
    links = [(asset, switch) for asset, switch, _ in uplinks]
    return [assets, Part(Form.LINKS, path, links=links, line_of=lambda _, index: uplinks[index][2])]


def _ids(columns: dict[str, list[Any]], rows: int) -> list[str]:
    """The id given; else the name, unless it is at several addresses; else the address."""
    ids, names, addresses = (columns.get(field, [""] * rows) for field in NAMING)
    places = Counter(name for name, _ in set(zip(names, addresses, strict=True)))
    return [
        given or (name if places[name] == 1 else "") or address or name
        for given, name, address in zip(ids, names, addresses, strict=True)
    ]


def _address(cell: str, line: int, path: Path) -> str:
    """The first address of the cell. Spreadsheets pad with zeros, as in 010.001.002.003, to sort."""
    if not cell or cell.casefold() in _NO_ADDRESS:
        return ""
    first = re.split(r"[,;\s]", cell)[0]
    address = ip_address(first) or ip_address(re.sub(r"\b0+(?=\d)", "", first))
    if address is None:
        raise InputError(f'"{cell}" is not an IP address', path, line)
    return address


def _numbers(
    field: str, cells: list[str], lines: list[int], separator: str, path: Path
) -> list[float | None]:
    mark, numbers = decimal_mark(cells, separator), []
    for cell, line in zip(cells, lines, strict=True):
        try:
            numbers.append(parse_number("0" if cell.lower() == "none" else cell, mark) if cell else None)
        except ValueError as error:
            words = ", or critical, high, medium, low or none" if field == "value" and cell.isalpha() else ""
            raise InputError(f"{field} {error}{words}", path, line) from error
    return numbers


def _ranked(cells: list[str], lines: list[int], path: Path, notes: list[str]) -> list[int | None]:
    values = {cell: (WORD_VALUES | {"0": 0}).get(column_key(cell)) for cell in dict.fromkeys(cells) if cell}
    for cell, value in values.items():
        if value is None:
            cause = f'value "{cell}" is among words; use numbers alone, or critical, high, medium and low'
            raise InputError(cause, path, lines[cells.index(cell)])
    scale = {cell.lower(): value or 0 for cell, value in values.items()}
    said = ", ".join(f"{word} = {scale[word]}" for word in sorted(scale, key=lambda word: -scale[word]))
    notes.append(
        f"{path}: its values are words, assumed to mean {said}; write numbers to weigh them yourself."
    )
    return [values.get(cell) for cell in cells]


def _note_distinct(notes: list[str], lead: str, words: Iterable[str]) -> None:
    if distinct := [f'"{word}"' for word in dict.fromkeys(words) if word]:
        notes.append(f"{lead}: {listing(distinct)}.")
