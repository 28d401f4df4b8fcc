"""From one event, command line or alert to the behaviours that it shows. Nothing is ever run."""

import functools
import re
from collections.abc import Iterator, Sequence

from feint.model.activity import Channel, Deed, Rule

LETTERS_READ = 4096  # Of one line or signature.
_REMEMBERED = 1 << 14
_SHORTEST_MISTYPED = 3

_COMMAND = re.compile(r"""(?:[^;|&\n'"\\]+|"[^"]*"|'[^']*'|\\.|(?<=>)&|['"])+""")
_WRAPPERS = re.compile(
    r"(?:[\s({]+|\w+=\S*\s|(?:sudo|nohup|exec|time|env|proxychains4?|if|then|else|do|while)\s+(?![-\s]))*+"
    r"(?:(?:/usr(?:/local)?)?/s?bin/)?"
)


class Mapping:
    """`deed(channel, text)` is None where no rule fits."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._behaviours = [rule.behaviour for rule in rules]
        rows = list(enumerate(rules))
        self._events = {event: row for row, rule in reversed(rows) for event in rule.events}
        self._programs = {name.lower(): row for row, rule in reversed(rows) for name in rule.programs}
        self._commands = [(row, re.compile(one, re.I)) for row, rule in rows for one in rule.commands]
        self._alerts = [(row, re.compile(one, re.I)) for row, rule in rows for one in rule.alerts]
        self._near_misses = {
            near for name in self._programs if len(name) >= _SHORTEST_MISTYPED for near in _shortened(name)
        }
        self.deed = functools.lru_cache(_REMEMBERED)(self._deed)
        self._summed = functools.lru_cache(_REMEMBERED)(self._sum_up)
        self._command = functools.lru_cache(_REMEMBERED)(self._read_command)

    def is_typo(self, line: str) -> bool:
        """Whether the line's program is unknown, and one slip of the finger from a known one."""
        name = program_of(line)
        return (
            _SHORTEST_MISTYPED <= len(name) < 20
            and name not in self._programs
            and not self._near_misses.isdisjoint(_shortened(name.lower()))
        )

    def _deed(self, channel: Channel, text: str) -> Deed | None:
        text = text[:LETTERS_READ]
        if channel == "command":
            found = [self._command(command.strip()) for command in _COMMAND.findall(text)]
        elif channel == "alert":
            found = [(next((row for row, pattern in self._alerts if pattern.search(text)), None), "")]
        else:
            found = [(self._events.get(text), "")]
        return self._summed(frozenset(found))

    def _sum_up(self, found: frozenset[tuple[int | None, str]]) -> Deed | None:
        rows = sorted({row for row, _ in found if row is not None})
        tools = sorted({tool for _, tool in found if tool})
        return Deed(tuple(self._behaviours[row] for row in rows), tuple(tools)) if rows else None

    def _read_command(self, command: str) -> tuple[int | None, str]:
        """Its row, and its program if the table names that."""
        command = _unwrapped(command)
        first, _, rest = command.partition(" ")
        if first == "busybox" and program_of(rest) in self._programs:
            command = _unwrapped(rest)
        name = _first_word(command)
        named = self._programs.get(name)
        for row, pattern in self._commands:
            if named is not None and row >= named:
                break
            if pattern.search(command):
                return row, "" if named is None else name
        if named is None and first == "msf":  # Metasploit hands what it does not know to the shell.
            return self._read_command(rest) if not rest.startswith("msf") else (None, "")
        return named, "" if named is None else name


def program_of(command: str) -> str:
    return _first_word(_unwrapped(command[:LETTERS_READ]))


def _first_word(command: str) -> str:
    words = command.split(maxsplit=1)
    return words[0].rpartition("/")[2] if words else ""


def _unwrapped(command: str) -> str:
    return _WRAPPERS.sub("", command, count=1)


def _shortened(word: str) -> Iterator[str]:
    """The word, and the word less each letter. Two words that share one of these differ by about one slip."""
    yield word
    if len(word) > _SHORTEST_MISTYPED:
        yield from (word[:index] + word[index + 1 :] for index in range(len(word)))
