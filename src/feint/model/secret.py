"""The schedule's secret, from which every moment and every persona is drawn."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")

SECRET_BYTES = 32


class Secret:
    """A keyed hash (BLAKE2b) used as a source of draws. It has no way to print its key.

    Each draw is named by a label and depends on nothing else, so draws can be made in any order, and
    seeing some tells nothing of the others.
    """

    __slots__ = ("_key",)

    def __init__(self, key: bytes) -> None:
        self._key = key

    def _digest(self, label: tuple[object, ...]) -> bytes:
        return hashlib.blake2b(json.dumps(label).encode(), key=self._key, digest_size=SECRET_BYTES).digest()

    def derive(self, *label: object) -> "Secret":
        """An independent secret."""
        return Secret(self._digest(("derive", *label)))

    def below(self, limit: int, *label: object) -> int:
        """A whole number from 0 up to `limit`, which is left out."""
        return int.from_bytes(self._digest(label)) % limit

    def fraction(self, *label: object) -> float:
        """Uniform on [0, 1)."""
        return self.below(2**53, *label) / 2**53

    def pick(self, options: Sequence[T], *label: object) -> T:
        return options[self.below(len(options), *label)]

    def shuffled(self, options: Iterable[T], *label: object, name: Callable[[T], str] = str) -> list[T]:
        """In an order that depends on each option's name, and not on the order given."""
        return sorted(options, key=lambda option: self._digest((*label, name(option))))
