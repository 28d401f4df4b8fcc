"""The meter as its callers see it: packets in, tables of flows out, and every packet accounted for."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from feint.errors import InputError
from feint.files.traffic.compiled import Records
from feint.files.traffic.ledger import Ledger
from feint.files.traffic.meter.features import flow_table
from feint.files.traffic.meter.table import CAPACITY, FlowTable
from feint.files.traffic.packets import LEFT_OUT, USED, count_skipped
from feint.model.flows import FEINT_METER
from feint.text import count


class Meter:
    """One meter serves all the captures of a run, so a flow may go on from one file to the next."""

    def __init__(self, ledger: Ledger, keep_one_in: int = 1, seed: int = 0, features: bool = True) -> None:
        if keep_one_in < 1:
            raise InputError("must be 1 or more", "keep_one_in")
        self._ledger, self._keep_one_in, self._features = ledger, keep_one_in, features
        self._random = np.random.default_rng(seed) if keep_one_in > 1 else None
        self._table = FlowTable()

    def add(self, packets: Records) -> Iterator[pl.DataFrame]:
        if self._random:
            left_out = self._random.random(len(packets)) * self._keep_one_in >= 1
            packets["fate"][left_out & (packets["fate"] == USED)] = LEFT_OUT
        self._ledger.used += count_skipped(packets, self._ledger.skipped)
        return map(self._describe, self._table.add(packets))

    def finish(self) -> Iterator[pl.DataFrame]:
        if self._table.left_early:
            self._ledger.note(
                f"over {CAPACITY:,} flows began within two minutes, so {count(self._table.left_early, 'flow')} "
                "were ended early; any later packets of theirs are in further flows"
            )
        return map(self._describe, self._table.drain())

    def _describe(self, flows: Records) -> pl.DataFrame:
        table = flow_table(flows, self._features)
        return table.with_columns(sampling_rate=self._keep_one_in, meter=pl.lit(FEINT_METER))
