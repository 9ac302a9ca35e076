import collections

import numpy as np
import pytest
from mmo_scenes import world
from pettingzoo.test import parallel_api_test

import playout

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # The checker's advice on style.


def test_pettingzoos_own_test_passes():
    parallel_api_test(playout.make_pettingzoo(world(max_tick=60)), num_cycles=100)


def test_agents_come_and_go_and_each_is_told_of_its_end_once():
    env = playout.make_pettingzoo(world(max_tick=50, spawn_rate=2), render_mode="rgb_array")
    observations, _ = env.reset(seed=0)
    first, steps, endings = env.render(), collections.Counter(), {}
    while env.agents:
        actions = {}
        for agent in env.agents:
            seen = observations[agent]
            assert env.observation_space(agent).contains(seen)
            assert seen["observation"]["agent"]["age"][0] == steps[agent]
            actions[agent] = env.action_space(agent).sample(seen["action_mask"])
        steps.update(env.agents)
        observations, rewards, died, survived, _ = env.step(actions)
        for agent in (agent for agent in rewards if died[agent] or survived[agent]):
            assert agent not in endings
            endings[agent] = (rewards[agent], died[agent], survived[agent])
    assert sorted(endings) == sorted(f"agent{number}" for number in range(100))
    assert set(endings.values()) == {(-1, True, False), (0, False, True)}
    assert env.illegal_actions == 0
    assert (first != env.render()).any()


def test_a_pointer_to_nobody_becomes_no_attack_and_is_counted():
    env = playout.make_pettingzoo(world())
    env.reset(seed=0)
    observations, *_, infos = env.step({"agent0": np.array([1, 17])})
    assert (env.illegal_actions, infos["agent0"]["illegal_action"]) == (1, True)
    assert observations["agent0"]["observation"]["agent"]["health"][0] == 10
