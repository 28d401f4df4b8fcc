"""Asset and link lists in CSV, under the column names that people give them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from feint.errors import InputError
from feint.files.networks.columns import ASSET_COLUMNS, LINK_COLUMNS, NAMING, match_columns
from feint.files.networks.fields import (
    FieldError,
    build_node,
    ip_address,
    kind_from_words,
    service_from_text,
    split_services,
)
from feint.files.networks.part import Form, Part, UnusableError
from feint.files.tables import column_key, decimal_mark, find_header, parse_number, read_rows
from feint.model.site import HOST, Node
from feint.text import count, listing

# Words only rank assets. These numbers are ours, and the import says so.
WORD_VALUES = {
    "critical": 100, "veryhigh": 100, "high": 50, "medium": 20, "moderate": 20, "med": 20, "normal": 20,
    "low": 5, "verylow": 1, "none": 0,
}  # fmt: skip
_BLANKS = frozenset(("", "-", "--", "\u2013", "\u2014", "n/a", "#n/a", "?", "tbd"))
_NO_ADDRESS = frozenset(("dhcp", "dynamic", "none", "unknown", "na"))


def _score(columns: Sequence[str]) -> int:
    assets, ends = match_columns(columns, ASSET_COLUMNS), match_columns(columns, LINK_COLUMNS)
    return max(len(assets) if assets.keys() & NAMING else 0, 2 if len(ends) == 2 else 0)


def is_list(head: str) -> bool:
    """For a file whose name does not say so, two known columns make a list."""
    return find_header(head, lambda columns: _score(columns) - 1) is not None


def read_list(text: str, path: Path) -> Part:
    header = find_header(text, _score)
    if header is None:
        cause = "no header row names the nodes (id, hostname or ip) or the ends of links (source and target)"
        raise UnusableError(cause, path, 1)
    rows = list(read_rows(text, header, path))
    if not rows:
        raise InputError("there is no row below the header", path, header.lines_above + 1)
    ends = match_columns(header.columns, LINK_COLUMNS)
    fields = ends if len(ends) == 2 else match_columns(header.columns, ASSET_COLUMNS)
    keys = [column_key(column) for column in header.columns]
    for position in fields.values():
        if keys.count(keys[position]) > 1:
            raise InputError(
                f'two columns are named "{header.columns[position]}"', path, header.lines_above + 1
            )
    lines = [line for line, _ in rows]
    columns = {field: [cells[position] for _, cells in rows] for field, position in fields.items()}
    unused = [
        name for position, name in enumerate(header.columns) if name and position not in fields.values()
    ]
    notes = [f"{path}: columns not used: {listing(unused, 12)}."] if unused else []
    if fields is ends:
        return _link_list(columns["source"], columns["target"], lines, path, notes)
    return _asset_list(columns, lines, header.separator, path, notes)


def _link_list(ones: list[str], others: list[str], lines: list[int], path: Path, notes: list[str]) -> Part:
    for ends in (ones, others):
        if "" in ends:
            raise InputError("this link has only one end, or none", path, lines[ends.index("")])
    links = list(zip(ones, others, strict=True))
    return Part(Form.LINKS, path, links=links, notes=notes, line_of=lambda _, index: lines[index])


def _asset_list(
    columns: dict[str, list[Any]], lines: list[int], separator: str, path: Path, notes: list[str]
) -> Part:
    for field, cells in columns.items():
        columns[field] = cells = ["" if cell.casefold() in _BLANKS else cell for cell in cells]
        if field == "value" and any(
            column_key(cell) in WORD_VALUES and cell.lower() != "none" for cell in set(cells)
        ):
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
    return Part(Form.ASSETS, path, nodes, notes=notes, line_of=lambda _, index: node_lines[index])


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
