import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test

from feint.envs import duel
from feint.model.actions import Attack
from tests.sim.scenarios import ONE_ROOM, written


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes_and_a_wrong_action_is_refused():
    env = gymnasium.make("feint/MultiDomain-v0").unwrapped
    check_env(env)
    assert len(env.observation_names) == env.observation_space.shape[0]
    assert len(env.action_names) == env.action_space.n
    for action in (-1, env.action_space.n, 0.5):
        with pytest.raises(ValueError, match="whole number from 0 to 30"):
            env.step(action)


def test_the_batched_form_plays_the_same_game_under_gymnasiums_own_bookkeeping():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(
        gymnasium.make_vec("feint/MultiDomain-v0", 512), 10_000
    )
    envs.reset(seed=0)
    for _ in range(130):
        observations, *_ = envs.step(np.zeros(512, int))
        assert observations in envs.observation_space
    returns, lengths = np.array(envs.return_queue), np.array(envs.length_queue)
    assert set(returns.round(2)) == {0, -9.88}  # An honest user; a theft in six actions.
    assert set(lengths[returns == 0]) == {60}


@pytest.mark.filterwarnings("ignore:Agents have different|Observations are different")
def test_pettingzoos_checkers_pass():
    env = duel.env()
    api_test(env, 300)
    parallel_api_test(env.unwrapped, 300)
    parallel_seed_test(duel.parallel_env, 100)


def test_each_side_is_paid_as_the_paper_says(tmp_path):
    env, totals = duel.parallel_env(written(tmp_path, ONE_ROOM)), set()
    for seed in range(100):
        env.reset(seed)
        while env.agents:
            rewards = env.step({duel.DEFENDER: 0, duel.ATTACKER: Attack.actions_target})[1]
        totals.add((round(rewards[duel.ATTACKER]), round(rewards[duel.DEFENDER])))
    assert totals == {(10, -10), (-5, 0), (0, 0)}
