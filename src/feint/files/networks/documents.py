"""YAML and JSON as plain data in which numbers stay text, so that `010`, `no` and `1.10` are ids as typed."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from feint.errors import InputError
from feint.files.records import parse_json

if TYPE_CHECKING:
    from yaml import Event

NESTING_LIMIT = 100
ALIAS_LIMIT_ITEMS = 2_000_000

Place = Sequence[str | int]  # The keys and indexes that lead to an item, its document's index first.

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class _RepeatedKeyError(Exception):
    pass


def load_json(text: str, path: Path) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        if len(fields) < len(pairs):
            raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
        return fields

    if "\\ud" in text or "\\uD" in text:
        parse_json(text, path)  # It refuses half a surrogate pair, which no output could hold.
    try:
        return json.loads(text, object_pairs_hook=mapping, parse_int=str, parse_float=str, parse_constant=str)
    except _RepeatedKeyError as error:
        load_yaml(text, path)  # JSON is YAML, whose reader knows the line.
        raise InputError(f'the key "{error}" is given twice', path) from error
    except RecursionError as error:
        raise InputError("the JSON is nested too deeply", path) from error
    except json.JSONDecodeError as error:
        ended = error.msg.startswith("Unterminated") or not text[error.pos :].strip()
        cause = "the JSON is cut off" if ended else f"this is not JSON: {error.msg.lower()}"
        raise InputError(cause, path, error.lineno) from error


def load_yaml(text: str, path: Path) -> list[Any]:
    """Each document of the file."""
    import yaml

    try:
        return _compose(_events(text), path)
    except yaml.MarkedYAMLError as error:
        ended = error.problem_mark is not None and not text[error.problem_mark.index :].strip()
        mark = (error.context_mark if ended else None) or error.problem_mark
        cause = ", ".join(filter(None, (error.context, error.problem)))
        cause = f"the YAML is cut off ({cause})" if ended else f"this is not YAML: {cause}"
        raise InputError(cause, path, mark.line + 1 if mark else None) from error
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(f"this is not YAML: {error.reason}", path, line) from error


def _events(text: str) -> Iterator["Event"]:
    import yaml

    return iter(yaml.CBaseLoader(text).get_event, None)


def _compose(events: Iterator[Any], path: Path) -> list[Any]:
    """A loop, where PyYAML's own composer recurses and takes several times as long."""
    import yaml

    items: list[Any] = []  # Of the collection being read. A mapping's alternate: key, value.
    outer: list[tuple[list[Any], Any, int]] = []
    anchors: dict[str, tuple[Any, int]] = {}
    key_marks: list[Any] = []  # Where each item of the open collections starts.
    size = repeated = 0
    for event in events:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = event.value
            if value in _NULLS and not event.style:
                value = None
            start, before = event, size
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(outer) == NESTING_LIMIT:
                raise InputError(f"is nested over {NESTING_LIMIT} deep", path, event.start_mark.line + 1)
            outer.append((items, event, size))
            items = []
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            first = len(key_marks) - len(items)
            value = items if kind is yaml.SequenceEndEvent else _mapping(items, key_marks[first::2], path)
            del key_marks[first:]
            items, start, before = outer.pop()
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise InputError(
                    f'the alias "*{event.anchor}" has no anchor', path, event.start_mark.line + 1
                )
            value, alias_size = anchors[event.anchor]
            start, size, repeated = event, size + alias_size, repeated + alias_size
            if repeated > ALIAS_LIMIT_ITEMS:
                cause = f"its aliases repeat over {ALIAS_LIMIT_ITEMS:,} items"
                raise InputError(cause, path, event.start_mark.line + 1)
        else:
            continue
        size += 1
        if start.anchor and kind is not yaml.AliasEvent:
            anchors[start.anchor] = (value, size - before)
        items.append(value)
        key_marks.append(start.start_mark)
    return items


def _mapping(items: list[Any], key_marks: list[Any], path: Path) -> dict[str, Any]:
    with suppress(TypeError):  # A key that is a list or a mapping is reported below.
        fields = dict(zip(items[::2], items[1::2], strict=True))
        if len(fields) == len(key_marks) and "<<" not in fields and None not in fields:
            return fields
    fields = {}
    for key, value, mark in zip(items[::2], items[1::2], key_marks, strict=True):
        if not isinstance(key, str):
            cause = "a key must be text; quote it, or render the file first if it is a template"
            raise InputError(cause, path, mark.line + 1)
        if key in fields:
            raise InputError(f'the key "{key}" is given twice', path, mark.line + 1)
        fields[key] = value
    merged = fields.pop("<<")
    for inherited in merged if isinstance(merged, list) else [merged]:
        if not isinstance(inherited, dict):
            raise InputError('"<<" merges mappings only', path, key_marks[0].line + 1)
        fields = inherited | fields
    return fields


def line_of(text: str, place: Place) -> int | None:
    """The line of the item at `place`, or of the nearest item that holds it."""
    import yaml

    line, steps, wanted = None, list[Any]([-1]), list(place)
    expects_key: list[bool | None] = [None]  # None within a sequence.
    with suppress(yaml.YAMLError):
        for event in _events(text):
            if isinstance(event, yaml.CollectionEndEvent):
                del steps[-1], expects_key[-1]
            if not isinstance(event, yaml.NodeEvent) or len(steps) > NESTING_LIMIT:
                continue
            if expects_key[-1] is None:
                steps[-1] += 1
            elif expects_key[-1]:
                steps[-1] = getattr(event, "value", None)
            if expects_key[-1] is not False and steps == wanted[: len(steps)] and event.start_mark:
                line = event.start_mark.line + 1
                if len(steps) == len(wanted):
                    break
            if expects_key[-1] is not None:
                expects_key[-1] = not expects_key[-1]
            if isinstance(event, yaml.CollectionStartEvent):
                steps.append(-1)
                expects_key.append(True if isinstance(event, yaml.MappingStartEvent) else None)
    return line


def place_in(message: str) -> tuple[str, list[str | int]]:
    """The cause and the place in one of msgspec's messages."""
    cause, _, where = message.partition(" - at ")
    steps = re.findall(r"\.(\w+)|\[(\d+)\]", where)
    return cause[:1].lower() + cause[1:].replace("`", '"'), [key or int(index) for key, index in steps]
