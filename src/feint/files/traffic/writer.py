"""Feint's flow files: the corrected CICFlowMeter's columns and then its own, as CSV or Parquet."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from feint.errors import InputError
from feint.files.output import staged
from feint.files.traffic.columns import HEADINGS


def write_flows(tables: Iterator[pl.DataFrame], path: Path) -> int:
    """Write the meter's tables, of which there must be one at least, and say how many rows they had."""
    name, rows = path.name.lower(), 0
    if name.endswith((".pcap", ".pcapng", ".cap", ".json", ".xlsx")):
        raise InputError("flows are written as .csv, .csv.gz or .parquet", path)

    def headed() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for table in tables:
            rows += table.height
            yield _with_headings(table)

    with staged(path) as draft:
        if name.endswith((".parquet", ".pq")):
            _write_parquet(headed(), draft)
        else:
            _write_csv(headed(), draft, gzipped=name.endswith(".gz"))
    return rows


def _with_headings(table: pl.DataFrame) -> pl.DataFrame:
    table = table.with_columns(
        flow_id=pl.concat_str("src", "dst", "src_port", "dst_port", "protocol", separator="-"),
        start_s=(pl.col("start_s") * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us")),
    )
    return pl.DataFrame([table[name].alias(heading) for name, heading in HEADINGS.items()])


def _write_csv(tables: Iterator[pl.DataFrame], path: Path, gzipped: bool) -> None:
    with path.open("wb") as file:
        for index, table in enumerate(tables):
            table.write_csv(
                file,
                include_header=index == 0,
                datetime_format="%Y-%m-%d %H:%M:%S%.6f",
                quote_style="never",
                compression="gzip" if gzipped else "uncompressed",
                compression_level=1 if gzipped else None,
                check_extension=False,
            )


def _write_parquet(tables: Iterator[pl.DataFrame], path: Path) -> None:
    first = next(tables)
    source = register_io_source(lambda *_: chain([first], tables), schema=first.schema)
    with path.open("wb") as file:
        source.sink_parquet(file, row_group_size=1 << 15)
