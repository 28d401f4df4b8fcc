"""CSV as people and spreadsheets save it: any separator, a title above the header, decimal commas."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from feint.errors import InputError

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 50

_NUMBER_DRESSING = re.compile(r"[\s'\u2019$€£¥]|^(?:USD|EUR|GBP|CHF)|(?:USD|EUR|GBP|CHF)$")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_MARK = {
    ".": re.compile(r"[+-]?(?:[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+|\d*)(?:\.\d*)?(?:[eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][+-]?\d+)?"),
}


class Header(NamedTuple):
    columns: list[str]  # Without padding.
    separator: str
    lines_above: int
    lines: int  # More than one where a name holds a line break.


def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: `IP Address` and `ip_address` are one."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_header(text: str, score: Callable[[Sequence[str]], int]) -> Header | None:
    """The row near the top that scores highest, under any separator; None if no row scores above 0.

    `score` counts the columns that the caller knows. `text` need only be the start of the file.
    """
    lines = list(islice(io.StringIO(text[: 1 << 18], newline=None), HEADER_SEARCH_LINES))
    found: list[tuple[int, Header]] = []
    for separator in SEPARATORS:
        reader, above = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
        try:
            for row in reader:
                columns = [cell.strip() for cell in row]
                found.append((score(columns), Header(columns, separator, above, reader.line_num - above)))
                above = reader.line_num
        except csv.Error:
            continue  # Not a table under this separator.
    best = max(found, key=lambda item: (item[0], -item[1].lines_above, len(item[1].columns)), default=None)
    return best[1] if best and best[0] > 0 else None


def read_rows(text: str, header: Header, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header with its line, as wide as the header. Empty rows and repeated headers go."""
    width, start = len(header.columns), header.lines_above + header.lines
    lines = io.StringIO(text, newline=None).readlines()[start:]
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    has_odd_quotes, done, full_rows, short_rows = text.count('"') % 2, 0, 0, 0
    try:
        for row in reader:
            line, done = start + done + 1, reader.line_num
            cells = list(map(str.strip, row))
            if has_odd_quotes and (line < start + done or (done == len(lines) and lines[-1].count('"') % 2)):
                raise InputError("a quotation mark is never closed", path, line)
            if len(cells) > width and any(cells[width:]):
                cause = (
                    f'this row has more cells than the header; quote a cell that holds "{header.separator}"'
                )
                raise InputError(cause, path, line)
            if not any(cells) or cells == header.columns:
                continue
            if len(cells) >= width:
                full_rows += 1
            elif full_rows and not short_rows and not lines[done - 1].endswith("\n"):
                raise InputError("the last row is short of cells; is the file cut off?", path, line)
            else:
                short_rows += 1
                cells += [""] * (width - len(cells))
            yield line, cells
    except csv.Error as error:
        raise InputError(f"this is not CSV: {error}", path, start + done + 1) from error


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The decimal mark that a column's numbers show. None if `1,234` could be read either way."""
    for cell in cells:
        if "." in cell or "," in cell:
            digits = _NUMBER_DRESSING.sub("", cell)
            fitting = [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(digits)]
            if len(fitting) == 1:
                return fitting[0]
    return "." if separator == "," else None


def parse_number(cell: str, mark: str | None) -> float:
    """A number with or without thousands marks or a currency. Raises `ValueError` with the cause."""
    if cell.isdecimal():
        return float(cell)
    digits = _NUMBER_DRESSING.sub("", cell)
    if mark is None and _MAY_BE_THOUSANDS.fullmatch(digits):
        thousands, fraction = re.sub("[.,]", "", digits), digits.replace(",", ".") + "0"
        raise ValueError(f'"{cell}" can be read in two ways; write {thousands} or {fraction}')
    if not _WITH_MARK[mark or "."].fullmatch(digits) or not re.match(r"[^eE]*\d", digits):
        raise ValueError(f'"{cell}" is not a number' + (" with a decimal comma" if mark == "," else ""))
    return float(digits.replace(".", "").replace(",", ".") if mark == "," else digits.replace(",", ""))
