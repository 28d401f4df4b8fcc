"""The DIFT game (CDC 2019): the paper's perturbation test, with exact regrets beside it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from feint.errors import require_extra
from feint.files.trap_game_file import read_trap_game, trap_game_from
from feint.model.trap_game import Floats, Profile, TrapGame
from feint.papers.claims import Claim, Reproduction, Table
from feint.report.chart import Axis, Chart, Series, line_chart
from feint.text import percent
from feint.traps.game.exact import solve_exactly
from feint.traps.game.judge import Pair, judge, value
from feint.traps.game.random_games import random_game

RECORDED = "nation_state.json"
TRIALS = 100  # Of the perturbation test, for each player.
PAPER_GAINS = 2  # The most perturbations that gained in a study that the paper took for a success.
NEAR_EQUILIBRIUM = 0.02  # A regret, as a share of the payoff range.
NOISY = "exact, with 20% noise"


@dataclass(frozen=True)
class Verdict:
    value: Pair
    regrets: tuple[float, float]  # As shares of the payoff range.
    perturbed: Floats  # [player, trial]: its payoff after changing its own strategy at random.

    @property
    def gains(self) -> list[int]:
        """For each player, how many perturbations paid better."""
        return (
            (self.perturbed > np.array([[self.value.defender], [self.value.attacker]]) + 1e-9)
            .sum(axis=1)
            .tolist()
        )


def perturb(game: TrapGame, strategy: Floats, share: float, random: np.random.Generator) -> Floats:
    """At every node, `share` of the probability is spread again, uniformly over the simplex."""
    weights, totals = random.exponential(size=strategy.shape), random.exponential(size=game.targets.shape)
    np.add.at(totals.T, game.tails, weights.T)
    return (1 - share) * strategy + share * weights / totals[:, game.tails]


def examine(game: TrapGame, profile: Profile, random: np.random.Generator, trials: int) -> Verdict:
    worth, regret = judge(game, profile)
    perturbed = [
        (
            value(game, replace(profile, traps=perturb(game, profile.traps, 0.5, random))).defender,
            value(game, replace(profile, moves=perturb(game, profile.moves, 0.5, random))).attacker,
        )
        for _ in range(trials)
    ]
    regrets = regret.defender / game.payoff_range, regret.attacker / game.payoff_range
    return Verdict(worth, regrets, np.array(perturbed).T)


def study(game: TrapGame, quick: bool, seed: int) -> tuple[dict[str, Verdict], int]:
    """Each method's verdict, and the number of plays sampled."""
    from feint.traps.game.learning import FULL, QUICK
    from feint.traps.game.unknown_rates import solve_from_plays

    random, exact = np.random.default_rng(seed), solve_exactly(game)
    learned, rivals, plays = solve_from_plays(game, None, seed, settings=QUICK if quick else FULL)
    noisy = Profile(
        perturb(game, exact.traps, 0.2, random), perturb(game, exact.moves, 0.2, random), exact.entry
    )
    profiles = {"exact": exact, "picnn": learned, **rivals, NOISY: noisy}
    return {
        name.replace("_", " "): examine(game, one, random, TRIALS) for name, one in profiles.items()
    }, plays


def reproduce(quick: bool, data: Path | None, seed: int) -> Reproduction:
    require_extra("jax", "The traps paper")
    games = {
        "a random graph": trap_game_from(random_game(12 if quick else 24, seed, stages=1 if quick else 2))
    }
    places = [data / "trap_games" / RECORDED, data / RECORDED] if data else []
    recorded = next((path for path in places if path.is_file()), None)
    if recorded:
        games["a recorded attack"] = read_trap_game(recorded)

    claims, tables, charts = [], [], []
    verdicts: list[dict[str, Verdict]] = []
    for name, game in games.items():
        by_method, plays = study(game, quick, seed)
        claims += _study_claims(name, by_method["picnn"], paper_gains=(0, 2) if not verdicts else (0, 0))
        tables.append(_table(name, game, by_method, plays))
        charts.append(_chart(name, by_method["picnn"]))
        verdicts.append(by_method)
    return Reproduction(
        "Traps on an information flow graph",
        "A summary of a paper at IEEE CDC 2019, on the game between DIFT and a persistent threat",
        [*claims, *_general_claims(verdicts)],
        tables,
        charts,
        reconstructed=[
            "The rules' details and the payoffs come from two sibling games by a co-author. The random graph"
            " is ours.",
            "The ScreenGrab graph is not public. The nation-state attack that the same system, RAIN,"
            " recorded stands in for it (Sahabandu, Moothedath et al., arXiv 2007.12327).",
            "The networks' sizes and training are lost. Ours take the strategies one node at a time, and"
            " average each player's replies.",
            f"The perturbations are lost. Ours spread half of one player's probability again, {TRIALS}"
            " times.",
        ],
        left_out=[]
        if recorded
        else [f"The recorded attack: --data names no folder that holds trap_games/{RECORDED}."],
    )


def _study_claims(name: str, learned: Verdict, paper_gains: tuple[int, int]) -> list[Claim]:
    counts = "{} gained for the defender, {} for the attacker"
    return [
        Claim(
            f"On {name}, hardly any perturbation of the learned strategies pays better.",
            counts.format(*paper_gains),
            f"{counts.format(*learned.gains)}, of {TRIALS} each",
            max(learned.gains) <= PAPER_GAINS,
        ),
        Claim(
            f"On {name}, the networks learn an approximate equilibrium (regret under 2% of the payoff"
            " range).",
            "inferred from the perturbations",
            "exact regrets of {} and {}".format(*map(percent, learned.regrets)),
            max(learned.regrets) < NEAR_EQUILIBRIUM,
        ),
    ]


def _general_claims(studies: list[dict[str, Verdict]]) -> list[Claim]:
    exact = max(max(one["exact"].regrets) for one in studies)
    passing = [v for one in studies for v in one.values() if max(v.gains) <= PAPER_GAINS]
    worst = max(max(verdict.regrets) for verdict in passing)
    learned, estimated = (
        max(max(one[m].regrets) for one in studies) for m in ("picnn", "estimate then solve")
    )
    return [
        Claim(
            "The game has a Nash equilibrium.",
            "proved",
            f"one is found, with a regret of {exact:.1g}",
            exact < 1e-6,
        ),
        Claim(
            "Passing the perturbation test shows an approximate equilibrium.",
            "assumed",
            f"the worst profile that passes has a regret of {percent(worst)}",
            worst < NEAR_EQUILIBRIUM,
        ),
        Claim(
            "Unknown false negatives call for learning the utilities.",
            "not compared",
            f"estimating the rates from the same plays leaves a regret of {percent(estimated)};"
            f" the networks leave {percent(learned)}",
            learned <= estimated,
        ),
    ]


def _table(name: str, game: TrapGame, by_method: dict[str, Verdict], plays: int) -> Table:
    return Table(
        f"On {name} of {len(game.ids)} nodes",
        ("method", "defender's value", "perturbations that gain", "defender's regret", "attacker's regret"),
        [
            (
                method,
                one.value.defender,
                "{} and {}".format(*one.gains),
                *map(percent, np.round(one.regrets, 12)),
            )
            for method, one in by_method.items()
        ],
        f"Regrets are exact, as shares of the payoff range. Learning and estimating used the same {plays:,}"
        " plays.",
    )


def _chart(name: str, learned: Verdict) -> tuple[str, Chart]:
    trials, series = range(1, TRIALS + 1), []
    for player, payoffs, own in zip(
        ("defender", "attacker"),
        learned.perturbed,
        (learned.value.defender, learned.value.attacker),
        strict=True,
    ):
        series.append(Series(f"{player}, perturbed", trials, payoffs.tolist(), "dots"))
        series.append(Series(f"{player}, as learned", [1, TRIALS], [own, own], "dashed"))
    caption = (
        f"The paper's test on {name}: each player's payoff when it alone changes its strategy at random."
    )
    return caption, line_chart(series, Axis("perturbation"), Axis("payoff"))
