"""Feint's own site file, in YAML or JSON."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from feint.errors import InputError, did_you_mean
from feint.files.networks.documents import line_of, place_in
from feint.files.networks.fields import FieldError, build_node, kind_from_words, shown
from feint.files.networks.part import Form, Part
from feint.model.cluster import Cluster
from feint.model.site import HOST, Node, Pair
from feint.text import listing

VERSION = 1
KEYS = ("version", "nodes", "links", "assumed_links", "allows", "isolated", "cluster")

_QUICK_INDENT_LIMIT = 200


class _Fault(Exception):
    def __init__(self, cause: str, *place: str | int) -> None:
        self.cause, self.place = cause, place


def read_site_file(document: dict[str, Any], text: str, path: Path) -> Part:
    try:
        return _part(document, text, path)
    except _Fault as fault:
        raise InputError(fault.cause, path, line_of(text, (0, *fault.place))) from fault


def read_plain_site_yaml(text: str, path: Path) -> Part | None:
    """A faultless site file whose ids do not look like numbers, by a parser that is three times as fast.

    That parser turns `010` into 10 and knows no lines. Whatever it reads as other than text where text
    belongs, like any fault, gives None, and the file is left to `load_yaml`.
    """
    import yaml_rs

    for line in text.replace("\r", "\n").split("\n"):  # The parser recurses once for each level.
        if len(line) > _QUICK_INDENT_LIMIT and not line[:_QUICK_INDENT_LIMIT].strip(" \t-?:"):
            return None
    try:
        document = yaml_rs.loads(
            text,
            parse_datetime=False,
            duplicate_key_policy=yaml_rs.DuplicateKeyPolicy.Error,
            alias_limits=yaml_rs.AliasLimits(max_total_replayed_events=1),
        )
        return _part(document, text, path) if isinstance(document, dict) else None
    except (ValueError, TypeError, _Fault):
        return None


def _part(document: dict[str, Any], text: str, path: Path) -> Part:
    version = VERSION if document.get("version") is None else document["version"]
    if str(version) not in (f"{VERSION}", f"{VERSION}.0"):
        cause = f"the site file's version is {shown(version)}, and this Feint reads version {VERSION}"
        raise _Fault(f"{cause}; a later one needs a newer Feint", "version")
    for key in document:
        if key not in KEYS:
            hint = did_you_mean(str(key), KEYS) or f"; the keys are {', '.join(KEYS)}"
            raise _Fault(f'unknown key "{key}"{hint}', key)

    def line_of_item(section: str, index: int) -> int | None:
        return line_of(text, (0, section, index))

    nodes = _nodes(_list(document, "nodes"), line_of_item)
    # A trap plan's path is relative to the site file, and must still hold once sites are merged.
    nodes = [replace(n, traps=str((path.parent / n.traps).resolve())) if n.traps else n for n in nodes]
    isolated = _list(document, "isolated")
    for index, segment in enumerate(isolated):
        if not isinstance(segment, str):
            raise _Fault(f"isolated lists segments by name, not {shown(segment)}", "isolated", index)
    return Part(
        Form.SITE,
        path,
        nodes,
        links=_pairs(document, "links"),
        assumed_links=_pairs(document, "assumed_links") or (),
        allows=_pairs(document, "allows"),
        isolated=isolated,
        cluster=_cluster(document.get("cluster")),
        notes=_doubtful_kinds(nodes, path),
        line_of=line_of_item,
    )


def _list(document: dict[str, Any], key: str) -> list[Any]:
    items = document.get(key)
    if items is not None and not isinstance(items, list):
        raise _Fault(f"{key} must be a list, not {shown(items)}", key)
    return items or []


def _nodes(items: list[Any], line_of_item: Callable[[str, int], int | None]) -> list[Node]:
    nodes = []
    for index, item in enumerate(items):
        try:
            nodes.append(build_node(item if isinstance(item, dict) else {"id": item}))
        except FieldError as error:
            raise _Fault(str(error), "nodes", index, error.key or "id") from error
    ids = [node.id for node in nodes]
    if len(set(ids)) < len(ids):
        twice = Counter(ids).most_common(1)[0][0]
        first = ids.index(twice)
        cause = f'the id "{twice}" is given twice, first on line {line_of_item("nodes", first)}'
        raise _Fault(cause, "nodes", ids.index(twice, first + 1))
    return nodes


def _pairs(document: dict[str, Any], key: str) -> list[Pair] | None:
    if document.get(key) is None:
        return None
    try:
        return msgspec.convert(_list(document, key), list[Pair])
    except msgspec.ValidationError as error:
        place = place_in(str(error))[1]
        raise _Fault(f"each item of {key} must be two ids, such as [core, erp]", key, *place) from error


def _cluster(given: object) -> Cluster | None:
    try:
        return None if given is None else msgspec.convert(given, Cluster, strict=False)
    except msgspec.ValidationError as error:
        cause, place = place_in(str(error))
        raise _Fault(cause, "cluster", *place) from error


def _doubtful_kinds(nodes: list[Node], path: Path) -> list[str]:
    kinds = sorted({node.kind for node in nodes if node.kind and node.kind != HOST})
    doubtful = [f'"{kind}"' for kind in kinds if kind_from_words(kind) == HOST or did_you_mean(kind, [HOST])]
    if not doubtful:
        return []
    return [f"{path}: any kind but host can sample, {listing(doubtful)} too; write kind: host for a host."]
