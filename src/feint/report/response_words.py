"""An evaluation in sentences and rows, for the terminal and the page alike."""

from feint.model.figures import Estimate
from feint.model.response import Evaluation, Score
from feint.text import count, percent

_NAMES = {"none": "no defence", "random": "random play", "scripted": "the scripted rule"}


def headline(result: Evaluation) -> str:
    return (
        f"With {_NAMES.get(result.policy, result.policy)} on {result.scenario}, "
        f"about {percent(result.attack_success_rate.mean)} of attacks succeed."
    )


def score_rows(result: Evaluation) -> tuple[list[str], list[list[str]]]:
    """The header, and a row for the policy and for each baseline."""
    scores: dict[str, Score] = {result.policy: result}
    scores |= {name: score for name, score in result.baselines.items() if name != result.policy}
    rows = [
        [
            _NAMES.get(name, name),
            share(s.attack_success_rate),
            percent(s.unseen_rate.mean),
            percent(s.capture_rate.mean),
            amount(s.defender_return),
        ]
        for name, s in scores.items()
    ]
    return ["Defender", "Attacks that succeed", "With no alarm", "Caught", "Defender's return"], rows


def method(result: Evaluation) -> str:
    return (
        f"Estimates, with 95% intervals, from {count(result.episodes, 'session')}, "
        f"{result.attackers:,} of them an attacker's."
    )


def findings(result: Evaluation) -> list[tuple[str, str]]:
    """Each sentence, after its kind: an estimate, or proven."""
    lines = []
    if learned := result.learned_attacker:
        sentence = (
            f"An attacker trained against this defender for {learned.training_steps:,} steps succeeds "
            f"{share(learned.attack_success_rate)} of the time. Its return is "
            f"{learned.attacker_return.mean:+.2f}, a gain of {amount(learned.gain)} over the scripted "
            "attacker's. A better attacker may exist."
        )
        lines.append(("estimate", sentence))
    if exact := result.exact_reply:
        sentence = (
            f"No attacker's expected return is above {exact.attacker_return:+.2f}, even if it sees every "
            f"decoy and alert: that is the exact best reply, over {count(exact.states, 'state')}."
        )
        lines.append(("proven", sentence))
    if weakest := result.weakest_route:
        sentence = (
            f"The plan's sampling and decoys miss {share(weakest.simulated)} of attackers on the weakest "
            f"route, {' > '.join(weakest.route)}. feint assess gives {percent(weakest.assessed)}."
        )
        lines.append(("estimate", sentence))
    return lines


def share(estimate: Estimate) -> str:
    return f"{percent(estimate.mean)} ({percent(estimate.low)} to {percent(estimate.high)})"


def amount(estimate: Estimate) -> str:
    return f"{estimate.mean:+.2f} ({estimate.low:+.2f} to {estimate.high:+.2f})"
