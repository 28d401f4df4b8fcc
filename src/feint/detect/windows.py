"""Runs a rule over windows of time that overlap by half."""

import polars as pl

from feint.detect.contacts import ENDS, REVERSED_ENDS
from feint.detect.rule import PACKETS, Rule

_KEPT = (*ENDS, "protocol", "exporter", "row", "start_s", "end_s", "sampling_rate", "fwd_packets")
_EVIDENCE, _AGAINST = pl.col("evidence"), pl.col("against")


def firing_rows(
    contacts: pl.DataFrame, rule: Rule, factor: float, clock_step_s: float
) -> pl.DataFrame | None:
    """The contacts that are evidence where `rule` fires with its thresholds times `factor`, if any.

    Each has the `strength` (evidence over the rule's own threshold), the `count` of units or packets and
    the `window_s` of the shortest window that fired on it.
    """
    rows, found = _suspects_rows(contacts.filter(rule.where), rule, factor), []
    # No window is shorter than the clock's step; those that would be become one, with the highest threshold.
    windows = {
        float(max(length_s, clock_step_s)): limit for length_s, limit in sorted(rule.thresholds.items())
    }
    for window_s, threshold in windows.items():
        if rows is None or not (rows["evidence"] > 0).any():
            break
        early, late = (_strengths(rows, rule, window_s, shift, threshold, factor) for shift in (0, 0.5))
        is_late = late["strength"].fill_null(0) > early["strength"].fill_null(0)
        peaks = {name: late[name].zip_with(is_late, early[name]) for name in ("strength", "count")}
        fired = peaks["strength"].is_not_null() & (rows["evidence"] > 0)
        if fired.any():
            found.append(rows.select(*_KEPT, **peaks, window_s=window_s).filter(fired))
            # What a short window explains is not counted again, or a burst would implicate its whole day.
            rows = rows.filter(~fired)
    return pl.concat(found) if found else None


def _suspects_rows(contacts: pl.DataFrame, rule: Rule, factor: float) -> pl.DataFrame | None:
    """The weighed contacts of each subject and group that could fire if all its evidence came at once."""
    if contacts["fwd_packets"].sum() < rule.least_seen:
        return None
    keys, unseen = [rule.subject, *rule.group], pl.col("sampling_rate") ** rule.scaling
    # Something that was seen twice was not rare, and stands for no others that sampling missed.
    scale = pl.when(PACKETS <= 1).then(unseen).otherwise(1.0) if rule.unit else unseen
    busy = contacts.lazy().filter(PACKETS.sum().over(rule.subject) >= rule.least_seen)
    weighed = busy.select(*_KEPT, evidence=rule.evidence, against=rule.against, scale=scale).collect()
    suspects = (
        weighed.lazy()
        .filter(_EVIDENCE > 0)
        .group_by(keys)
        .agg(_EVIDENCE.sum(), scaled=(_EVIDENCE * pl.col("scale")).sum(), first_s=pl.col("start_s").min())
        .filter(rule.least_seen <= _EVIDENCE, pl.col("scaled") >= factor * min(rule.thresholds.values()))
        .select(*keys, "first_s", suspect=pl.int_range(pl.len()))
        .collect()
    )
    if suspects.is_empty():
        return None
    reverse = contacts.lazy().select(*_KEPT, evidence=0.0, against=rule.against_reversed, scale=1.0)
    return (
        pl.concat(
            [weighed.lazy(), reverse.rename(REVERSED_ENDS).select(weighed.columns)], how="vertical_relaxed"
        )
        .filter(_EVIDENCE + _AGAINST > 0)
        .join(suspects.lazy(), keys, maintain_order="left")
        .with_columns(unit=pl.struct(rule.unit).hash() if rule.unit else None)
        .collect()
    )


def _strengths(
    rows: pl.DataFrame, rule: Rule, window_s: float, shift: float, threshold: float, factor: float
) -> pl.DataFrame:
    """For each row, the `strength` and the `count` of its window; null where that does not fire.

    Windows are counted from each suspect's first evidence, so no result depends on the clock's zero.
    """
    place = ((pl.col("start_s") - pl.col("first_s")) / window_s + shift).floor().clip(-1, 2**32 - 2)
    placed = rows.with_columns(window=pl.col("suspect") * 2**32 + place.cast(pl.Int64)).lazy()
    if rule.unit:
        units = placed.group_by("window", "unit").agg(_EVIDENCE.max(), _AGAINST.max(), pl.col("scale").min())
        units = units.with_columns(_EVIDENCE * (_AGAINST == 0), count=1.0 * (_EVIDENCE > 0) * (_AGAINST == 0))
    else:
        within = (window_s / (pl.col("end_s") - pl.col("start_s"))).clip(upper_bound=1)
        units = placed.with_columns(
            _EVIDENCE * within, _AGAINST * within, count=(_EVIDENCE > 0) * PACKETS * within
        )
    needed = (_AGAINST + rule.doubt * _AGAINST.sqrt()).clip(rule.least_seen)
    firing = (
        units.select(
            "window",
            "against",
            "count",
            seen=pl.min_horizontal("evidence", "count"),
            strength=_EVIDENCE * pl.col("scale") / threshold,
        )
        .group_by("window")
        .agg(pl.all().sum().round(6))
        .filter(pl.col("seen") >= needed, pl.col("strength") >= factor)
    )
    return placed.select("window").join(firing, "window", how="left", maintain_order="left").collect()
