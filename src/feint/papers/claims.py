"""What the reproduction of one paper gives."""

from collections.abc import Sequence

from msgspec import Struct

from feint.report.chart import Chart
from feint.text import number


class Claim(Struct, frozen=True):
    """One thing that a paper says: its own figure or words, what we measured, and whether it holds."""

    claim: str
    paper: str | float
    ours: str | float
    holds: bool


class Table(Struct, frozen=True):
    """Cells that are numbers stay numbers in the JSON; people see four digits of them."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | float]]
    note: str = ""

    def text_rows(self) -> list[list[str]]:
        return [[cell_text(cell) for cell in row] for row in self.rows]


class Reproduction(Struct, frozen=True):
    """What `reproduce(quick, data, seed)` returns in each paper's module."""

    title: str
    source: str  # Who wrote the paper, and when.
    claims: Sequence[Claim]
    tables: Sequence[Table] = ()
    charts: Sequence[tuple[str, Chart]] = ()  # Each after its caption. They are on the page alone.
    reconstructed: Sequence[str] = ()  # What the paper does not give, and what stands in for it.
    left_out: Sequence[str] = ()  # What this run did not do, and why.


def cell_text(cell: str | float) -> str:
    return cell if isinstance(cell, str) else number(cell, 4)
