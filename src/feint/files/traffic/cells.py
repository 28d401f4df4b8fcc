"""From the cells of a table or a log to checked values."""

from pathlib import Path

import polars as pl

from feint.files.traffic.ledger import Ledger
from feint.model.flows import ICMP, ICMPV6, SCTP, TCP, UDP

_NO_VALUE = ["", "-", "(empty)", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]
_PROTOCOLS = {"icmp": ICMP, "igmp": 2, "tcp": TCP, "udp": UDP, "ipv6": 41, "gre": 47, "esp": 50, "ah": 51}
_PROTOCOLS |= {"ipv6-icmp": ICMPV6, "icmpv6": ICMPV6, "ospf": 89, "pim": 103, "vrrp": 112, "sctp": SCTP}
_PROTOCOLS |= {"hopopt": 0, "unknown_transport": 255}
_OCTET = r"(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(\.{_OCTET}){{3}}"
_GROUPS = r"([0-9a-f]{1,4}(:[0-9a-f]{1,4}){0,6})?"
_ADDRESS = rf"^({_IPV4}|[0-9a-f]{{1,4}}(:[0-9a-f]{{1,4}}){{7}}|{_GROUPS}::{_GROUPS}|::ffff:{_IPV4})$"
_LARGEST = {"src_port": 65535, "dst_port": 65535, "protocol": 255, "fwd_flags": 511, "bwd_flags": 511}

TEXT_COLUMNS = ("src", "dst", "protocol", "start_s", "label", "attack", "meter", "history", "conn_state")


def trimmed(table: pl.DataFrame) -> pl.DataFrame:
    """With no padding, and with null for each way of writing that there is no value."""
    text = pl.col(pl.String).str.strip_chars()
    return table.with_columns(pl.when(~text.is_in(_NO_VALUE)).then(text))


def is_address(name: str) -> pl.Expr:
    return pl.col(name).str.to_lowercase().str.contains(_ADDRESS)


def checked(table: pl.DataFrame, path: Path, ledger: Ledger, **readings: pl.Expr) -> pl.DataFrame:
    """Each column as its values, less `line`. A row with a cell that cannot be read is skipped and counted.

    `readings` are for columns that the caller knows better how to read.
    """
    names = [name for name in table.columns if name not in ("line", "record")]
    values = table.with_columns(**{name: _reading(name, table.schema[name]) for name in names} | readings)
    whole = pl.repeat(True, table.height, eager=True)
    for name in names:
        if values[name].null_count() == table[name].null_count():
            continue
        faulty = whole & values[name].is_null() & table[name].is_not_null()
        for first in faulty.arg_true().head(1):
            cell = str(table[name][first])[:40]
            ledger.note(f'{path}:{table["line"][first]}: skipped, as {name} cannot be "{cell}"', topic=name)
        ledger.skipped[f"unreadable {name}"] += int(faulty.sum())
        whole &= ~faulty
    numbers = pl.col(pl.Float64)
    return values.filter(whole).drop("line").with_columns(pl.when(numbers.is_finite()).then(numbers))


def _reading(name: str, kind: pl.DataType) -> pl.Expr:
    cell = pl.col(name)
    if name in ("src", "dst"):
        return pl.when(is_address(name)).then(cell.str.to_lowercase())
    if name == "protocol" and kind == pl.String:
        cell = cell.str.to_lowercase().replace({word: str(number) for word, number in _PROTOCOLS.items()})
    elif name in TEXT_COLUMNS:
        return cell
    number = cell.cast(pl.Float64, strict=False)
    if name not in _LARGEST:
        return number
    whole = pl.when(number.is_between(0, _LARGEST[name]) & (number % 1 == 0)).then(number)
    return whole % 256 if name.endswith("flags") else whole
