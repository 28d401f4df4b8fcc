"""An honest score for a defender: beside the baselines, and against attackers who know it."""

from collections.abc import Callable

from msgspec import structs

from feint.model.intervals import mean_estimate
from feint.model.response import Evaluation, LearnedAttack, WeakestRoute
from feint.model.scenario import Scenario
from feint.respond.exact import best_reply
from feint.respond.learning import train_attacker
from feint.respond.players import (
    Called,
    LearnedAttacker,
    Player,
    ScriptedAttacker,
    always,
    at_random,
    usual_attacker,
)
from feint.respond.rule import Layout
from feint.respond.scoring import attacker_returns, score, share_estimate
from feint.respond.sessions import Sessions, play
from feint.respond.story import tell
from feint.respond.tuning import tuned_rule
from feint.sim.tables import tables_of

BASELINES = ("none", "random", "scripted")


class Judge:
    """Every defender meets the same users with the same luck."""

    def __init__(self, scenario: Scenario, episodes: int, seed: int, attacker: Player | None = None) -> None:
        self.scenario, self.episodes, self.seed = scenario, episodes, seed
        self.attacker = attacker or usual_attacker(scenario)
        self.tables = tables_of(scenario)

    def baseline(self, name: str) -> Player:
        actions = len(self.scenario.defender_actions)
        if name == "scripted":
            return Layout(self.scenario).defender(tuned_rule(self.scenario, self.tables))
        return at_random(actions) if name == "random" else always(0, actions)

    def play(self, defender: Player, attacker: Player | None = None) -> Sessions:
        players = (defender, attacker or self.attacker)
        sessions = play(self.tables, *players, self.episodes, self.seed, self.scenario.attacker_share)
        if isinstance(defender, Called) and defender.calls.error:
            raise defender.calls.error
        return sessions

    def attack(self, defender: Player, before: Sessions, steps: int | None = None) -> LearnedAttack:
        """`before` are the defender's sessions with the usual attacker."""
        policy, run = train_attacker(self.tables, defender, self.seed, steps)
        after = self.play(defender, LearnedAttacker(policy))
        gain = mean_estimate(attacker_returns(after) - attacker_returns(before))
        return LearnedAttack(**structs.asdict(score(after)), gain=gain, training_steps=run.curve[-1].steps)

    def weakest_route(self) -> WeakestRoute | None:
        """With the intruder of `assess`, who is not told, against no defence but the plan."""
        if (weakest := self.scenario.weakest) is None:
            return None
        alone = tables_of(structs.replace(self.scenario, routes=self.scenario.routes[:1], told=False))
        sessions = play(alone, self.baseline("none"), ScriptedAttacker(), self.episodes, self.seed, 1.0)
        return WeakestRoute(weakest.route, weakest.unseen_probability, share_estimate(~sessions.alarmed))

    def evaluate(
        self,
        name: str,
        defender: Player,
        *,
        baselines: bool,
        attacker_steps: int | None,
        progress: Callable[[str], object],
    ) -> Evaluation:
        sessions, others, learned, exact = self.play(defender), {}, None, None
        for other in BASELINES if baselines else ():
            progress(f"Scoring the baseline: {other}")
            others[other] = score(sessions if other == name else self.play(self.baseline(other)))
        if attacker_steps != 0:
            progress("Training an attacker against the frozen defender")
            learned = self.attack(defender, sessions, attacker_steps)
            exact = best_reply(self.tables, defender)
        route, moments = tell(self.scenario, self.tables, defender, self.attacker, self.seed)
        return Evaluation(
            **structs.asdict(score(sessions)),
            scenario=self.scenario.name,
            policy=name,
            episodes=self.episodes,
            attackers=int(sessions.hostile.sum()),
            seed=self.seed,
            baselines=others,
            learned_attacker=learned,
            exact_reply=exact,
            weakest_route=self.weakest_route(),
            episode=moments,
            episode_route=route.name,
            assumptions=self.scenario.assumptions,
            notes=self.scenario.notes,
        )
