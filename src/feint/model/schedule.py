"""When decoys rotate."""

from typing import Literal

from msgspec import Struct


class Schedule(Struct, frozen=True):
    """A rule for rotation. The secret that turns it into moments is never part of it."""

    timing: Literal["fixed", "exponential", "never"]
    mean_period_s: float | None  # None for never.
    nearly_as_good_s: tuple[float, float] | None  # The shortest and the longest such mean period.
    worst_case_utility: float  # Against the timing intruder.
    freshness: float  # The share of time for which that intruder has not learned the layout.


class Equilibrium(Struct, frozen=True):
    """A fixed period and an attack gap, each the best reply to the other."""

    attack_gap_s: float
    period_s: float
    defender_utility: float
    intruder_utility: float
