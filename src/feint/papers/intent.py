"""The deception paper's proposal, end to end: from a planted reward to a defender that exploits it."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from feint.intent import aims, simulated
from feint.intent.aims import WORLD
from feint.intent.kinds import Aims
from feint.intent.planted import CAREFUL, simulate_visits
from feint.intent.predicting import counted_policy
from feint.intent.worlds import CHOICES, Visits
from feint.papers.claims import Claim, Reproduction, Table
from feint.report.chart import Axis, Series, line_chart
from feint.sim import terms
from feint.sim.terms import Lead

SESSIONS = 2000
FEWER_SESSIONS = (30, 125, 500)
TEST_SESSIONS = 5000
CLOSE_NATS = 0.02
LOGGED = simulated.results_where(terms.EXPLOIT_WORKS, terms.EXPLORING_SHOWS_SERVICES)
CHANGED = {
    "hosts are patched": simulated.results_where(
        {lead: works / 2 for lead, works in terms.EXPLOIT_WORKS.items()}, 0.5
    ),
    "any guess may work": simulated.results_where(dict.fromkeys(Lead, 0.7), 0.5),
    "services say little": simulated.results_where(terms.EXPLOIT_WORKS | {Lead.services: 0.25}, 0.1),
}


class Gaps(NamedTuple):
    """How far each policy is from the planted one: Kullback-Leibler divergence, in nats an action."""

    learned: float
    cloned: float


class Study:
    """A reward learned from simulated sessions of the planted one, and a policy cloned from them."""

    def __init__(self, sessions: int, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        visits = simulate_visits(CAREFUL, LOGGED, sessions, self._random)
        self.fitted = Aims(visits)
        self.reward = dict(zip(aims.FEATURES, self.fitted.weights.tolist(), strict=True))
        self._cloned = counted_policy(_counts(visits), [WORLD.states], 1.0)

    def gaps(self, results: np.ndarray | None = None) -> Gaps:
        """In the logged dynamics, which the learner has to estimate; or in `results`, which it is given."""
        truth = LOGGED if results is None else results
        planted = aims.policy_of(CAREFUL, truth)
        learned = aims.policy_of(self.reward, self.fitted.results if results is None else results)
        visits = _counts(simulate_visits(CAREFUL, truth, TEST_SESSIONS, self._random)).sum(axis=0)
        weights = np.exp(planted) * visits / visits.sum()
        return Gaps(*(float((weights * (planted - other)).sum()) for other in (learned, self._cloned)))


def reproduce(quick: bool, data: Path | None, seed: int) -> Reproduction:
    study = Study(SESSIONS, seed)
    gaps = {"none": study.gaps()} | {name: study.gaps(results) for name, results in CHANGED.items()}
    claims, tables, left_out = _learning_claims(gaps), [_weights(study), _gaps_table(gaps)], []
    if find_spec("jax"):
        from feint.papers.intent_defenders import compare_defenders

        claim, table = compare_defenders(CAREFUL, study.reward, quick, seed)
        claims, tables = [*claims, claim], [*tables, table]
    else:
        left_out.append('Training the defenders, which needs the "jax" extra.')
    curve = [*(Study(sessions, seed).gaps() for sessions in FEWER_SESSIONS), gaps["none"]]
    series = [
        Series(label, (*FEWER_SESSIONS, SESSIONS), column)
        for label, column in zip(("learned reward", "cloned policy"), zip(*curve, strict=True), strict=True)
    ]
    chart = line_chart(series, Axis("sessions learned from", log=True), Axis("nats an action", log=True))
    return Reproduction(
        "Intent: an intruder's reward, learned and exploited",
        "Informing Autonomous Deception Systems with Cyber Expert Performance Data",
        claims,
        tables,
        [("Divergence from the planted policy, with the dynamics unchanged.", chart)],
        [
            "The paper proposes and does not test, and the Tularosa study's data are not public. The planted"
            " reward, the states, the features and the changes to the dynamics are ours.",
        ],
        left_out,
    )


def _counts(visits: Visits) -> np.ndarray:
    return (visits.repeats @ WORLD.walk(visits.paths).counts()).reshape(len(CHOICES), -1)


def _learning_claims(gaps: Mapping[str, Gaps]) -> list[Claim]:
    changed = [gaps[name] for name in CHANGED]
    learned, cloned = np.mean(changed, axis=0)
    return [
        Claim(
            f"The reward learned from {SESSIONS:,} sessions gives a policy within {CLOSE_NATS} nats an action"
            " of the true one",
            "proposed",
            gaps["none"].learned,
            gaps["none"].learned <= CLOSE_NATS,
        ),
        Claim(
            "After each change to the dynamics, the learned reward predicts better than a cloned policy",
            "proposed",
            f"{learned:.2g} against {cloned:.2g} nats an action from the truth, on average",
            all(gap.learned < gap.cloned for gap in changed),
        ),
    ]


def _weights(study: Study) -> Table:
    rows = [(name, CAREFUL[name], one.mean, one.low, one.high) for name, one in study.fitted.reward().items()]
    return Table(
        "The planted reward, and the learned one", ("weight", "planted", "learned", "95% low", "high"), rows
    )


def _gaps_table(gaps: Mapping[str, Gaps]) -> Table:
    return Table(
        "Divergence from the planted policy, in nats an action",
        ("change to the dynamics", "learned reward", "cloned policy"),
        [(name, *gap) for name, gap in gaps.items()],
        "The learned reward is planned anew for the changed dynamics, which a cloned policy cannot be.",
    )
