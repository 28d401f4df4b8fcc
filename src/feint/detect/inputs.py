"""What goes into a learned model, and what comes out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from feint.model.detector import Array
from feint.model.flows import FEATURES

CANDIDATE_FEATURES = ("dst_port", "protocol", *FEATURES)

_MISSING, _LARGEST = -2.0, 1e30  # CICFlowMeter itself writes -1 for "none".


@dataclass(frozen=True)
class Examples:
    """Labelled flows. `classes` count from 0, and `ahead` is 1 before a period that holds an anomaly.

    Both are -1 where unknown.
    """

    table: pl.DataFrame
    features: tuple[str, ...]
    context: bool
    classes: Array
    class_count: int
    ahead: Array


@dataclass(frozen=True)
class Outputs:
    """Logits for each row: of its classes and, from a model that reads sequences, of an anomaly ahead."""

    logits: Array
    ahead: Array | None = None


def flow_matrix(table: pl.DataFrame, features: tuple[str, ...]) -> Array:
    """(rows, features), finite."""
    columns = pl.col(features).cast(pl.Float32).fill_nan(None).clip(-_LARGEST, _LARGEST).fill_null(_MISSING)
    return table.select(columns).to_numpy().astype(np.float32, copy=False)
