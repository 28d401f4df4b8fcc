"""auditd's records, RAW or ENRICHED, joined into one row for each system call.

Records of one event share a time and a serial number, and may lie apart or in different files. The kernel
writes any text that holds a space, a quote or a control character in hex, so no value can pose as a field.
"""

from collections import Counter, defaultdict
from pathlib import Path

import polars as pl

from feint.files.hosts.syscalls import MACHINE_OF_ARCH, calls_of
from feint.files.lines import CUT_OFF, text_blocks, whole_lines
from feint.files.sources import open_bytes

BOOT = "boot"  # Stands in the column `call` where the host started again.

_EVENT = ["host", "time_us", "serial"]
_LINE = pl.col("line")
_HEADER = r"^(?:node=(?<host>[^ ]+) )?type=(?<type>[^ ]+) msg=audit\((?<time>[0-9.]+):(?<serial>[0-9]+)\)"
_TEXT = r'("[^"]*"|[0-9A-F]+(?:[ \x1d]|$)|\(null\))'
_FIELDS = ("arch", "syscall", "exit", "a0", "a1", "a2", "a3", "ppid", "pid")
_FIELDS_IN_ORDER = (
    r"\): arch=(?<arch>[0-9a-f]+) syscall=(?<syscall>[0-9]+) (?:success=[a-z]+ exit=(?<exit>[-0-9]+) )?"
    r"a0=(?<a0>[0-9a-f]+) a1=(?<a1>[0-9a-f]+) a2=(?<a2>[0-9a-f]+) a3=(?<a3>[0-9a-f]+) items=[0-9]+ "
    r"ppid=(?<ppid>[0-9]+) pid=(?<pid>[0-9]+) "
)
_DETAILS = {
    "SOCKADDR": r" saddr=([0-9A-F]+)",
    "FD_PAIR": r" (fd0=[0-9]+ fd1=[0-9]+)",
    "OPENAT2": r" oflag=([0-7]+)",
}
_SOCKETCALLS = {2: "bind", 3: "connect", 5: "accept", 11: "sendto", 12: "recvfrom", 18: "accept4"}
_CAN_WAIT = "^(read|pread|recv|accept|splice)"


def read_system_calls(paths: list[Path], skipped: Counter[str]) -> pl.DataFrame:
    """The calls of all the files, each once, host by host in the order in which they took effect.

    `exe`, `cwd` and the space-separated `paths` are still encoded (see `audit_fields`). `detail` is a socket
    address, a pair of descriptors or openat2's flags. `call` is null for one that moves no information.
    """
    parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
    for path in paths:
        with open_bytes(path) as stream:
            for _, block in whole_lines(text_blocks(stream, skipped), path):
                for name, table in _parse(block, skipped).items():
                    parts[name].append(table)
    tables = {name: pl.concat(parts.pop(name)) for name in list(parts)}
    calls = tables.pop("calls")
    whole = calls.drop_nulls(["arch", "syscall", "pid", "ppid", "exe"])
    distinct = whole.unique(_EVENT, keep="first", maintain_order=True)
    skipped[CUT_OFF] += len(calls) - len(whole)
    skipped["repeated"] += len(whole) - len(distinct)
    others = tables["others"].join(calls, _EVENT, how="anti")
    skipped["no system call"] += others.n_unique(_EVENT)
    files = tables["paths"].unique([*_EVENT, "item"]).sort("item").group_by(_EVENT)
    for table in (files.agg(pl.col("paths").str.join(" ")), tables["folders"], tables["details"]):
        distinct = distinct.join(table.unique(_EVENT), _EVENT, how="left", maintain_order="left")
    boots = others.filter("is_boot").select(*_EVENT, call=pl.lit(BOOT))
    return pl.concat([_date_by_effect(_name_calls(distinct)), boots], how="diagonal").sort(_EVENT)


def _parse(block: bytes, skipped: Counter[str]) -> dict[str, pl.DataFrame]:
    lines = pl.read_lines(block if block.isascii() else block.decode(errors="replace").encode())
    lines = lines.filter(~_LINE.str.starts_with("type=PROCTITLE "), ~_LINE.str.starts_with("type=EXECVE "))
    records = lines.with_columns(_LINE.str.extract_groups(_HEADER).struct.unnest()).with_columns(
        host=pl.col("host").fill_null("").cast(pl.Categorical),
        time_us=(pl.col("time").cast(pl.Float64, strict=False) * 1e6).round().cast(pl.Int64, strict=False),
        serial=pl.col("serial").cast(pl.Int64, strict=False),
    )
    is_record = pl.col("time_us").is_not_null() & pl.col("serial").is_not_null()
    strays = records.filter(~is_record).filter(~_LINE.str.contains(r"^\s*$|^----|^time->|^#"))
    skipped["not an audit record"] += len(strays)
    records, kind = records.filter(is_record), pl.col("type")
    details = [
        records.filter(kind == name).select(*_EVENT, detail=_LINE.str.extract(pattern))
        for name, pattern in _DETAILS.items()
    ]
    paths = records.filter(kind == "PATH").filter(~_LINE.str.contains(" (?:name|obj)type=PARENT"))
    item = _LINE.str.extract(r" item=([0-9]+)").cast(pl.Int16, strict=False)
    return {
        "calls": _parse_calls(records.filter(kind == "SYSCALL")),
        "paths": paths.select(*_EVENT, item=item, paths=_text_field("name")).drop_nulls(),
        "folders": records.filter(kind == "CWD").select(*_EVENT, cwd=_text_field("cwd")),
        "details": pl.concat(details),
        "others": records.filter(kind != "SYSCALL").select(*_EVENT, is_boot=kind == "SYSTEM_BOOT").unique(),
    }


def _text_field(name: str) -> pl.Expr:
    return _LINE.str.extract(f" {name}={_TEXT}").str.strip_chars_end(" \x1d")


def _parse_calls(records: pl.DataFrame) -> pl.DataFrame:
    """One pass reads the fields in the kernel's usual order; the few other records are read field by field."""
    calls = records.with_columns(_LINE.str.extract_groups(_FIELDS_IN_ORDER).struct.unnest())
    if calls["pid"].has_nulls():
        unusual = pl.when(pl.col("pid").is_null()).then(_LINE)
        calls = calls.with_columns(
            pl.coalesce(field, unusual.str.extract(f" {field}=([-0-9a-f]+) ")) for field in _FIELDS
        )
    arguments = pl.col("a0", "a1", "a2", "a3").str.slice(-8).str.to_integer(base=16, strict=False)
    return calls.select(
        *_EVENT,
        pl.col("arch").cast(pl.Categorical),
        pl.col("syscall", "ppid", "pid").cast(pl.Int32, strict=False),
        pl.col("exit").cast(pl.Int64, strict=False).fill_null(0),
        arguments.fill_null(0).cast(pl.UInt32, strict=False),
        exe=_text_field("exe").cast(pl.Categorical),
    )


def _name_calls(calls: pl.DataFrame) -> pl.DataFrame:
    names = pl.DataFrame(
        [
            (arch, number, call)
            for arch, machine in MACHINE_OF_ARCH.items()
            for call, number in calls_of(machine).items()
        ],
        {"arch": pl.Categorical(), "syscall": pl.Int32, "call": pl.String},
        orient="row",
    )
    calls = calls.join(names, ["arch", "syscall"], how="left", maintain_order="left")
    is_multiplexed = pl.col("call") == "socketcall"  # Its first argument picks the call, and hides the rest.
    picked = pl.col("a0").replace_strict(_SOCKETCALLS, default=None, return_dtype=pl.String)
    return calls.with_columns(
        call=pl.when(is_multiplexed).then(picked).otherwise("call"),
        a0=pl.when(is_multiplexed).then(2**31).otherwise("a0"),
    )


def _date_by_effect(calls: pl.DataFrame) -> pl.DataFrame:
    """A record is stamped when its call begins, but numbered when it ends.

    So a call that waited for input got it no earlier than any call with a lower number began.
    """
    run = (pl.col("serial").diff().over("host").fill_null(1) <= 0).cum_sum()
    waited = pl.col("call").str.contains(_CAN_WAIT)
    latest = pl.col("time_us").cum_max().over("host", "run")
    return calls.with_columns(run=run).with_columns(time_us=pl.when(waited).then(latest).otherwise("time_us"))
