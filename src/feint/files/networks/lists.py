"""Asset and link lists in CSV, told apart by their columns."""

import re
from collections.abc import Sequence
from pathlib import Path

from feint.errors import InputError
from feint.files.networks.assets import read_assets
from feint.files.networks.columns import ASSET_COLUMNS, LINK_COLUMNS, NAMING, match_columns
from feint.files.networks.fields import ip_address
from feint.files.networks.part import Form, Part, UnusableError
from feint.files.tables import Header, column_key, find_header, read_rows
from feint.text import count, listing

# The first cell of a sum, a comment or a rule drawn across the table.
_NOT_A_RECORD = re.compile(r"(grand |sub)?(totals?|sum):?|#(\s.*)?|[`=_*-]{3,}\w*", re.IGNORECASE)
_NOT_A_LINK_LIST = {"action": "firewall rules", "flowduration": "flows"}


def _fields(columns: Sequence[str]) -> dict[str, int]:
    """The known columns of a link list, or else of an asset list."""
    assets, ends = match_columns(columns, ASSET_COLUMNS), match_columns(columns, LINK_COLUMNS)
    lists_uplinks = "uplink" in assets and not assets.keys().isdisjoint(("value", "kind", "segment"))
    if len(ends) == 2 and not lists_uplinks:
        return ends
    return assets if assets.keys() & NAMING else {}


def _score(columns: Sequence[str]) -> int:
    """A row of data, such as `erp,10.1.2.3,server`, is no header, though `server` can head a column."""
    fields = _fields(columns)
    is_doubtful = len(fields) == 1 and not fields.keys() & {"id", "address"} and 0 not in fields.values()
    if is_doubtful and column_key(columns[min(fields.values())]) in ("server", "host", "computer"):
        return 0
    return 0 if fields and any(map(ip_address, columns)) else len(fields)


def is_list(head: str) -> bool:
    """For a file whose name does not say so, two known columns make a list."""
    return find_header(head, lambda columns: _score(columns) - 1) is not None


def read_list(text: str, path: Path) -> list[Part]:
    header = find_header(text, _score)
    if header is None:
        cause = "no header row names the nodes (id, hostname or ip) or the ends of links (source and target)"
        raise UnusableError(cause, path, 1)
    fields = _fields(header.columns)
    _check_header(header, fields, path)
    rows, others = [], []
    for line, cells in read_rows(text, header, path):
        if _NOT_A_RECORD.fullmatch(cells[0] or next(filter(None, cells))) and not any(map(ip_address, cells)):
            others.append(str(line))
        else:
            rows.append((line, cells))
    if not rows:
        raise InputError("there is no row below the header", path, header.lines_above + 1)

    unused = [
        name for position, name in enumerate(header.columns) if name and position not in fields.values()
    ]
    notes = [f"{path}: columns not used: {listing(unused, 12)}."] if unused else []
    if others:
        notes.append(
            f"{path}: left out {count(len(others), 'row')} of totals or comments, line {listing(others)}."
        )
    lines = [line for line, _ in rows]
    columns = {field: [cells[position] for _, cells in rows] for field, position in fields.items()}
    if "source" not in fields:
        return read_assets(columns, lines, header.separator, path, notes)
    for ends in columns.values():
        if "" in ends:
            raise InputError("this link has only one end, or none", path, lines[ends.index("")])
    links = list(zip(columns["source"], columns["target"], strict=True))
    return [Part(Form.LINKS, path, links=links, notes=notes, line_of=lambda _, index: lines[index])]


def _check_header(header: Header, fields: dict[str, int], path: Path) -> None:
    keys, line = [column_key(column) for column in header.columns], header.lines_above + 1
    for position in fields.values():
        if keys.count(keys[position]) > 1:
            raise InputError(f'two columns are named "{header.columns[position]}"', path, line)
    for key in _NOT_A_LINK_LIST.keys() & keys if "source" in fields else ():
        raise UnusableError(f"these look like {_NOT_A_LINK_LIST[key]}, not cables between nodes", path, line)
