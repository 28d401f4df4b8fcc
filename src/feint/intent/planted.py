"""Sessions of an intruder whose reward is known, to test that it can be learned back."""

from collections.abc import Mapping

import numpy as np

from feint.intent import aims
from feint.intent.aims import WORLD
from feint.intent.worlds import LEAVE, Visits
from feint.model.actions import Attack
from feint.model.activity import Behaviour

# A careful intruder: it would rather look than guess. Each price is (before a foothold, with one).
_PRICES = {
    Attack.do_nothing: (-3.5, -3.5),
    Attack.passive_recon: (-3.0, -2.5),
    Attack.active_recon: (-1.5, -2.0),
    Attack.vuln_search: (-1.5, -2.0),
    Attack.explore_service: (-1.5, -2.0),
    Attack.exploit: (-2.5, -3.5),
    Attack.actions_target: (-4.0, -2.0),
}
CAREFUL = {aims.LEARNING: 1.0, aims.ENTERING: 4.0, aims.ACTING: 4.0, aims.BEGINNING: 6.0} | {
    aims.price_name(action, inside): prices[inside]
    for action, prices in _PRICES.items()
    for inside in (False, True)
}


def simulate_visits(
    reward: Mapping[str, float], results: np.ndarray, sessions: int, random: np.random.Generator
) -> Visits:
    """Each from a source of its own. Actions come out as in `results` [state, move]."""
    policy = np.exp(aims.policy_of(reward, results))
    up_to = np.cumsum(np.column_stack([results * policy[WORLD.actions].T, policy[LEAVE]]), axis=1)
    moves = list(WORLD.moves)
    paths: list[list[Behaviour]] = [[] for _ in range(sessions)]
    going, states = np.arange(sessions), np.zeros(sessions, int)
    while len(going):
        drawn = (up_to[states] < random.random((len(going), 1))).sum(axis=1)
        stays = drawn < len(moves)
        going, drawn = going[stays], drawn[stays]
        states = WORLD.following[states[stays], drawn]
        for session, move in zip(going.tolist(), drawn.tolist(), strict=True):
            paths[session].append(moves[move])
    return Visits.of(map(tuple, paths), range(sessions))
