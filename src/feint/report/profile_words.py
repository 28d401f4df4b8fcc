"""A profile's figures as sentences, for the terminal and the page alike."""

from statistics import median

from feint.model.attacker import Attacker
from feint.text import count, duration, listing, percent

MODELS = {
    "irl": "the learned reward",
    "markov": "first-order Markov chain",
    "second_order": "second-order Markov chain",
    "cloning": "cloned policy",
    "uniform": "guessing",
}
_TITLES = {"sentience": "Bot or human", "deception_aware": "Aware of deception", "fingerprint": "Seen before"}


def title(finding: str) -> str:
    return _TITLES.get(finding, finding.replace("_", " ").capitalize())


def likeliest(chances: dict[str, float]) -> str:
    likely = [(name, chance) for name, chance in chances.items() if chance >= 0.01][:3]
    return listing(
        [f"{name} ({percent(round(chance, 2) if chance < 0.99 else chance)})" for name, chance in likely]
    )


def tempo_sentences(attacker: Attacker) -> list[str]:
    tempo = attacker.tempo
    if attacker.attack_gap_s is None:
        sentences = [f"The logs show {count(tempo.intrusions, 'intrusion')} by login, so no attack gap."]
    else:
        sentences = [
            f"Someone logs in every {duration(attacker.attack_gap_s)} on average, and half the gaps are under"
            f" {duration(median(tempo.gaps_s))} ({count(tempo.intrusions, 'intrusion')})."
        ]
    if tempo.median_return_s is not None:
        sentences.append(
            f"{count(tempo.returning_sources, 'source')} came back, after a median of"
            f" {duration(tempo.median_return_s)}."
        )
    if tempo.holes:
        missing_s = sum(end_s - start_s for start_s, end_s in tempo.holes)
        sentences.append(
            f"Left out as missing logs: {count(len(tempo.holes), 'silence')}, {duration(missing_s)} in all."
        )
    return sentences
