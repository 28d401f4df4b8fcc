"""Feint, a planner for network defenders.

The verbs live in `feint.api`, and load on first use so that importing stays quick.
"""

__version__ = "0.1.0"
