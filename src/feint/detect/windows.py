"""Runs a rule over windows of time that overlap by half."""

import polars as pl

from feint.detect.contacts import ENDS, REVERSED_ENDS
from feint.detect.rule import PACKETS, Rule

_KEPT = (*ENDS, "protocol", "exporter", "row", "start_s", "end_s", "sampling_rate", "fwd_packets")


def firing_rows(
    contacts: pl.DataFrame, rule: Rule, factor: float, clock_step_s: float
) -> pl.DataFrame | None:
    """The contacts that are evidence where `rule` fires with its thresholds times `factor`, if any.

    Each has the `strength` (evidence over the rule's own threshold), the `count` of units or packets and
    the `window_s` of the shortest window that fired on it.
    """
    keys = [rule.subject, *rule.group]
    if (narrowed := contacts.filter(rule.where))["fwd_packets"].sum() < rule.least_seen:
        return None
    relevant = narrowed.lazy()
    # Something that was seen twice was not rare, and stands for no others that sampling missed.
    unseen = pl.col("sampling_rate") ** rule.scaling
    scale = pl.when(PACKETS <= 1).then(unseen).otherwise(1.0) if rule.unit else unseen
    weighed = relevant.select(*_KEPT, evidence=rule.evidence, against=rule.against, scale=scale).collect()
    suspects = (
        weighed.lazy()
        .filter(pl.col("evidence") > 0)
        .group_by(keys)
        .agg(pl.col("evidence").sum(), scaled=(pl.col("evidence") * pl.col("scale")).sum())
        .filter(
            pl.col("evidence") >= rule.least_seen, pl.col("scaled") >= factor * min(rule.thresholds.values())
        )
        .select(keys)
        .collect()
    )
    if suspects.is_empty():
        return None
    reverse = relevant.select(*_KEPT, evidence=0.0, against=rule.against_reversed, scale=1.0)
    rows = (
        pl.concat(
            [weighed.lazy(), reverse.rename(REVERSED_ENDS).select(weighed.columns)], how="vertical_relaxed"
        )
        .filter(pl.col("evidence") + pl.col("against") > 0)
        .join(suspects.lazy().with_row_index("suspect"), keys)
        .with_columns(unit=pl.struct(rule.unit).hash() if rule.unit else pl.int_range(pl.len()))
        .collect()
    )
    found = []
    for window_s, threshold in sorted(rule.thresholds.items()):
        both = [
            _fire(rows, rule, max(window_s, clock_step_s), threshold, factor, shift) for shift in (0, 0.5)
        ]
        peaks = pl.concat(pl.collect_all(both)).sort("strength", "count").unique("row", keep="last")
        found.append(rows.filter(pl.col("evidence") > 0).select(_KEPT).join(peaks, "row"))
        # What a short window explains is not counted again, or a burst would implicate its whole day.
        rows = rows.join(peaks, "row", how="anti")
    return pl.concat(found) if any(part.height for part in found) else None


def _fire(
    rows: pl.DataFrame, rule: Rule, window_s: float, threshold: float, factor: float, shift: float
) -> pl.LazyFrame:
    """Windows are counted from each suspect's first contact, so no result depends on the clock's zero."""
    start_s, evidence, against = pl.col("start_s"), pl.col("evidence"), pl.col("against")
    keys = ["suspect", "window"]
    placed = rows.lazy().with_columns(
        window=((start_s - start_s.min().over("suspect")) / window_s + shift).floor().cast(pl.Int64)
    )
    if rule.unit:
        units = placed.group_by(*keys, "unit").agg(evidence.max(), against.max(), pl.col("scale").min())
        units = units.with_columns(evidence=evidence * (against == 0), count=(evidence > 0) & (against == 0))
    else:
        within = (window_s / (pl.col("end_s") - start_s)).clip(upper_bound=1)
        units = placed.with_columns(
            evidence * within, against * within, count=(evidence > 0) * PACKETS * within
        )
    firing = (
        units.group_by(keys)
        .agg(
            pl.col("evidence", "against").sum(),
            pl.col("count").sum().cast(pl.Float64).round(),
            strength=((evidence * pl.col("scale")).sum() / threshold).round(6),
        )
        .filter(evidence.round(6) >= against.round(6).clip(rule.least_seen), pl.col("strength") >= factor)
    )
    return (
        placed.filter(evidence > 0)
        .join(firing, keys)
        .select("row", "strength", "count", window_s=float(window_s))
    )
