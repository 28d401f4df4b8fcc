"""When decoys rotate."""

import math
from typing import Literal

from msgspec import Struct


class Schedule(Struct, frozen=True):
    """A rule for rotation. The secret that turns it into moments is never part of it."""

    timing: Literal["fixed", "exponential", "never"]
    mean_period_s: float | None = None  # None for never.
    nearly_as_good_s: tuple[float, float] | None = None  # The shortest and the longest such mean period.
    worst_case_utility: float | None = None  # Against the timing intruder; None without an attack gap.
    freshness: float = 1.0  # The share of time for which that intruder has not learned the layout.

    def __post_init__(self) -> None:
        if self.timing != "never" and not 0 < (self.mean_period_s or 0) < math.inf:
            raise ValueError(f"{self.timing} timing needs a mean_period_s above zero")
        if not 0 <= self.freshness <= 1:
            raise ValueError("freshness is a share, from 0 to 1")


class Equilibrium(Struct, frozen=True):
    """A fixed period and an attack gap, each the best reply to the other."""

    attack_gap_s: float
    period_s: float
    defender_utility: float
    intruder_utility: float
