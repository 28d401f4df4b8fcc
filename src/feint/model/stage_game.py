"""The multi-stage rotation game."""

from msgspec import Struct


class Stage(Struct, frozen=True):
    id: str
    attack_gap_s: float
    rotation_cost_s: float
    next: dict[str, float]  # A stage's id: the chance of passing to it. They need not add up to 1.


class StageGame(Struct, frozen=True):
    stages: tuple[Stage, ...]
    discount: float
    period_range_s: tuple[float, float] | None = None  # Without it, any period, or never.


class Swarm(Struct, frozen=True):
    """The best periods that a search found: no proof that none are better."""

    periods_s: list[float]
    reward: float
    evaluations: int
    rewards: list[float]  # The best so far, after each round.
