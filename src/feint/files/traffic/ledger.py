"""The running account of what a reader skipped and assumed."""

from collections import Counter

import polars as pl

from feint.model.flows import Flows, Tally


class Ledger:
    """Each batch of flows takes with it what was entered since the batch before."""

    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()
        self.total = Tally()  # Of all the batches so far.
        self._notes: dict[str, str] = {}
        self._notes_taken = self._records_taken = 0

    def note(self, text: str, topic: str | None = None) -> None:
        """Only the first note on a topic is kept."""
        self._notes.setdefault(topic or text, text)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes.values())

    @property
    def records(self) -> int:
        """How many are accounted for so far, as used or as skipped."""
        return self._records_taken + self.skipped.total()

    def take(self, used: int) -> tuple[Tally, tuple[str, ...]]:
        tally = Tally(used, dict(+self.skipped))
        notes = self.notes[self._notes_taken :]
        self.total += tally
        self._records_taken = self.total.read
        self._notes_taken += len(notes)
        self.skipped.clear()
        return tally, notes

    def flows(
        self, table: pl.DataFrame, meter: str, used: int | None = None, clock_step_s: float = 0
    ) -> Flows:
        """`table` as a batch, made from `used` records: by default, one a row."""
        return Flows.of(table, meter, *self.take(table.height if used is None else used), clock_step_s)
