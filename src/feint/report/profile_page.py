"""The page of `feint profile`."""

import math

from feint.model.alerts import clock_time
from feint.model.attacker import Attacker
from feint.model.figures import Estimate
from feint.report.chart import Axis, Chart, Series, line_chart
from feint.report.page import render
from feint.report.profile_words import MODELS, likeliest, tempo_sentences, title
from feint.text import duration, percent

_MOST_POINTS = 200


def profile_page(attacker: Attacker) -> str:
    rewards = [attacker.reward, *(kind.reward for kind in attacker.kinds if len(attacker.kinds) > 1)]
    return render(
        "profile.html",
        attacker=attacker,
        span=[clock_time(time_s) for time_s in attacker.span_s or ()],
        title=title,
        tempo=tempo_sentences(attacker),
        gaps=_gaps_chart(attacker),
        weights=[(name, [_weight(reward[name]) for reward in rewards]) for name in attacker.reward],
        next_rows=[(action, likeliest(chances)) for action, chances in attacker.likely_next.items()],
        scores=[(MODELS[name], f"{-score:.3f}") for name, score in (attacker.log_likelihood or {}).items()],
        intruders=[
            (
                one.source,
                one.threat,
                one.nature or "not known",
                one.kind + 1,
                f"{one.sessions:,}",
                ", ".join(one.goals),
                clock_time(one.last_seen_s)[:16],
            )
            for one in attacker.intruders
        ],
        ports=[f"{port} ({percent(interest)})" for port, interest in attacker.port_interest.items()],
    )


def _weight(estimate: Estimate) -> tuple[str, str, bool]:
    """The weight, its margin, and whether its sign is certain."""
    return f"{estimate.mean:+.1f}", f"±{estimate.high - estimate.mean:.1f}", estimate.low * estimate.high > 0


def _gaps_chart(attacker: Attacker) -> Chart | None:
    gaps_s, mean_s = attacker.tempo.gaps_s, attacker.attack_gap_s
    if mean_s is None or len(gaps_s) < 5:
        return None
    ranks = [*range(0, len(gaps_s) - 1, math.ceil(len(gaps_s) / _MOST_POINTS)), len(gaps_s) - 1]
    minutes = [gaps_s[rank] / 60 for rank in ranks]
    measured = Series("measured", minutes, [(rank + 1) / len(gaps_s) for rank in ranks], "steps")
    chances = [-math.expm1(-gaps_s[rank] / mean_s) for rank in ranks]
    assumed = Series(f"at random, every {duration(mean_s)} on average", minutes, chances, "dashed")
    return line_chart(
        [measured, assumed], Axis("gap, in minutes", log=True), Axis("gaps this short", tick_text=percent)
    )
