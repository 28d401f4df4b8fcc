"""Figures that are not proofs, typed so that they can never print as one."""

from msgspec import Struct


class Assumption(Struct, frozen=True):
    """A number or a role that the user did not give."""

    name: str
    value: float | str | tuple[str, ...]
    statement: str
    how_to_measure: str


class Estimate(Struct, frozen=True):
    """A mean from simulation or sampling, with its 95% confidence interval."""

    mean: float
    low: float
    high: float
