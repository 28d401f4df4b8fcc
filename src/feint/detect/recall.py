"""How often the rules alert on a sampled attack, and the recall that the route game may assume from it."""

import math
from collections.abc import Callable, Mapping, Sequence

import polars as pl
from msgspec.structs import replace

from feint.detect.alerting import apply_rules, fire_rules
from feint.detect.contacts import contacts_of
from feint.errors import InputError
from feint.model.flows import FEINT_METER, Flows
from feint.model.intervals import count_estimate
from feint.model.thresholds import MeasuredRecall, Thinning
from feint.text import count, listing, number


def measure(
    name: str,
    thin: Callable[[int, int], Flows],
    rate: int,
    trials: int,
    factors: Mapping[str, float],
) -> Thinning:
    """`thin(rate, trial)` is the capture sampled at 1 in `rate`.

    Its hostile packets are those sent between the pairs of addresses that alert when nothing is dropped,
    or all of them if none does.
    """
    unthinned = thin(1, 0)
    if unthinned.meters != (FEINT_METER,) or "record" in unthinned.table.columns:
        raise InputError("only a capture of packets can be thinned packet by packet", name)
    whole = contacts_of(unthinned.table)
    flagged = whole.join(apply_rules(whole, factors, 0).verdicts, "row", how="semi")
    hostile = whole.join(flagged, ["src", "dst"], how="semi") if flagged.height else whole
    packets = int(hostile.select(pl.col("fwd_packets").sum()).item())

    def alerts(trial: int) -> bool:
        try:
            flows = thin(rate, trial)
        except InputError:  # It was read whole, so no packet was left.
            return False
        return any(True for _ in fire_rules(contacts_of(flows.table), factors, 0))

    alerted = sum(map(alerts, range(trials)))
    return Thinning(name, packets, rate, trials, alerted, count_estimate(alerted, trials))


def fit_recall(thinnings: Sequence[Thinning]) -> MeasuredRecall:
    """The largest recall r for which 1 - exp(-packets * r / rate) is above no measured chance.

    Trials cannot tell a chance from 0 or 1 more finely than one trial. So no alert at all bounds the
    promise below one alert in that many trials, and nothing but alerts, at the coarsest rate tried,
    bounds it below one miss.
    """
    coarsest = max(thinning.rate for thinning in thinnings)

    def bound(thinning: Thinning) -> float:
        finest = 1 / (thinning.trials + 1)
        chance = max(thinning.chance.mean, finest)
        if chance == 1 and thinning.rate < coarsest:
            return math.inf
        return -math.log1p(-min(chance, 1 - finest)) * thinning.rate / max(thinning.packets, 1)

    binding = min(thinnings, key=bound)
    recall = min(bound(binding), 1.0)
    rates = [f"{rate:,}" for rate in sorted({thinning.rate for thinning in thinnings})]
    statement = (
        f"A recall of {number(recall, 2)} was measured by thinning "
        f"{count(len({thinning.capture for thinning in thinnings}), 'attack capture')} to 1 in "
        f"{listing(rates, 9)}: it is the largest that overstates no measured chance of an alert, and is "
        f"set by {binding.capture} at 1 in {binding.rate:,}, which alerted in {binding.alerted} of "
        f"{count(binding.trials, 'trial')}."
    )
    promised = [replace(t, promised=-math.expm1(-t.packets * recall / t.rate)) for t in thinnings]
    return MeasuredRecall(recall, statement, tuple(promised))
